/*
 * The plan compiler and its cache.
 *
 * - A failed compilation leaves no partial plan in the cache.
 */
#include "value/plan.h"

#include "base/buffer.h"
#include "value/type.h"

#include <tellask/heap.h>

struct plan {
    struct plan *older;
    uintptr_t key;
    ta_type list; /* a lasting copy of a temporary table */
    struct op ops[];
};

/* The compiler recurses over the program's own declarations, never over a peer's data. */
struct compiler {
    struct plans *plans;
    const struct plan_backend *backend;
    bool failed;
};

/* A plan's purpose. It is added to the table's address to form the cache key. */
enum role { FOR_VALUE, FOR_TEMPORARY_LIST, FOR_ENTRY };

static struct op *compile_for(struct compiler *compiler, const ta_type *type, enum role role);

static struct op *compile(struct compiler *compiler, const ta_type *type)
{
    return compile_for(compiler, type,
                       type->flags & TYPE_TEMPORARY ? FOR_TEMPORARY_LIST : FOR_VALUE);
}

static bool is_wanted(const struct compiler *compiler, const ta_type *field)
{
    return !compiler->backend->only || (field->flags & compiler->backend->only);
}

static size_t length_of_value(const ta_type *type)
{
    return type->kind == TA_KIND_OPTIONAL ? 1 + length_of_value(type->item) : 1;
}

/* Returns an upper bound on the number of operations in the type's plan. */
static size_t length_of_plan(const struct plan_backend *backend, const ta_type *type)
{
    if (type->kind != TA_KIND_STRUCT && type->kind != TA_KIND_VARIANT)
        return length_of_value(type) + 1;
    size_t values = 0;
    for (size_t i = 0; i < type->count; i++)
        values += length_of_value(type->fields[i].type);
    bool has_keys = backend->has_keys && type->kind == TA_KIND_STRUCT;
    return 1 + values + 1 + (has_keys ? type->count + values + 1 : 0);
}

/* These emit operations at `next`, and return their end. `place` says where the value is. */

static struct op *emit_value(struct compiler *compiler, struct op *next, struct op place,
                             const ta_type *type)
{
    *next = place;
    next->code = (uint8_t)type->kind;
    next->type = type;
    next->length = (uint32_t)length_of_value(type);
    switch (type->kind) {
    case TA_KIND_OPTIONAL:
        return emit_value(compiler, next + 1, place, type->item);
    case TA_KIND_STRUCT:
    case TA_KIND_VARIANT:
        next->code = OP_NESTED;
        next->inner = compile(compiler, type);
        break;
    case TA_KIND_LIST:
    case TA_KIND_SET:
    case TA_KIND_ARRAY:
        next->inner = compile(compiler, type->item);
        break;
    case TA_KIND_MAP:
        next->inner = compile_for(compiler, type->item, FOR_ENTRY);
        break;
    case TA_KIND_ENUM:
        /* The backends know only enums of 32 bits. The general code takes the others. */
        if (type->size != sizeof(int32_t))
            next->code = TA_KIND_CUSTOM;
        break;
    default:
        break;
    }
    return next + 1;
}

static struct op *emit_end(struct op *next)
{
    next->code = OP_END;
    return next + 1;
}

static struct op *emit_fields(struct compiler *compiler, struct op *next, const ta_type *type,
                              bool is_keyed)
{
    for (size_t i = 0; i < type->count; i++) {
        const ta_field *field = &type->fields[i];
        struct op place = {.offset = (uint32_t)field->offset,
                           .code = OP_KEY,
                           .index = (uint8_t)i,
                           .is_keyed = is_keyed,
                           .owner = type};
        if (is_keyed)
            *next++ = place;
        if (is_wanted(compiler, field->type))
            next = emit_value(compiler, next, place, field->type);
    }
    return emit_end(next);
}

