#include "support.h"

#include <stdalign.h>

#define meter_METHODS \
    TA_ASK(int, next) \
    TA_TELL(crash)
TA_INTERFACE(meter);

typedef struct {
    alignas(256) int count;
} padded;
TA_ACTOR(padded, meter);

static int padded_next(padded *self, ta_ctx *cx, ta_promise(int) reply)
{
    volatile uintptr_t address = (uintptr_t)self;
    return ta_reply(cx, int, reply, address % alignof(padded) == 0 ? ++self->count : -1);
}

static int padded_crash(padded *self, ta_ctx *cx)
{
    (void)self;
    return ta_crash(cx, "meter.broken", "as asked");
}

TEST(an_over_aligned_state_is_aligned_on_any_loop_and_after_a_restart)
{
    ta_ctx *cx = open_runtime(&(ta_options){.threads = 2});
    for (uint32_t i = 0; i < 8; i++) {
        ta_spawn_options options = {.loop = TA_LOOP(i % 2), .restart = TA_RESTART_ONE};
        ta_ref(meter) one = ta_spawn_with(cx, padded, i < 4 ? &(padded){10} : NULL, &options);
        for (int round = 0, count; round < 2; round++) {
            assert_ok(ta_wait(cx, meter_next(cx, one), &count));
            assert_int_equal(count, i < 4 ? 11 : 1);
            meter_crash(cx, one);
        }
    }
    ta_close(cx);
}
