/*
 * Channels over NATS.
 */
#include "bank.h"
#include "lab.h"
#include "rig.h"

#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static int events[TA_EVENT_SESSION + 1];

static void count_event(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)user;
    (void)cx;
    events[event->kind]++;
}

static ta_ref(clerk) connect_counting(ta_ctx *cx, const char *url)
{
    memset(events, 0, sizeof events);
    return ta_connect_with(cx, clerk, url, &(ta_connect_options){.on_event = count_event});
}

static void read_count(ta_ctx *cx, ta_stream(int64_t) numbers, int64_t from, int64_t to)
{
    for (int64_t number; from < to; from++) {
        assert_ok(ta_wait(cx, ta_next(cx, numbers), &number));
        assert_int_equal(number, from);
    }
}

TEST(streams_references_deadlines_and_logins_work_in_either_encoding)
{
    struct nats nats = start_nats("", 0);
    for_each_format(format)
    {
        lab_notes notes = {0};
        ta_ctx *cx = open_runtime(&(ta_options){.hog_ms = 60000});
        assert_ok(ta_listen(cx, nats_url(&nats, "lab"), open_lab(cx, &notes, NULL)));
        ta_ref(lab) far =
            lab_connect(cx, nats_url(&nats, format == TA_JSON ? "lab?encoding=json" : "lab"));
        int64_t total;
        assert_ok(ta_wait(cx, lab_total(cx, far, lab_count(cx, far, 100000, false)), &total));
        assert_int_equal(total, 100000LL * 100001 / 2);
        assert_ok(ta_wait(cx, lab_twice_by(cx, far, open_lab(cx, &notes, NULL), 21), &total));
        assert_int_equal(total, 42);
        assert_string_equal(answer_of(cx, lab_who(cx, far)), "nats");

        assert_int_equal(ta_wait(cx, lab_hang(ta_within(cx, 50), far), NULL), TA_EDEADLINE);
        poll_until(cx, notes.hanging == 0);
        ta_ref(lab) mine;
        assert_ok(ta_wait(cx, lab_login(cx, far), &mine));
        assert_ok(ta_wait(cx, lab_twice(cx, mine, 4), &total));
        assert_ok(ta_close(cx));
        assert_string_equal(logged, "");
    }
    stop_nats(&nats);
}

TEST(a_message_over_the_payload_limit_is_split)
{
    struct nats nats = start_nats("max_payload: 1024", 0);
    ta_ctx *cx = open_runtime(NULL);
    ta_listen(cx, nats_url(&nats, "clerks"), open_clerk(cx, "a", -1));
    enum { SIZE = 3 << 20 };
    uint64_t seed = 1;
    uint64_t *words = malloc(SIZE);
    for (size_t i = 0; i < SIZE / sizeof *words; i++)
        words[i] = next_random(&seed);
    for (int is_plain = 0; is_plain < 2; is_plain++) {
        ta_ref(clerk) far =
            connect_counting(cx, nats_url(&nats, is_plain ? "clerks?dialect=plain" : "clerks"));
        ta_bytes echo;
        assert_ok(ta_wait(cx, clerk_echo(cx, far, (ta_bytes){words, SIZE}), &echo));
        assert_true(echo.size == SIZE && memcmp(echo.data, words, SIZE) == 0);
        assert_int_equal(events[TA_EVENT_INTERRUPTED], 0);
    }
    free(words);
    assert_ok(ta_close(cx));
    stop_nats(&nats);
}

static void echo_on_all(ta_ctx *cx, const ta_ref(clerk) *far, size_t count, pid_t stopped)
{
    static const char bytes[400000];
    ta_future(ta_bytes) *echoes = malloc(count * sizeof *echoes);
    for (size_t i = 0; i < count; i++)
        echoes[i] = clerk_echo(cx, far[i], (ta_bytes){bytes, sizeof bytes});
    if (stopped) {
        assert_ok(ta_wait(cx, ta_after(cx, 700), NULL));
        kill(stopped, SIGCONT);
    }
    for (size_t i = 0; i < count; i++)
        assert_ok(ta_wait(cx, echoes[i], NULL));
    free(echoes);
}

