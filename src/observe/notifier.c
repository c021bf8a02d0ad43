#include "observe/notifier.h"

#include "loop/bridge.h"
#include "observe/state.h"
#include "server/state.h"
#include "transport/state.h"

#define LONGEST_START_DELAY (128 * MILLISECOND)
#define LONGEST_PERIOD_US ((uint64_t)3600 * 1000 * 1000)

/* With four, a loop that stalls for less than half of the period never trips the watchdog. */
enum { CHECKS_PER_PERIOD = 4 };

/* Returns TA_LATER if the manager's queue is full. */
static int send_state(ta_ctx *cx, const char *state)
{
    struct notifier *self = &observe_loop(cx)->notifier;
    struct error error;
    int status = cx->host->notify(cx->host, state, &error);
    if (status < 0 && !self->has_failed)
        ta_log(cx, "cannot send %s to the service manager: %s", state, error.view.message);
    self->has_failed = status < 0;
    return status;
}

static void answer_probe(ta_ctx *cx, const struct loop_message *message)
{
    (void)cx;
    ((struct notifier *)message->pointer)->unanswered--;
}

static void send_probes(ta_ctx *cx, struct notifier *self)
{
    self->has_lost_probe = false;
    for (unsigned i = 0; i < cx->options.threads; i++) {
        struct loop_message probe = {
            .handle = answer_probe, .target = loop_as_target(i), .pointer = self};
        self->unanswered++;
        if (tai_bridge_send_value(cx, probe, ta_typeof(void), NULL) > 0)
            continue;
        self->unanswered--;
        self->has_lost_probe = true;
    }
}

static bool is_serving(ta_ctx *cx)
{
    const struct server_loop *server = server_loop(cx);
    return atomic_load(&server_runtime(cx)->unreachable) == 0 &&
           !(server->listen_failed && list_is_empty(&server->listeners));
}

static void check(ta_ctx *cx, struct timer *timer)
{
    struct notifier *self = container_of(timer, struct notifier, timer);
    uint64_t period_us = 0;
    cx->host->has_manager(cx->host, &period_us);
    bool is_round_over = self->unanswered == 0;
    if (is_round_over && !self->has_lost_probe) {
        if (self->state == NOTIFIER_READY && period_us > 0)
            send_state(cx, "WATCHDOG=1");
        else if (self->state == NOTIFIER_STARTING && is_serving(cx) &&
                 send_state(cx, "READY=1") == TA_OK)
            self->state = NOTIFIER_READY;
    }
    if (self->state == NOTIFIER_READY && period_us == 0)
        return;
    if (is_round_over)
        send_probes(cx, self);
    period_us = u64_min(period_us, LONGEST_PERIOD_US);
    if (self->state == NOTIFIER_READY)
        self->delay = period_us * 1000 / CHECKS_PER_PERIOD + 1;
    else if (self->delay < LONGEST_START_DELAY)
        self->delay *= 2;
    tai_timers_set(&cx->timers, timer, loop_now(cx) + self->delay, check);
}

int ta_notify_ready(ta_ctx *cx)
{
    cx = loop_of(cx);
    struct notifier *self = &observe_loop(cx)->notifier;
    uint64_t period_us;
    if (cx->number > 0)
        return loop_fail(cx, TA_EINVAL, "ta_notify_ready is for the loop of ta_open");
    if (self->state != NOTIFIER_OFF || !cx->host->has_manager ||
        !cx->host->has_manager(cx->host, &period_us))
        return TA_OK;
    if (!tai_timers_reserve(&cx->timers, 1))
        return tai_error_no_memory(&cx->error);
    self->state = NOTIFIER_STARTING;
    self->delay = MILLISECOND;
    self->timer.is_weak = true;
    send_probes(cx, self);
    tai_timers_set(&cx->timers, &self->timer, loop_now(cx) + self->delay, check);
    return TA_OK;
}

/* A program that speaks on stdio: has only inherited the variables from the service. */
void tai_notifier_start_if_allowed(ta_ctx *cx)
{
    if (!cx->options.no_notify && !transport_loop(cx)->has_stdio && ta_notify_ready(cx) != TA_OK)
        ta_log(cx, "cannot notify the service manager: %s", cx->error.view.message);
}

void tai_notifier_stop(ta_ctx *cx, bool is_quiet)
{
    struct notifier *self = &observe_loop(cx)->notifier;
    if (self->state == NOTIFIER_OFF)
        return;

    /* A process for one short connection can do all its work before the first check. */
    if (!is_quiet && self->state == NOTIFIER_STARTING && is_serving(cx) &&
        atomic_load(&cx->runtime->shutdown.exit_status) == 0)
        send_state(cx, "READY=1");
    if (!is_quiet)
        send_state(cx, "STOPPING=1");
    self->state = NOTIFIER_OFF;
    tai_timers_clear(&cx->timers, &self->timer);
    tai_timers_unreserve(&cx->timers, 1);
}
