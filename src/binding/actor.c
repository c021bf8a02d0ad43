#include "binding/actor.h"

#include "actor/core/actor.h"
#include "binding/payload.h"

/* A behavior's table is its first member. */
static const ta_ffi_behavior *running_behavior(const ta_ctx *cx)
{
    return (const ta_ffi_behavior *)turn_of(cx)->actor->behavior;
}

static NOINLINE int run_handler(void *self, ta_ctx *cx, ta_handle reply, const void *arguments,
                                size_t number)
{
    const ta_ffi_behavior *behavior = running_behavior(cx);
    const struct bound_handler *handler =
        &buffer_items(&behavior->handlers, struct bound_handler)[number];
    const ta_method *method = handler->method;
    struct payload payload = {.format = behavior->format};
    if (tai_payload_encode(cx, method->arguments, arguments, &payload) != TA_OK)
        return tai_error_prefix(&cx->error, "%s.%s", method->interface->name, method->name);
    return handler->run(load_pointer(self), handler->closure, cx,
                        method->kind == TA_METHOD_TELL ? 0 : reply, payload.data, payload.size,
                        payload.handles);
}

/* clang-format off */
#define SIXTEEN(F, high)                                                                    \
    F(high##0) F(high##1) F(high##2) F(high##3) F(high##4) F(high##5) F(high##6) F(high##7) \
    F(high##8) F(high##9) F(high##a) F(high##b) F(high##c) F(high##d) F(high##e) F(high##f)
#define EACH_NUMBER(F)                                              \
    SIXTEEN(F, 0x0) SIXTEEN(F, 0x1) SIXTEEN(F, 0x2) SIXTEEN(F, 0x3) \
    SIXTEEN(F, 0x4) SIXTEEN(F, 0x5) SIXTEEN(F, 0x6) SIXTEEN(F, 0x7) \
    SIXTEEN(F, 0x8) SIXTEEN(F, 0x9) SIXTEEN(F, 0xa) SIXTEEN(F, 0xb) \
    SIXTEEN(F, 0xc) SIXTEEN(F, 0xd) SIXTEEN(F, 0xe) SIXTEEN(F, 0xf)
/* clang-format on */

#define TRAMPOLINE(number)                                                                   \
    static int trampoline_##number(void *self, ta_ctx *cx, ta_handle reply, const void *all) \
    {                                                                                        \
        return run_handler(self, cx, reply, all, number);                                    \
    }
#define ADDRESS(number) trampoline_##number,

EACH_NUMBER(TRAMPOLINE)

ta_handler *const tai_ffi_trampolines[MAX_BEHAVIOR_METHODS] = {EACH_NUMBER(ADDRESS)};

void tai_ffi_on_stop(void *self, ta_ctx *cx)
{
    const ta_ffi_behavior *behavior = running_behavior(cx);
    if (behavior->destructor)
        behavior->destructor(load_pointer(self), cx);
    atomic_fetch_sub(&behavior->schema->running_actors, 1);
}

static int check_spawn(ta_ctx *cx, const ta_ffi_behavior *behavior, uint32_t flags)
{
    if (!behavior)
        return loop_fail(cx, TA_EINVAL, "ta_ffi_spawn: `behavior` is NULL");
    if (!behavior->table.interface)
        return loop_fail(cx, TA_EINVAL, "the behavior %s is of a schema that is not finished",
                         behavior->table.name);
    if (flags & ~(uint32_t)(TA_FFI_CHILD | TA_FFI_SERIAL))
        return loop_fail(cx, TA_EINVAL,
                         "ta_ffi_spawn: `flags` may hold TA_FFI_CHILD (1) and TA_FFI_SERIAL (2), "
                         "but is %u",
                         flags);
    return TA_OK;
}

ta_handle ta_ffi_spawn(ta_ctx *cx, const ta_ffi_behavior *behavior, void *user, uint32_t flags)
{
    cx = loop_of(cx);
    if (!cx || check_spawn(cx, behavior, flags) != TA_OK)
        return 0;
    ta_spawn_options options = {.loop = TA_LOOP(cx->number),
                                .child = flags & TA_FFI_CHILD,
                                .serial = flags & TA_FFI_SERIAL};
    ta_handle actor = ta_raw_spawn(cx, &behavior->table, (const void *)&user, NULL, &options);
    if (actor)
        atomic_fetch_add(&behavior->schema->running_actors, 1);
    return actor;
}
