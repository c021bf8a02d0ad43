#include "actor/future/after.h"

#include "actor/future/step.h"

#include <tellask/future.h>

static void on_time(ta_ctx *cx, struct timer *timer)
{
    tai_timers_unreserve(&cx->timers, 1);
    tai_future_resolve(cx, container_of(timer, struct future, timer), ta_typeof(void), NULL);
}

struct future *tai_after_new(ta_ctx *cx, uint64_t milliseconds)
{
    struct future *future = future_new(cx, ta_typeof(void));
    if (future)
        tai_future_set_timer(cx, future, tai_loop_later(cx, milliseconds), on_time);
    return future;
}

ta_handle ta_raw_after(ta_ctx *given, uint64_t milliseconds)
{
    ta_ctx *cx = take_options(given, OPTION_WITHIN);
    turn_of(cx)->option_flags = 0;
    return future_handle(tai_after_new(cx, milliseconds));
}

ta_handle ta_raw_debounce(ta_ctx *given, ta_handle *timer, uint64_t milliseconds)
{
    ta_ctx *cx = loop_of(given);
    struct future *last = future_pending(cx, *timer);
    if (last && last->then.step)
        tai_step_drop(
            cx, last,
            &(ta_error){TA_ECANCELED, ta_error_name(TA_ECANCELED), "a later call took its place"});
    return *timer = ta_raw_after(given, milliseconds);
}
