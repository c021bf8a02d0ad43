/*
 * Publishing an actor at a URL, connecting to one, and logging callers in.
 *
 * The URL chooses the transport:
 *
 *     tcp://host:port          TCP; the host is a name, an IPv4 address or [an IPv6 address]
 *     tls://host:port          TCP with TLS
 *     http://host:port/path    WebSocket, long polling and POST; paths can share a port
 *     https://host:port/path   HTTP with TLS
 *     unix:///path             a Unix socket
 *     unix:@name               an abstract Unix socket
 *     fd:3, fd:name            a listening or connected socket that the process already has
 *     stdio:                   standard input and output, which may be files
 *     inproc://name            a connection inside this runtime
 *     nats://host:port/name    a service on NATS; it needs the library of nats.h
 *
 * An empty host means loopback. Options follow a question mark, and are joined by &. Percent
 * escapes work. docs/network.md lists the options.
 *
 * A peer is the program at the other end of a connection. A link is the socket that currently
 * carries a connection. If a link breaks, the connection can resume on a new link.
 *
 * With an fd: URL, the runtime owns the descriptor once ta_listen or ta_connect returns. The
 * runtime makes it non-blocking and close-on-exec, and closes it in the end. If the URL, an option
 * or the descriptor is refused, the descriptor stays yours. If memory runs out, it may have been
 * closed. A connected socket carries one connection, which is never reopened.
 *
 * Call each function on the thread of its `cx`. A failure also sets ta_last_error.
 */
#ifndef TELLASK_NET_H
#define TELLASK_NET_H

#include <tellask/declare.h>

TA_BEGIN_

/* Peers, events and options. */

/* Describes the other end of a connection. See ta_caller. */
typedef struct ta_peer {
    /* A number that no other connection has. The POST requests of one session share an id. */
    uint64_t id;

    /* The address, such as "127.0.0.1:4711", "[::1]:4711", "unix", "stdio", "inproc" or "nats". */
    const char *address;

    /* The peer's user id on a Unix socket, and otherwise -1. */
    int64_t uid;

    /* The peer's process id on a Unix socket, and otherwise -1. */
    int64_t pid;

    /* The name that was given to ta_login, or NULL if the peer has not logged in. */
    const char *user;

    /* The subject of the peer's verified certificate, such as "CN=ada,O=Acme", or NULL. */
    const char *certificate;
} ta_peer;

/*
 * What has happened to a listener or a connection. A listener reports a connection from its first
 * message on. It does not report single HTTP requests.
 */
typedef enum ta_event_kind {
    /* The listener is being served. */
    TA_EVENT_LISTENING,

    /* A new connection has opened. References that came over an earlier one are stale. */
    TA_EVENT_CONNECTED,

    /* The connection has closed, and its asks have failed. */
    TA_EVENT_DISCONNECTED,

    /* The connection has lost its link, and waits for another. Nothing has failed yet. */
    TA_EVENT_INTERRUPTED,

    /* The interrupted connection has a new link, and continues. */
    TA_EVENT_RESUMED,

    /* A client has been given a session, or its session has ended. */
    TA_EVENT_SESSION
} ta_event_kind;

/* An event, as an `on_event` callback receives it. It is valid until the callback returns. */
typedef struct ta_event {
    /* What has happened. */
    ta_event_kind kind;

    /* The URL of the listener or the client. A listener's URL has its actual port. */
    const char *url;

    /* The other end. It is NULL for TA_EVENT_LISTENING and TA_EVENT_SESSION. */
    const ta_peer *peer;

    /* Why the connection closed or was interrupted. It is NULL after an orderly close. */
    const ta_error *error;

    /* For TA_EVENT_SESSION, the new id, which is a secret. It is NULL if the session has ended. */
    const char *session;
} ta_event;

/*
 * The type of an `on_event` callback. The callback runs as a turn on the connection's loop, outside
 * any actor. It should ignore kinds of event that it does not know.
 */
