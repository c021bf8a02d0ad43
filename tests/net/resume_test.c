/*
 * Channels that outlast their links: in the simulator, and through a proxy that cuts them.
 */
#include "distance.h"
#include "proxy.h"

/* Each event is a letter: Connected, Disconnected, Interrupted, Resumed. */
struct events {
    char letters[16];
    _Atomic int counts[TA_EVENT_SESSION + 1];
};

static void note(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)cx;
    struct events *events = user;
    size_t size = strlen(events->letters);
    events->counts[event->kind]++;
    if (event->kind != TA_EVENT_LISTENING && size + 1 < sizeof events->letters)
        events->letters[size] = "LCDIRS"[event->kind];
}

/* Half of the messages are tells, and half come back as the items of a stream. */
static void exchange_numbers(ta_ctx *cx, ta_ref(lab) lab, const lab_notes *notes, int64_t count)
{
    ta_ref(lab) own = lab_of(cx, lab_login(cx, lab));
    ta_future(void) hanging = lab_hang(cx, lab);
    ta_stream(int64_t) items = lab_count(cx, lab, count / 2, false);
    for (int64_t n = 1; n <= count / 2; n++) {
        while (lab_note(cx, lab, n) == TA_EFULL)
            assert_done(cx, ta_ready(cx, lab));
        assert_int_equal(number_of(cx, ta_next(cx, items)), n);
    }
    assert_int_equal(ta_wait(cx, ta_next(cx, items), NULL), TA_END);
    assert_int_equal(number_of(cx, lab_noted(cx, lab)), count / 2);
    assert_int_equal(notes->out_of_order, 0);
    assert_int_equal(number_of(cx, lab_twice(cx, own, 21)), 42);
    assert_int_equal(ta_status(cx, hanging), TA_LATER);
    assert_ok(ta_cancel(cx, hanging));
}

static void go_through_proxy(const char *route, int64_t count, size_t most_bytes, unsigned cuts)
{
    lab_notes notes = {0};
    struct events events = {0};
    ta_ctx *cx = open_runtime(&(ta_options){.threads = 3, .hog_ms = 60000, .drain_ms = 200});
    const char *url =
        listen_at(cx, route, open_lab(cx, &notes, &(ta_spawn_options){.loop = TA_LOOP(1)}), NULL);
    const char *colon = strrchr(url, ':');
    char *rest;
    struct cutting_proxy proxy = {
        .seed = 6, .most_bytes = most_bytes, .target = (uint16_t)strtol(colon + 1, &rest, 10)};
    start_proxy(&proxy);
    url = ta_fmt(cx, "%.*s:%u%s", (int)(colon - url), url, proxy.port, rest);
    exchange_numbers(
        cx, ta_connect_with(cx, lab, url, &(ta_connect_options){.on_event = note, .user = &events}),
        &notes, count);
    print_message("%u cuts, %d resumed\n", proxy.cuts, events.counts[TA_EVENT_RESUMED]);
    assert_int_equal(events.counts[TA_EVENT_CONNECTED], 1);
    assert_int_equal(events.counts[TA_EVENT_DISCONNECTED], 0);
    ta_close(cx);
    stop_proxy(&proxy);
    assert_true(proxy.cuts >= cuts);
}

TEST(a_million_messages_survive_a_thousand_cuts_of_a_real_link)
{
    go_through_proxy("tcp://127.0.0.1:0", 1000000, 30000, 1000);
}

TEST(so_do_fewer_over_tls_websocket_and_long_polling)
{
    go_through_proxy("tls://127.0.0.1:0?" AS("server") "|" TRUSTING, 60000, 60000, 30);
    go_through_proxy("http://127.0.0.1:0/?compress=on|encoding=json", 60000, 10000, 30);
    go_through_proxy("http://127.0.0.1:0/|transport=poll", 60000, 150000, 5);
}

static struct {
    ta_sim *sim;
    ta_ctx *server;
    lab_notes notes;
    struct events ours;
    struct events theirs;
} world;

static void open_server(void)
{
    ta_ctx *cx = world.server = ta_sim_host(
        world.sim, "server",
        &(ta_options){.threads = 2, .log = ignore_log, .limits.target_credit_bytes = 4096});
    ta_ref(lab) lab = open_lab(cx, &world.notes, NULL);
    ta_listen_options options = {.on_event = note, .user = &world.theirs};
    assert_ok(ta_listen_with(cx, "tcp://server:1", lab, &options));
    assert_ok(ta_listen_with(cx, "http://server:2", lab, &options));
}

