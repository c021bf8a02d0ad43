/*
 * Measuring and copying by a plan, which lists only the fields that point to something.
 *
 * - Each block takes a multiple of 8 bytes, as it does in the traversal.
 * - Copying walks the copy and redirects its pointers. Measuring walks the original.
 * - It gives up at anything that has identity, at a custom type, and below PLAN_MAX_DEPTH.
 */
#include "base/slots.h"
#include "base/text.h"
#include "value/copy.h"

enum { MOST_HOLDS = 16 };

/* The functions below take how many bytes are used, and give the new number; 0 stops the pass. */
struct pass {
    char *block;
    size_t room;  /* a multiple of 8 */
    bool gave_up; /* for another reason than room */
    size_t holds;
    ta_handle handles[MOST_HOLDS];
};

static const struct backend copier = {.only = TA_FLAG_DEEP | TA_FLAG_HANDLES};

static size_t measure_items(struct pass *pass, size_t used, const struct op *plan, char *items,
                            size_t count, size_t depth);
static size_t copy_items(struct pass *pass, size_t used, const struct op *plan, char *items,
                         size_t count, size_t depth);

static size_t give_up(struct pass *pass)
{
    pass->gave_up = true;
    return 0;
}

static ALWAYS_INLINE size_t take(struct pass *pass, size_t used, void *pointer, const void *from,
                                 size_t size, bool copies)
{
    if (unlikely(size > pass->room - used))
        return 0;
    if (copies) {
        char *to = pass->block + used;
        store_pointer(pointer, to);
        bytes_copy(to, from, size);
    }
    return used + ((size + 7) & ~(size_t)7);
}

static ALWAYS_INLINE size_t take_text(struct pass *pass, size_t used, char *value, bool copies)
{
    const char *text = load_pointer(value);
    if (unlikely(!text))
        text = "";
    return take(pass, used, value, text, strlen(text) + 1, copies);
}

static ALWAYS_INLINE size_t enter(struct pass *pass, size_t used, const struct op *plan,
                                  char *items, size_t count, size_t depth, bool copies)
{
    return (copies ? copy_items : measure_items)(pass, used, plan, items, count, depth);
}

static ALWAYS_INLINE size_t take_sequence(struct pass *pass, size_t used, const struct op *op,
                                          char *value, size_t depth, bool copies)
{
    struct sequence all = sequence_of(value);
    const ta_type *item = op->type->item;
    used = take(pass, used, value, all.items, size_multiply(all.count, item->size), copies);
    if (!used || all.count == 0 || !(item->flags & copier.only))
        return used;
    return enter(pass, used, op->inner, load_pointer(value), all.count, depth, copies);
}

static size_t take_dynamic(struct pass *pass, size_t used, ta_value *value, bool copies)
{
    if (value->kind < TA_STRING)
        return used;
    if (value->kind >= TA_LIST || value->count == UINT32_MAX)
        return give_up(pass);
    size_t size = (size_t)value->count + (value->kind == TA_STRING);
    if (size > pass->room - used)
        return 0;
    if (copies) {
        char *to = pass->block + used;
        bytes_copy(to, value->as.bytes, value->count);
        memset(to + value->count, 0, size - value->count);
        value->as.bytes = to;
    }
    return used + size_round_up(size, 8);
}

static size_t hold(struct pass *pass, size_t used, ta_handle handle)
{
    if (!handle_is_counted(handle))
        return used;
    if (pass->holds == MOST_HOLDS)
        return give_up(pass);
    pass->handles[pass->holds++] = handle;
    return used;
}

