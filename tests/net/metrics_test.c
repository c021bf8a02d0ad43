/*
 * Metrics and health, as a scraper on a socket sees them.
 */
#include "distance.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#define ANYWHERE "http://127.0.0.1:0"

static char page[1 << 17];

static int dial(const char *url)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port =
                                      htons((uint16_t)strtol(strrchr(url, ':') + 1, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int link = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(link, (struct sockaddr *)&address, sizeof address), 0);
    return link;
}

static bool has_read_all(int link, size_t *size)
{
    ssize_t got = recv(link, page + *size, sizeof page - 1 - *size, MSG_DONTWAIT);
    *size += got > 0 ? (size_t)got : 0;
    page[*size] = '\0';
    return got == 0 || (got < 0 && errno != EAGAIN);
}

/* Gives the status, or 0 if none came, and leaves the response in `page`. */
static long get(ta_ctx *cx, const char *path)
{
    int link = dial(ta_metrics_url(cx));
    size_t size = 0;
    dprintf(link, "GET %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", path);
    poll_until(cx, has_read_all(link, &size));
    close(link);
    return size > 0 ? strtol(page + strlen("HTTP/1.1"), NULL, 10) : 0;
}

/* From the last page; -1 if it has no such series. */
static int64_t shown(const char *series)
{
    char start[256];
    snprintf(start, sizeof start, "\ntellask_%s ", series);
    const char *line = strstr(page, start);
    assert_true(!line || !strstr(line + 1, start));
    return line ? strtoll(line + strlen(start), NULL, 10) : -1;
}

static int64_t scraped(ta_ctx *cx, const char *series)
{
    assert_int_equal(get(cx, "/metrics"), 200);
    return shown(series);
}

#define OF(name, interface, method) name "{interface=\"" interface "\",method=\"" method "\"}"
#define CALLS(interface, method) OF("calls_total", interface, method)
#define TIMED(interface, method) OF("call_duration_seconds_count", interface, method)

/* Another loop's figures may come a moment after its answers. */
#define assert_reaches(cx, series, value)                                            \
    for (uint64_t late = ta_now(cx) + 20000000000U; scraped(cx, series) != (value);) \
        if (ta_now(cx) > late || shown(series) > (value))                            \
    fail_msg("%s is %lld, not %lld", series, (long long)shown(series), (long long)(value))

#define assert_counts(cx, interface, method, calls, errors, cancels)              \
    do {                                                                          \
        assert_reaches(cx, CALLS(interface, method), calls);                      \
        assert_reaches(cx, TIMED(interface, method), calls);                      \
        assert_reaches(cx, OF("call_errors_total", interface, method), errors);   \
        assert_reaches(cx, OF("call_cancels_total", interface, method), cancels); \
    } while (0)

static ta_ctx *open_metered(const ta_options *options)
{
    ta_ctx *cx = open_runtime(options);
    assert_ok(ta_serve_metrics(cx, ANYWHERE, NULL));
    return cx;
}

/* At every distance. */

TEST_EVERYWHERE(asks_and_tells_are_counted_from_when_metrics_are_served)
{
    assert_int_equal(number_of(cx, lab_twice(cx, scene->lab, 1)), 2);
    assert_null(ta_metrics_url(cx));
    assert_ok(ta_serve_metrics(cx, ANYWHERE, NULL));
    assert_int_equal(scraped(cx, CALLS("lab", "twice")), -1);

    for (int64_t n = 1; n <= 40; n++)
        assert_ok(lab_note(cx, scene->lab, n));
    for (int64_t n = 0; n < 5; n++)
        assert_int_equal(number_of(cx, lab_twice(cx, scene->lab, n)), 2 * n);
    assert_int_equal(number_of(cx, gauge_read(cx, ta_cast(gauge, scene->lab))), 42);
    assert_counts(cx, "lab", "note", 40, 0, 0);
    assert_counts(cx, "lab", "twice", 5, 0, 0);
    assert_counts(cx, "gauge", "read", 1, 0, 0);
    assert_int_equal(shown("channels"), scene->distance->url ? 2 : 0);
}

static int read_to_end(ta_ctx *cx, ta_stream(int64_t) stream)
{
    int status;
    do
        status = ta_wait(cx, ta_next(cx, stream), NULL);
    while (status == TA_OK);
    return status;
}

