/*
 * Metadata: a small map of strings that goes with a call, beside its arguments. It suits what many
 * methods share, such as a trace id, a tenant or a language.
 *
 * A key has 1 to 64 letters, digits, '-', '_' or '.', and is turned to lower case. A value is UTF-8
 * without control characters, and with no space at either end. A call has at most 64 entries,
 * within max_metadata_bytes.
 *
 * The calls that a handler and its steps make to actors of this runtime inherit its metadata. A
 * peer gets only the entries that were set on the very call that goes to it.
 */
#ifndef TELLASK_METADATA_H
#define TELLASK_METADATA_H

#include <tellask/types.h>

TA_BEGIN_

/*
 * Adds an entry to the call that it is written in, and may be nested:
 * shop_place(ta_with_metadata(cx, "tenant", "acme"), to, order). It copies both strings. A NULL
 * value adds nothing, so ta_with_metadata(cx, key, ta_metadata(cx, key)) passes an entry on if
 * there is one. A bad entry fails the call with TA_EINVAL, and too many fail it with TA_ELIMIT.
 */
TA_API ta_ctx *ta_with_metadata(ta_ctx *cx, const char *key, const char *value)
    __attribute__((warn_unused_result));

/*
 * The value of a key in the call that this handler, step or interceptor serves; or NULL. It is
 * valid until the turn ends. A peer may send any value, so trust it no more than an argument.
 */
TA_API ta_str ta_metadata(ta_ctx *cx, const char *key);

/* The key of that call's index-th entry; NULL past the last. */
TA_API ta_str ta_metadata_key(ta_ctx *cx, size_t index);

/* As ta_metadata, on the thread of a task, for the call that started the task. */
TA_API ta_str ta_task_metadata(const ta_task *task, const char *key);

TA_END_

#endif