static ta_ctx *begin(ta_sim_options options, const char *urls, ta_ref(lab) *lab)
{
    memset(&world, 0, sizeof world);
    world.sim = ta_sim_open(&options);
    open_server();
    ta_ctx *cx = ta_sim_host(world.sim, "client", &(ta_options){.log = ignore_log});
    *lab = ta_connect_with(cx, lab, urls,
                           &(ta_connect_options){.on_event = note, .user = &world.ours});
    assert_done(cx, ta_ready(cx, *lab));
    return cx;
}

static void end(ta_ctx *cx)
{
    ta_close(cx);
    ta_close(world.server);
    assert_ok(ta_sim_close(world.sim));
}

static void cut_off_for(ta_ctx *cx, uint64_t milliseconds)
{
    assert_ok(ta_sim_partition(world.sim, "client", "server", true));
    assert_done(cx, ta_after(cx, milliseconds));
}

static void join_again(void)
{
    assert_ok(ta_sim_partition(world.sim, "client", "server", false));
}

TEST(a_million_messages_survive_a_thousand_drops_in_the_simulator)
{
    ta_ref(lab) lab;
    ta_ctx *cx =
        begin((ta_sim_options){.seed = 6, .delay_us = 20, .drop_one_in = 10, .splits_reads = true},
              "tcp://server:1", &lab);
    exchange_numbers(cx, lab, &world.notes, 1000000);
    print_message("%d resumed\n", world.ours.counts[TA_EVENT_RESUMED]);
    assert_true(world.ours.counts[TA_EVENT_RESUMED] >= 1000);
    assert_int_equal(world.ours.counts[TA_EVENT_CONNECTED], 1);
    assert_int_equal(world.theirs.counts[TA_EVENT_CONNECTED], 1);
    end(cx);
}

TEST(heartbeats_find_a_dead_link_before_anything_was_sent_and_the_channel_resumes)
{
    const char *urls[] = {"tcp://server:1", "http://server:2", "http://server:2?transport=poll"};
    for (size_t i = 0; i < COUNT(urls); i++) {
        ta_ref(lab) lab;
        ta_ctx *cx = begin((ta_sim_options){.delay_us = 100}, urls[i], &lab);
        cut_off_for(cx, 14000);
        assert_string_equal(world.ours.letters, "C");
        cut_off_for(cx, 2000);
        assert_string_equal(world.ours.letters, "CI");

        /* Calls outwait timeout_ms for a channel that may yet resume. */
        assert_ok(lab_note(cx, lab, 1));
        cut_off_for(cx, 20000);
        join_again();
        assert_int_equal(number_of(cx, lab_noted(cx, lab)), 1);
        assert_done(cx, ta_after(cx, 3600000));
        assert_string_equal(world.ours.letters, "CIR");
        assert_string_equal(world.theirs.letters, "CIR");
        end(cx);
    }
}

TEST(a_channel_that_cannot_resume_says_so_and_what_certainly_did_not_run)
{
    ta_ref(lab) lab;
    ta_ctx *cx = begin((ta_sim_options){.delay_us = 100}, "tcp://server:1", &lab);
    ta_ref(lab) own = lab_of(cx, lab_login(cx, lab));
    ta_future(void) sent = lab_hang(cx, lab);
    assert_done(cx, lab_twice(cx, lab, 1));
    cut_off_for(cx, 16000);
    ta_future(int64_t) unsent[] = {lab_twice(cx, lab, 1), lab_twice(cx, own, 1)};
    assert_fails(cx, ta_wait(cx, sent, NULL), TA_ELOST, "cannot resume: no new link in time");
    assert_int_equal(ta_wait(cx, unsent[0], NULL), TA_ENOTSENT);
    assert_int_equal(ta_wait(cx, unsent[1], NULL), TA_ENOTSENT);
    cut_off_for(cx, 30000);
    assert_int_equal(world.notes.hanging, 0);
    assert_int_equal(world.notes.starts - world.notes.stops, 1);

    join_again();
    assert_int_equal(number_of(cx, lab_twice(cx, lab, 2)), 4);
    assert_int_equal(ta_wait(cx, lab_twice(cx, own, 2), NULL), TA_ESTALE);
    assert_string_equal(world.ours.letters, "CIDC");
    end(cx);
}

