/*
 * Taking the outcome of a call from its output, and giving a stored outcome to a later attempt.
 */
#ifndef DURABLE_OUTCOME_H
#define DURABLE_OUTCOME_H

#include "durable/answer.h"
#include "durable/state.h"

/*
 * For an output that ends a call. The record is not finished if the outcome cannot be stored. It
 * points into the output and the codec, and so is valid until the next snapshot is encoded.
 */
answer_record tai_outcome_of(ta_ctx *cx, const struct output *output);

/* Answers a call of this method. `is_retry` is true for a client's automatic retry. */
void tai_outcome_give(ta_ctx *cx, ta_handle promise, const ta_method *method,
                      const answer_record *record, bool is_retry);

/*
 * Wraps the error of a retry's handler, so that the client can tell it from a refusal of the retry.
 * The result points into `wrapped` or `error`.
 */
ta_error tai_outcome_wrap(const ta_error *error, struct error *wrapped);

#endif