/* A plan treats an alternative as opaque unless it is a struct held by value. */
static struct op *emit_alternatives(struct compiler *compiler, struct op *next, const ta_type *type)
{
    for (size_t i = 0; i < type->count; i++, next++) {
        const ta_field *field = &type->fields[i];
        *next = (struct op){
            .offset = (uint32_t)field->offset, .code = TA_KIND_OPAQUE, .index = (uint8_t)i};
        if (field->type->kind == TA_KIND_STRUCT)
            emit_value(compiler, next, *next, field->type);
    }
    return emit_end(next);
}

static struct op *emit_plan(struct compiler *compiler, struct op *first, const ta_type *type)
{
    if (type->kind != TA_KIND_STRUCT && type->kind != TA_KIND_VARIANT)
        return emit_end(emit_value(compiler, first, (struct op){0}, type));
    first->code = (uint8_t)type->kind;
    first->type = type;
    if (type->kind == TA_KIND_VARIANT)
        return emit_alternatives(compiler, first + 1, type);
    struct op *next = emit_fields(compiler, first + 1, type, false);
    if (!compiler->backend->has_keys)
        return next;
    first->second = next;
    return emit_fields(compiler, next, type, true);
}

static struct op *emit_entry(struct compiler *compiler, struct op *next, const ta_type *type)
{
    for (uint8_t i = 0; i < 2; i++) {
        const ta_field *half = &type->fields[i];
        if (is_wanted(compiler, half->type))
            next =
                emit_value(compiler, next,
                           (struct op){.offset = (uint32_t)half->offset, .index = i}, half->type);
    }
    return emit_end(next);
}

/* A plan is cached before it is filled, so that a recursive type finds its own plan. */
static struct op *compile_for(struct compiler *compiler, const ta_type *type, enum role role)
{
    struct plans *plans = compiler->plans;
    uintptr_t key = (uintptr_t)(role == FOR_TEMPORARY_LIST ? type->item : type) + role;
    struct plan *plan = table_get(&plans->by_type, key);
    if (plan || compiler->failed)
        return plan ? plan->ops : NULL;

    size_t length = length_of_plan(compiler->backend, type);
    plan = tai_alloc_zeroed(sizeof *plan + length * sizeof(struct op));
    if (!plan || !tai_table_set(&plans->by_type, key, (uintptr_t)plan)) {
        ta_free(plan);
        compiler->failed = true;
        return NULL;
    }
    plan->older = plans->newest;
    plan->key = key;
    plans->newest = plan;
    if (role == FOR_TEMPORARY_LIST) {
        plan->list = *type;
        type = &plan->list;
    }
    struct op *end = (role == FOR_ENTRY ? emit_entry : emit_plan)(compiler, plan->ops, type);
    for (struct op *op = plan->ops; compiler->backend->bind && op < end; op++)
        compiler->backend->bind(op);
    return plan->ops;
}

static void free_newer_than(struct plans *plans, const struct plan *kept)
{
    while (plans->newest != kept) {
        struct plan *plan = plans->newest;
        plans->newest = plan->older;
        tai_table_remove(&plans->by_type, plan->key);
        ta_free(plan);
    }
}

struct op *tai_plans_find(struct plans *plans, const struct plan_backend *backend,
                          const ta_type *type)
{
    if (plans->is_off)
        return NULL;
    const struct plan *newest = plans->newest;
    struct compiler compiler = {plans, backend, false};
    struct op *ops = compile(&compiler, type);
    if (compiler.failed) {
        free_newer_than(plans, newest);
        return NULL;
    }
    if (!(type->flags & TYPE_TEMPORARY)) {
        plans->recent_types[plans_slot(type)] = type;
        plans->recent[plans_slot(type)] = ops;
    }
    return ops;
}

void tai_plans_free(struct plans *plans)
{
    free_newer_than(plans, NULL);
    tai_table_free(&plans->by_type);
    memset((void *)plans->recent_types, 0, sizeof plans->recent_types);
}

void tai_plan_reverse(struct level *first, struct level *last)
{
    for (; first < last; first++, last--) {
        struct level outer = *last;
        *last = *first;
        *first = outer;
    }
}
