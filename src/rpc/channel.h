/*
 * A channel: one ordered conversation with a peer. It does no I/O: a link moves its bytes.
 *
 * - Calls that have arrived are run even if the link has since gone.
 * - The end of input is not the peer's going: replies that are owed are still sent.
 * - Output is freed when the peer has acknowledged it or, where it never will, when it is written.
 * - A channel that can resume outlives its link: see resume.h.
 * - A channel is freed only by a task, so it outlives any call into it.
 */
#ifndef RPC_CHANNEL_H
#define RPC_CHANNEL_H

#include "actor/future/promise.h"
#include "codec/msgpack/format.h"
#include "rpc/asks.h"
#include "rpc/dialect.h"
#include "rpc/hub.h"
#include "rpc/input.h"
#include "rpc/jsonrpc.h"
#include "rpc/native.h"
#include "rpc/queue.h"
#include "rpc/references.h"
#include "rpc/resume.h"
#include "rpc/session.h"

#include <tellask/net.h>

/* The channel's view of its link. Neither function runs users' code. */
struct link {
    /* Writes what it can, and acts on channel_wants_input and channel_output_is_over. */
    void (*update)(struct link *link);
    void (*close)(struct link *link);

    struct channel *channel; /* which may change: see resume.h */

    /* As a pipe's. They may be NULL. */
    bool (*has_hung_up)(struct link *link);
    bool (*is_sending)(struct link *link);
};

/* It does nothing. */
extern struct link tai_no_link;

/* Whoever made the channel. Its functions may run turns, but for `has_room`. */
struct channel_owner {
    /* The channel is freed when this returns after TA_EVENT_DISCONNECTED. */
    void (*notice)(struct channel_owner *owner, struct channel *channel, ta_event_kind kind,
                   const ta_error *error);

    const char *token; /* to show, or to require; NULL for none */

    /* For channels that dial. `id` is empty when the session has ended. */
    void (*has_room)(struct channel_owner *owner);
    void (*keep_session)(struct channel_owner *owner, struct span id);
    void (*spare_asks)(struct channel_owner *owner, struct channel *channel); /* or NULL */
    void (*move_on)(struct channel_owner *owner, struct channel *channel);    /* or NULL */
    struct secret_text session;

    /* For the others. The first has a greeting read again on another loop, and takes its link. */
    void (*pass_on)(struct channel_owner *owner, struct channel *channel, unsigned loop);
    ta_intercept_fn *intercept;
    void *user;
    const ta_limits *guest_limits;
    const ta_limits *locked_limits;
    uint32_t guard; /* alike for those with the same token and interceptor; 0 with neither */
    bool hides_interface;
    bool passes_metadata;
    bool gives_upstreams; /* see net/upstream.h */
    bool passes_all_on;   /* it is a gateway, which serves no native channel itself */
    uint64_t
        instance; /* unless 0, it begins each channel's secret, so a gateway can find it again */
};

enum dialect_choice { DIALECT_ANY, DIALECT_PLAIN, DIALECT_NATIVE };

struct channel_options {
    bool dials : 1;                 /* we speak first */
    bool takes_either_encoding : 1; /* the peer's first byte then sets the coding's format */
    bool is_locked : 1;             /* the peer has yet to show the token */
    bool is_framed : 1;             /* the link says where each plain message ends */
    bool posts : 1;                 /* each call is an HTTP request: see net/post_client.c */
    bool is_exchange : 1;           /* it lasts for one HTTP request */
    bool is_page : 1;               /* the peer is a script in a browser */
    bool crosses_network : 1;       /* so its link needs heartbeats */
    bool may_resume : 1;
    enum dialect_choice dialect;
    struct coding coding; /* its filter must outlive the channel */

    /* As in an export. */
    const ta_interface *interface;
    const ta_behavior *behavior;
    ta_handle published; /* 0 if the peer can call nothing */
};

enum phase {
    PHASE_GREETING, /* the first message may yet change the dialect */
    PHASE_OPEN,
    PHASE_DRAINING, /* finishing what is under way */
    PHASE_PARTING,  /* we have said all, and run no more calls */
};

struct outbound {
    struct queue queue;
    uint64_t written;
    uint64_t flush_at; /* the offset at which a commit must see to flushing; 0 for the next */
    uint64_t last_tell_end;
    size_t max_message_bytes;  /* ours or the peer's, whichever is less */
    bool has_dropped_metadata; /* and has logged that */
    bool blocked;              /* a call has been refused for want of room */
    struct list waiting;       /* tasks, for room to call an import */
    struct list streaming;     /* and for room for items */
    struct task flush;
};