/* The callers have 60 MB to send, and each has shown before that it can use a wide window. */
TEST(credit_keeps_an_instance_that_stalls_from_being_cut_off)
{
    struct nats nats = start_nats("max_pending: 20MB", 0);
    pid_t instance = start_clerk(&nats, "a");
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(clerk) far[150];
    for (size_t i = 0; i < COUNT(far); i++) {
        far[i] = connect_counting(cx, nats_url(&nats, "clerks"));
        echo_on_all(cx, &far[i], 1, 0);
    }
    kill(instance, SIGSTOP);
    echo_on_all(cx, far, COUNT(far), instance);
    assert_int_equal(events[TA_EVENT_INTERRUPTED], 0);
    assert_ok(ta_close(cx));
    assert_int_equal(stop_clerk(instance, SIGTERM), 0);
    stop_nats(&nats);
}

TEST(channels_spread_over_the_instances_and_stay)
{
    struct nats nats = start_nats("", 0);
    ta_ctx *cx = open_runtime(NULL);
    static const char *const names[] = {"a", "b", "c"};
    for (size_t i = 0; i < COUNT(names); i++)
        ta_listen(cx, nats_url(&nats, "clerks"), open_clerk(cx, names[i], -1));
    int channels[3] = {0};
    for (int i = 0; i < 90; i++) {
        ta_ref(clerk) far = clerk_connect(cx, nats_url(&nats, "clerks"));
        char first = *answer_of(cx, clerk_name(cx, far));
        for (int j = 0; j < 5; j++)
            assert_int_equal(*answer_of(cx, clerk_name(cx, far)), first);
        channels[first - 'a']++;
    }

    ta_list(ta_instance) instances;
    assert_ok(ta_wait(cx, ta_nats_instances(cx, nats_url(&nats, "clerks")), &instances));
    assert_int_equal(instances.count, 3);
    ta_list(ta_instance) *kept = ta_keep(cx, ta_list(ta_instance), instances);
    for (size_t i = 0; i < kept->count; i++) {
        const ta_instance *instance = &kept->items[i];
        ta_ref(clerk) one =
            clerk_connect(cx, nats_url(&nats, ta_fmt(cx, "clerks?instance=%s", instance->id)));
        assert_string_equal(instance->interface, "clerk");
        assert_true(instance->channels > 0);
        assert_true(instance->channels <=
                    (uint64_t)channels[*answer_of(cx, clerk_name(cx, one)) - 'a'] + 3);
    }
    ta_drop(cx, kept);
    assert_ok(ta_wait(cx, ta_nats_instances(cx, nats_url(&nats, "others")), &instances));
    assert_int_equal(instances.count, 0);
    assert_ok(ta_close(cx));
    stop_nats(&nats);
}

TEST(when_an_instance_dies_only_idempotent_asks_are_sent_again)
{
    struct nats nats = start_nats("", 0);
    pid_t first = start_clerk(&nats, "a");
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(clerk) far = connect_counting(cx, nats_url(&nats, "clerks"));
    ta_future(ta_str) once = clerk_dawdle(cx, far, "a", 600000);
    ta_future(ta_str) again = clerk_dawdle_safely(cx, far, "a", 600000);
    assert_string_equal(answer_of(cx, clerk_name(cx, far)), "a");
    pid_t second = start_clerk(&nats, "b");
    stop_clerk(first, SIGKILL);

    poll_until(cx, events[TA_EVENT_INTERRUPTED] > 0);
    ta_future(ta_str) fresh = clerk_name(cx, far);
    assert_fails(cx, ta_wait(ta_within(cx, 10000), once, NULL), TA_ELOST, "of clerks has gone");
    assert_string_equal(answer_of(cx, again), "b");
    assert_string_equal(answer_of(cx, fresh), "b");
    assert_int_equal(events[TA_EVENT_CONNECTED], 2);
    assert_ok(ta_close(cx));
    assert_int_equal(stop_clerk(second, SIGTERM), 0);
    stop_nats(&nats);
}

/* A NATS client that subscribes and reads nothing more. Gives its socket. */
static int overhear(const struct nats *nats, const char *subject)
{
    int link = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)nats->port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    assert_ok(connect(link, (struct sockaddr *)&address, sizeof address));
    dprintf(link, "CONNECT {\"verbose\":false}\r\nSUB %s 1\r\nPING\r\n", subject);
    char heard[4096] = "";
    for (size_t size = 0; !strstr(heard, "PONG"); size++)
        assert_int_equal(read(link, heard + size, 1), 1);
    return link;
}

static void note_interruption(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)cx;
    if (event->kind == TA_EVENT_INTERRUPTED && event->error)
        snprintf(user, 200, "%s", event->error->message);
}

