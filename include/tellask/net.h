/*
 * Publishing an actor at a URL, and calling one.
 *
 *     tcp://host:port          a name, an IPv4 or [an IPv6 address]; no host means loopback
 *     tls://host:port          the same under TLS
 *     http://host:port/path    WebSocket, long polling and POST; paths can share a port
 *     https://host:port/path   the same under TLS
 *     unix:///path
 *     unix:@name               an abstract Unix socket
 *     fd:3, fd:name            a socket that the process has, which is listening or connected
 *     stdio:                   standard input and output, which may be files
 *     inproc://name            inside this runtime
 *     nats://host:port/name    a service on NATS, with the library of nats.h
 *
 * Options follow a question mark, joined by &. Percent escapes work. docs/network.md lists them.
 *
 * The runtime owns the descriptor of an fd: URL once ta_listen or ta_connect returns. It makes it
 * non-blocking and close-on-exec, and closes it in the end. If the URL, an option or the descriptor
 * is refused, it stays yours. If memory runs out, it may have been closed. A connected socket is
 * one channel, which is never reopened.
 *
 * Each function belongs to the thread of its `cx`. A failure also sets ta_last_error.
 */
#ifndef TELLASK_NET_H
#define TELLASK_NET_H

#include <tellask/declare.h>

TA_BEGIN_

/* The other end of a channel. */
typedef struct ta_peer {
    uint64_t id;             /* no other channel has it; the POSTs of a session share one */
    const char *address;     /* "127.0.0.1:4711", "[::1]:4711", "unix", "stdio", "inproc", "nats" */
    int64_t uid;             /* over a Unix socket; otherwise -1 */
    int64_t pid;             /* likewise */
    const char *user;        /* the name that ta_login was given; otherwise NULL */
    const char *certificate; /* the checked subject, as in "CN=ada,O=Acme"; otherwise NULL */
} ta_peer;

/* A listener tells of a channel from its first message on, and not of single HTTP requests. */
typedef enum ta_event_kind {
    TA_EVENT_LISTENING,    /* the listener is being served */
    TA_EVENT_CONNECTED,    /* a new channel has opened: references of an earlier one are stale */
    TA_EVENT_DISCONNECTED, /* it has closed, and its asks have failed */
    TA_EVENT_INTERRUPTED,  /* it has lost its link, and waits for another; nothing has failed */
    TA_EVENT_RESUMED,      /* it goes on */
    TA_EVENT_SESSION       /* a client has been given a session, or its session has ended */
} ta_event_kind;

typedef struct ta_event {
    ta_event_kind kind;
    const char *url;       /* a listener's has its port resolved */
    const ta_peer *peer;   /* NULL for TA_EVENT_LISTENING and TA_EVENT_SESSION */
    const ta_error *error; /* why a channel closed or was interrupted; NULL if in good order */
    const char *session;   /* the new id, which is a secret; NULL if the session has ended */
} ta_event;

/* Runs as a turn, outside any actor. Ignore kinds that you do not know. */
typedef void ta_event_fn(void *user, ta_ctx *cx, const ta_event *event);

/* A peer's call, as an interceptor sees it. */
typedef struct ta_call {
    const ta_peer *peer;
    const char *interface;
    const char *method;  /* as declared, whatever alias was used */
    ta_object arguments; /* a struct of the parameters */
    bool wants_answer;
} ta_call;

/* Runs as a turn, outside any actor. TA_OK lets the call in; refuse it by returning ta_raise. */
typedef int ta_intercept_fn(void *user, ta_ctx *cx, const ta_call *call);

/* As in ta_limits, for callers who have not logged in. Zero means no lower than the runtime's. */
typedef struct ta_guest_limits {
    size_t max_message_bytes;
    size_t max_decoded_bytes;
    size_t max_asks;
    size_t max_references;
} ta_guest_limits;

/* Zero means the default. The callbacks run on the loop of the channel. */
typedef struct ta_listen_options {
    ta_event_fn *on_event;
    ta_intercept_fn *intercept; /* sees the calls to references that were handed out, too */
    void *user;
    uint32_t loop;       /* TA_LOOP(n), for all its connections: each loop in turn */
    bool hide_interface; /* refuse rpc.describe */
    ta_filter filter;    /* for arguments */
    const char *token;   /* that every caller must show: 1 to 256 visible ASCII characters */
    ta_guest_limits guests;
    bool pass_metadata; /* a call that is relayed to another peer takes its metadata along */
} ta_listen_options;

/* Zero means the default. */
typedef struct ta_connect_options {
    ta_event_fn *on_event;
    void *user;
    uint32_t timeout_ms; /* how long calls wait for a channel before TA_ENOTSENT: 10,000 */
    ta_filter filter;    /* for results */
    const char *token;   /* for a listener that requires one */
    const char *session; /* an id from TA_EVENT_SESSION, to go on with that login */
} ta_connect_options;

