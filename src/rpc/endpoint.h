/*
 * The endpoint: our side of a conversation with one peer. It holds who the peer is, the references
 * that have crossed, our asks in flight, and the replies that the peer waits for.
 *
 * An endpoint does no I/O and parses nothing. Three tables connect it to the rest:
 *
 * - Its *dialect* (dialect.h) turns its input into calls, and its calls into output.
 * - Its *driver* fills the input, takes the output, and decides when the endpoint ends. The driver
 *   is a connection (transport/connection.h) or one HTTP request (server/http/call.h).
 * - Its *owner* (owner.h) is the listener or the client.
 *
 * What must stay true:
 *
 * - Calls that have arrived are run, even if the peer has since gone.
 * - The end of input does not mean that the peer has gone. Pending replies are still sent.
 * - An endpoint outlives any call into it: a failure only queues the task that frees it.
 */
#ifndef RPC_ENDPOINT_H
#define RPC_ENDPOINT_H

#include "actor/future/promise.h"
#include "buffers/input.h"
#include "buffers/queue.h"
#include "rpc/asks.h"
#include "rpc/dialect.h"
#include "rpc/owner.h"
#include "rpc/references.h"
#include "rpc/state.h"
#include "session/session.h"

/* Only the driver changes it. */
enum endpoint_state {
    ENDPOINT_HANDSHAKE, /* the first message may yet change the dialect */
    ENDPOINT_OPEN,
    ENDPOINT_DRAINING, /* it finishes the calls under way, and refuses new asks */
    ENDPOINT_CLOSING,  /* it runs no more calls, and writes nothing new */
    ENDPOINT_FAILED,   /* it reads nothing either, and the next review ends it */
};

/* Only `review` and `destroy` may run users' code. */
struct endpoint_driver {
    /* Takes what output it can, and starts or stops reading as endpoint_wants_input says. */
    void (*flush)(struct endpoint *endpoint);

    /* Runs as a task after anything that may let the endpoint move on, or end. */
    void (*review)(struct endpoint *endpoint);

    /* These move it to ENDPOINT_DRAINING, for at most drain_ms, and to ENDPOINT_FAILED. */
    void (*drain)(struct endpoint *endpoint);
    void (*fail)(struct endpoint *endpoint);

    /* Calls tai_endpoint_end and tai_endpoint_free, and frees the driver. */
    void (*destroy)(struct endpoint *endpoint);
};

struct call;

/* How a plain dialect hands over the first messages of a connection. */
struct handshake {
    /* On a server: the first call. Returns false if the call must wait, and be read again. */
    bool (*serve)(struct endpoint *endpoint, const struct call *call);

    /* On a server: the client has begun without a handshake. */
    void (*skip)(struct endpoint *endpoint);

    /* On a client: the answer to the ask with HANDSHAKE_ID. */
    void (*answered)(struct endpoint *endpoint, const struct body *result);
    void (*refused)(struct endpoint *endpoint, const ta_error *error);
};

/* No later ask has this id until the ids wrap. */
enum { HANDSHAKE_ID = 0 };

struct endpoint_options {
    bool dials : 1;             /* we are the client */
    bool needs_token : 1;       /* the peer has not shown the listener's token yet */
    bool pipe_has_messages : 1; /* the transport says where each message ends */
    bool posts : 1;             /* each of our calls is an HTTP request, so all input is answers */
    bool is_per_request : 1;    /* it serves one HTTP request; its session keeps its references */
    bool is_page : 1;           /* the peer is a script in a browser */
    bool crosses_network : 1;   /* the peer can vanish without notice */
    struct coding coding;       /* its filter must outlive the endpoint */
    const struct handshake *handshake; /* NULL if the endpoint starts open */

    /* The actor that the peer can call, as in an export. */
    const ta_interface *interface;
    const ta_behavior *behavior;
    ta_handle published; /* 0 for none */
};

/* See output.h. Offsets count from the start of the queue. */
struct endpoint_output {
    struct queue queue;
    uint64_t written;       /* how much the driver has taken */
    uint64_t confirmed;     /* how much the peer has acknowledged, if the dialect has acks */
    uint64_t dialect_start; /* where the handshake ends, if that changed the dialect */
    uint64_t flush_at;      /* a commit that reaches this plans a flush; 0 if none is planned */
    uint64_t last_tell_end;
    struct target peer_actor; /* the actor that the peer publishes */

