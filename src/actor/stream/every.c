/*
 * ta_every: a stream of timer ticks.
 *
 * At most one tick waits in the stream. A later tick overwrites it, so a slow reader skips ticks.
 */
#include "actor/stream/stream.h"

#include <tellask/future.h>
#include <tellask/stream.h>

static void on_tick(ta_ctx *cx, struct timer *timer)
{
    struct stream *stream = container_of(timer, struct stream, ticker.timer);
    const struct ticker *ticker = &stream->ticker;
    uint64_t count = (loop_now(cx) - ticker->began) / ticker->period;
    struct stream_item *unread = records_first(&stream->items);
    if (unread)
        store_le64(unread + 1, count);
    else
        tai_stream_put(cx, stream, stream->type, &count, 0);
    tai_timers_set(&cx->timers, timer, ticker->began + (count + 1) * ticker->period, on_tick);
}

ta_handle ta_raw_every(ta_ctx *given, uint64_t milliseconds)
{
    ta_ctx *cx = take_options(given, OPTION_WITHIN);
    turn_of(cx)->option_flags = 0;
    struct stream *stream = tai_stream_new(cx, ta_typeof(uint64_t));
    if (stream && !tai_timers_reserve(&cx->timers, 1)) {
        tai_stream_cancel(cx, stream->slot.handle);
        tai_error_no_memory(&cx->error);
        return 0;
    }
    if (!stream)
        return 0;
    struct ticker *ticker = &stream->ticker;
    ticker->began = loop_now(cx);
    ticker->period = u64_min(u64_max(milliseconds, 1), UINT64_MAX / 4 / MILLISECOND) * MILLISECOND;
    tai_timers_set(&cx->timers, &ticker->timer, ticker->began + ticker->period, on_tick);
    return stream->slot.handle;
}
