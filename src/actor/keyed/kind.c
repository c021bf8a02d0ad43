/*
 * Kinds: the runtime's registry of them, and the public functions of keyed.h.
 */
#include "actor/core/durable.h"
#include "actor/keyed/binding.h"
#include "actor/keyed/loaded.h"
#include "actor/keyed/route.h"
#include "base/span.h"
#include "base/text.h"
#include "loop/options.h"
#include "value/type.h"

#include <tellask/heap.h>

enum { DEFAULT_IDLE_MS = 120 * 1000, DEFAULT_IDEMPOTENCY_S = 24 * 60 * 60 };

/* A kind's record. */

static void free_kind(ta_ctx *cx, struct kind *kind)
{
    if (kind->first.construct && kind->first.from)
        object_destroy(cx, kind->behavior, (void *)kind->first.from);
    ta_free(kind->places);
    ta_free(kind->name);
    ta_free(kind);
}

static int find_places(ta_ctx *cx, struct kind *kind, const ta_keyed_options *options)
{
    if (options->singleton && options->by)
        return loop_fail(cx, TA_EINVAL, "ta_keyed: a singleton has no key for the option by");
    if (options->singleton && tai_key_check_size(cx, strlen(kind->name)) != TA_OK)
        return tai_error_prefix(&cx->error, "ta_keyed: a singleton's name is its key");
    size_t count = 0;
    for (size_t i = 0; behavior_facet(kind->behavior, i); i++)
        count += behavior_facet(kind->behavior, i)->interface->count;
    struct key_place *place = kind->places = ta_alloc(size_max(count, 1) * sizeof *place);
    if (!place)
        return tai_error_no_memory(&cx->error);
    for (size_t i = 0; behavior_facet(kind->behavior, i); i++) {
        const ta_interface *interface = behavior_facet(kind->behavior, i)->interface;
        for (size_t j = 0; j < interface->count; j++, place++) {
            if (options->singleton)
                *place = (struct key_place){.type = ta_typeof(ta_str), .only_key = kind->name};
            else if (tai_key_find_place(cx, interface->methods[j], options->by, place) != TA_OK)
                return tai_error_prefix(&cx->error, "ta_keyed");
        }
    }
    return TA_OK;
}

static int configure(ta_ctx *cx, struct kind *kind, ta_keyed_options options)
{
    const ta_method *start = kind->behavior->start;
    if (start && start->arguments->count > 0)
        return loop_fail(cx, TA_EINVAL,
                         "ta_keyed: %s cannot have parameters; put settings in the state of "
                         "ta_keyed_with, and get the key from ta_key",
                         start->name);
    if (tai_options_choose_loop(cx, &options.loop) != TA_OK ||
        find_places(cx, kind, &options) != TA_OK)
        return cx->error.view.code;
    const ta_durable *durable = kind->behavior->durable;
    if (durable && options.loop > cx->options.threads)
        return loop_fail(cx, TA_EINVAL,
                         "ta_keyed: durable actors cannot run on a loop from ta_attach");
    if (durable && (durable->need_store(cx) != TA_OK ||
                    durable_hooks(cx)->check_kind(cx, kind->behavior) != TA_OK))
        return tai_error_prefix(&cx->error, "ta_keyed");
    uint64_t secret[2];
    if (!cx->host->random(cx->host, secret, sizeof secret))
        return loop_fail(cx, TA_ESYSTEM, "the system gave no random bytes for the secret of keys");
    kind->secret = siphash_keyed(secret[0], secret[1]);
    kind->options = options;
    kind->options.by = NULL;
    kind->options.idempotency_s =
        options.idempotency_s ? options.idempotency_s : DEFAULT_IDEMPOTENCY_S;
    kind->options.idle_ms = options.idle_ms ? options.idle_ms : DEFAULT_IDLE_MS;
    return TA_OK;
}