    /* Our limits or the peer's, whichever are lower. */
    size_t max_message_bytes;
    size_t max_asks;
    size_t max_metadata_bytes; /* 0 if the peer takes none */

    ta_handle downstream;      /* at a relay: the caller whose calls these are */
    bool has_dropped_metadata; /* a call has lost its metadata, which is logged once */
    bool blocked;              /* a call to `peer_actor` was refused for lack of room */
    struct list waiting;       /* tasks that wait for room to call an import */
    struct list streaming;     /* tasks that wait for room for items */
    struct task flush;
};

/* See input.h. */
struct endpoint_input {
    struct input bytes;
    struct stall *stall;  /* while this is active, nothing is read */
    uint64_t heard_at;    /* the tick of the last input; 0 while a heartbeat's probe is out */
    uint8_t silent_beats; /* since that probe, which counts as one */
    bool skips_line;      /* everything up to the next line feed is dropped */
    bool is_whole;        /* on a framed transport: the bytes are exactly one message */
};

/* The peer's calls. See dispatch.h and replies.h. */
struct peer_calls {
    size_t unanswered;              /* asks that were accepted */
    struct pending_replies pending; /* those of them that were not answered at once */
    uint64_t serial;                /* of the last call */
    struct context *context;        /* shared by these calls; NULL before the first */
    struct list waiting;            /* lanes that wait for room in the output */
    bool context_is_current;        /* the peer has not changed since `context` was made */
    bool may_be_endless;            /* a watch or a stream has come since they were last ended */
    bool has_canceled_streams;
};

/* See login.h. */
struct login_state {
    bool is_locked;       /* the peer has yet to show the token */
    bool has_new_session; /* a login has begun one, and no ticket was given for it */
    bool is_evicted;      /* its session has ended */
    bool has_logged_out;  /* it ended by a logout */
    bool is_final;        /* it is too late to tell the peer of a new session */
    bool is_held;         /* no output may leave until a change of sessions is stored */
    bool shares_peer;     /* other loops can find `peer` in the runtime's table */

    /* While it is held: see stored_sessions/hold.h. */
    struct list in_held;
    uint64_t awaited_change;
    uint64_t failed_commits;
};

/* A client's part in automatic retries. See retries.h. */
struct endpoint_retries {
    int64_t last_sequence; /* how many native calls we have written */
    int64_t last_logged; /* the last that the retry log has seen; an ack may be sent before that */
    int64_t settled;     /* what we have last told the server */
    char client_id[CLIENT_ID_DIGITS + 1]; /* empty unless the server has given one */
};

struct endpoint {
    ta_ctx *cx;
    const struct dialect *dialect;
    void *dialect_state;
    const ta_limits *limits; /* on what the peer sends */

    /* These share one word, so that endpoint_is_open is one comparison. */
    union {
        struct {
            uint8_t state; /* an enum endpoint_state */
            bool input_ended;
            bool input_ignored;   /* the peer has broken the protocol, or said goodbye */
            bool output_lost;     /* nothing more can be written */
            bool is_suspended;    /* it has no link of its own at present */
            bool peer_has_closed; /* the peer has said goodbye */
        };
        uint64_t condition;
    };
    struct endpoint_output out;
    struct endpoint_input in;
    struct peer_calls calls;
    struct asks asks;
    struct export published;
    struct references references;
    struct account account;

    /* The dialect's, if it numbers the field names of structs; otherwise NULL. */
    struct sent_shapes *sent_shapes;
    struct known_shapes *known_shapes;

    ta_handle caller; /* what actors know the peer by */
    ta_peer peer;
    char address[sizeof((struct pipe_peer *)NULL)->address];
    struct session_member member;
    struct login_state login;
    struct endpoint_retries retries;
    bool was_announced; /* the owner has had TA_EVENT_CONNECTED */

    struct endpoint_options options;
    const struct endpoint_driver *driver;
    struct endpoint_owner *owner;
    struct list in_loop;
    uint64_t opened_at;
    struct task review;
    ta_error *cause; /* the first thing that went wrong */
};

/* Whether the endpoint is open, and none of the flags beside its state is set. */
static ALWAYS_INLINE bool endpoint_is_open(const struct endpoint *endpoint)
{
    return likely(endpoint->condition == ENDPOINT_OPEN);
}

static inline bool endpoint_has_failed(const struct endpoint *endpoint)
{
    return endpoint->state == ENDPOINT_FAILED;
}