typedef void ta_event_fn(void *user, ta_ctx *cx, const ta_event *event);

/* A call from a peer, as an interceptor sees it. It is valid until the interceptor returns. */
typedef struct ta_call {
    const ta_peer *peer;   /* Who makes the call. */
    const char *interface; /* The name of the method's interface. */
    const char *method;    /* The method's declared name, even if the caller used an alias. */
    ta_object arguments;   /* A struct with a field for each parameter. */
    bool wants_answer;     /* Whether the caller expects an answer. */
    ta_str key;            /* For a keyed actor, the key as ta_key gives it. Otherwise NULL. */
} ta_call;

/*
 * The type of an interceptor, which checks each call from a peer before its handler runs. It runs
 * as a turn on the connection's loop, outside any actor. Return TA_OK to let the call in. To refuse
 * the call, return the result of ta_raise.
 *
 * It also sees built-in methods, such as rpc.describe and rpc.session. Their interface is "rpc".
 */
typedef int ta_intercept_fn(void *user, ta_ctx *cx, const ta_call *call);

/*
 * Lower limits for guests, who are callers that have not logged in. Each field means the same as in
 * ta_limits. A field that is zero leaves the runtime's limit in force.
 */
typedef struct ta_guest_limits {
    size_t max_message_bytes; /* The size of one encoded message. */
    size_t max_decoded_bytes; /* The memory that one message may take when it is decoded. */
    size_t max_asks;          /* The asks and streams in flight on one connection. */
    size_t max_references;    /* The references handed out over one connection. */
} ta_guest_limits;

/* The options of ta_listen_with. A field that is zero takes its default. */
typedef struct ta_listen_options {
    /* Receives the events of the listener and of its connections. Default: none. */
    ta_event_fn *on_event;

    /* Checks each call, including calls to references that were handed out. Default: none. */
    ta_intercept_fn *intercept;

    /* The first argument of `on_event` and `intercept`. Default: NULL. */
    void *user;

    /* The loop that serves all connections, written as TA_LOOP(n). Default: each loop in turn. */
    uint32_t loop;

    /* If true, callers cannot read the interface with rpc.describe. Default: false. */
    bool hide_interface;

    /* The class filter for arguments. Default: the types that the interface can reach. */
    ta_filter filter;

    /*
     * A secret that every caller must present. It has 1 to 256 visible ASCII characters.
     * Default: none.
     */
    const char *token;

    /* The limits for callers that have not logged in. Default: the runtime's limits. */
    ta_guest_limits guests;

    /* If true, a call that is relayed to another peer keeps its metadata. Default: false. */
    bool pass_metadata;

    /*
     * A name of up to 64 bytes for `intercept` and its `user`. With a store, the logins at this
     * listener then survive a new build of the program too. Give different checks different names.
     * Default: none, so those logins survive only a restart of the same build.
     */
    const char *intercept_name;
} ta_listen_options;

/* The options of ta_connect_with. A field that is zero takes its default. */
typedef struct ta_connect_options {
    /* Receives the events of the connection. Default: none. */
    ta_event_fn *on_event;

    /* The first argument of `on_event`. Default: NULL. */
    void *user;

    /* How long calls wait for a connection before failing with TA_ENOTSENT. Default: 10,000 ms. */
    uint32_t timeout_ms;

    /* The class filter for results. Default: the types that the interface can reach. */
    ta_filter filter;

    /* The token for a listener that requires one. Default: none. */
    const char *token;

    /* A session id from TA_EVENT_SESSION, to continue that login. Default: none. */
    const char *session;
} ta_connect_options;

/* Listening. */

