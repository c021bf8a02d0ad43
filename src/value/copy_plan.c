/*
 * The plan backend for measuring and copying. Its plans list only the fields that contain pointers.
 * Each operation ends with a tail call to the next.
 *
 * - An operation takes the number of bytes used, and returns the new number. 0 stops the pass.
 * - Each block takes a multiple of 8 bytes, as it does in the traversal.
 * - Copying walks the copy and redirects its pointers. Measuring walks the original.
 * - A pass stops at any object with identity, at a custom type, and beyond PLAN_MAX_DEPTH.
 */
#include "base/slots.h"
#include "base/text.h"
#include "value/copy.h"

typedef size_t copy_fn(const struct op *op, size_t used, char *base, struct copy *copy);

#define OPERATION(name) \
    static NOINLINE size_t name(const struct op *op, size_t used, char *base, struct copy *copy)
#define JUMP(name) name(op, used, base, copy)
#define NEXT(used) op_copy(op_next(op), used, base, copy)

enum { POINTS = TA_FLAG_DEEP | TA_FLAG_HANDLES };

static ALWAYS_INLINE size_t op_copy(const struct op *op, size_t used, char *base, struct copy *copy)
{
    return ((copy_fn *)op->run)(op, used, base, copy);
}

/* Skips the operation that opens a struct, which copying does not need. */
static ALWAYS_INLINE const struct op *body_of(const struct op *plan)
{
    return plan->code == TA_KIND_STRUCT ? plan + 1 : plan;
}

OPERATION(give_up)
{
    (void)op, (void)used, (void)base;
    copy->plans = NULL;
    return 0;
}

OPERATION(copy_end)
{
    (void)op, (void)base, (void)copy;
    return used;
}

/* Reserves room for the target of `pointer`, and redirects the pointer. */
static ALWAYS_INLINE size_t take(struct copy *copy, size_t used, void *pointer, const void *from,
                                 size_t size)
{
    if (unlikely(size > copy->room - used))
        return 0;
    if (copy->block) {
        char *to = copy->block + used;
        store_pointer(pointer, to);
        if (size > 0)
            memcpy(to, from, size);
    }
    return used + ((size + 7) & ~(size_t)7);
}

OPERATION(copy_any_text)
{
    const char *text = load_pointer(base + op->offset);
    text = text ? text : "";
    used = take(copy, used, base + op->offset, text, strlen(text) + 1);
    return likely(used) ? NEXT(used) : 0;
}

OPERATION(copy_text)
{
    const char *text = load_pointer(base + op->offset);
    size_t size = likely(text) ? text_short_size(text) : SIZE_MAX;
    if (unlikely(size > 31))
        return JUMP(copy_any_text);
    if (unlikely(used + size >= copy->room))
        return 0;
    if (likely(copy->block)) {
        char *to = copy->block + used;
        store_pointer(base + op->offset, to);
        bytes_copy_short(to, text, size + 1);
    }
    return NEXT((used + size + 8) & ~(size_t)7);
}

OPERATION(copy_bytes)
{
    ta_bytes *bytes = (void *)(base + op->offset);
    used = take(copy, used, (void *)&bytes->data, bytes->data, bytes->size);
    return likely(used) ? NEXT(used) : 0;
}

OPERATION(copy_dynamic)
{
    ta_value *value = (void *)(base + op->offset);
    if (value->kind < TA_STRING)
        return NEXT(used);
    if (value->kind >= TA_LIST || value->count == UINT32_MAX)
        return JUMP(give_up);
    size_t end = used + value->count;
    used = take(copy, used, &value->as, value->as.bytes, value->count);
    if (!used || value->kind != TA_STRING)
        return used ? NEXT(used) : 0;

    /* The copy of a string ends with a NUL, even if the original does not. */
    if (end == copy->room)
        return 0;
    if (copy->block)
        copy->block[end] = '\0';
    return NEXT((end + 8) & ~(size_t)7);
}

OPERATION(copy_optional)
{
    if (*optional_flag(op->type, base + op->offset))
        return NEXT(used);
    return op_copy(op + op->length, used, base, copy);
}

/* Also for a ta_object, whose first member is the pointer to its type. */
OPERATION(copy_pointer)
{
    return load_pointer(base + op->offset) ? JUMP(give_up) : NEXT(used);
}

OPERATION(copy_handle)
{
    ta_handle handle = load_le64(base + op->offset);
    if (!handle_is_counted(handle))
        return NEXT(used);
    if (copy->holds == count_of(copy->handles))
        return JUMP(give_up);
    copy->handles[copy->holds++] = handle;
    return NEXT(used);
}

