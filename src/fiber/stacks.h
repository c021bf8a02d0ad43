/*
 * The memory of stacks.
 */
#ifndef FIBER_STACKS_H
#define FIBER_STACKS_H

#include "base/error.h"
#include "base/list.h"

struct stack {
    char *bottom; /* the guard ends here */
    char *top;    /* aligned to 64 */
    struct stack_mapping *mapping;
};

struct stacks {
    size_t guard_bytes;
    size_t slot_bytes; /* a guard and a stack */
    unsigned slots_per_mapping;
    bool has_guard_regions; /* MADV_GUARD_INSTALL works, so a guard needs no mapping of its own */
    struct list with_room;  /* mappings that have a vacant slot, unless they are in `to_purge` */
    struct list to_purge;
};

/* Each stack has `stack_bytes`, and most of a page besides. */
void tai_stacks_init(struct stacks *stacks, size_t stack_bytes);

int tai_stacks_take(struct stacks *stacks, struct stack *stack, struct error *error);

/* Call tai_stacks_purge after the last of these, and before the next take. */
void tai_stacks_give(struct stacks *stacks, struct stack stack);

/* Returns the memory of the stacks that were given back to the system. */
void tai_stacks_purge(struct stacks *stacks);

/* See tai_fiber_pool_capacity and tai_fiber_pool_weight. */
size_t tai_stacks_capacity(const struct stacks *stacks, const char **limit_name);
size_t tai_stacks_weight(const struct stacks *stacks);

#endif