struct inbound {
    struct input bytes;
    struct scan scan;               /* of the MessagePack-RPC message at the front */
    size_t owed;                    /* asks that have not been answered */
    struct pending_replies pending; /* those that have outlasted their arrival */
    uint64_t serial;                /* of the last call */
    struct context *context;        /* of its calls; NULL before the first */
    struct list waiting;            /* lanes, for room in the output */
    bool context_is_current;        /* the peer has not changed since that was made */
    bool may_be_endless; /* a watch or a stream has come since they were last dismissed */
    bool has_dismissed_streams;
    bool skips_line; /* all up to the next line feed is dropped */
    bool is_whole;   /* framed: the bytes are one message, and all of it */
    bool is_held;    /* its greeting has shown that its link is meant for another channel */
    bool is_paused;  /* native: the frame at the front waits for the pool */
    struct task unpause;
};

struct channel {
    ta_ctx *cx;
    const struct dialect *dialect;
    const ta_limits *limits; /* on what the peer sends */

    /* These lie in one word, so that channel_is_sound is one comparison. */
    union {
        struct {
            uint8_t phase; /* an enum phase */
            bool doomed;
            bool input_ended;
            bool input_ignored; /* the peer has broken the protocol, or said its last */
            bool output_lost;   /* nothing more can be written */
            bool is_cut;        /* it waits for another link */
        };
        uint64_t condition;
    };
    struct outbound out;
    struct inbound in;
    struct asks asks;
    struct export export; /* the published one */
    struct references references;
    struct native native;
    struct jsonrpc jsonrpc;
    struct account account;

    struct channel_options options;
    struct channel_owner *owner;
    struct link *link;
    struct list in_hub;
    ta_handle caller;
    ta_peer peer;
    char address[sizeof((struct pipe_peer *)NULL)->address];
    struct membership membership;
    struct resumption resume;
    uint64_t opened_at;

    struct task review; /* wakes more senders, and sees whether it is time to part or to close */
    struct timer timer; /* for the token, the heartbeat, a new link, and at last the end */
    uint32_t quota;
    uint32_t lingered_ms; /* up to the timer's next run; 0 before it lingers */
    bool is_ending;       /* the timer bounds draining and parting */
    bool patient;         /* draining waits for the answers to our asks */
    bool shares_peer;
    bool was_announced;
    bool has_new_session; /* and has had no ticket for it */
    bool has_logged_out;
    bool has_responded; /* an exchange has sent its head */
    bool is_evicted;
    ta_error *cause; /* the first thing that went wrong */
};

/* NULL if memory runs out, and then the link is still the caller's. */
struct channel *tai_channel_open(ta_ctx *cx, struct link *link, const struct pipe_peer *peer,
                                 struct channel_owner *owner, struct channel_options options);

/* Sets the cause of its end, unless it has one. `error` may be NULL. */
void tai_channel_remember(struct channel *channel, const ta_error *error);
void tai_channel_review(ta_ctx *cx, struct task *task);

/* Frees what tai_channel_open made. */
void tai_channel_free(struct channel *channel);

/* The link goes its own way. What the channel has not written is lost. */
void tai_channel_lose_link(struct channel *channel);

/* Finishes what is under way, within drain_ms, and then closes. */
SHARED void tai_channel_drain(struct channel *channel, bool patient);

/* The peer broke the protocol: logs why, tells it if the dialect can, and closes. */
COLD void tai_channel_reject(struct channel *channel, const ta_error *error);
COLD void tai_channel_violation(struct channel *channel, const char *format, ...) PRINTF(2, 3);

/* Closes from a task, without a word to the peer. */
SHARED COLD void tai_channel_doom(struct channel *channel, const ta_error *error);

/* Closes now. Only from a task or outside the loop, since it calls the owner. */
void tai_channel_destroy(struct channel *channel, const ta_error *error);

/* Ends the greeting, and tells the owner, once. */
void tai_channel_opened(struct channel *channel);

/* Whether it is open, with nothing amiss. */
static ALWAYS_INLINE bool channel_is_sound(const struct channel *channel)
{
    return likely(channel->condition == PHASE_OPEN);
}

static inline void channel_review(struct channel *channel)
{
    task_queue(&channel->cx->tasks, &channel->review);
}

