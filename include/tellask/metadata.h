/*
 * Metadata: a small map of strings that is sent with a call, beside its arguments. Use it for
 * values that many methods share, such as a trace id, a tenant or a language.
 *
 * A key has 1 to 64 characters, which are letters, digits, '-', '_' or '.'. It is converted to
 * lower case. A value is UTF-8 without control characters, and has no space at either end. A call
 * has at most 64 entries, which must fit in max_metadata_bytes.
 *
 * When a handler or its steps call an actor of this runtime, that call inherits the handler's
 * metadata. A call to a peer inherits nothing, and carries only the entries that you set on it.
 *
 * Call each function that takes a `cx` on the thread of that `cx`.
 */
#ifndef TELLASK_METADATA_H
#define TELLASK_METADATA_H

#include <tellask/types.h>

TA_BEGIN_

/*
 * A call option that adds one entry to a call. It copies both strings. Pass its result in place of
 * `cx`, and nest it to add more entries:
 *
 *     shop_place(ta_with_metadata(cx, "tenant", "acme"), to, order);
 *
 * A NULL value adds nothing. So ta_with_metadata(cx, key, ta_metadata(cx, key)) passes an entry on
 * if there is one. A bad key or value fails the call with TA_EINVAL. Too many entries fail it with
 * TA_ELIMIT.
 */
TA_API ta_ctx *ta_with_metadata(ta_ctx *cx, const char *key, const char *value)
    __attribute__((warn_unused_result));

/*
 * Returns the value of a key in the call that this handler, step or interceptor serves. Returns
 * NULL if there is no such entry. The string is valid until the turn ends. A peer may send any
 * value, so trust it no more than an argument.
 */
TA_API ta_str ta_metadata(ta_ctx *cx, const char *key);

/*
 * Returns the key of one entry of the current call, counted from 0. Returns NULL if `index` is past
 * the last entry. The string is valid until the turn ends.
 */
TA_API ta_str ta_metadata_key(ta_ctx *cx, size_t index);

/*
 * Returns the value of a key in the call that started a task, or NULL if there is no such entry.
 * Call it on the task's own thread.
 */
TA_API ta_str ta_task_metadata(const ta_task *task, const char *key);

TA_END_

#endif