/* Runs a nested plan, on the C stack, for each item. An item has `memo` bytes. */
static ALWAYS_INLINE size_t copy_items(const struct op *op, size_t used, char *item, size_t count,
                                       struct copy *copy)
{
    if (unlikely(copy->depth++ == PLAN_MAX_DEPTH))
        return give_up(op, used, item, copy);
    const struct op *plan = body_of(op->inner);
    for (; count > 0 && likely(used); count--, item += op->memo)
        used = op_copy(plan, used, item, copy);
    copy->depth--;
    return used;
}

/* A list, a set or a map whose items point to nothing. */
OPERATION(copy_flat_items)
{
    struct sequence all = sequence_of(base + op->offset);
    used = take(copy, used, base + op->offset, all.items, size_multiply(all.count, op->memo));
    return likely(used) ? NEXT(used) : 0;
}

OPERATION(copy_sequence)
{
    struct sequence all = sequence_of(base + op->offset);
    used = take(copy, used, base + op->offset, all.items, size_multiply(all.count, op->memo));
    used = copy_items(op, used, load_pointer(base + op->offset), all.count, copy);
    return likely(used) ? NEXT(used) : 0;
}

OPERATION(copy_array)
{
    used = copy_items(op, used, base + op->offset, array_length(op->type), copy);
    return likely(used) ? NEXT(used) : 0;
}

OPERATION(copy_nested)
{
    used = copy_items(op, used, base + op->offset, 1, copy);
    return likely(used) ? NEXT(used) : 0;
}

/* For the last field. It takes no level of depth, because no struct contains itself by value. */
OPERATION(copy_nested_last)
{
    return op_copy(body_of(op->inner), used, base + op->offset, copy);
}

/* Continues in the alternative's plan, whose END also ends the variant. */
OPERATION(copy_variant)
{
    uint32_t kind = load_le32(base);
    if (kind == 0)
        return used;
    if (kind > op->type->count || op[kind].code != OP_NESTED)
        return JUMP(give_up);
    return copy_nested_last(op + kind, used, base, copy);
}

static void bind(struct op *op)
{
    static copy_fn *const by_code[OP_CODES] = {
        [TA_KIND_STRING] = copy_text,
        [TA_KIND_BYTES] = copy_bytes,
        [TA_KIND_OPTIONAL] = copy_optional,
        [TA_KIND_LIST] = copy_sequence,
        [TA_KIND_SET] = copy_sequence,
        [TA_KIND_MAP] = copy_sequence,
        [TA_KIND_ARRAY] = copy_array,
        [TA_KIND_POINTER] = copy_pointer,
        [TA_KIND_VARIANT] = copy_variant,
        [TA_KIND_OBJECT] = copy_pointer,
        [TA_KIND_ANY] = copy_dynamic,
        [TA_KIND_REF] = copy_handle,
        [TA_KIND_STREAM] = copy_handle,
        [OP_NESTED] = copy_nested,
        [OP_END] = copy_end,
    };
    copy_fn *run = by_code[op->code] ? by_code[op->code] : give_up;
    if (run == copy_sequence || run == copy_array)
        op->memo = op->type->item->size;
    if (run == copy_sequence && !(op->type->item->flags & POINTS))
        run = copy_flat_items;
    if (run == copy_nested && op[1].code == OP_END)
        run = copy_nested_last;
    op->run = (void (*)(void))run;
}

static const struct plan_backend copier = {.bind = bind, .only = POINTS};

static NOINLINE bool append_holds(struct copy *copy, size_t room)
{
    size_t used = copy->size;
    copy->size += copy_size_of_holds(copy->holds);
    if (copy->size > room)
        return false;
    if (copy->block) {
        memcpy(copy->block + used, copy->handles, copy->holds * sizeof(ta_handle));
        store_le64(copy->block + copy->size - sizeof(ta_handle), copy->holds);
    }
    return true;
}

bool tai_copy_by_plan(const ta_type *type, void *block, size_t room, const void *value,
                      struct copy *copy)
{
    const struct op *plan = likely(copy->plans) ? plans_find(copy->plans, &copier, type) : NULL;
    size_t used = (type->size + (size_t)7) & ~(size_t)7;
    copy->block = block;
    copy->room = size_min(room, copy->limit) & ~(size_t)7;
    if (unlikely(!plan || used > copy->room))
        return false;
    copy->holds = 0;
    copy->depth = 0;
    char *base = block ? memcpy(block, value, type->size) : (char *)value;
    copy->size = op_copy(body_of(plan), used, base, copy);
    return copy->size > 0 && (likely(copy->holds == 0) || append_holds(copy, room));
}
