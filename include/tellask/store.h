/*
 * Durable actors: keyed actors whose state survives a crash or a restart.
 *
 * A durable actor's state is loaded from the runtime's store before its first call. After each
 * change it is stored again, and there is no function to call for that. Whatever the actor sends
 * is held until its state is on disk. See docs/durable.md. Link with tellask-store.
 *
 * Call each function on the thread of its `cx`. A failure also sets ta_last_error.
 */
#ifndef TELLASK_STORE_H
#define TELLASK_STORE_H

#include <tellask/keyed.h>
#include <tellask/metadata.h>
#include <tellask/owned.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* Declaring. */

/*
 * TA_STRUCT(account, (int64_t, cents));
 * TA_ACTOR(account, bank, TA_DURABLE);
 *
 * An option of TA_ACTOR: the state is stored. The state must be a declared struct. It may not hold
 * pointers, objects, custom types or references. Change its strings, lists, maps and sets with the
 * functions of owned.h. Start such actors with ta_keyed, whose `name` is their name in the store.
 */
#define TA_DURABLE (ta_option_durable, ~), (ta_option_stores_all, ~)

/*
 * typedef struct {
 *     account saved;
 *     ta_topic(int64_t) changes;
 * } watched_account;
 * TA_ACTOR(watched_account, bank, TA_DURABLE_MEMBER(account, saved));
 *
 * Like TA_DURABLE, but only this member of the state is stored. The other members are transient,
 * and may be of any type. They come from the `state` of ta_keyed_with, or from the start function.
 */
#define TA_DURABLE_MEMBER(T, member) (ta_option_durable, ~), (ta_option_stores_member, T, member)

/* Calling. */

/*
 * A call option (see future.h) that makes a call to a durable actor safe to send again:
 *
 *     bank_deposit(ta_with_idempotency_key(cx, order_id), accounts, id, cents);
 *
 * The call runs once. The same call with the same key gets the stored answer, and another call with
 * that key fails with TA_EINVAL. Each user has separate keys. Guests and local callers share one
 * set, so their keys must be unguessable. The key is metadata (see metadata.h), and over POST it is
 * the header Idempotency-Key. Streams and other actors ignore it.
 */
#define ta_with_idempotency_key(cx, key) ta_with_metadata(cx, "idempotency-key", key)

/* Changing. */

/*
 * TA_TRY_OR_UNDO(cx, bank_credit(cx, accounts, to, cents));
 *
 * Like TA_TRY, for one part of a change that has several. A handler that only returns an error
 * keeps the parts that it has made. So on an error this crashes the actor, which drops all its
 * changes that are not stored. The call fails with "tellask.undone" and the message of
 * ta_last_error. A durable tell or timer is tried again.
 */
#define TA_TRY_OR_UNDO(cx, ...)                                                      \
    do {                                                                             \
        if ((__VA_ARGS__) < 0)                                                       \
            return ta_crash(cx, "tellask.undone", "%s", ta_last_error(cx)->message); \
    } while (0)

/* In a durable actor. Elsewhere, these fail with TA_EINVAL. */

/*
 * ta_ref(I) ta_durable_timer(ta_ctx *cx, I, const char *name, uint64_t milliseconds);
 *
 * Returns a reference that turns a tell into a durable timer of the running actor:
 *
 *     bank_credit(cx, ta_durable_timer(cx, bank, "interest", 60000), id, cents);
 *
 * The tell must have the actor's own key. It is stored with the actor's state, and runs once after
 * the delay, even if the program has restarted. It replaces any timer of the same name. A name has
 * from 1 to max_key_bytes bytes.
 *
 * The reference is valid until the turn ends or the function awaits. On failure its `id` is zero.
 */
#define ta_durable_timer(cx, I, name, milliseconds) \
    TA_GEN_(ref, I)(ta_raw_durable_timer(cx, name, milliseconds))

/*
 * ta_future(void) ta_stored(ta_ctx *cx);
 *
 * Returns a future that ends when the actor's changes so far are on disk. The runtime holds back
 * only messages. So wait for this before any other effect, such as a task that sends an email.
 */
#define ta_stored(cx) TA_GEN_(future, void)(ta_raw_stored(cx))

TA_BEGIN_

/*
 * Cancels the running actor's durable timer with this name, if it has one. The timer will not run,
 * even if it is already due. Returns TA_OK or an error.
 */
TA_API int ta_cancel_timer(ta_ctx *cx, const char *name);

/*
 * Deletes the running actor's stored state and its timers, and stops the actor when this turn ends.
 * The tells that it has sent are still delivered. A later call or tell to its key starts a new
 * actor. Returns TA_OK or an error.
 */
TA_API int ta_delete_self(ta_ctx *cx);

/* The store. */

/*
 * Opens the runtime's store, and creates it if it is new. The URL is one of these:
 *
 * - "sqlite:FILE" is a file that only this process may use.
 * - "memory:" keeps everything in memory, and loses it when the runtime closes.
 * - NULL means the value of TELLASK_STORE. Without that, it means a file that is named after the
 *   program, in $STATE_DIRECTORY or else in the working directory.
 *
 * You need not call this: the first ta_keyed of a durable type calls it with NULL. It blocks while
 * it opens the file. Returns TA_OK or an error. It fails with TA_EINVAL if a store is open already.
 *
 * The store keeps the runtime's logins too, and this restores them. So open it before you listen.
 */
TA_API int ta_store_open(ta_ctx *cx, const char *url);

TA_API ta_handle ta_raw_durable_timer(ta_ctx *cx, const char *name, uint64_t milliseconds);
TA_API ta_handle ta_raw_stored(ta_ctx *cx);
TA_API ta_handle ta_raw_stored_keys(ta_ctx *cx, const ta_type *list, ta_handle kind,
                                    const char *prefix, const char *after, size_t most);

/* TA_DURABLE's table points to this, so a durable actor does not link without tellask-store. */
TA_API int ta_raw_need_store(ta_ctx *cx);

TA_END_

/*
 * ta_future(ta_list(ta_str)) ta_stored_keys(ta_ctx *cx, kind, const char *prefix,
 *                                           const char *after, size_t most);
 *
 * Returns the future of one page of the keys of a durable kind that have a stored state. The page
 * has the keys that begin with `prefix` and come after `after`, in the order of their bytes. Both
 * may be NULL. To get the next page, pass the last key as `after`.
 *
 * A page has at most `most` keys, which is from 1 to 10,000. A shorter page is the last.
 */
#define ta_stored_keys(cx, kind, prefix, after, most) \
    TA_GEN_(future, ta_list(ta_str))                  \
    (ta_raw_stored_keys(cx, ta_typeof(ta_list(ta_str)), (kind).must_be_a_ref_, prefix, after, most))

#endif
