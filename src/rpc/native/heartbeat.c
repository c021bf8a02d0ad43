#include "rpc/native/heartbeat.h"

#include "rpc/native/control.h"
#include "transport/states.h"

static void on_silence(struct connection *connection)
{
    ta_error dead = {TA_ELOST, "", "the peer has fallen silent (option heartbeat_ms)"};
    if (connection_can_resume(connection))
        tai_connection_interrupt(connection, &dead);
    else
        tai_endpoint_fail(&connection->endpoint, &dead);
}

/* A connection that is closing or interrupted has a deadline of its own. */
static void on_beat(ta_ctx *cx, struct timer *timer)
{
    struct native *native = container_of(timer, struct native, heartbeat);
    struct endpoint *endpoint = native->endpoint;
    struct connection *connection = connection_of(endpoint);
    struct endpoint_input *in = &endpoint->in;
    uint64_t beat = cx->options.heartbeat_ms * MILLISECOND;
    uint64_t now = loop_now(cx);
    if (connection->state != CONNECTION_OPEN || timer_is_set(&connection->drain_timer) ||
        endpoint->input_ended)
        return;
    if (in->stall->is_active)
        in->heard_at = now;
    if (in->heard_at > 0 && (in->silent_beats > 0 || in->heard_at + beat > now)) {
        /* While a long frame comes in, the peer's own probe is stuck behind it. */
        if (input_size(&in->bytes) > 0)
            tai_native_send_heartbeat(endpoint, false);
        in->silent_beats = 0;
        tai_timers_set(&cx->timers, timer, in->heard_at + beat, on_beat);
        return;
    }
    if (in->silent_beats == 2 && native->peer_is_steady) {
        on_silence(connection);
        return;
    }
    if (in->silent_beats == 0)
        tai_native_send_heartbeat(endpoint, true);
    in->silent_beats = in->silent_beats == 0 ? 1 : 2;
    in->heard_at = 0;
    tai_timers_set(&cx->timers, timer, now + beat, on_beat);
}

void tai_heartbeat_start(struct connection *connection)
{
    struct endpoint *endpoint = &connection->endpoint;
    ta_ctx *cx = endpoint->cx;
    endpoint->in.silent_beats = 0;
    if (endpoint->options.crosses_network)
        tai_timers_set(&cx->timers, &native_of(endpoint)->heartbeat,
                       tai_loop_later(cx, cx->options.heartbeat_ms), on_beat);
}
