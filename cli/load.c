/*
 * tellask load: repeats one call as fast as it is answered, and reports the rate and the latency.
 */
#include "arguments.h"
#include "histogram.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TICK_MS = 100,
    LAST_ANSWERS_MS = 5000,

    /* Reading the clock costs as much as a call, so with many in flight only some are timed. */
    TIMED_IN_FLIGHT = 64,
};

typedef struct load {
    const struct target *target;
    const char *method;
    bool tells;
    uint64_t most_calls;
    uint64_t most_in_flight;
    uint64_t stop_at;

    uint64_t started_at;
    uint64_t sent;
    uint64_t in_flight;
    uint64_t failed;
    uint64_t untimed; /* calls to skip before timing the next */
    bool stopping;
    bool waiting_for_room;
    int status;
    struct histogram latency;
} load;

static volatile sig_atomic_t interrupted;

static void on_interrupt(int number)
{
    signal(number, SIG_DFL);
    interrupted = 1;
}

/* The first failure is shown, and the rest are counted. */
static void count_failure(load *self, const ta_error *error)
{
    if (self->failed++ == 0)
        self->status = report_error(error);
    self->stopping |= error->code == TA_ENOTSENT || error->code == TA_ELOST;
}

static void send_more(load *self, ta_ctx *cx);

TA_STEP(answered, load, ta_value, (uint64_t, sent_at))
{
    self->in_flight--;
    if (error)
        count_failure(self, error);
    else if (sent_at)
        histogram_add(&self->latency, ta_now(cx) - sent_at);
    send_more(self, cx);
    return TA_OK;
}

TA_STEP(has_room, load, void)
{
    self->waiting_for_room = false;
    if (error)
        count_failure(self, error);
    send_more(self, cx);
    return TA_OK;
}

static int send_one(load *self, ta_ctx *cx)
{
    const struct target *target = self->target;
    if (self->tells)
        return ta_tell_by_name(cx, target->actor, self->method, *target->arguments);

    uint64_t sent_at = self->untimed-- == 0 ? ta_now(cx) : 0;
    if (sent_at)
        self->untimed = (self->most_in_flight - 1) / TIMED_IN_FLIGHT;
    ta_future(ta_value) answer =
        ta_ask_by_name(cx, target->actor, self->method, *target->arguments);
    int status = ta_status(cx, answer);
    if (status < 0) {
        ta_cancel(cx, answer);
        return status;
    }
    status = ta_then(self, cx, answer, answered, sent_at);
    self->in_flight += status == TA_LATER;
    return status;
}

static void send_more(load *self, ta_ctx *cx)
{
    /* Tells have no answers to pace them, so they pause now and then to let the loop run. */
    for (int burst = 0; !self->stopping && !self->waiting_for_room; burst++) {
        if (self->in_flight == self->most_in_flight)
            return;
        int status = self->tells && burst == 4096 ? TA_EFULL : send_one(self, cx);
        if (status == TA_EFULL) {
            status = ta_then(self, cx, ta_ready(cx, self->target->actor), has_room);
            self->waiting_for_room = status == TA_LATER;
        } else {
            self->sent++;
        }
        if (status < 0)
            count_failure(self, ta_last_error(cx));
        self->stopping |= status < 0 || self->sent == self->most_calls;
    }
}

static void show_progress(const load *self, uint64_t now)
{
    double seconds = (double)(now - self->started_at) / 1e9;
    uint64_t done = self->sent - self->in_flight;
    fprintf(stderr, "\r%5.1f s  %" PRIu64 " calls  %.0f a second  %" PRIu64 " failed\033[K",
            seconds, done, (double)done / seconds, self->failed);
}

static void drive(load *self, ta_ctx *cx)
{
    const uint64_t millisecond = 1000000;
    bool live = isatty(STDERR_FILENO);
    uint64_t shown_at = self->started_at;
    uint64_t give_up_at = UINT64_MAX;
    send_more(self, cx);
    while (!self->stopping || self->in_flight > 0) {
        ta_poll(cx, TICK_MS / 10);
        uint64_t now = ta_now(cx);
        if (give_up_at == UINT64_MAX && (now >= self->stop_at || interrupted)) {
            self->stopping = true;
            give_up_at = now + LAST_ANSWERS_MS * millisecond;
        }
        if (now >= give_up_at)
            break;
        if (live && now - shown_at >= TICK_MS * millisecond)
            show_progress(self, shown_at = now);
    }
    if (live)
        fputs("\r\033[K", stderr);
    if (self->in_flight > 0)
        self->status =
            print_error(EXIT_UNKNOWN, "%" PRIu64 " calls were never answered", self->in_flight);
    if (self->tells && ta_flush(cx) != TA_OK)
        count_failure(self, ta_last_error(cx));
}

