#include "durable/outcome.h"

#include "actor/future/promise.h"
#include "durable/snapshot.h"

answer_record tai_outcome_of(ta_ctx *cx, const struct output *output)
{
    answer_record record = {
        .is_finished = output->kind != OUTPUT_FORWARD, .error = "", .message = ""};
    struct span bytes = {0};
    if (output->kind == OUTPUT_END && output->value) {
        const ta_error *error = output->value;
        record.error = error->name;
        record.message = error->message;
    } else if (output->value && output->type->kind != TA_KIND_VOID) {
        record.is_finished = tai_snapshot_encode(cx, output->type, output->value, &bytes) == TA_OK;
        record.value = (ta_bytes){bytes.bytes, record.is_finished ? bytes.size : 0};
    }
    return record;
}

/* The loss of a connection cancels its calls, and the client did not ask for that. */
ta_error tai_outcome_wrap(const ta_error *error, struct error *wrapped)
{
    if (error->code == TA_ECANCELED)
        return *error;
    bool misleads = code_means_not_run(error->code) ||
                    code_means_not_run(tai_error_code(error->name, strlen(error->name)));
    tai_error_set(wrapped, TA_EFAILED, "%s: %s", misleads ? ta_error_name(TA_EFAILED) : error->name,
                  error->message);
    return (ta_error){TA_EFAILED, RETRY_OUTCOME_ERROR, wrapped->view.message};
}

static void give_error(ta_ctx *cx, ta_handle promise, const answer_record *record, bool is_retry)
{
    struct error wrapped;
    ta_error error = {tai_error_code(record->error, strlen(record->error)), record->error,
                      record->message};
    if (!record->is_finished)
        error = (ta_error){TA_EFAILED, "tellask.interrupted",
                           is_retry ? "the call has begun to run, and its answer was not stored"
                                    : "the call with this idempotency key was interrupted, and "
                                      "some of its changes were stored"};
    else if (is_retry)
        error = tai_outcome_wrap(&error, &wrapped);
    ta_raw_reject(cx, promise, &error);
}

void tai_outcome_give(ta_ctx *cx, ta_handle promise, const ta_method *method,
                      const answer_record *record, bool is_retry)
{
    if (!promise)
        return;
    if (!record->is_finished || *record->error) {
        give_error(cx, promise, record, is_retry);
        return;
    }
    struct span bytes = {record->value.data, record->value.size};
    const void *value = bytes.size > 0 ? tai_snapshot_decode(cx, method->result, bytes) : NULL;
    if (value)
        ta_raw_reply(cx, promise, method->result, value);
    else
        tai_promise_end(cx, promise, bytes.size > 0 ? &cx->error.view : NULL);
}