TEST_EVERYWHERE(a_stream_is_one_call_that_ends_fails_or_is_canceled)
{
    assert_ok(ta_serve_metrics(cx, ANYWHERE, NULL));
    assert_int_equal(read_to_end(cx, lab_count(cx, scene->lab, 3000, false)), TA_END);
    assert_int_equal(read_to_end(cx, lab_count(cx, scene->lab, 3000, true)), TA_EFAILED);
    ta_stream(int64_t) endless = lab_count(cx, scene->lab, INT64_MAX, false);
    assert_done(cx, ta_next(cx, endless));
    ta_cancel(cx, endless);
    assert_counts(cx, "lab", "count", 3, 1, 1);
}

TEST_EVERYWHERE(a_cancel_is_no_error_but_a_crash_fails_what_was_put_off)
{
    assert_ok(ta_serve_metrics(cx, ANYWHERE, NULL));
    ta_future(void) given_up = lab_hang(cx, scene->lab);
    ta_future(void) lost = lab_hang(cx, scene->lab);
    poll_until(cx, scene->notes.hanging == 2);
    ta_cancel(cx, given_up);
    poll_until(cx, scene->notes.hanging == 1);
    assert_int_equal(ta_wait(cx, lab_crash(cx, scene->lab), NULL), TA_EFAILED);
    assert_int_not_equal(ta_wait(cx, lost, NULL), TA_OK);
    assert_counts(cx, "lab", "hang", 2, 1, 1);
    assert_counts(cx, "lab", "crash", 1, 1, 0);
    assert_int_equal(shown("crashes_total"), 1);
}

/* Runs of every length, so that they end at every point of the stopwatch's stride. */
TEST_EVERYWHERE(under_load_every_call_is_counted_and_the_sample_stands_for_all)
{
    assert_ok(ta_serve_metrics(cx, ANYWHERE, NULL));
    int64_t notes = 0;
    for (int64_t run = 1; run <= 200; run++) {
        for (int64_t end = notes + run; notes < end;)
            if (lab_note(cx, scene->lab, notes + 1) == TA_OK)
                notes++;
            else
                assert_done(cx, ta_ready(cx, scene->lab));
        assert_done(cx, ta_ready(cx, scene->lab));
        assert_int_equal(number_of(cx, lab_noted(cx, scene->lab)), notes);
        if (run % 50 == 0)
            assert_reaches(cx, CALLS("lab", "note"), notes);
    }
    assert_reaches(cx, CALLS("lab", "noted"), 200);
    assert_in_range(shown(TIMED("lab", "note")), notes * 97 / 100, notes);
}

/* The clerk does what the lab does not. */

#define desk_METHODS                                \
    TA_ASK(int64_t, read) /* as a gauge has */      \
    TA_TELL(odd, TA_NAME("a\"b\\c\nd\xff\xc3\xa9")) \
    TA_TELL(grumble)                                \
    TA_ASK(void, nap, (uint32_t, ms))               \
    TA_ASK(void, dither, (int32_t, times))          \
    TA_TELL(dawdle, (int32_t, times))               \
    TA_TELL(stall)                                  \
    TA_ASK(ta_bytes, bloat)                         \
    TA_TELL(block)
TA_INTERFACE(desk);

#define ODD "a\\\"b\\\\c\\nd\\\\xff\xc3\xa9"

typedef struct {
    int32_t deferred;
} clerk;
TA_ACTOR(clerk, desk);

static atomic_bool is_blocked;

static int clerk_read(clerk *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    return ta_reply(cx, int64_t, reply, self->deferred);
}

static int clerk_odd(clerk *self, ta_ctx *cx)
{
    (void)self;
    (void)cx;
    return TA_OK;
}

static int clerk_grumble(clerk *self, ta_ctx *cx)
{
    (void)self;
    return ta_raise(cx, "desk.no", "not today");
}

static int clerk_nap(clerk *self, ta_ctx *cx, ta_promise(void) reply, uint32_t ms)
{
    (void)self;
    return ta_forward(cx, reply, ta_after(cx, ms));
}

static int clerk_dawdle(clerk *self, ta_ctx *cx, int32_t times)
{
    self->deferred = (self->deferred + 1) % (times + 1);
    return self->deferred ? ta_defer(cx, ta_after(cx, 1)) : TA_OK;
}

