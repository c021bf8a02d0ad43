/*
 * Calls that are kept in a mailbox, as copies, to be sent later or again.
 */
#ifndef CLIENT_CALL_QUEUE_H
#define CLIENT_CALL_QUEUE_H

#include "actor/send.h"
/* Its arguments follow it. */
struct queued_call {
    struct record record;
    const ta_method *method;
    ta_handle future;
    struct call_context context; /* held */
    uint64_t deadline;
    size_t expands;
};

/* With the marks of the call that is being sent. False sets ta_last_error. */
SHARED bool tai_waiting_put(ta_ctx *cx, struct record_queue *calls,
                            const struct outgoing_call *request);

/* Also gives the turn the call's marks, until turn_end_sending. */
SHARED struct outgoing_call tai_waiting_begin_sending(ta_ctx *cx, const struct queued_call *call);

/* `why` is NULL if the first call has been sent; otherwise it fails. */
SHARED void tai_waiting_remove(ta_ctx *cx, struct record_queue *calls, const ta_error *why);

/* Lets go of the asks at the front that have ended. True if there were any. */
SHARED bool tai_waiting_skip_ended(ta_ctx *cx, struct record_queue *calls);

/* Fails them all with TA_ENOTSENT or the like, and reports the tells as lost. */
SHARED void tai_waiting_fail_all(ta_ctx *cx, struct record_queue *calls, const ta_error *why);

#endif
