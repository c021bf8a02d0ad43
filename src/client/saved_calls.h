/*
 * Saved calls: copies of outgoing calls in a record queue, to be sent later or again.
 *
 * A saved call retains its context, and the references in its arguments. It holds its future only
 * by handle, so the ask may end while the copy is queued.
 */
#ifndef CLIENT_SAVED_CALLS_H
#define CLIENT_SAVED_CALLS_H

#include "actor/send.h"

/* How a call in the retry log has left. */
struct sending {
    ta_handle endpoint; /* its `caller` */
    int64_t sequence;
    int64_t date_ms;
};

/* The arguments follow this head. */
struct saved_call {
    struct record record;
    const ta_method *method;
    ta_handle future; /* 0 for a tell */
    struct call_context context;
    uint64_t deadline;
    size_t expands; /* the call was made with ta_expanding */
    struct sending sent;
};

/*
 * Appends a copy of a call that is being sent. Returns NULL, with ta_last_error set, on failure.
 */
struct saved_call *tai_saved_calls_put(ta_ctx *cx, struct record_queue *calls,
                                       const struct outgoing_call *outgoing);

/* Restores the call and its ta_expanding option. Call turn_end_sending afterwards. */
struct outgoing_call tai_saved_calls_begin_sending(ta_ctx *cx, const struct saved_call *call);

/* Removes the first call. Unless `why` is NULL, the call fails with that error. */
void tai_saved_calls_remove(ta_ctx *cx, struct record_queue *calls, const ta_error *why);

/* Removes the asks at the front that have already ended. Returns true if there were any. */
bool tai_saved_calls_skip_ended(ta_ctx *cx, struct record_queue *calls);

/* Fails every call, and reports the tells among them as lost. */
void tai_saved_calls_fail_all(ta_ctx *cx, struct record_queue *calls, const ta_error *why);

#endif