TEST(a_death_is_noticed_although_another_client_subscribes_by_wildcard)
{
    static const char *const subjects[] = {">", "_INBOX.>"};
    for (size_t i = 0; i < COUNT(subjects); i++) {
        struct nats nats = start_nats("", 0);
        pid_t instance = start_clerk(&nats, "a");
        int spy = overhear(&nats, subjects[i]);
        ta_ctx *cx = open_runtime(NULL);
        char why[200] = "";
        ta_ref(clerk) far =
            ta_connect_with(cx, clerk, nats_url(&nats, "clerks"),
                            &(ta_connect_options){.on_event = note_interruption, .user = why});
        ta_future(ta_str) doomed = clerk_dawdle(cx, far, "a", 600000);
        assert_string_equal(answer_of(cx, clerk_name(cx, far)), "a");
        stop_clerk(instance, SIGKILL);
        assert_fails(cx, ta_wait(ta_within(cx, 14000), doomed, NULL), TA_ELOST, "has gone");
        assert_contains(why, "another NATS client subscribes");
        ta_close(cx);
        close(spy);
        stop_nats(&nats);
    }
}

TEST(a_pause_of_seconds_breaks_no_channel_that_nobody_overhears)
{
    struct nats nats = start_nats("", 0);
    pid_t instance = start_clerk(&nats, "a");
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(clerk) far = connect_counting(cx, nats_url(&nats, "clerks"));
    assert_string_equal(answer_of(cx, clerk_name(cx, far)), "a");
    pause_process(instance);
    ta_future(ta_str) asked = clerk_name(cx, far);
    assert_ok(ta_wait(cx, ta_after(cx, 3000), NULL));
    kill(instance, SIGCONT);
    assert_string_equal(answer_of(cx, asked), "a");
    assert_int_equal(events[TA_EVENT_INTERRUPTED], 0);
    assert_ok(ta_close(cx));
    stop_clerk(instance, SIGKILL);
    stop_nats(&nats);
}

TEST(an_ask_that_kills_is_not_sent_for_ever)
{
    struct nats nats = start_nats("", 0);
    pid_t clerks[5];
    for (size_t i = 0; i < COUNT(clerks); i++)
        clerks[i] = start_clerk(&nats, "a");
    ta_ctx *cx = open_runtime(&(ta_options){.heartbeat_ms = 1000});
    assert_int_equal(ta_wait(cx, clerk_die(cx, clerk_connect(cx, nats_url(&nats, "clerks"))), NULL),
                     TA_ELOST);
    ta_close(cx);
    int survivors = 0;
    for (size_t i = 0; i < COUNT(clerks); i++)
        survivors += stop_clerk(clerks[i], SIGTERM) == 0;
    assert_int_equal(survivors, 1);
    stop_nats(&nats);
}

TEST(an_instance_that_drains_finishes_its_calls_and_gets_no_more)
{
    static const char *const routes[] = {"clerks", "clerks?route=standby"};
    struct nats nats = start_nats("", 0);
    for (size_t i = 0; i < COUNT(routes); i++) {
        pid_t old = start_clerk(&nats, "old");
        ta_ctx *cx = open_runtime(NULL);
        ta_ref(clerk) far = clerk_connect(cx, nats_url(&nats, routes[i]));
        ta_stream(int64_t) numbers = clerk_count(cx, far, 100000);
        read_count(cx, numbers, 0, 10);
        pid_t new = start_clerk(&nats, "new");
        ta_future(ta_str) slow = clerk_dawdle(cx, far, "", 300);
        assert_string_equal(answer_of(cx, clerk_name(cx, far)), "old");

        kill(old, SIGTERM);
        for (const char *name; strcmp(name = answer_of(cx, clerk_name(cx, far)), "new") != 0;)
            assert_string_equal(name, "old");
        read_count(cx, numbers, 10, 100000);
        assert_int_equal(ta_wait(cx, ta_next(cx, numbers), NULL), TA_END);
        assert_string_equal(answer_of(cx, slow), "old");
        assert_ok(ta_close(cx));
        assert_int_equal(stop_clerk(old, 0), 0);
        assert_int_equal(stop_clerk(new, SIGTERM), 0);
    }
    stop_nats(&nats);
}

static void *publish_until_told_to_quit(void *url)
{
    bank_notes notes = {0};
    ta_ctx *cx = ta_open(&(ta_options){.drain_ms = 1000, .log = ignore_log});
    ta_listen(cx, url, open_bank(cx, &notes, 0));
    while (notes.worked == 0)
        ta_poll(cx, 10);
    ta_close(cx);
    return NULL;
}

