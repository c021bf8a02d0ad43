/*
 * Calls a playground: a few single calls, then millions of them, every answer checked.
 *
 *     playground-client tcp://localhost:7000
 */
#include "playground.h"

#include <inttypes.h>
#include <stdio.h>

enum { CALLS = 20000000 };

typedef struct {
    ta_ref(playground) server;
    int64_t sent;
    int64_t answered;
    bool failed;
} pipeline;

TA_STEP(summed, pipeline, int64_t, (int64_t, expected))
{
    self->answered++;
    self->failed |= error || value != expected;
    return TA_OK;
}

static void print_rate(ta_ctx *cx, const char *what, uint64_t start)
{
    double seconds = (double)(ta_now(cx) - start) / 1e9;
    printf("%d %s in %.2f s: %.1f million a second\n", CALLS, what, seconds, CALLS / seconds / 1e6);
}

/* Asks for as long as the server has room. The answers come in while we wait for more room. */
static bool ask_many(ta_ctx *cx, pipeline *asks)
{
    uint64_t start = ta_now(cx);
    while (asks->sent < CALLS && !asks->failed) {
        ta_future(int64_t) sum = playground_sum(cx, asks->server, asks->sent, 1);
        if (ta_status(cx, sum) == TA_EFULL) {
            ta_cancel(cx, sum);
            asks->failed |= ta_wait(cx, ta_ready(cx, asks->server), NULL) != TA_OK;
        } else {
            asks->failed |= ta_then(asks, cx, sum, summed, ++asks->sent) != TA_LATER;
        }
    }
    while (asks->answered < CALLS && !asks->failed)
        ta_poll(cx, -1);
    if (!asks->failed)
        print_rate(cx, "asks", start);
    return !asks->failed;
}

static bool tell_many(ta_ctx *cx, ta_ref(playground) server)
{
    int64_t before;
    int64_t after;
    int status = ta_wait(cx, playground_total(cx, server), &before);
    uint64_t start = ta_now(cx);
    for (int64_t sent = 0; sent < CALLS && status == TA_OK;) {
        status = playground_add(cx, server, 1, 2);
        if (status == TA_EFULL)
            status = ta_wait(cx, ta_ready(cx, server), NULL);
        else
            sent++;
    }
    if (status != TA_OK || ta_wait(cx, ta_ready(cx, server), NULL) != TA_OK ||
        ta_wait(cx, playground_total(cx, server), &after) != TA_OK)
        return false;
    print_rate(cx, "tells", start);
    return after - before == (int64_t)CALLS * 3;
}

static bool show_calls(ta_ctx *cx, ta_ref(playground) server)
{
    int64_t sum;
    double half;
    if (ta_wait(cx, playground_sum(cx, server, 40, 2), &sum) != TA_OK ||
        ta_wait(cx, playground_half(cx, server, 3), &half) != TA_OK ||
        ta_wait(cx, playground_sum(cx, server, INT64_MAX, 1), NULL) != TA_EFAILED)
        return false;
    printf("sum(40, 2) = %" PRId64 "\nhalf(3) = %g\nsum(INT64_MAX, 1) fails: %s: %s\n", sum, half,
           ta_last_error(cx)->name, ta_last_error(cx)->message);
    return true;
}

int main(int argc, char **argv)
{
    ta_ctx *cx = ta_open(NULL);
    if (!cx) {
        perror("playground-client");
        return 1;
    }
    pipeline asks = {.server = playground_connect(cx, argc > 1 ? argv[1] : "tcp://localhost:7000")};
    bool passed = show_calls(cx, asks.server) && ask_many(cx, &asks) && tell_many(cx, asks.server);
    if (!passed)
        fprintf(stderr, "a call failed or gave a wrong answer: %s\n", ta_last_error(cx)->message);
    ta_close(cx);
    return passed ? 0 : 1;
}