/* Returns NULL, with ta_last_error set, on failure. */
static struct kind *new_kind(ta_ctx *cx, const ta_behavior *behavior, const char *name,
                             struct first_state first, ta_keyed_options options)
{
    size_t state_size = first.from ? size_add(behavior->state_size, state_slack(behavior)) : 0;
    struct kind *kind = tai_alloc_zeroed(size_add(sizeof *kind, state_size));
    if (!kind || !(kind->name = tai_text_copy(name, strlen(name)))) {
        ta_free(kind);
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    kind->behavior = behavior;
    kind->first.construct = first.construct;
    if (configure(cx, kind, options) == TA_OK &&
        (!first.from || (kind->first.from = tai_object_keep(cx, behavior, kind->storage, first))))
        return kind;
    free_kind(cx, kind);
    return NULL;
}

/* The registry. */

static void close_loop(ta_ctx *cx)
{
    tai_shard_close_all(cx);
    if (cx->number > 0)
        return;
    struct keyed_registry *registry = core_runtime(cx)->keyed;
    for (size_t i = 0; i < buffer_count(&registry->kinds, void *); i++)
        free_kind(cx, buffer_items(&registry->kinds, void *)[i]);
    tai_buffer_free(&registry->kinds);
    tai_binding_free_all(registry);
    ta_free(registry);
}

static const struct keyed_hooks hooks = {
    .behavior = tai_route_behavior,
    .send = tai_route_call,
    .readiness = tai_route_readiness,
    .awaited_target = tai_route_awaited_target,
    .locate = tai_route_locate,
    .deliver = tai_route_deliver,
    .find = tai_loaded_find,
    .unload = tai_loaded_unload,
    .forget = tai_loaded_forget,
    .end_watches = tai_route_end_watches,
    .close = close_loop,
};

/* It needs the runtime's lock. Returns false, with ta_last_error set, on failure. */
static bool enroll(ta_ctx *cx, struct kind *kind)
{
    struct core_runtime *runtime = core_runtime(cx);
    if (!runtime->keyed && !(runtime->keyed = tai_alloc_zeroed(sizeof *runtime->keyed)))
        return !tai_error_no_memory(&cx->error);
    atomic_store(&runtime->keyed_hooks, &hooks);
    struct buffer *kinds = &runtime->keyed->kinds;
    kind->number = (unsigned)buffer_count(kinds, void *) + 1;
    if (kind->number > MAX_KINDS)
        return !loop_fail(cx, TA_ELIMIT, "a runtime has at most %d kinds of keyed actors",
                          MAX_KINDS);
    return tai_buffer_append(kinds, (const void *)&kind, sizeof(void *)) ||
           !tai_error_no_memory(&cx->error);
}

/* Another thread may make the kind between the two lookups. */
ta_handle ta_raw_keyed(ta_ctx *cx, const ta_behavior *behavior, const char *name,
                       ta_constructor *construct, const void *state,
                       const ta_keyed_options *options)
{
    cx = loop_of(cx);
    if (!name || !*name) {
        loop_fail(cx, TA_EINVAL, "ta_keyed needs a name for the kind, such as \"accounts\"");
        return 0;
    }
    if (tai_span_begins(span_of(name), "tellask.")) {
        loop_fail(cx, TA_EINVAL, "ta_keyed: names that begin with \"tellask.\" are reserved");
        return 0;
    }
    tai_runtime_lock(cx, true);
    const struct kind *known = tai_kind_named(core_runtime(cx)->keyed, name);
    tai_runtime_lock(cx, false);
    if (!known) {
        struct kind *kind = new_kind(cx, behavior, name, (struct first_state){construct, state},
                                     options ? *options : (ta_keyed_options){0});
        if (!kind)
            return 0;
        tai_runtime_lock(cx, true);
        known = tai_kind_named(core_runtime(cx)->keyed, name);
        bool is_enrolled = !known && enroll(cx, kind);
        tai_runtime_lock(cx, false);
        if (is_enrolled && behavior->durable)
            durable_hooks(cx)->note_kind(cx);
        if (is_enrolled)
            return keyed_kind(kind->number);
        free_kind(cx, kind);
    }
    if (known && known->behavior == behavior && !state && !options)
        return keyed_kind(known->number);
    if (known)
        loop_fail(cx, TA_EINVAL, "ta_keyed: the kind %s has already been made, with the type %s",
                  tai_quote(name, strlen(name)).text, known->behavior->name);
    return 0;
}

/* The other functions of keyed.h. */

ta_handle ta_raw_keyed_self(ta_ctx *cx, const ta_interface *interface)
{
    cx = loop_of(cx);
    const struct keyed_actor *keyed = actor_keyed(turn_of(cx)->actor);
    if (keyed && ta_raw_self(cx, interface))
        return keyed_kind(keyed_number(keyed->target));
    loop_fail(cx, TA_EINVAL, "ta_keyed_self: no keyed actor with the interface %s is running",
              interface ? interface->name : "void");
    return 0;
}

ta_str ta_key(ta_ctx *cx)
{
    const struct keyed_actor *keyed = actor_keyed(turn_of(loop_of(cx))->actor);
    return keyed ? keyed->key : NULL;
}

ta_handle ta_raw_bind_key(ta_ctx *cx, ta_handle kind, const char *text)
{
    cx = loop_of(cx);
    if (!keyed_hooks_for(cx, kind) || handle_is_counted(kind)) {
        loop_fail(cx, TA_EINVAL, "ta_bind_key needs a reference from ta_keyed in this runtime");
        return 0;
    }
    const struct shard *shard = shard_of(cx, kind);
    struct key key = {.text = text, .size = text ? strlen(text) : 0};
    if (!shard || tai_key_check_size(cx, key.size) != TA_OK) {
        tai_error_prefix(&cx->error, "ta_bind_key");
        return 0;
    }
    tai_route_key(cx, shard->kind, &key);
    return tai_binding_open(cx, &key);
}
