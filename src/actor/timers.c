#include "actor/timers.h"

struct alarm {
    uint64_t due;
    uint64_t serial;
    struct timer *timer;
    timer_fn *fire;
};

static struct alarm *alarm_at(const struct timers *timers, size_t position)
{
    return &buffer_items(&timers->heap, struct alarm)[position - 1];
}

size_t tai_timers_count(const struct timers *timers)
{
    return buffer_count(&timers->heap, struct alarm);
}

static bool is_before(const struct alarm *a, const struct alarm *b)
{
    return a->due != b->due ? a->due < b->due : a->serial < b->serial;
}

static void put(struct timers *timers, size_t position, const struct alarm *alarm)
{
    *alarm_at(timers, position) = *alarm;
    alarm->timer->position = position & INT32_MAX;
}

/* Fills the gap at `position`, moving it up or down to where the alarm belongs. */
static void settle(struct timers *timers, size_t position, struct alarm alarm)
{
    for (; position > 1 && is_before(&alarm, alarm_at(timers, position / 2)); position /= 2)
        put(timers, position, alarm_at(timers, position / 2));

    for (size_t child; (child = position * 2) <= tai_timers_count(timers); position = child) {
        if (child < tai_timers_count(timers) &&
            is_before(alarm_at(timers, child + 1), alarm_at(timers, child)))
            child++;
        if (!is_before(alarm_at(timers, child), &alarm))
            break;
        put(timers, position, alarm_at(timers, child));
    }
    put(timers, position, &alarm);
}

bool tai_timers_reserve(struct timers *timers)
{
    size_t needed = (timers->reserved + 1) * sizeof(struct alarm);
    if (!tai_buffer_reserve(&timers->heap, needed - timers->heap.size))
        return false;
    timers->reserved++;
    return true;
}

void tai_timers_unreserve(struct timers *timers)
{
    timers->reserved--;
}

void tai_timers_set(struct timers *timers, struct timer *timer, uint64_t due, timer_fn *fire)
{
    if (!timer_is_set(timer)) {
        timers->heap.size += sizeof(struct alarm);
        timers->chores += timer->is_chore;
        timer->position = tai_timers_count(timers) & INT32_MAX;
    }
    settle(timers, timer->position, (struct alarm){due, timers->serial++, timer, fire});
}

void tai_timers_clear(struct timers *timers, struct timer *timer)
{
    if (!timer_is_set(timer))
        return;
    struct alarm last = *alarm_at(timers, tai_timers_count(timers));
    timers->heap.size -= sizeof last;
    timers->chores -= timer->is_chore;
    if (last.timer != timer)
        settle(timers, timer->position, last);
    timer->position = 0;
}

uint64_t tai_timers_next(const struct timers *timers)
{
    return timers->heap.size > 0 ? alarm_at(timers, 1)->due : UINT64_MAX;
}

void tai_timers_fire(struct timers *timers, ta_ctx *cx, uint64_t now)
{
    uint64_t serial = timers->serial;
    while (tai_timers_next(timers) <= now && alarm_at(timers, 1)->serial < serial) {
        struct alarm alarm = *alarm_at(timers, 1);
        tai_timers_clear(timers, alarm.timer);
        alarm.fire(cx, alarm.timer);
    }
}