TEST(after_a_restart_the_old_channel_is_lost_at_once_and_waiting_calls_go_to_a_new_one)
{
    ta_ref(lab) lab;
    ta_ctx *cx = begin((ta_sim_options){.delay_us = 100}, "tcp://server:1", &lab);
    ta_future(void) sent = lab_hang(cx, lab);
    assert_done(cx, lab_twice(cx, lab, 1));
    cut_off_for(cx, 31000);
    ta_close(world.server);
    open_server();
    ta_future(int64_t) waiting = lab_twice(cx, lab, 4);
    join_again();
    assert_fails(cx, ta_wait(cx, sent, NULL), TA_ELOST, "the server does not know it");
    assert_int_equal(number_of(cx, waiting), 8);
    assert_string_equal(world.ours.letters, "CIDC");
    end(cx);
}

TEST(without_resuming_a_dead_link_ends_the_channel)
{
    ta_ref(lab) lab;
    ta_ctx *cx = begin((ta_sim_options){.delay_us = 100}, "tcp://server:1?resume=off", &lab);
    ta_future(void) sent = lab_hang(cx, lab);
    cut_off_for(cx, 16000);
    assert_string_equal(world.ours.letters, "CD");
    assert_fails(cx, ta_wait(cx, sent, NULL), TA_ELOST, "has fallen silent");
    end(cx);
}

TEST(a_channel_resumes_on_another_transport)
{
    lab_notes notes = {0};
    struct events events = {0};
    ta_ctx *cx = open_runtime(&(ta_options){.threads = 2, .hog_ms = 60000});
    ta_ref(lab) own = open_lab(cx, &notes, NULL);
    const char *url =
        listen_at(cx, "tcp://127.0.0.1:0", own, &(ta_listen_options){.loop = TA_LOOP(1)});
    struct cutting_proxy proxy = {.most_bytes = SIZE_MAX,
                                  .target = (uint16_t)strtol(strrchr(url, ':') + 1, NULL, 10)};
    start_proxy(&proxy);
    url = listen_at(cx, "http://127.0.0.1:0|transport=poll", own,
                    &(ta_listen_options){.loop = TA_LOOP(0)});
    ta_ref(lab) lab = ta_connect_with(cx, lab, ta_fmt(cx, "tcp://127.0.0.1:%u,%s", proxy.port, url),
                                      &(ta_connect_options){.on_event = note, .user = &events});
    ta_ref(lab) account = lab_of(cx, lab_login(cx, lab));
    ta_stream(int64_t) items = lab_count(cx, account, 50000, false);
    for (int64_t n = 1; n <= 50000; n++) {
        assert_int_equal(number_of(cx, ta_next(cx, items)), n);
        if (n == 100)
            stop_proxy(&proxy);
    }
    assert_int_equal(number_of(cx, lab_twice(cx, account, 4)), 8);
    assert_string_equal(events.letters, "CIR");
    ta_close(cx);
}

/* Only a client that has promised to keep running its loop is given up for silence. */
TEST(a_client_that_is_away_from_its_loop_keeps_its_channel)
{
    for (int is_steady = 0; is_steady < 2; is_steady++) {
        lab_notes notes = {0};
        struct events events = {0};
        ta_ctx *server =
            open_runtime(&(ta_options){.heartbeat_ms = 20, .resume_ms = 20, .drain_ms = 50});
        ta_ctx *cx = open_runtime(&(ta_options){.drain_ms = 50});
        if (is_steady)
            ta_fd(cx);
        const char *url = listen_at(server, "tcp://127.0.0.1:0", open_lab(server, &notes, NULL),
                                    &(ta_listen_options){.on_event = note, .user = &events});
        lab_connect(cx, url);
        poll_until(cx, (ta_poll(server, 0), *events.letters));
        assert_done(server, ta_after(server, 200));
        if (is_steady)
            poll_until(server, events.counts[TA_EVENT_DISCONNECTED]);
        assert_string_equal(events.letters, is_steady ? "CID" : "C");
        ta_close(cx);
        ta_close(server);
    }
}
