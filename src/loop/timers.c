#include "loop/timers.h"

struct timer_entry {
    uint64_t due;
    uint64_t serial;
    struct timer *timer;
    timer_fn *fire;
};

static struct timer_entry *entry_at(const struct timers *timers, size_t position)
{
    return &buffer_items(&timers->heap, struct timer_entry)[position - 1];
}

size_t tai_timers_count(const struct timers *timers)
{
    return buffer_count(&timers->heap, struct timer_entry);
}

static bool is_before(const struct timer_entry *a, const struct timer_entry *b)
{
    return a->due != b->due ? a->due < b->due : a->serial < b->serial;
}

static void put(struct timers *timers, size_t position, const struct timer_entry *entry)
{
    *entry_at(timers, position) = *entry;
    entry->timer->position = position & INT32_MAX;
}

/* Fills the gap at `position`, moving the gap up or down to where the entry belongs. */
static void sift(struct timers *timers, size_t position, struct timer_entry entry)
{
    for (; position > 1 && is_before(&entry, entry_at(timers, position / 2)); position /= 2)
        put(timers, position, entry_at(timers, position / 2));

    for (size_t child; (child = position * 2) <= tai_timers_count(timers); position = child) {
        if (child < tai_timers_count(timers) &&
            is_before(entry_at(timers, child + 1), entry_at(timers, child)))
            child++;
        if (!is_before(entry_at(timers, child), &entry))
            break;
        put(timers, position, entry_at(timers, child));
    }
    put(timers, position, &entry);
}

bool tai_timers_reserve(struct timers *timers, size_t count)
{
    size_t needed = (timers->reserved + count) * sizeof(struct timer_entry);
    if (!tai_buffer_reserve(&timers->heap, needed - timers->heap.size))
        return false;
    timers->reserved += count;
    return true;
}

void tai_timers_unreserve(struct timers *timers, size_t count)
{
    timers->reserved -= count;
}

void tai_timers_set(struct timers *timers, struct timer *timer, uint64_t due, timer_fn *fire)
{
    if (!timer_is_set(timer)) {
        timers->heap.size += sizeof(struct timer_entry);
        timers->weak_count += timer->is_weak;
        timer->position = tai_timers_count(timers) & INT32_MAX;
    }
    sift(timers, timer->position, (struct timer_entry){due, timers->serial++, timer, fire});
}

void tai_timers_clear(struct timers *timers, struct timer *timer)
{
    if (!timer_is_set(timer))
        return;
    struct timer_entry last = *entry_at(timers, tai_timers_count(timers));
    timers->heap.size -= sizeof last;
    timers->weak_count -= timer->is_weak;
    if (last.timer != timer)
        sift(timers, timer->position, last);
    timer->position = 0;
}

uint64_t tai_timers_due(const struct timers *timers, const struct timer *timer)
{
    return entry_at(timers, timer->position)->due;
}

uint64_t tai_timers_next(const struct timers *timers)
{
    return timers->heap.size > 0 ? entry_at(timers, 1)->due : UINT64_MAX;
}

void tai_timers_fire(struct timers *timers, ta_ctx *cx, uint64_t now)
{
    uint64_t serial = timers->serial;
    while (tai_timers_next(timers) <= now && entry_at(timers, 1)->serial < serial) {
        struct timer_entry entry = *entry_at(timers, 1);
        tai_timers_clear(timers, entry.timer);
        entry.fire(cx, entry.timer);
    }
}
