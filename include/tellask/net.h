/*
 * Publishing an actor at a URL, and calling one.
 *
 *     tcp://host:port    a name, an IPv4 address or [an IPv6 address]; no host means loopback
 *     unix:///path       listeners take ?mode=0660; the default is 0600
 *     stdio:             standard input and output, which may be files
 *     inproc://name      inside this runtime
 *
 * Options follow a question mark, joined by &. Percent escapes work.
 *
 *     encoding=json      or msgpack, which a client speaks by default; a listener takes both
 *     dialect=plain      keeps to JSON-RPC or MessagePack-RPC; dialect=native refuses them
 *     refs=expand        sends what is shared anew each time, as ta_expanding does for one call
 *
 * Each function belongs to the thread of its `cx`. A failure also sets ta_last_error.
 */
#ifndef TELLASK_NET_H
#define TELLASK_NET_H

#include <tellask/declare.h>

TA_BEGIN_

/* The other end of a channel. */
typedef struct ta_peer {
    uint64_t id;         /* no other channel of this runtime has it */
    const char *address; /* "127.0.0.1:4711", "[::1]:4711", "unix", "stdio" or "inproc" */
    int64_t uid;         /* over a Unix socket; otherwise -1 */
    int64_t pid;         /* likewise */
} ta_peer;

typedef enum ta_event_kind {
    TA_EVENT_LISTENING,   /* the listener is being served */
    TA_EVENT_CONNECTED,   /* a channel has opened; after a loss it is a new one, so log in again */
    TA_EVENT_DISCONNECTED /* it has closed, and its asks have failed */
} ta_event_kind;

typedef struct ta_event {
    ta_event_kind kind;
    const char *url;       /* a listener's has its port resolved */
    const ta_peer *peer;   /* NULL for TA_EVENT_LISTENING */
    const ta_error *error; /* why a channel closed; NULL if it closed in good order */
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

/* Zero means the default. The callbacks run on the loop of the channel. */
typedef struct ta_listen_options {
    ta_event_fn *on_event;
    ta_intercept_fn *intercept; /* sees the calls to references that were handed out, too */
    void *user;
    uint32_t loop;       /* TA_LOOP(n), for all its connections: each loop in turn */
    bool hide_interface; /* refuse rpc.describe */
    ta_filter filter;    /* for arguments */
} ta_listen_options;

/* Zero means the default. */
typedef struct ta_connect_options {
    ta_event_fn *on_event;
    void *user;
    uint32_t timeout_ms; /* how long calls wait for a channel before TA_ENOTSENT: 10,000 */
    ta_filter filter;    /* for results */
} ta_connect_options;

/*
 * int ta_listen(ta_ctx *cx, const char *url, actor);
 *
 * Publishes an actor, with all its interfaces, until ta_unlisten or the runtime closes. It must be
 * on this loop, or have been spawned onto another. Of a group, each connection gets one member, on
 * its own loop if it can. A reference from ta_connect is relayed. A failure is also logged.
 * Looking up a host name blocks, so in a turn the host must be an address or "localhost".
 */
#define ta_listen(cx, url, actor) ta_raw_listen(cx, url, (actor).id, NULL, 0)
#define ta_listen_with(cx, url, actor, ...) \
    ta_raw_listen(cx, url, (actor).id, __VA_ARGS__, sizeof(ta_listen_options))

/* The URL of the index-th listener, oldest first, with port 0 resolved; NULL past the last. */
TA_API const char *ta_listener_url(ta_ctx *cx, size_t index);

/* Stops accepting at a URL that ta_listener_url gave. Its channels finish their calls and close. */
TA_API int ta_unlisten(ta_ctx *cx, const char *url);

/*
 * ta_ref(I) ta_connect(ta_ctx *cx, I, const char *urls);
 *
 * A reference to the actor at a URL, or at the first that answers of several separated by commas,
 * which must agree in `encoding` and `refs`.
 * It returns at once and connects behind the scenes, again with backoff whenever that fails or
 * the channel is lost. Calls wait meanwhile; ta_ready tells when it has connected. After a bad URL
 * every call fails with that error. Use `void` for I to call only by name.
 */
#define ta_connect(cx, I, urls) \
    TA_GEN_(ref, I)(ta_raw_connect(cx, ta_typeof(ta_ref(I)), urls, NULL, 0))
#define ta_connect_with(cx, I, urls, ...) \
    TA_GEN_(ref, I)                       \
    (ta_raw_connect(cx, ta_typeof(ta_ref(I)), urls, __VA_ARGS__, sizeof(ta_connect_options)))

/*
 * Makes a reference from ta_connect stale. What was sent is still delivered, streams too, for at
 * most drain_ms; asks that have no answer by then fail. Its `on_event` is not called again.
 */
#define ta_disconnect(cx, to) ta_raw_disconnect(cx, (to).id)

/*
 * In a handler: has an actor of this runtime stop, after the calls that it has, once the caller's
 * channel ends or the caller has released its reference to it. For a local caller it does nothing.
 * Call it before the reply. If it fails, the actor stops.
 */
#define ta_tie(cx, actor) ta_raw_tie(cx, (actor).id)

/*
 * Who made the call that this handler, or a step that inherits from it, serves; otherwise, and for
 * a local call, NULL. Valid until the turn ends. If the channel has closed, the id is 0 and the
 * address is "gone".
 */
TA_API const ta_peer *ta_caller(ta_ctx *cx);

TA_END_

#endif