TEST(a_sender_learns_of_the_tells_that_a_draining_instance_did_not_run)
{
    struct nats nats = start_nats("", 0);
    ta_ctx *cx = open_runtime(NULL);
    char *url = (char *)nats_url(&nats, "banks");
    pthread_t server;
    assert_ok(pthread_create(&server, NULL, publish_until_told_to_quit, url));
    ta_ref(bank) far = bank_connect(cx, url);
    for (int i = 0; i < 6; i++)
        assert_ok(bank_work(cx, far, i == 0 ? 100 : 60000));
    poll_until(cx, ta_undelivered(cx) == 5);
    assert_ok(pthread_join(server, NULL));
    ta_close(cx);
    stop_nats(&nats);
}

TEST(a_caller_that_was_away_from_its_loop_loses_no_call_to_a_restart)
{
    static const char *const routes[] = {"clerks", "clerks?route=spread"};
    for (size_t i = 0; i < COUNT(routes); i++) {
        struct nats nats = start_nats("", 0);
        pid_t old = start_clerk(&nats, "old");
        ta_ctx *cx = open_runtime(NULL);
        ta_ref(clerk) far = clerk_connect(cx, nats_url(&nats, routes[i]));
        assert_string_equal(answer_of(cx, clerk_name(cx, far)), "old");
        assert_int_equal(stop_clerk(old, SIGTERM), 0);
        pid_t new = start_clerk(&nats, "new");
        assert_string_equal(answer_of(cx, clerk_name(cx, far)), "new");

        /* The absence is what is tested. */
        stop_clerk(new, SIGKILL);
        stop_nats(&nats);
        nats = start_nats("", nats.port);
        new = start_clerk(&nats, "newer");
        usleep(300000);
        assert_string_equal(answer_of(cx, clerk_name(cx, far)), "newer");
        assert_ok(ta_close(cx));
        stop_clerk(new, SIGKILL);
        stop_nats(&nats);
    }
}

TEST(a_channel_resumes_when_its_server_restarts)
{
    struct nats nats = start_nats("", 0);
    ta_ctx *cx = open_runtime(NULL);
    ta_listen(cx, nats_url(&nats, "clerks"), open_clerk(cx, "a", -1));
    ta_ref(clerk) far = connect_counting(cx, nats_url(&nats, "clerks"));
    ta_stream(int64_t) numbers = clerk_count(cx, far, 200000);
    read_count(cx, numbers, 0, 1000);
    stop_nats(&nats);
    for (int i = 0; i < 100; i++)
        assert_ok(clerk_file(cx, far, 0, i));
    nats = start_nats("", nats.port);
    read_count(cx, numbers, 1000, 200000);
    int64_t filed;
    assert_ok(ta_wait(cx, clerk_filed(cx, far), &filed));
    assert_int_equal(filed, 100);
    assert_true(events[TA_EVENT_CONNECTED] == 1 && events[TA_EVENT_RESUMED] >= 1);
    assert_ok(ta_close(cx));
    stop_nats(&nats);
}

TEST(calls_wait_for_an_instance_and_say_what_is_missing)
{
    static const char *const routes[] = {"clerks", "clerks?route=spread", "clerks?route=all"};
    struct nats nats = start_nats("", 0);
    ta_ctx *cx = open_runtime(&(ta_options){.heartbeat_ms = 1000});
    const ta_connect_options brief = {.timeout_ms = 400};
    ta_future(ta_str) waiting[COUNT(routes)];
    for (size_t i = 0; i < COUNT(routes); i++) {
        ta_ref(clerk) far = ta_connect_with(cx, clerk, nats_url(&nats, routes[i]), &brief);
        assert_fails(cx, ta_wait(cx, clerk_name(cx, far), NULL), TA_ENOTSENT, "has no instance");
        far = ta_connect_with(cx, clerk, ta_fmt(cx, "nats://ada:hush@127.0.0.1:1/%s", routes[i]),
                              &brief);
        assert_fails(cx, ta_wait(cx, ta_ready(cx, far), NULL), TA_ENOTSENT,
                     "the NATS server 127.0.0.1:1: ");
        assert_null(strstr(ta_last_error(cx)->message, "hush"));
    }
    assert_fails(cx, ta_wait(cx, ta_nats_instances(cx, "nats://127.0.0.1:1"), NULL), TA_ENOTSENT,
                 "127.0.0.1:1");
    for (size_t i = 0; i < COUNT(routes); i++)
        waiting[i] = clerk_name(cx, clerk_connect(cx, nats_url(&nats, routes[i])));
    assert_ok(ta_wait(cx, ta_after(cx, 100), NULL));
    ta_listen(cx, nats_url(&nats, "clerks"), open_clerk(cx, "late", -1));
    for (size_t i = 0; i < COUNT(routes); i++)
        assert_string_equal(answer_of(cx, waiting[i]), "late");
    assert_ok(ta_close(cx));
    stop_nats(&nats);
}

