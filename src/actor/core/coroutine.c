#include "actor/core/coroutine.h"

#include "actor/core/keep.h"

#include <tellask/runtime.h>
#include <tellask/value.h>

/* Blocks. */

/* This covers a block's header, its entry, and what the heap rounds up. */
enum { BLOCK_OVERHEAD = 48 };

static size_t weight_of(const void *block)
{
    return tai_kept_size(block) + BLOCK_OVERHEAD;
}

bool tai_coroutine_add_block(ta_ctx *cx, struct coroutine *coroutine, void *kept)
{
    struct coroutine_memory *memory = &coroutine->memory;
    struct coroutine_block block = {kept, memory->mark};
    if (!tai_buffer_append(&memory->blocks, &block, sizeof block)) {
        ta_drop(cx, kept);
        return false;
    }
    memory->bytes += weight_of(kept);
    coroutine->tier->bytes += weight_of(kept);
    if (memory->bytes > cx->options.limits.max_decoded_bytes)
        coroutine->flags |= COROUTINE_OVERWEIGHT;
    return true;
}

void tai_coroutine_free_blocks(ta_ctx *cx, struct coroutine *coroutine, uint64_t mark)
{
    struct coroutine_memory *memory = &coroutine->memory;
    size_t freed = 0;
    const struct coroutine_block *blocks = buffer_items(&memory->blocks, struct coroutine_block);
    for (size_t i = buffer_count(&memory->blocks, struct coroutine_block);
         i > 0 && blocks[i - 1].mark >= mark; i--) {
        const void *block = blocks[i - 1].kept;
        memory->blocks.size -= sizeof *blocks;
        if (block == memory->last_error && cx->error.view.code == TA_OK)
            tai_loop_adopt_error(cx, memory->last_error);
        if (block == memory->last_error)
            memory->last_error = NULL;
        if (block == memory->earlier_error)
            memory->earlier_error = NULL;
        freed += weight_of(block);
        ta_drop(cx, block);
    }
    memory->bytes -= freed;
    if (memory->bytes <= cx->options.limits.max_decoded_bytes)
        coroutine->flags &= (uint16_t)~COROUTINE_OVERWEIGHT;
    tier_give_back(cx, coroutine->tier, freed);
}

static void *new_block(ta_ctx *cx, struct coroutine *coroutine, size_t size)
{
    void *block = tai_keep_bytes(size);
    return block && tai_coroutine_add_block(cx, coroutine, block) ? block : NULL;
}

void *tai_turn_lend(ta_ctx *cx, size_t size)
{
    struct coroutine *coroutine = coroutine_running(cx);
    return unlikely(coroutine) ? new_block(cx, coroutine, size) : arena_alloc(&cx->arena, size);
}

/* Errors. Each slice begins with the code TA_OK in the loop's last error. */

static bool errors_are_equal(const ta_error *one, const ta_error *other)
{
    return one->code == other->code && strcmp(one->name, other->name) == 0 &&
           strcmp(one->message, other->message) == 0;
}

void tai_coroutine_remember_error(ta_ctx *cx, struct coroutine *coroutine)
{
    struct coroutine_memory *memory = &coroutine->memory;
    const ta_error *error = &cx->error.view;
    if (error->code == TA_OK || (memory->last_error && errors_are_equal(memory->last_error, error)))
        return;
    if (memory->last_error && memory->last_error->code != error->code)
        memory->earlier_error = memory->last_error;
    void *block = new_block(cx, coroutine, tai_error_size(error));
    memory->last_error = block ? tai_error_copy_to(block, error) : &tai_out_of_memory;
}

const ta_error *ta_last_error(const ta_ctx *given)
{
    static const ta_error none = {TA_OK, "tellask.ok", ""};
    ta_ctx *cx = loop_of(given);
    struct coroutine *coroutine = coroutine_running(cx);
    if (likely(!coroutine))
        return &cx->error.view;
    tai_coroutine_remember_error(cx, coroutine);
    return coroutine->memory.last_error ? coroutine->memory.last_error : &none;
}

/* Unwinding. */

void tai_coroutine_unwind_all(ta_ctx *cx, struct list *owned)
{
    if (!core_loop(cx)->await_hooks)
        return;

    /* A coroutine may change the list as it unwinds, so they are gathered first. */
    struct list coroutines;
    list_init(&coroutines);
    for (struct list *node = owned->next, *next; node != owned; node = next) {
        next = node->next;
        if (!owned_coroutine(cx, container_of(node, struct owned, link)))
            continue;
        list_remove(node);
        list_append(&coroutines, node);
    }
    tai_owned_end_all(cx, &coroutines, NULL);
}