static inline struct caller *channel_caller(const struct channel *channel)
{
    return caller_find(channel->cx, channel->caller);
}

/* The channel of this loop whose caller has this handle; or NULL. */
static inline struct channel *channel_find(const ta_ctx *cx, ta_handle handle)
{
    const struct caller *caller = caller_find(cx, handle);
    return caller ? caller->owner : NULL;
}

static inline bool channel_is_native(const struct channel *channel)
{
    return channel->dialect == &tai_native_dialect;
}

/* Whether a client may do without a greeting. */
static inline bool channel_admits_plain(const struct channel *channel)
{
    return !channel->options.dials && !channel->options.is_locked &&
           channel->options.dialect != DIALECT_NATIVE;
}

static inline bool channel_is_text(const struct channel *channel)
{
    return channel->options.coding.format == TA_JSON;
}

void tai_channel_set_dialect(struct channel *channel, const struct dialect *dialect);

/* The hub's encoder, set to write a body of this channel into `queue`. */
struct encoder *tai_channel_encoder(struct channel *channel, struct queue *queue, bool is_call);

/* These two set the hub's encoder and decoder for the channel, and note the key. */
void tai_channel_bind_encoder(struct channel *channel, uintptr_t key, bool is_call);
void tai_channel_bind_decoder(struct channel *channel, uintptr_t key, bool is_call, bool has_marks);

/* As tai_channel_encoder, for its output and with its shapes. The caller must not change it. */
static ALWAYS_INLINE struct encoder *channel_encoder(struct channel *channel, bool is_call)
{
    ta_ctx *cx = channel->cx;
    struct hub *hub = hub_of(cx);
    uintptr_t key = (uintptr_t)channel + (is_call ? 2 : 0) + cx->copying.expands;
    if (unlikely(hub->encoder_key != key))
        tai_channel_bind_encoder(channel, key, is_call);
    return &hub->encoder;
}

static ALWAYS_INLINE void channel_set_decoder(struct channel *channel, struct hub *hub,
                                              bool is_call, bool has_marks)
{
    uintptr_t key = (uintptr_t)channel + (is_call ? 2 : 0) + has_marks;
    if (unlikely(hub->decoder_key != key))
        tai_channel_bind_decoder(channel, key, is_call, has_marks);
}

static ALWAYS_INLINE int channel_decode(struct channel *channel, const struct body *body,
                                        const ta_type *type, void *value)
{
    struct hub *hub = hub_of(channel->cx);
    channel_set_decoder(channel, hub, body->is_call, body->has_marks);
    if (unlikely(body->bytes.size > LARGE_BODY))
        return tai_large_decode(
            channel, &(struct body){body->bytes, body->excerpt, body->has_marks, body->is_call},
            type, value);
    return hub_decode(hub, body, type, value);
}

static inline bool channel_owns_number(const struct channel *channel, uint32_t number)
{
    return number % 2 == channel->options.dials;
}

/* For a number that the peer has chosen. */
static inline const void *channel_key(const struct channel *channel, uint64_t number)
{
    return table_secret_key(number, hub_of(channel->cx)->secret);
}

/* These two give NULL if there is none. */
static inline struct export *export_find(const struct channel *channel, uint32_t number)
{
    return number > 0 ? table_get(&channel->references.exports, table_key(number)) : NULL;
}

static inline struct import *import_find(const struct channel *channel, uint32_t number)
{
    return table_get(&channel->references.imports, channel_key(channel, number));
}

static inline bool channel_has_waiting_calls(const struct channel *channel)
{
    return channel->export.stalled || channel->references.stalled > 0;
}

/* Makes the context of its calls anew. False if memory runs out, which dooms the channel. */
bool tai_channel_renew_context(struct channel *channel);

/* Gives all its calls this metadata, which has been checked. False as above. */
bool tai_channel_set_metadata(struct channel *channel, struct span metadata);

/* Lets other loops learn that the peer is still there, and end its session. */
void tai_channel_share_peer(struct channel *channel);

/* Logs that tells were lost. If the channel is a client's, ta_flush and ta_close will say so. */
COLD void tai_channel_report_loss(struct channel *channel, int code, const char *format, ...)
    PRINTF(3, 4);

/* Whether a dialect should go on reading frames. */
static inline bool channel_is_reading(const struct channel *channel)
{
    return channel_is_sound(channel) || (!channel->doomed && !channel->input_ignored);
}

