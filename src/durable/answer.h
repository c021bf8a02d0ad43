/*
 * The outcome of a call, as it is stored for a retry. docs/formats.md specifies its two forms.
 */
#ifndef DURABLE_ANSWER_H
#define DURABLE_ANSWER_H

#include "base/buffer.h"
#include "base/span.h"

#include <tellask/declare.h>

/* A record that is not finished is that of an interrupted call. */
TA_STRUCT(answer_record, (uint64_t, digest), (bool, is_finished), (ta_bytes, value),
          (ta_str, error), (ta_str, message));

/* Appends the record, without its digest, as a completion. Returns false if memory runs out. */
bool tai_completion_append(struct buffer *completions, int64_t sequence,
                           const answer_record *record);

/*
 * Finds a call among completions. A finished one comes before any other. The record points into the
 * bytes. Returns TA_OK, TA_END if the call is not there, or TA_EFORMAT.
 */
int tai_completion_find(struct span completions, int64_t sequence, struct span *found,
                        answer_record *record);

#endif