/*
 * int ta_listen(ta_ctx *cx, const char *url, actor);
 * int ta_listen_with(ta_ctx *cx, const char *url, actor, const ta_listen_options *options);
 *
 * Publishes an actor at a URL, so that peers can call all of its interfaces. The listener lasts
 * until ta_unlisten, or until the runtime closes. ta_listen_with also takes options. Both return
 * TA_OK or an error, and an error is also logged.
 *
 * `actor` may be one of these:
 *
 * - An actor on this loop, or one that was spawned onto another loop.
 * - A group. Each connection gets one member, on the connection's own loop if possible.
 * - A reference from ta_keyed, but not one from ta_bind_key.
 * - A reference from ta_connect. The listener then relays calls. Each caller gets its own onward
 *   connection, which has the reference's URLs and options but not its login.
 *
 * Looking up a host name blocks. So in a handler, step or callback, the host must be an address or
 * "localhost".
 */
#define ta_listen(cx, url, actor) ta_raw_listen(cx, url, (actor).must_be_a_ref_, NULL)
#define ta_listen_with(cx, url, actor, ...) \
    ta_raw_listen(cx, url, (actor).must_be_a_ref_, __VA_ARGS__)

/*
 * Returns the URL of one of this loop's listeners, or NULL if `index` is past the last. The oldest
 * listener has index 0. The string is valid for as long as the listener.
 *
 * The URL has the actual port in place of port 0. For an inherited socket, it has the socket's own
 * address, if a client can connect to that address.
 */
TA_API const char *ta_listener_url(ta_ctx *cx, size_t index);

/*
 * Stops a listener. `url` is the URL that ta_listener_url gave. The listener's connections finish
 * their calls, and then close. Returns TA_OK, or TA_EINVAL if this loop has no such listener.
 */
TA_API int ta_unlisten(ta_ctx *cx, const char *url);

/* Connecting. */

/*
 * ta_ref(I) ta_connect(ta_ctx *cx, I, const char *urls);
 * ta_ref(I) ta_connect_with(ta_ctx *cx, I, const char *urls, const ta_connect_options *options);
 *
 * Returns a reference to the actor that is published at a URL. `I` is the actor's interface, or
 * `void` if you call it only by name. ta_connect_with also takes options. The reference lasts until
 * ta_disconnect. If a URL is bad, every call through the reference fails with that error.
 *
 * `urls` may list several URLs, separated by commas. The reference uses the first that answers. The
 * URLs must agree in the options `encoding` and `refs`.
 *
 * The function returns at once, and connects in the background. Whenever an attempt fails or the
 * link breaks, it tries again with backoff. It resumes the connection if it can, and keeps the
 * session. Calls wait in the meantime. ta_ready tells you when the reference is connected.
 */
#define ta_connect(cx, I, urls) \
    TA_GEN_(ref, I)(ta_raw_connect(cx, ta_typeof(ta_ref(I)), urls, NULL))
#define ta_connect_with(cx, I, urls, ...) \
    TA_GEN_(ref, I)                       \
    (ta_raw_connect(cx, ta_typeof(ta_ref(I)), urls, __VA_ARGS__))

/*
 * int ta_disconnect(ta_ctx *cx, to);
 *
 * Closes a reference from ta_connect. The reference becomes stale, and its `on_event` is not called
 * again. Returns TA_OK or an error. A reference that did not come from ta_connect on this loop
 * gives TA_EINVAL.
 *
 * Calls and stream items that were already sent are still delivered, for at most drain_ms. Asks and
 * streams that have not ended by then fail. So to leave at once, first cancel any endless stream.
 */
#define ta_disconnect(cx, to) ta_raw_disconnect(cx, (to).must_be_a_ref_)

/* Callers and sessions. */

/*
 * int ta_tie(ta_ctx *cx, actor);
 *
 * Ties the life of an actor of this runtime to the current caller. Call it in a handler, before the
 * reply. For a local caller it does nothing. Returns TA_OK or an error. If the tie fails, `actor`
 * stops.
 *
 * The actor stops when the caller releases its reference to the actor, or when the caller's
 * connection or session ends. If several connections of one session were handed the actor, it stops
 * when the last of them lets go. If none was, it lasts as long as the session.
 *
 * Before it stops, the actor runs the calls in its mailbox. It has drain_ms to finish the calls
 * under way.
 *
 * For a reference from ta_keyed or ta_bind_key, it fails with TA_EINVAL and stops nothing.
 */