static NOINLINE size_t take_rare(struct pass *pass, size_t used, const struct op *op, char *value,
                                 size_t depth)
{
    const bool copies = pass->block;
    switch (op->code) {
    case TA_KIND_BYTES:
        return take(pass, used, value, load_pointer(value), ((ta_bytes *)(void *)value)->size,
                    copies);
    case TA_KIND_ARRAY:
        return enter(pass, used, op->inner, value, array_length(op->type), depth, copies);
    case TA_KIND_VARIANT: {
        uint32_t kind = load_le32(value);
        if (kind == 0)
            return used;
        if (kind > op->type->count || op[kind].code != OP_NESTED)
            return give_up(pass);
        return enter(pass, used, op[kind].inner, value + op[kind].offset, 1, depth, copies);
    }
    case TA_KIND_POINTER:
    case TA_KIND_OBJECT:
        return load_pointer(value) ? give_up(pass) : used;
    case TA_KIND_ANY:
        return take_dynamic(pass, used, (ta_value *)(void *)value, copies);
    case TA_KIND_REF:
    case TA_KIND_STREAM:
        return hold(pass, used, load_le64(value));
    default:
        return give_up(pass);
    }
}

static ALWAYS_INLINE size_t run(struct pass *pass, size_t used, const struct op *op, char *base,
                                size_t depth, bool copies)
{
    for (;; op++) {
        char *value = base + op->offset;
        if (op->code == TA_KIND_STRING)
            used = take_text(pass, used, value, copies);
        else if (op->code == OP_END)
            return used;
        else if (op->code >= TA_KIND_LIST && op->code <= TA_KIND_MAP)
            used = take_sequence(pass, used, op, value, depth, copies);
        else if (op->code == OP_NESTED)
            used = enter(pass, used, op->inner, value, 1, depth, copies);
        else if (op->code == TA_KIND_OPTIONAL)
            op += *optional_flag(op->type, value) ? 0 : op->length - 1;
        else if (op->code == TA_KIND_VARIANT)
            return take_rare(pass, used, op, value, depth);
        else
            used = take_rare(pass, used, op, value, depth);
        if (unlikely(!used))
            return 0;
    }
}

/* `count` is not 0. */
static ALWAYS_INLINE size_t run_each(struct pass *pass, size_t used, const struct op *plan,
                                     char *items, size_t count, size_t depth, bool copies)
{
    if (unlikely(depth == 0))
        return give_up(pass);
    const size_t size = plan->type->size;
    plan += plan->code == TA_KIND_STRUCT;
    do {
        used = run(pass, used, plan, items, depth - 1, copies);
        items += size;
    } while (likely(used) && --count > 0);
    return used;
}

static NOINLINE size_t measure_items(struct pass *pass, size_t used, const struct op *plan,
                                     char *items, size_t count, size_t depth)
{
    return run_each(pass, used, plan, items, count, depth, false);
}

static NOINLINE size_t copy_items(struct pass *pass, size_t used, const struct op *plan,
                                  char *items, size_t count, size_t depth)
{
    return run_each(pass, used, plan, items, count, depth, true);
}

bool tai_copy_by_plan(const ta_type *type, void *block, size_t room, const void *value,
                      struct copy *copy)
{
    const struct op *plan = copy->plans ? plans_find(copy->plans, &copier, type) : NULL;
    if (unlikely(!plan))
        return false;
    struct pass pass;
    pass.block = block;
    pass.room = size_min(room, copy->limit) & ~(size_t)7;
    pass.gave_up = false;
    pass.holds = 0;
    size_t used = (type->size + (size_t)7) & ~(size_t)7;
    if (unlikely(used > pass.room))
        return false;
    if (block)
        bytes_copy(block, value, type->size);
    used = block ? copy_items(&pass, used, plan, block, 1, PLAN_MAX_DEPTH)
                 : measure_items(&pass, used, plan, (char *)value, 1, PLAN_MAX_DEPTH);
    if (unlikely(pass.gave_up))
        copy->plans = NULL;
    size_t size = used + copy_size_of_holds(pass.holds);
    if (unlikely(!used || size > room))
        return false;
    if (unlikely(pass.holds > 0) && block) {
        memcpy(pass.block + used, pass.handles, pass.holds * sizeof(ta_handle));
        store_le64(pass.block + size - sizeof(ta_handle), pass.holds);
    }
    copy->size = size;
    copy->holds = pass.holds;
    return true;
}
