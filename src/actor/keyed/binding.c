#include "actor/keyed/binding.h"

#include "actor/core/coroutine.h"
#include "actor/core/keep.h"
#include "actor/core/names.h"
#include "actor/core/proxy.h"
#include "base/text.h"

#include <tellask/heap.h>

/* Calls never pass through the proxy. It is there to be released. */
struct binding {
    struct proxy proxy;
    ta_ctx *cx;
    ta_handle handle;
    ta_handle target;
    size_t key_size;
    char key[];
};

static struct table *bindings_of(const ta_ctx *cx)
{
    return &core_runtime(cx)->keyed->bindings;
}

static void release(struct proxy *proxy)
{
    struct binding *binding = container_of(proxy, struct binding, proxy);
    ta_ctx *cx = binding->cx;
    tai_reference_close(cx, binding->handle);
    tai_runtime_lock(cx, true);
    tai_table_remove(bindings_of(cx), binding->handle);
    tai_runtime_lock(cx, false);
    ta_free(binding);
}

/* The binding has a count of 1. Returns false if memory runs out, and has then freed it. */
static bool enroll(ta_ctx *cx, struct binding *binding)
{
    if (!tai_reference_open(cx, binding->handle, NULL, &binding->proxy)) {
        ta_free(binding);
        return false;
    }
    tai_runtime_lock(cx, true);
    bool is_set = tai_table_set(bindings_of(cx), binding->handle, (uintptr_t)binding);
    tai_runtime_lock(cx, false);
    if (is_set && tai_names_record(cx, binding->handle, 1))
        return true;
    release(&binding->proxy);
    return false;
}

/* A release takes effect in a later task. So only a function that awaits needs a count of its own.
 */
static bool lend(ta_ctx *cx, ta_handle handle)
{
    static const ta_type reference = {
        .kind = TA_KIND_REF, .flags = TA_FLAG_HANDLES, .size = sizeof handle, .name = "ref"};
    struct coroutine *coroutine = coroutine_running(cx);
    void *kept = coroutine ? tai_keep(cx, &reference, &handle, SIZE_MAX, &cx->error) : NULL;
    bool is_lent = !coroutine || (kept && tai_coroutine_add_block(cx, coroutine, kept));
    tai_reference_release(cx, handle);
    return is_lent;
}

ta_handle tai_binding_open(ta_ctx *cx, const struct key *key)
{
    static const struct proxy_ops ops = {.release = release};
    ta_handle handle = tai_names_new(cx, cx->number, NAME_COUNTED) | KEYED_BIT;
    struct binding *binding = ta_alloc(sizeof *binding + key->size);
    if (binding) {
        *binding = (struct binding){{.ops = &ops}, cx, handle, key->target, key->size};
        memcpy(binding->key, key->text, key->size);
    }
    if (binding && enroll(cx, binding) && lend(cx, handle))
        return handle;
    tai_error_no_memory(&cx->error);
    return 0;
}

static COLD int stale(ta_ctx *cx)
{
    return loop_fail(cx, TA_ESTALE,
                     "the reference from ta_bind_key is stale: it was released, or kept past its "
                     "turn without ta_retain");
}

ta_handle tai_binding_target(ta_ctx *cx, ta_handle handle)
{
    tai_runtime_lock(cx, true);
    const struct binding *binding = table_get(bindings_of(cx), handle);
    ta_handle target = binding ? binding->target : 0;
    tai_runtime_lock(cx, false);
    if (!target)
        stale(cx);
    return target;
}

int tai_binding_check(ta_ctx *cx, ta_handle handle, const struct key *key)
{
    tai_runtime_lock(cx, true);
    const struct binding *binding = table_get(bindings_of(cx), handle);
    bool is_its = binding && binding->key_size == key->size &&
                  bytes_equal(binding->key, key->text, key->size);
    tai_runtime_lock(cx, false);
    if (is_its)
        return TA_OK;
    return binding ? loop_fail(cx, TA_EDENIED, "the reference is bound to another key than %s",
                               tai_quote(key->text, key->size).text)
                   : stale(cx);
}

const struct kind *tai_binding_read(const ta_ctx *cx, ta_handle handle, struct span *key)
{
    const struct keyed_registry *registry = core_runtime(cx)->keyed;
    const struct binding *binding = registry ? table_get(&registry->bindings, handle) : NULL;
    if (!binding)
        return NULL;
    *key = (struct span){binding->key, binding->key_size};
    return buffer_items(&registry->kinds, void *)[keyed_number(binding->target) - 1];
}

void tai_binding_free_all(struct keyed_registry *registry)
{
    table_each(entry, &registry->bindings) ta_free(load_pointer(&entry->value));
    tai_table_free(&registry->bindings);
}