static int clerk_dither(clerk *self, ta_ctx *cx, ta_promise(void) reply, int32_t times)
{
    return clerk_dawdle(self, cx, times) == TA_LATER ? TA_LATER : ta_done(cx, reply);
}

static int clerk_stall(clerk *self, ta_ctx *cx)
{
    (void)self;
    return ta_defer(cx, ta_after(cx, 3600000));
}

static int clerk_bloat(clerk *self, ta_ctx *cx, ta_promise(ta_bytes) reply)
{
    (void)self;
    static const char zeros[1 << 16];
    return ta_reply(cx, ta_bytes, reply, (ta_bytes){zeros, sizeof zeros});
}

static int clerk_block(clerk *self, ta_ctx *cx)
{
    (void)self;
    (void)cx;
    while (is_blocked)
        usleep(1000);
    return TA_OK;
}

static ta_ref(desk) clerk_on(ta_ctx *cx, uint32_t loop)
{
    return ta_spawn_with(cx, clerk, NULL, &(ta_spawn_options){.loop = TA_LOOP(loop)});
}

TEST(labels_are_escaped_and_tell_interfaces_apart)
{
    ta_ctx *cx = open_metered(NULL);
    lab_notes notes = {0};
    ta_ref(gauge) other = ta_cast(gauge, open_lab(cx, &notes, NULL));
    ta_ref(desk) to = clerk_spawn(cx);
    assert_ok(desk_odd(cx, to));
    ta_future(int64_t) reads[] = {desk_read(cx, to), desk_read(cx, to), gauge_read(cx, other)};
    assert_done(cx, ta_all(cx, int64_t, reads, COUNT(reads)));
    assert_counts(cx, "desk", "read", 2, 0, 0);
    assert_counts(cx, "gauge", "read", 1, 0, 0);
    assert_counts(cx, "desk", ODD, 1, 0, 0);
    ta_close(cx);
}

TEST(a_tell_that_fails_and_a_result_that_cannot_be_sent_are_errors)
{
    ta_ctx *cx = open_metered(&(ta_options){
        .threads = 2, .limits = {.max_message_bytes = 4096, .max_decoded_bytes = 4096}});
    ta_ref(desk) near = clerk_spawn(cx);
    ta_ref(desk) desks[] = {near, clerk_on(cx, 1),
                            desk_connect(cx, listen_at(cx, "tcp://127.0.0.1:0", near, NULL))};
    for (size_t i = 0; i < COUNT(desks); i++) {
        assert_ok(desk_grumble(cx, desks[i]));
        assert_int_equal(ta_wait(cx, desk_bloat(cx, desks[i]), NULL), TA_ELIMIT);
    }
    assert_counts(cx, "desk", "grumble", 3, 3, 0);
    assert_counts(cx, "desk", "bloat", 3, 3, 0);
    ta_close(cx);
}

#define NAPS_UNDER(bound) \
    "call_duration_seconds_bucket{interface=\"desk\",method=\"nap\",le=\"" bound "\"}"

TEST(latency_lasts_until_the_answer)
{
    ta_ctx *cx = open_metered(NULL);
    ta_future(void) nap = desk_nap(cx, clerk_spawn(cx), 1010);
    assert_reaches(cx, CALLS("desk", "nap"), 1);
    assert_done(cx, nap);
    assert_int_equal(scraped(cx, NAPS_UNDER("1")), 0);
    assert_int_equal(shown(NAPS_UNDER("60")), 1);
    assert_int_equal(shown(NAPS_UNDER("+Inf")), 1);
    assert_in_range(shown(OF("call_duration_seconds_sum", "desk", "nap")), 1, 59);
    ta_close(cx);
}

TEST(a_call_that_is_deferred_counts_once)
{
    ta_ctx *cx = open_metered(NULL);
    ta_ref(desk) near = clerk_spawn(cx);
    ta_ref(desk) desks[] = {near, desk_connect(cx, listen_at(cx, "tcp://127.0.0.1:0", near, NULL))};
    for (size_t i = 0; i < COUNT(desks); i++) {
        assert_done(cx, desk_dither(cx, desks[i], 3));
        assert_ok(desk_dawdle(cx, desks[i], 2));
        assert_done(cx, desk_dither(cx, desks[i], 0));
    }
    assert_counts(cx, "desk", "dither", 4, 0, 0);
    assert_counts(cx, "desk", "dawdle", 2, 0, 0);
    ta_close(cx);
}

