/*
 * Promises: the duty to answer one call, and the way back to whoever made it.
 *
 * - Answering releases the promise, so a call is answered once.
 * - A caller in another process is named by a handle too. When it goes, its promises stay valid
 *   and their answers go nowhere.
 */
#ifndef ACTOR_PROMISE_H
#define ACTOR_PROMISE_H

#include "actor/loop.h"

struct ta_peer;

/* On failure the caller has been given the error, and ta_last_error is set. */
typedef int caller_reply_fn(void *owner, uint64_t token, const ta_method *method,
                            const void *value);
typedef void caller_fail_fn(void *owner, uint64_t token, const ta_error *error);

/* Neither of its functions runs users' code. */
struct caller {
    struct slot slot;
    caller_reply_fn *reply;
    caller_fail_fn *fail;
    void *owner;
    const struct ta_peer *peer; /* NULL if it is in this process */
    bool listening;             /* whether an answer could still reach it */
};

struct promise {
    struct slot slot;
    struct origin origin;
    const ta_method *method;
    struct list owned; /* in its actor's promises, once the handler has put it off */
};

int tai_origin_reply(ta_ctx *cx, struct origin origin, const ta_method *method, const void *value);

/* Where no answer is wanted, the error is logged. */
int tai_origin_fail(ta_ctx *cx, struct origin origin, const ta_method *method,
                    const ta_error *error);

static inline void promise_release(ta_ctx *cx, struct promise *promise)
{
    list_remove(&promise->owned);
    slots_release(&cx->promises, &promise->slot);
}

/* The unanswered promise that this parameter or capture holds; otherwise NULL. */
static inline struct promise *promise_in_field(ta_ctx *cx, const ta_field *field,
                                               const void *values)
{
    if (field->type->kind != TA_KIND_PROMISE)
        return NULL;
    return slots_find(&cx->promises, load_le64((const char *)values + field->offset));
}

int tai_promise_fail(ta_ctx *cx, struct promise *promise, const ta_error *error);

/* Fails a promise that a handler or step has left unanswered, with the status that it returned. */
COLD void tai_promise_abandon(ta_ctx *cx, struct promise *promise, int status);

/* The error behind a code that users' code returned: the last one, if that has the code. */
ta_error tai_error_of_status(const ta_ctx *cx, int status);

#endif