#define ta_tie(cx, actor) ta_raw_tie(cx, (actor).must_be_a_ref_)

/*
 * Returns the peer that made the call which this handler, step or interceptor serves. Returns NULL
 * for a local call, and outside any call. The result is valid until the turn ends.
 *
 * The result describes the caller as it was when the call arrived. Later logins and logouts do not
 * change it. There is one exception: a guest's call gains the user name of a login that came before
 * it on the same connection.
 *
 * If the connection has closed, `id` is 0 and `address` is "gone". `user` and `certificate` keep
 * their values.
 */
TA_API const ta_peer *ta_caller(ta_ctx *cx);

/*
 * Returns the peer whose call started a task, as that peer was at the time. Returns NULL if no
 * peer's call started the task. Call it on the task's own thread.
 */
TA_API const ta_peer *ta_task_caller(const ta_task *task);

/*
 * int ta_login(ta_ctx *cx, const char *name, actor);
 *
 * Logs the current caller in, by giving it a session with a new id. Call it in a handler, before
 * the reply or the stream's first item. From then on, ta_caller gives `name` as the user, in this
 * call and in later ones. For a local caller it does nothing.
 *
 * `actor` is the session's own actor, or ta_nobody. It stops when the session ends. Until then, the
 * client can get it from ta_session, with the actor's first interface. If you also use ta_tie, log
 * in first.
 *
 * `actor` may be a reference from ta_bind_key or ta_keyed. The session retains it. Neither the end
 * of the session nor a failed login stops a keyed actor.
 *
 * The caller's earlier session ends. If that session had the same name or no name, the caller keeps
 * its ties, references and streams. If it had another name, those end too.
 *
 * Returns TA_OK or an error. If the login fails, `actor` stops. The error is TA_EDENIED in these
 * cases:
 *
 * - A later call has already logged in or out.
 * - A peer has relayed this call over a connection that it shares.
 *
 * If the caller's connection is on another loop, that loop may still refuse the login after
 * ta_login has returned TA_OK. The caller's ask then fails.
 *
 * If the runtime has a store, the session survives a restart, and so does an `actor` from
 * ta_bind_key. The caller hears nothing until the session is stored. In a durable actor, the login
 * takes effect only once the actor's changes are stored, and may still be refused then.
 */
#define ta_login(cx, name, actor) ta_raw_login(cx, name, (actor).must_be_a_ref_)

/*
 * Ends the current caller's session, with its actors and its connections. Call it in a handler. It
 * works even if the caller has gone, and the handler's reply is still sent. Returns TA_OK or an
 * error. Like ta_login, it fails with TA_EDENIED for a relayed call.
 *
 * If the runtime has a store, the caller hears nothing until the session's end is stored. If that
 * cannot be stored, the caller's call fails, and the runtime keeps trying.
 */
TA_API int ta_logout(ta_ctx *cx);

/*
 * Ends every session with this user name, in the same way as ta_logout. Returns the number of
 * sessions that it ended. That includes stored sessions from before a restart.
 *
 * It returns before the ends are stored, but the current caller hears nothing until they are. If
 * there is no current caller, that holds for every peer that is waiting for an answer.
 */
TA_API size_t ta_revoke(ta_ctx *cx, const char *name);

/*
 * ta_future(ta_ref(I)) ta_session(ta_ctx *cx, I, remote);
 *
 * Asks a server for the actor that it gave to ta_login for this client's session. `remote` is a
 * reference to the server, and `I` is that actor's interface. The future gives an empty reference
 * if there is no such actor.
 */
#define ta_session(cx, I, remote) \
    TA_GEN_(future, ta_ref(I))(ta_raw_session(cx, ta_typeof(ta_ref(I)), (remote).must_be_a_ref_))

TA_END_

#endif