TEST(methods_in_turn_are_counted_exactly_and_each_second_is_sampled_anew)
{
    ta_ctx *cx = open_metered(NULL);
    ta_ref(desk) to = clerk_spawn(cx);
    uint64_t seed = 1;
    int64_t dawdles = 0;
    for (int i = 1; i <= 50000; i++) {
        bool dawdle = next_random(&seed) % 2;
        dawdles += dawdle;
        assert_ok(dawdle ? desk_dawdle(cx, to, i % 1000 == 1) : desk_odd(cx, to));
        if (i % 1000 == 0)
            assert_done(cx, desk_read(cx, to));
    }
    assert_int_equal(scraped(cx, CALLS("desk", "dawdle")), dawdles);
    assert_int_equal(shown(CALLS("desk", ODD)), 50000 - dawdles);

    int64_t timed = shown(TIMED("desk", ODD));
    assert_done(cx, ta_after(cx, 1020));
    for (int i = 0; i < 20; i++)
        assert_ok(i % 2 ? desk_odd(cx, to) : desk_dawdle(cx, to, 0));
    assert_reaches(cx, TIMED("desk", ODD), timed + 10);
    ta_close(cx);
}

TEST(calls_that_wait_show_as_depth_and_when_dropped_as_no_methods)
{
    ta_ctx *cx = open_metered(&(ta_options){.threads = 2});
    ta_ref(desk) to = clerk_on(cx, 1);
    assert_ok(desk_stall(cx, to));
    for (int i = 0; i < 4; i++)
        assert_ok(desk_grumble(cx, to));
    ta_future(int64_t) read = desk_read(cx, to);
    assert_reaches(cx, "mailbox_calls{loop=\"1\"}", 6);
    assert_int_equal(shown("mailbox_calls{loop=\"0\"}"), 0);

    assert_ok(ta_stop(cx, to));
    assert_int_equal(ta_wait(cx, read, NULL), TA_ENOACTOR);
    assert_int_equal(scraped(cx, "mailbox_calls{loop=\"1\"}"), 0);
    assert_int_equal(shown("undelivered_tells_total"), 5);
    assert_int_equal(shown("dropped_asks_total"), 1);
    assert_int_equal(shown(CALLS("desk", "stall")), 1);
    assert_int_equal(shown(CALLS("desk", "read")), -1);
    ta_close(cx);
}

enum { READS_A_THREAD = 3000 };

static atomic_int finished;

static void *read_on_own_loop(void *first)
{
    ta_ctx *cx = ta_attach(first);
    ta_ref(desk) desks[] = {clerk_spawn(cx), clerk_on(cx, 1), clerk_on(cx, 2)};
    for (size_t i = 0; i < READS_A_THREAD; i++)
        ta_wait(cx, desk_read(cx, desks[i % COUNT(desks)]), NULL);
    ta_close(cx);
    finished++;
    return NULL;
}

TEST(loops_add_up_and_never_go_back_while_they_are_scraped)
{
    ta_ctx *cx = open_metered(&(ta_options){.threads = 3});
    pthread_t threads[2];
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, read_on_own_loop, cx), 0);
    for (int64_t last = -1; finished < (int)COUNT(threads); last = shown(CALLS("desk", "read")))
        assert_true(scraped(cx, CALLS("desk", "read")) >= last);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    assert_reaches(cx, CALLS("desk", "read"), (int64_t)COUNT(threads) * READS_A_THREAD);
    ta_close(cx);
}

/* Health, and the listener's life. */

TEST(health_tells_of_a_loop_that_is_stuck_and_not_of_one_that_is_idle)
{
    ta_ctx *cx = open_metered(&(ta_options){.threads = 2, .hog_ms = 2});
    ta_ref(desk) to = clerk_on(cx, 1);
    assert_done(cx, desk_read(cx, to));
    assert_done(cx, ta_after(cx, 300));
    assert_int_equal(get(cx, "/health"), 200);

    is_blocked = true;
    assert_ok(desk_block(cx, to));
    poll_until(cx, get(cx, "/health") == 503);
    assert_contains(page, "loop 1 has been stuck for");
    for (int i = 0; i < 2; i++)
        assert_int_equal(scraped(cx, CALLS("desk", "read")), 1);
    is_blocked = false;
    poll_until(cx, get(cx, "/health") == 200);
    ta_close(cx);
}

