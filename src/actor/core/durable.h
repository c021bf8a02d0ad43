/*
 * Durable actors, as far as the folders below src/durable know them.
 *
 * Each turn of a durable actor is *gated*: what it sends goes to a hook, which holds it until the
 * actor's state is stored. A gated turn counts as unusual, so no fast path tests for it.
 */
#ifndef ACTOR_CORE_DURABLE_H
#define ACTOR_CORE_DURABLE_H

#include "actor/core/keyed.h"

enum output_kind {
    OUTPUT_REPLY,     /* ta_reply */
    OUTPUT_END,       /* ta_end, ta_reject, or the end of a call whose handler has returned */
    OUTPUT_PUSH,      /* ta_push, ta_publish */
    OUTPUT_SUBSCRIBE, /* ta_subscribe */
    OUTPUT_FORWARD,   /* ta_forward */
    OUTPUT_CALL,      /* an ask or a tell that is not durable */
    OUTPUT_STORED,    /* the end of ta_stored's future */
    OUTPUT_LOGIN,     /* ta_login, ta_tie; `from` is for tai_login_release or tai_login_drop */
    OUTPUT_RECEIPT,   /* nothing, unless it is dropped: then a tell is reported as undelivered */
};

struct output {
    enum output_kind kind;
    ta_handle to;        /* a promise, a sink or a topic */
    ta_handle from;      /* the topic of a subscription, or what is forwarded */
    const ta_type *type; /* NULL if there is no value; the value of an end is its ta_error */
    const void *value;
};

/* How the lower folders call src/durable. On failure, these set ta_last_error. */
struct durable_hooks {
    /* A kind is about to be made; and it has been made. */
    int (*check_kind)(ta_ctx *cx, const ta_behavior *behavior);
    void (*note_kind)(ta_ctx *cx);

    /*
     * A connection to a published kind begins, and ends. The first returns NULL if the kind is not
     * durable, or on failure. The connection's first context frees the client.
     */
    struct durable_client *(*open_client)(ta_ctx *cx, ta_handle kind, uint64_t first_serial);
    void (*leave_client)(ta_ctx *cx, struct durable_client *client);

    /* Pauses a new actor until its state is loaded. If memory runs out, the actor crashes. */
    void (*attach)(ta_ctx *cx, struct actor *actor);

    /* Returns false if a stopping actor must wait for a commit. Its task then runs again. */
    bool (*may_unload)(ta_ctx *cx, struct actor *actor);

    /* Gates the turn, and returns what to run in place of the handler. `reply` is 0 for a tell. */
    ta_handler *(*begin_call)(ta_ctx *cx, const ta_method *method, ta_handler *handler,
                              ta_handle reply);

    /* The rest are for a gated turn. */
    void (*end_turn)(ta_ctx *cx);

    /* A function of owned.h is about to change this field. NULL stands for any stored field. */
    void (*note_change)(ta_ctx *cx, const void *field, bool lends_pointer);

    /* These return what the public function would. `key` is NULL unless `to` is keyed. */
    int (*hold)(ta_ctx *cx, const struct output *output);
    int (*hold_call)(ta_ctx *cx, ta_handle to, const struct key *key,
                     const struct outgoing_call *outgoing);

    /* Returns true if the actor holds all that it may. The task then runs once that has changed. */
    bool (*wait_if_full)(ta_ctx *cx, struct task *task);

    /* The handler of tai_builtin_deliver. */
    ta_handler *deliver;

    /* Loop 0 is being freed, as the last. */
    void (*close)(ta_ctx *cx);
};

/* Returns NULL until the runtime has a store. */
static inline const struct durable_hooks *durable_hooks(const ta_ctx *cx)
{
    return atomic_load_explicit(&core_runtime(cx)->durable_hooks, memory_order_acquire);
}

static ALWAYS_INLINE bool turn_is_gated(const ta_ctx *cx)
{
    return unlikely(turn_of(cx)->is_gated);
}

/* For a gated turn. */
static inline int turn_hold(ta_ctx *cx, struct output output)
{
    return durable_hooks(cx)->hold(cx, &output);
}

static ALWAYS_INLINE void turn_note_change(ta_ctx *cx, const void *field, bool lends_pointer)
{
    if (turn_is_gated(cx))
        durable_hooks(cx)->note_change(cx, field, lends_pointer);
}

#endif
