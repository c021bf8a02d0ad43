/*
 * A held output, and its two ends: it is sent, or it is dropped. Do either outside a gated turn.
 */
#ifndef DURABLE_OUTPUT_H
#define DURABLE_OUTPUT_H

#include "actor/mailbox.h"
#include "durable/state.h"

/* The output's value follows it. */
struct held {
    alignas(8) struct message message; /* for a call or a receipt; otherwise only `record` is set */
    ta_handle to;
    ta_handle from;
    const ta_type *type;
    uint8_t kind;      /* an enum output_kind */
    bool is_whole_run; /* it ends a call whose handler has run in this one turn */
};

/* The type to copy the value with. An output without a value has one word of zeros. */
static inline const ta_type *held_type(const ta_type *type)
{
    return type ? type : tai_builtin_stop.arguments;
}

/* What a held item is reckoned to cost its sink. An encoding may be larger than the copy. */
static inline size_t held_cost(const struct held *held)
{
    return 2 * record_size(&held->message.record);
}

/* Returns false if the destination has no room. `task`, if given, then runs when it may have. */
bool tai_held_send(ta_ctx *cx, const struct held *held, struct task *task);

/* If the code of `why` says that a call did not run, only a whole run is told that. */
void tai_held_drop(ta_ctx *cx, const struct held *held, const ta_error *why);

/* Releases what the head retains. Sending or dropping the output then does nothing. */
static inline void output_make_void(ta_ctx *cx, struct held *held)
{
    if (held->kind == OUTPUT_CALL)
        tai_reference_release(cx, held->to);
    context_release(held->message.context.shared);
    *held = (struct held){.message.record = held->message.record, .kind = OUTPUT_STORED};
}

static inline void output_remove_first(ta_ctx *cx, struct record_queue *outputs)
{
    struct held *held = records_first(outputs);
    if (held->message.method)
        output_make_void(cx, held);
    records_remove_first(cx, outputs);
}

#endif
