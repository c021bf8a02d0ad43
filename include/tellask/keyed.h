/*
 * Keyed actors: one actor for each account, room or device, behind a single reference.
 *
 * An argument of each call is its key. The first call with a key starts an actor for that key,
 * which is called loading it. A runtime never has two actors of one kind for the same key. An idle
 * actor is unloaded: it stops, its state is freed, and the next call starts a new one. See
 * docs/keyed.md.
 *
 * Call each function on the thread of its `cx`. A failure also sets ta_last_error.
 */
#ifndef TELLASK_KEYED_H
#define TELLASK_KEYED_H

#include <tellask/declare.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* The options of ta_keyed_with. A field that is zero takes its default. */
typedef struct ta_keyed_options {
    /*
     * The name of the argument that is the key, such as "customer". It may also be the path to a
     * field of an argument, such as "order.customer". Default: each method's first argument.
     */
    const char *by;

    /* How long after its last call an idle actor is unloaded. Default: 120,000 ms. */
    uint32_t idle_ms;

    /*
     * If true, an actor takes further calls while an ask to it is unanswered, or while one of its
     * handlers awaits. Default: false, so each actor is serial (see ta_spawn_options).
     */
    bool concurrent;

    /* The loop of all the actors, written as TA_LOOP(n). Default: they spread over the loops. */
    uint32_t loop;

    /*
     * For a durable kind: how long the answer to a call with an idempotency key is kept (see
     * store.h). Default: 86,400 s.
     */
    uint32_t idempotency_s;

    /*
     * If true, the kind has only one actor, and its methods need no key. That actor's key is the
     * kind's name. Default: false.
     */
    bool singleton;
} ta_keyed_options;

/*
 * ta_ref(I) ta_keyed(ta_ctx *cx, A, const char *name);
 * ta_ref(I) ta_keyed_with(ta_ctx *cx, A, const char *name, const A *state,
 *                         const ta_keyed_options *options);
 *
 * Returns the reference for a kind of keyed actors. Each of them has the type `A`, which TA_ACTOR
 * has declared. The reference has the first interface of `A`. It works on every loop, and lasts as
 * long as the runtime. On failure its `id` is zero.
 *
 * `name` identifies the kind within the runtime. If the kind exists, ta_keyed returns it again.
 *
 * ta_keyed_with makes a new kind. Each of its actors begins with a shallow copy of `*state`, or
 * with all zeros if `state` is NULL. `options` is copied, and may be NULL.
 *
 * Both fail with TA_EINVAL in these cases:
 *
 * - A method has no key, or its key is not a string, an integer or bytes.
 * - The options `by` and `singleton` are both set.
 * - The start function of `A` has parameters. Put such settings in `state`.
 * - The name begins with "tellask.", which is reserved.
 * - The name is in use for another type, or you gave a state or options for a name that is in use.
 */
#define ta_keyed(cx, A, name) ta_keyed_with(cx, A, name, NULL, NULL)
#define ta_keyed_with(cx, A, ...) TA_GEN_(keyed, A)(cx, __VA_ARGS__)

/*
 * ta_ref(I) ta_keyed_self(ta_ctx *cx, I);
 *
 * Returns the reference for the kind of the running actor, with which it can call the actors of
 * other keys. The reference's `id` is zero if no keyed actor is running, or if that actor does not
 * implement the interface `I`.
 */
#define ta_keyed_self(cx, I) TA_GEN_(ref, I)(ta_raw_keyed_self(cx, &TA_GEN_(interface, I)))

/*
 * ta_ref(I) ta_bind_key(ta_ctx *cx, ta_ref(I) kind, const char *key);
 *
 * Returns a reference that reaches only the actor of one key. A call through it with any other key
 * fails with TA_EDENIED. So you can hand it to a peer, or to ta_login. It does not load the actor,
 * and it stays valid when the actor is unloaded. `key` is written as ta_key returns it.
 *
 * The result is borrowed, like a reference from a peer: it is valid until the turn ends, unless you
 * use ta_retain. On failure its `id` is zero.
 */
#define ta_bind_key(cx, kind, key) \
    TA_WRAPPED_(__typeof__(kind), ta_raw_bind_key(cx, (kind).must_be_a_ref_, key))

TA_BEGIN_

/*
 * Returns the key of the running actor, or NULL if no keyed actor is running. An integer is written
 * in decimal, and bytes in lower-case hexadecimal. The result is valid until the actor is unloaded.
 */
TA_API ta_str ta_key(ta_ctx *cx);

TA_END_

#endif
