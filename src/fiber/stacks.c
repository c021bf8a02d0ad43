/*
 * The memory of stacks. A mapping is a row of slots, and a slot is a guard with a stack above it.
 *
 * - A slot gets its guard when it is first used, and keeps it.
 * - After a purge, a vacant slot has no pages, and a mapping without stacks is gone.
 */
#include "fiber/stacks.h"

#include "fiber/system.h"
#include "heap/system.h"

#include <tellask/heap.h>

#define GUARD_BYTES (64 * KIB)
#define MAPPING_BYTES (16 * MIB)

enum { MOST_SLOTS = 32 };

struct stack_mapping {
    struct list link;
    char *start;

    /* Each has a bit for each slot. */
    uint32_t vacant;
    uint32_t guarded;
    uint32_t to_purge;
};

void tai_stacks_init(struct stacks *stacks, size_t stack_bytes)
{
    size_t page = tai_heap_page_size();
    stacks->guard_bytes = size_round_up(GUARD_BYTES, page);
    stacks->slot_bytes = size_round_up(size_add(stack_bytes, stacks->guard_bytes + page), page);
    stacks->slots_per_mapping =
        (unsigned)size_min(size_max(MAPPING_BYTES / stacks->slot_bytes, 1), MOST_SLOTS);
    stacks->has_guard_regions = tai_fiber_has_guard_regions();
    list_init(&stacks->with_room);
    list_init(&stacks->to_purge);
}

static uint32_t all_slots(const struct stacks *stacks)
{
    return UINT32_MAX >> (MOST_SLOTS - stacks->slots_per_mapping);
}

static size_t mapping_bytes(const struct stacks *stacks)
{
    return stacks->slot_bytes * stacks->slots_per_mapping;
}

static char *first_slot(const struct stacks *stacks, const struct stack_mapping *mapping,
                        uint32_t slots)
{
    return mapping->start + (size_t)__builtin_ctz(slots) * stacks->slot_bytes;
}

static int no_stack(const struct stacks *stacks, const char *action, struct error *error)
{
    size_t bytes = stacks->slot_bytes - stacks->guard_bytes - tai_heap_page_size();
    return tai_error_set(error, TA_ENOMEM,
                         "cannot %s a stack of %s: out of memory, of address space (ulimit -v) or "
                         "of mappings (vm.max_map_count)",
                         action, tai_size_phrase(bytes).text);
}

static int add_mapping(struct stacks *stacks, struct error *error)
{
    struct stack_mapping *mapping = ta_alloc(sizeof *mapping);
    if (!mapping)
        return tai_error_no_memory(error);
    *mapping = (struct stack_mapping){.start = tai_fiber_map(mapping_bytes(stacks)),
                                      .vacant = all_slots(stacks)};
    if (!mapping->start) {
        ta_free(mapping);
        return no_stack(stacks, "map", error);
    }
    list_append(&stacks->with_room, &mapping->link);
    return TA_OK;
}

/*
 * munmap fails if it would split a mapping past vm.max_map_count. Then only the addresses are lost.
 */
static void remove_mapping(const struct stacks *stacks, struct stack_mapping *mapping)
{
    if (!tai_heap_unmap(mapping->start, mapping_bytes(stacks)))
        tai_heap_purge(mapping->start, mapping_bytes(stacks));
    list_remove(&mapping->link);
    ta_free(mapping);
}

int tai_stacks_take(struct stacks *stacks, struct stack *stack, struct error *error)
{
    if (list_is_empty(&stacks->with_room) && add_mapping(stacks, error) != TA_OK)
        return TA_ENOMEM;

    struct stack_mapping *mapping =
        container_of(stacks->with_room.next, struct stack_mapping, link);
    uint32_t bit = mapping->vacant & -mapping->vacant;
    char *slot = first_slot(stacks, mapping, bit);
    if (!(mapping->guarded & bit) &&
        !tai_fiber_guard(slot, stacks->guard_bytes, stacks->has_guard_regions)) {
        if (mapping->vacant == all_slots(stacks))
            remove_mapping(stacks, mapping);
        return no_stack(stacks, "guard", error);
    }
    mapping->guarded |= bit;
    mapping->vacant &= ~bit;
    if (!mapping->vacant)
        list_remove(&mapping->link);
    *stack = (struct stack){slot + stacks->guard_bytes, slot + stacks->slot_bytes, mapping};
    return TA_OK;
}

void tai_stacks_give(struct stacks *stacks, struct stack stack)
{
    struct stack_mapping *mapping = stack.mapping;
    mapping->to_purge |= 1U << (size_t)(stack.bottom - mapping->start) / stacks->slot_bytes;
    list_remove(&mapping->link);
    list_append(&stacks->to_purge, &mapping->link);
}

void tai_stacks_purge(struct stacks *stacks)
{
    for (struct list *link; (link = list_take(&stacks->to_purge));) {
        struct stack_mapping *mapping = container_of(link, struct stack_mapping, link);
        mapping->vacant |= mapping->to_purge;
        if (mapping->vacant == all_slots(stacks)) {
            remove_mapping(stacks, mapping);
            continue;
        }
        for (; mapping->to_purge; mapping->to_purge &= mapping->to_purge - 1)
            tai_heap_purge(first_slot(stacks, mapping, mapping->to_purge) + stacks->guard_bytes,
                           stacks->slot_bytes - stacks->guard_bytes);
        list_append(&stacks->with_room, link);
    }
}

/*
 * Stacks may have half of the addresses and half of the kernel's mappings. Without guard regions,
 * the kernel counts each guard and each stack as a mapping.
 */
size_t tai_stacks_capacity(const struct stacks *stacks, const char **limit_name)
{
    size_t by_addresses = tai_fiber_address_space() / 2 / stacks->slot_bytes;
    size_t mappings = tai_fiber_max_map_count() / 2;
    size_t by_mappings = stacks->has_guard_regions
                             ? size_multiply(mappings, stacks->slots_per_mapping)
                             : mappings / 2;
    *limit_name = by_mappings < by_addresses ? "vm.max_map_count" : "the address space";
    return size_min(by_mappings, by_addresses);
}

/* An entry of a page table has 8 bytes. */
size_t tai_stacks_weight(const struct stacks *stacks)
{
    size_t page = tai_heap_page_size();
    return page + size_min(stacks->slot_bytes / page * 8, 2 * page);
}