/* The same for a plain one, which also stops for a call that waits, and after a native greeting. */
static inline bool channel_is_reading_plain(const struct channel *channel)
{
    return channel_is_reading(channel) && !channel->export.stalled && !channel_is_native(channel);
}

/* For links: the two ends of a channel. */

static inline bool channel_wants_input(const struct channel *channel)
{
    return !channel->input_ended && !channel->is_cut &&
           !(channel_is_native(channel) ? channel->in.is_paused : channel->export.stalled);
}

static inline uint8_t *channel_input_space(struct channel *channel, size_t *size)
{
    return tai_input_space(&channel->in.bytes, &channel->account, size);
}

/* `size` bytes, perhaps none, are now in that space. This runs handlers and steps. */
void tai_channel_received(struct channel *channel, size_t size);

/* Whether the link is to read by messages, and set `is_whole` at the end of each. */
static inline bool channel_reads_messages(const struct channel *channel)
{
    return channel->options.is_framed && !channel_is_native(channel);
}

/* Adds to the input, and reads nothing yet. False if the channel is doomed. */
bool tai_channel_store(struct channel *channel, struct span bytes);

/* Whether it would wait for another link if this one ended now. */
static inline bool channel_can_resume(const struct channel *channel)
{
    return channel->resume.is_agreed && !channel->native.peer_parted &&
           channel_is_reading(channel) &&
           (channel->phase == PHASE_OPEN ||
            (channel->phase == PHASE_DRAINING && channel->options.dials));
}

/* `error` is NULL at an orderly end of input. */
void tai_channel_input_ended(struct channel *channel, const ta_error *error);

static inline size_t channel_unwritten(const struct channel *channel)
{
    return (size_t)(channel->out.queue.committed - channel->out.written);
}

void tai_channel_wrote(struct channel *channel, size_t size);
void tai_channel_output_lost(struct channel *channel, const ta_error *error);

/* Whether the link should tell the peer that no more will come. */
static inline bool channel_output_is_over(const struct channel *channel)
{
    return channel->phase == PHASE_PARTING && channel_unwritten(channel) == 0;
}

/* For dialects and dispatch. */

/* Output leaves when this much has gathered, and otherwise at the end of the pass. */
#define FLUSH_BYTES (60 * KIB)

void tai_channel_plan_flush(struct channel *channel);

/* Call it after a frame has been committed. */
static inline void channel_queued(struct channel *channel)
{
    if (unlikely(channel->out.queue.committed >= channel->out.flush_at))
        tai_channel_plan_flush(channel);
}

/* As a caller's `item`, on a channel that has room. */
static inline ptrdiff_t channel_put_item(struct channel *channel, uint64_t token,
                                         const ta_type *type, const void *value)
{
    return channel_is_native(channel) ? tai_native_put_item(channel, token, type, value)
                                      : tai_jsonrpc_put_line(channel, type, value);
}

/* A writer calls this once a body from the channel's encoder has been committed, or given up. */
static inline void channel_wrote_body(struct channel *channel, bool is_committed)
{
    if (unlikely(hub_of(channel->cx)->handles.proposed.size > 0))
        tai_handles_settle(&hub_of(channel->cx)->handles, is_committed);
}

/* A native call has left the channel for its target, which may be NULL: its cost can go back. */
static ALWAYS_INLINE void native_spend(struct channel *channel, struct export *export, size_t cost)
{
    credit_consume(&channel->native.allowance, cost);
    if (unlikely(!export))
        return;
    credit_consume(&export->allowance, cost);
    if (export->number > 0 &&
        credit_grant_is_due(&export->allowance, channel->cx->options.limits.target_credit_bytes))
        tai_native_grant(channel, export);
}

/* For a plain dialect that has read much at once: it goes on after others have had a turn. */
static inline void channel_yield(struct channel *channel)
{
    channel->export.stalled = true;
    loop_continue_later(channel->cx, &channel->export.resume);
}

/* After calls or answers have been read. */
void tai_channel_has_read(struct channel *channel);

/* Frees output, or credit has come: lets calls in and senders on that were waiting for it. */
void tai_channel_relieved(struct channel *channel);

/* How far the peer is known to have got. Without acknowledgements, written is all that we know. */
static inline uint64_t channel_confirmed(const struct channel *channel)
{
    return channel_is_native(channel) ? channel->native.confirmed : channel->out.written;
}

/* Whether every call written so far has reached the peer, as far as the dialect can tell. */
bool tai_channel_is_flushed(const struct channel *channel);

#endif