TA_STEP(visit, int, void)
{
    if (ta_metrics_url(cx))
        *self = dial(ta_metrics_url(cx));
    return TA_OK;
}

TEST(neither_the_listener_nor_its_connections_keep_a_program_alive)
{
    const char *urls[] = {ANYWHERE, "https://127.0.0.1:0?" AS("server")};
    for (size_t i = 0; i < COUNT(urls); i++) {
        setenv("TELLASK_METRICS", urls[i], 1);
        ta_ctx *cx = open_runtime(&(ta_options){.threads = 2, .request_ms = 60000});
        int link = -1;
        uint64_t start = ta_now(cx);
        assert_null(ta_metrics_url(cx));
        ta_then(&link, cx, ta_after(cx, 1), visit);
        ta_after(cx, 100);
        assert_int_equal(ta_run(cx), 0);
        unsetenv("TELLASK_METRICS");
        assert_true(ta_now(cx) - start < 30000000000U);
        assert_null(ta_metrics_url(cx));
        assert_ok(close(link));
        ta_close(cx);
    }
}

TEST(what_cannot_be_served_is_refused_and_no_port_is_shared)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(desk) to = clerk_spawn(cx);
    assert_fails(cx, ta_serve_metrics(cx, NULL, NULL), TA_EINVAL, "cannot serve metrics at");
    assert_fails(cx, ta_serve_metrics(cx, "tcp://127.0.0.1:0", NULL), TA_EINVAL, "http://");
    assert_fails(cx, ta_serve_metrics(cx, ANYWHERE, ""), TA_EINVAL, "token");
    assert_fails(cx, ta_serve_metrics(cx, listen_at(cx, ANYWHERE "/desk", to, NULL), NULL),
                 TA_ESYSTEM, "in use");
    assert_null(ta_metrics_url(cx));

    assert_ok(ta_serve_metrics(cx, ANYWHERE "/under/", NULL));
    assert_fails(cx, ta_serve_metrics(cx, ANYWHERE, NULL), TA_EINVAL, "already");
    assert_fails(cx, ta_listen(cx, ta_metrics_url(cx), to), TA_ESYSTEM, "in use");
    assert_null(ta_listener_url(cx, 1));
    assert_int_equal(get(cx, "/under/health"), 200);
    assert_int_equal(get(cx, "/health"), 404);
    ta_close(cx);
}

/* The client can only POST, and 405 shows that it got past the guard. */
TEST(another_machine_needs_the_token)
{
    const struct {
        const char *token;
        const char *given;
        const char *status;
    } cases[] = {{NULL, NULL, "403"},
                 {NULL, "any", "403"},
                 {"key", NULL, "token"},
                 {"key", "guess", "token"},
                 {"key", "key", "405"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        ta_sim *sim = ta_sim_open(NULL);
        ta_ctx *server = ta_sim_host(sim, "server", &(ta_options){.log = ignore_log});
        ta_ctx *cx = ta_sim_host(sim, "client", &(ta_options){.log = ignore_log});
        assert_ok(ta_serve_metrics(server, "http://server:1", cases[i].token));
        ta_ref(desk) to = ta_connect_with(cx, desk, "http://server:1/metrics?transport=post",
                                          &(ta_connect_options){.token = cases[i].given});
        assert_int_not_equal(ta_wait(cx, desk_read(cx, to), NULL), TA_OK);
        assert_contains(ta_last_error(cx)->message, cases[i].status);
        ta_close(cx);
        ta_close(server);
        assert_ok(ta_sim_close(sim));
    }
}

TEST(each_allocation_may_fail_and_a_page_is_whole_or_refused)
{
    for (size_t number = 1, failed = 1; failed; number++) {
        ta_ctx *cx = open_runtime(NULL);
        ta_ref(desk) to = clerk_spawn(cx);
        memory.fail_at = memory.allocations + number;
        if (ta_serve_metrics(cx, ANYWHERE, NULL) == TA_OK) {
            ta_wait(cx, desk_read(cx, to), NULL);
            if (get(cx, "/metrics") == 200)
                assert_true(shown("heap_released_bytes_total") >= 0 && shown("channels") == 0);
        }
        failed = memory.allocations >= memory.fail_at;
        memory.fail_at = 0;
        assert_true(failed || shown(CALLS("desk", "read")) == 1);
        ta_close(cx);
        assert_true(all_is_freed());
    }
}