static const struct {
    const char *name;
    double fraction;
} percentiles[] = {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1}};

enum { PERCENTILES = sizeof percentiles / sizeof *percentiles };

static double microseconds(const load *self, size_t index)
{
    return (double)histogram_percentile(&self->latency, percentiles[index].fraction) / 1e3;
}

static void report(const load *self, double seconds, bool as_json)
{
    FILE *out = self->target->out;
    uint64_t calls = self->sent - self->in_flight;
    double rate = (double)calls / seconds;
    if (as_json) {
        ta_pair latency[PERCENTILES];
        for (size_t i = 0; i < PERCENTILES; i++)
            latency[i] = (ta_pair){ta_string(percentiles[i].name), ta_float(microseconds(self, i))};
        ta_pair all[] = {
            {ta_string("calls"), ta_uint(calls)},
            {ta_string("failed"), ta_uint(self->failed)},
            {ta_string("seconds"), ta_float(seconds)},
            {ta_string("rate"), ta_uint((uint64_t)rate)},
            {ta_string("latency_us"),
             self->latency.total ? ta_dict(latency, PERCENTILES) : ta_nil()},
        };
        ta_value summary = ta_dict(all, sizeof all / sizeof *all);
        print_json(out, &summary);
        return;
    }
    fprintf(out, "%" PRIu64 " %s in %.2f s, %" PRIu64 " failed\nrate: %.0f calls a second\n", calls,
            self->tells ? "tells" : "asks", seconds, self->failed, rate);
    for (size_t i = 0; self->latency.total > 0 && i < PERCENTILES; i++)
        fprintf(out, "%s%s %.1f us%s", i == 0 ? "latency: " : "", percentiles[i].name,
                microseconds(self, i), i + 1 < PERCENTILES ? ", " : "\n");
}

static int run(const struct invocation *invocation)
{
    double calls = 0;
    double in_flight = 1000;
    double seconds = option_value(invocation, "count") ? 1e9 : 3;
    if (!option_number(invocation, "count", 1, 1e15, &calls) ||
        !option_number(invocation, "in-flight", 1, 65536, &in_flight) ||
        !option_number(invocation, "duration", 0.001, 1e9, &seconds))
        return EXIT_USAGE;

    struct target target;
    int status = target_open_for_call(&target, invocation);
    load *self = status == EXIT_DONE ? calloc(1, sizeof *self) : NULL;
    if (self) {
        self->target = &target;
        self->method = target.name;
        self->tells =
            option_value(invocation, "tell") || is_string(ta_find(target.method, "kind"), "tell");
        self->most_calls = (uint64_t)calls;
        self->most_in_flight = (uint64_t)in_flight;
        self->started_at = ta_now(target.cx);
        self->stop_at = self->started_at + (uint64_t)(seconds * 1e9);
        signal(SIGINT, on_interrupt);
        drive(self, target.cx);
        report(self, (double)(ta_now(target.cx) - self->started_at) / 1e9,
               option_value(invocation, "json"));
        status = self->status;
    } else if (status == EXIT_DONE) {
        status = print_error(EXIT_FAILED, "out of memory");
    }
    status = target_close(&target, status);
    free(self);
    return status;
}

const struct command load_command = {
    .name = "load",
    .operands = "URL METHOD [ARG...]",
    .min = 2,
    .max = SIZE_MAX,
    .summary = "repeat a call; report its rate and latency",
    .details = "Repeats one call over one connection, and reports the rate and latency\n"
               "percentiles. Latency includes the wait behind other calls in flight. With more\n"
               "than 64 calls in flight, only a sample of them is timed. Ctrl-C ends the run\n"
               "early. On NATS it calls one instance, unless the URL has a route, such as\n"
               "?route=spread.\n"
               "\n" ARGUMENTS_HELP "\n  tellask load --in-flight 1 tcp://localhost:7000 sum 1 2\n",
    .options = {{"duration", "SECONDS",
                 "how long to run (default: 3, or until --count is reached)"},
                {"count", "N", "stop after this many calls"},
                {"in-flight", "N", "the number of asks in flight at once (default: 1000)"},
                {"tell", NULL, "send tells (the default if the method is a tell)"},
                {"json", NULL, "report as one line of JSON"},
                ACCESS_OPTIONS},
    .run = run,
};
