#include "actor/group.h"

#include "actor/mailbox.h"
#include "actor/state.h"

#include <tellask/heap.h>

enum fitness { MEMBER_FREE, MEMBER_RESTARTING, MEMBER_BUSY, MEMBER_FULL, MEMBER_GONE };

enum { WORD_BITS = 64, LEAST_PRUNED = 16 };

struct group {
    ta_handle handle;
    unsigned count;
    unsigned cursor;

    /* For each fitness, one bit for each member that may be at least that fit. */
    uint64_t candidates[][MEMBER_GONE];
};

/* The loop's table. */

static bool has_members(ta_ctx *cx, const struct group *group)
{
    for (unsigned i = 0; i < group->count; i++)
        if (tai_names_behavior(cx, tai_group_member(cx, group->handle, i)))
            return true;
    return false;
}

/* No loop is told when a group has ended. So each loop checks whenever its table has doubled. */
static void prune(ta_ctx *cx)
{
    struct table kept = {0};
    table_each(entry, &actor_loop(cx)->groups.by_key)
    {
        struct group *group = load_pointer(&entry->value);
        if (!has_members(cx, group) || !tai_table_set(&kept, entry->key, entry->value))
            ta_free(group);
    }
    tai_table_free(&actor_loop(cx)->groups.by_key);
    actor_loop(cx)->groups.by_key = kept;
    actor_loop(cx)->groups.kept = kept.count;
}

static NOINLINE struct group *open_group(ta_ctx *cx, ta_handle handle)
{
    if (actor_loop(cx)->groups.by_key.count >= 2 * actor_loop(cx)->groups.kept + LEAST_PRUNED)
        prune(cx);
    unsigned count = tai_group_count(handle);
    size_t size = (count + WORD_BITS - 1) / WORD_BITS * sizeof(uint64_t[MEMBER_GONE]);
    struct group *group = ta_alloc(sizeof *group + size);
    if (!group ||
        !tai_table_set(&actor_loop(cx)->groups.by_key, tai_group_key(handle), (uintptr_t)group)) {
        ta_free(group);
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    *group = (struct group){.handle = handle, .count = count};
    memset(group->candidates, 0xff, size);
    return group;
}

void tai_group_free_all(ta_ctx *cx)
{
    table_each(entry, &actor_loop(cx)->groups.by_key) ta_free(load_pointer(&entry->value));
    tai_table_free(&actor_loop(cx)->groups.by_key);
}

/* Choosing. */

/* Only a member's own loop knows whether it is busy. That matters only for a serial actor. */
static enum fitness fitness_of(ta_ctx *cx, ta_handle member)
{
    int status = tai_mailbox_readiness(cx, member, NULL);
    if (status != TA_OK)
        return status == TA_LATER ? MEMBER_FULL : MEMBER_GONE;
    const struct actor *actor = loop_owns(cx, member) ? actor_find(cx, member) : NULL;
    if (!actor || !actor_is_serial(actor))
        return MEMBER_FREE;
    const struct message *first = records_first(&actor->mailbox);
    bool only_starts = first && first->method == actor->behavior->start &&
                       actor->mailbox.bytes == record_size(&first->record);
    if ((first && !only_starts) || (actor->pauses & PAUSES_THAT_OCCUPY))
        return MEMBER_BUSY;
    return actor->pauses ? MEMBER_RESTARTING : MEMBER_FREE;
}

/* Returns the first member in the range that is at least as fit as `wanted`, or `end`. */
static unsigned find(ta_ctx *cx, struct group *group, enum fitness wanted, unsigned index,
                     unsigned end)
{
    while (index < end) {
        uint64_t *word = &group->candidates[index / WORD_BITS][wanted];
        uint64_t rest = *word >> index % WORD_BITS;
        if (!(rest & 1)) {
            index += rest ? (unsigned)__builtin_ctzll(rest) : WORD_BITS - index % WORD_BITS;
            continue;
        }
        ta_handle member = tai_group_member(cx, group->handle, index);
        if (fitness_of(cx, member) <= wanted)
            return index;

        /* A member on another loop reports no changes, so it stays a candidate as free or full. */
        if (loop_owns(cx, member) || (wanted != MEMBER_FREE && wanted != MEMBER_FULL))
            *word &= ~((uint64_t)1 << index % WORD_BITS);
        index++;
    }
    return end;
}

ta_handle tai_group_choose(ta_ctx *cx, ta_handle handle, bool advances)
{
    struct group *group = table_get(&actor_loop(cx)->groups.by_key, tai_group_key(handle));
    if (unlikely(!group) && !(group = open_group(cx, handle)))
        return 0;
    for (enum fitness wanted = MEMBER_FREE; wanted < MEMBER_GONE; wanted++) {
        unsigned index = find(cx, group, wanted, group->cursor, group->count);
        if (index == group->count &&
            (index = find(cx, group, wanted, 0, group->cursor)) == group->cursor)
            continue;
        if (advances && wanted != MEMBER_FULL)
            group->cursor = index + 1 < group->count ? index + 1 : 0;
        return tai_group_member(cx, handle, index);
    }
    return tai_group_member(cx, handle, 0);
}

void tai_group_reconsider(ta_ctx *cx, ta_handle member)
{
    struct group *group = table_get(&actor_loop(cx)->groups.by_key, tai_group_key(member));
    unsigned index = tai_group_index(member);
    for (enum fitness fitness = MEMBER_FREE; group && fitness < MEMBER_GONE; fitness++)
        group->candidates[index / WORD_BITS][fitness] |= (uint64_t)1 << index % WORD_BITS;
}