TEST(a_listeners_token_holds)
{
    static const char *const routes[] = {"clerks", "clerks?route=spread", "clerks?route=key"};
    struct nats nats = start_nats("", 0);
    ta_ctx *cx = open_runtime(NULL);
    ta_listen_with(cx, nats_url(&nats, "clerks"), open_clerk(cx, "a", -1),
                   &(ta_listen_options){.token = "open"});
    for (size_t i = 0; i < COUNT(routes); i++) {
        ta_ref(clerk) far = ta_connect_with(cx, clerk, nats_url(&nats, routes[i]),
                                            &(ta_connect_options){.token = "open"});
        assert_string_equal(answer_of(cx, clerk_by_text(cx, far, "x")), "a");
        far = ta_connect_with(cx, clerk, nats_url(&nats, routes[i]),
                              &(ta_connect_options){.token = "wrong", .timeout_ms = 60000});
        assert_fails(cx, ta_wait(ta_within(cx, 20000), clerk_by_text(cx, far, "x"), NULL),
                     TA_ENOTSENT, "the token is wrong");
    }
    ta_close(cx);
    stop_nats(&nats);
}

TEST(each_loop_can_have_an_instance_and_any_can_call)
{
    struct nats nats = start_nats("", 0);
    lab_notes notes = {0};
    ta_ctx *cx = open_runtime(&(ta_options){.threads = 3});
    assert_ok(ta_listen(cx, nats_url(&nats, "lab"),
                        open_lab(cx, &notes, &(ta_spawn_options){.loop = TA_LOOP(2)})));
    ta_ref(lab) near = open_lab(cx, &notes, &(ta_spawn_options){.loop = TA_LOOP(1)});
    ta_ref(lab) far = lab_connect(cx, nats_url(&nats, "lab?route=spread"));
    uint32_t loop;
    int64_t twice;
    assert_ok(ta_wait(cx, lab_where(cx, far), &loop));
    assert_int_equal(loop, 2);
    assert_ok(ta_wait(cx, lab_twice_by(cx, near, far, 8), &twice));
    assert_int_equal(twice, 16);
    assert_ok(ta_close(cx));
    stop_nats(&nats);
}

TEST(a_bad_url_names_its_fault_and_never_its_login)
{
    static const char *const cases[][2] = {
        {"nats://ada:hush@a", "needs a service's name"},
        {"nats://ada:hush@a/b.c", "without dots"},
        {"nats://ada:hush@a/b*", "letters, digits"},
        {"nats://ada:hush@a/b%20SUB", "letters, digits"},
        {"nats://ada:hush@a:99999/b", "a server is a host"},
        {"nats://ada:hush/x@a/b", "percent escape"},
        {"nats://ada:hush%zz@a/b", "two hexadecimal digits"},
        {"nats://ada:hush@a/b?creds=c", "not both"},
        {"nats://ada:hush@a/b,nats://c/d", "must agree"},
        {"nats://ada:hush@a/b,tcp://c:1", "other schemes"},
        {"tcp://c:1,nats://ada:hush@a/b", "other schemes"},
        {"nats://ada:hush@a/b?route=some", "spread|key|standby|first|all"},
        {"nats://ada:hush@a/b?by=id", "by goes with route=key"},
        {"nats://ada:hush@a/b?instance=7", "16 hexadecimal digits"},
        {"nats://ada:hush@a/b?inbox=a.*", "letters, digits"},
        {"tcp://a:1?route=all", "is for nats://"},
    };
    ta_ctx *cx = open_runtime(NULL);
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_fails(cx, ta_wait(cx, clerk_name(cx, clerk_connect(cx, cases[i][0])), NULL),
                     TA_EINVAL, cases[i][1]);
        assert_null(strstr(ta_last_error(cx)->message, "hush"));
        assert_int_equal(ta_listen(cx, cases[i][0], open_clerk(cx, "a", -1)), TA_EINVAL);
    }
    assert_null(strstr(logged, "hush"));
    ta_close(cx);
}