/* Whether the dialect should go on reading. */
static inline bool endpoint_is_reading(const struct endpoint *endpoint)
{
    return endpoint_is_open(endpoint) ||
           (!endpoint_has_failed(endpoint) && !endpoint->input_ignored);
}

/* Whether new output could still reach the peer. */
static inline bool endpoint_can_write(const struct endpoint *endpoint)
{
    return endpoint->state < ENDPOINT_CLOSING && !endpoint->output_lost;
}

/* Whether a call that comes now goes to the handshake. */
static inline bool endpoint_expects_handshake(const struct endpoint *endpoint)
{
    return (endpoint->state == ENDPOINT_HANDSHAKE || endpoint->login.is_locked) &&
           !endpoint->options.dials;
}

static inline bool endpoint_has_waiting_calls(const struct endpoint *endpoint)
{
    return (endpoint->published.stall.is_active | endpoint->references.stalled) != 0;
}

/* Whether none of the peer's calls waits to run, or for an answer that could be sent. */
static inline bool endpoint_is_idle(const struct endpoint *endpoint)
{
    return !endpoint_has_waiting_calls(endpoint) &&
           (endpoint->calls.unanswered == 0 || endpoint->output_lost);
}

static inline bool endpoint_is_text(const struct endpoint *endpoint)
{
    return endpoint->options.coding.format == TA_JSON;
}

static inline struct caller *endpoint_caller(const struct endpoint *endpoint)
{
    return caller_find(endpoint->cx, endpoint->caller);
}

/* The endpoint of this loop whose caller has this handle; or NULL. */
static inline struct endpoint *endpoint_find(const ta_ctx *cx, ta_handle handle)
{
    const struct caller *caller = caller_find(cx, handle);
    return caller ? caller->owner : NULL;
}

static inline bool endpoint_owns_number(const struct endpoint *endpoint, uint32_t number)
{
    return number % 2 == endpoint->options.dials;
}

/* Returns a table key for a number that the peer has chosen, so that it cannot force collisions. */
static inline uint64_t endpoint_key(const struct endpoint *endpoint, uint64_t number)
{
    return table_secret_key(number, rpc_loop(endpoint->cx)->secret);
}

/* These two return NULL if there is none. */
static inline struct export *export_find(const struct endpoint *endpoint, uint32_t number)
{
    return number > 0 ? table_get(&endpoint->references.exports, number) : NULL;
}

static inline struct import *import_find(const struct endpoint *endpoint, uint32_t number)
{
    return table_get(&endpoint->references.imports, endpoint_key(endpoint, number));
}

/* Has the driver's `review` run as a task. */
static inline void endpoint_review(struct endpoint *endpoint)
{
    task_queue(&endpoint->cx->tasks, &endpoint->review);
}

/* Has the driver's `flush` run at the end of the loop's pass. */
static inline void endpoint_flush_soon(struct endpoint *endpoint)
{
    task_queue(&endpoint->cx->flushes, &endpoint->out.flush);
}

/* Finishes the calls under way, within drain_ms, and then closes. */
static inline void endpoint_drain(struct endpoint *endpoint)
{
    endpoint->driver->drain(endpoint);
}

/* The cause for an endpoint that did not end within drain_ms. */
extern const ta_error tai_drain_overdue;

/* Sets the cause of its end, unless it has one. `error` may be NULL, here and in the next two. */
void tai_endpoint_set_cause(struct endpoint *endpoint, const ta_error *error);

/* Closes from a task, without telling the peer. */
COLD void tai_endpoint_fail(struct endpoint *endpoint, const ta_error *error);

/* Closes now. It calls the owner, so use it only from a task or outside the loop. */
void tai_endpoint_destroy(struct endpoint *endpoint, const ta_error *error);

/* The peer broke the protocol. These log why, tell the peer if the dialect can, and close. */
COLD void tai_endpoint_reject(struct endpoint *endpoint, const ta_error *error);
COLD void tai_endpoint_protocol_error(struct endpoint *endpoint, const char *format, ...)
    PRINTF(2, 3);

/* Logs that tells were lost. On a client, ta_flush and ta_close will report it too. */
COLD void tai_endpoint_report_loss(struct endpoint *endpoint, int code, const char *format, ...)
    PRINTF(3, 4);

/* Says whether other loops can see that the peer is still there, and end its session. */
void tai_endpoint_share_peer(struct endpoint *endpoint, bool is_shared);

#endif