/*
 * int ta_listen(ta_ctx *cx, const char *url, actor);
 * int ta_listen_with(ta_ctx *cx, const char *url, actor, const ta_listen_options *options);
 *
 * Publishes an actor, with all its interfaces, until ta_unlisten or the runtime closes. It must be
 * on this loop, or have been spawned onto another. Of a group, each connection gets one member, on
 * its own loop if it can. A reference from ta_connect is relayed: each caller gets a connection of
 * its own, with that one's URLs and options but not its login. A failure is also logged.
 * Looking up a host name blocks, so in a turn the host must be an address or "localhost".
 */
#define ta_listen(cx, url, actor) ta_raw_listen(cx, url, (actor).must_be_a_ref_, NULL)
#define ta_listen_with(cx, url, actor, ...) \
    ta_raw_listen(cx, url, (actor).must_be_a_ref_, __VA_ARGS__)

/*
 * The URL of the index-th listener, oldest first, with port 0 resolved; NULL past the last. For an
 * inherited socket it has the socket's own address, if a client can connect to that.
 */
TA_API const char *ta_listener_url(ta_ctx *cx, size_t index);

/* Stops accepting at a URL that ta_listener_url gave. Its channels finish their calls and close. */
TA_API int ta_unlisten(ta_ctx *cx, const char *url);

/*
 * ta_ref(I) ta_connect(ta_ctx *cx, I, const char *urls);
 * ta_ref(I) ta_connect_with(ta_ctx *cx, I, const char *urls, const ta_connect_options *options);
 *
 * A reference to the actor at a URL, or at the first that answers of several separated by commas,
 * which must agree in `encoding` and `refs`.
 * It returns at once and connects behind the scenes, again with backoff whenever that fails or
 * the link breaks. It resumes its channel if it can, and keeps its session. Calls wait meanwhile;
 * ta_ready tells when it has connected. After a bad URL every call fails with that error. Use
 * `void` for I to call only by name.
 */
#define ta_connect(cx, I, urls) \
    TA_GEN_(ref, I)(ta_raw_connect(cx, ta_typeof(ta_ref(I)), urls, NULL))
#define ta_connect_with(cx, I, urls, ...) \
    TA_GEN_(ref, I)                       \
    (ta_raw_connect(cx, ta_typeof(ta_ref(I)), urls, __VA_ARGS__))

/*
 * Makes a reference from ta_connect stale. What was sent is still delivered, streams too, for at
 * most drain_ms; asks and streams that have not ended by then fail. So cancel an endless stream
 * first, to leave at once. Its `on_event` is not called again.
 */
#define ta_disconnect(cx, to) ta_raw_disconnect(cx, (to).must_be_a_ref_)

/*
 * In a handler: has an actor of this runtime stop once the caller has released its reference to it,
 * or the caller's channel or session has ended. If several channels of a session were handed the
 * actor, the last one counts; if none was, it lasts as long as the session. The actor first runs
 * the calls in its mailbox, and has drain_ms to finish those under way. For a local caller it does
 * nothing. Call it before the reply. If it fails, the actor stops.
 */
#define ta_tie(cx, actor) ta_raw_tie(cx, (actor).must_be_a_ref_)

/*
 * Who made the call that this handler, step or interceptor serves; otherwise, and for a local call,
 * NULL. Valid until the turn ends.
 *
 * It is the caller as it was when the call arrived, whoever has logged in or out since. But a
 * guest's call gains the name of a login that came before it on its connection. If the channel has
 * closed, the id is 0 and the address is "gone"; the user and the certificate remain.
 */
TA_API const ta_peer *ta_caller(ta_ctx *cx);

/* The same on the thread of a task, for the call that started it, as its caller was then. */
TA_API const ta_peer *ta_task_caller(const ta_task *task);

/*
 * int ta_login(ta_ctx *cx, const char *name, actor);
 *
 * In a handler, before the reply or the first item: gives the caller a session with a new id. From
 * then on ta_caller has this name, in this call and in those that come after it. The actor, which
 * may be ta_nobody, stops with the session; until then ta_session gives it back, as its first
 * interface. An earlier session of the caller's ends. If that had this name or none, the caller
 * keeps its ties, references and streams; if it had another, they end too. TA_EDENIED if a later
 * call has already logged in or out, or if a peer has relayed this one over a connection that it
 * shares. If the caller's connection is on another loop, a refusal there fails the ask although
 * this has returned TA_OK. Log in first, and tie afterwards. For a local caller it does nothing. If
 * it fails, the actor stops.
 */
#define ta_login(cx, name, actor) ta_raw_login(cx, name, (actor).must_be_a_ref_)

/*
 * In a handler: ends the caller's session, its actors and its channels, even if the caller has
 * gone. The reply still leaves. It fails for a relayed call as ta_login does.
 */
TA_API int ta_logout(ta_ctx *cx);

/* Ends every session of this name, as ta_logout does. Gives how many there were. */
TA_API size_t ta_revoke(ta_ctx *cx, const char *name);

/*
 * ta_future(ta_ref(I)) ta_session(ta_ctx *cx, I, remote);
 *
 * Asks a server for the actor of our login. The reference is empty if there is none.
 */
#define ta_session(cx, I, remote) \
    TA_GEN_(future, ta_ref(I))(ta_raw_session(cx, ta_typeof(ta_ref(I)), (remote).must_be_a_ref_))

TA_END_

#endif
