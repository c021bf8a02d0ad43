/*
 * Connecting, losing the peer and connecting again. The server is a runtime of its own, polled from
 * the same thread, so that it can come and go.
 */
#include "shop.h"
#include "support.h"

#include <errno.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define PATH "connect.sock"
#define URL "unix://" PATH

static keeper_state keeper;

/* Notes each event as a letter: Listening, Connected, Disconnected, Interrupted, Resumed, Session.
 */
static void note(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)cx;
    char *events = user;
    events[strlen(events)] = "LCDIRS"[event->kind];
}

static ta_ctx *open_server(const char *url, char *events)
{
    ta_ctx *cx = open_runtime(&(ta_options){.drain_ms = 50});
    keeper = (keeper_state){0};
    ta_listen_options options = {.on_event = events ? note : NULL, .user = events};
    assert_ok(ta_listen_with(cx, url, open_shop(cx, &keeper), &options));
    return cx;
}

#define run_both_until(cx, server, condition) poll_until(cx, (ta_poll(server, 0), (condition)))

static void assert_answers(ta_ctx *cx, ta_ctx *server, ta_future(int64_t) sum)
{
    run_both_until(cx, server, ta_status(cx, sum) != TA_LATER);
    assert_ok(ta_wait(cx, sum, NULL));
}

TEST(calls_wait_for_a_server_that_starts_later)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_future(int64_t) sum = shop_sum(cx, shop_connect(cx, URL), 1, 2);
    assert_ok(ta_wait(cx, ta_after(cx, 60), NULL));
    ta_ctx *server = open_server(URL, NULL);
    assert_answers(cx, server, sum);
    ta_close(server);
    assert_ok(ta_close(cx));
}

TEST(calls_to_nobody_end_as_not_sent_and_lost_tells_are_reported)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(shop) shop = ta_connect_with(cx, shop, URL, &(ta_connect_options){.timeout_ms = 30});
    assert_ok(shop_count(cx, shop, 0));
    assert_fails(cx, ta_wait(cx, shop_sum(cx, shop, 1, 2), NULL), TA_ENOTSENT,
                 "cannot reach " URL ": No such file or directory");
    assert_int_equal(ta_wait(cx, ta_ready(cx, shop), NULL), TA_ENOTSENT);
    assert_int_equal(ta_close(cx), TA_ENOTSENT);
    assert_contains(logged, "1 tell was not sent");
}

TEST(the_first_url_that_answers_is_used)
{
    ta_ctx *server = open_server("tcp://localhost:0", NULL);
    const char *port = strrchr(ta_listener_url(server, 0), ':');
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(shop) shop = shop_connect(cx, ta_fmt(cx, URL ",inproc://none, tcp://LOCALHOST%s", port));
    assert_answers(cx, server, shop_sum(cx, shop, 1, 2));
    ta_close(server);
    assert_ok(ta_close(cx));
}

/* The machine's own name is in its hosts file, and is found there by a thread of the pool. */
TEST(a_host_name_is_looked_up_off_the_loop)
{
    char host[256];
    assert_ok(gethostname(host, sizeof host));
    const struct hostent *entry = gethostbyname(host);
    if (!entry || entry->h_addrtype != AF_INET || entry->h_addr_list[0][0] != 127) {
        print_message("skipped: this machine's name is not a loopback address\n");
        skip();
    }
    char url[300];
    snprintf(url, sizeof url, "tcp://%s:0", host);
    ta_ctx *cx = open_server(url, NULL);
    assert_ok(ta_wait(cx, shop_sum(cx, shop_connect(cx, ta_listener_url(cx, 0)), 1, 2), NULL));
    assert_ok(ta_close(cx));
}

TEST(when_the_server_goes_asks_fail_and_a_new_channel_opens)
{
    char events[8] = "";
    ta_ctx *server = open_server(URL, NULL);
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(shop) shop =
        ta_connect_with(cx, shop, URL, &(ta_connect_options){.on_event = note, .user = events});
    ta_future(void) held = shop_hold(cx, shop);
    run_both_until(cx, server, keeper.holds == 1);
    ta_close(server);
    assert_fails(cx, ta_wait(cx, held, NULL), TA_ENOACTOR, "has stopped");
    poll_until(cx, strcmp(events, "CD") == 0);

    server = open_server(URL, NULL);
    assert_answers(cx, server, shop_sum(cx, shop, 1, 2));
    assert_string_equal(events, "CDC");
    ta_close(server);
    assert_ok(ta_close(cx));
}

TEST(an_ask_that_crosses_the_servers_goodbye_certainly_did_not_run)
{
    ta_ctx *server = open_server(URL, NULL);
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(shop) shop = shop_connect(cx, URL);
    assert_answers(cx, server, shop_sum(cx, shop, 1, 2));
    assert_ok(ta_unlisten(server, URL));
    ta_poll(server, 0);
    ta_poll(server, 0);
    assert_int_equal(ta_wait(cx, shop_hold(cx, shop), NULL), TA_ENOTSENT);
    ta_close(server);
    assert_int_equal(keeper.holds, 0);
    assert_ok(ta_close(cx));
}

TEST(when_the_client_goes_the_server_is_told_even_with_a_reply_owed)
{
    static const char *const urls[] = {URL, "tcp://127.0.0.1:0"};
    for (size_t i = 0; i < COUNT(urls); i++) {
        char events[8] = "";
        ta_ctx *server = open_server(urls[i], events);
        ta_ctx *cx = open_runtime(&(ta_options){.drain_ms = 50});
        shop_hold(cx, shop_connect(cx, ta_listener_url(server, 0)));
        run_both_until(cx, server, keeper.holds == 1);
        ta_close(cx);
        poll_until(server, strcmp(events, "LCD") == 0);
        assert_false(ta_awaited(server, keeper.held));
        assert_int_equal(ta_done(server, keeper.held), TA_ECANCELED);
        assert_ok(ta_close(server));
    }
}

TEST(disconnecting_still_delivers_and_hears_answers)
{
    ta_ctx *cx = open_server("inproc://shop", NULL);
    ta_ref(shop) shop = shop_connect(cx, "inproc://shop");
    assert_ok(shop_count(cx, shop, 0));
    ta_future(int64_t) counted = shop_counted(cx, shop);
    assert_ok(ta_disconnect(cx, shop));
    assert_int_equal(shop_count(cx, shop, 1), TA_ESTALE);
    int64_t count;
    assert_ok(ta_wait(cx, counted, &count));
    assert_int_equal(count, 1);
    assert_ok(ta_close(cx));
}

TEST(a_refused_tell_is_reported_to_its_sender)
{
    ta_ctx *cx = open_server("inproc://shop", NULL);
    assert_ok(ta_tell_by_name(cx, shop_connect(cx, "inproc://shop"), "absent", ta_nil()));
    assert_fails(cx, ta_flush(cx), TA_ENOMETHOD, "refused a tell: shop has no method \"absent\"");
    assert_ok(ta_close(cx));
}

TEST(a_listener_can_pin_its_dialect_and_hide_its_interface)
{
    ta_ctx *cx = open_server("inproc://old?dialect=plain", NULL);
    ta_listen_with(cx, "inproc://new?dialect=native", open_shop(cx, &keeper),
                   &(ta_listen_options){.hide_interface = true});
    ta_connect_options brief = {.timeout_ms = 100};
    assert_ok(ta_wait(cx, shop_sum(cx, shop_connect(cx, "inproc://old"), 1, 2), NULL));
    ta_ref(shop) shop = ta_connect_with(cx, shop, "inproc://old?dialect=native", &brief);
    assert_int_equal(ta_wait(cx, shop_sum(cx, shop, 1, 2), NULL), TA_ENOTSENT);
    shop = shop_connect(cx, "inproc://new?dialect=plain");
    assert_fails(cx, ta_wait(cx, shop_sum(cx, shop, 1, 2), NULL), TA_EPROTOCOL, "only the native");
    shop = shop_connect(cx, "inproc://new");
    assert_int_equal(ta_wait(cx, ta_ask_by_name(cx, shop, "rpc.describe", ta_nil()), NULL),
                     TA_ENOMETHOD);
    assert_ok(ta_close(cx));
}

TEST(a_bad_url_says_what_is_wrong)
{
    static const char *const cases[][2] = {
        {"localhost:1", "must begin with"},
        {"tcp://localhost", "needs a port"},
        {"tcp://:65536", "needs a port"},
        {"tcp://::1:80", "in brackets"},
        {"tcp://:1/x", "no path"},
        {"tcp://:1?dialekt=plain", "the options are"},
        {"unix://a?mode=999", "a mode is octal"},
        {"tcp://:1?dialect=old", "write dialect=plain|native"},
        {"tcp://:1?compress=on", "is for http:// and https://"},
        {"http://:1?ca=x", "is for tls:// and https://"},
        {"http://:1?refs=keep&refs=expand", "given twice"},
        {"http://:1/a b", "percent escapes"},
        {"http://ada:secret@localhost/", "bad URL: it cannot hold a name or a password"},
        {"https://:1?cert=c?ca=a", "a second ? follows cert"},
        {"unix://a%0", "hexadecimal"},
        {"inproc://", "needs a path or a name"},
        {"", "must begin with"},
    };
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(shop) local = open_shop(cx, &keeper);
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_fails(cx, ta_listen(cx, cases[i][0], local), TA_EINVAL, cases[i][1]);
        ta_ref(shop) shop = shop_connect(cx, cases[i][0]);
        assert_fails(cx, ta_wait(cx, shop_sum(cx, shop, 1, 2), NULL), TA_EINVAL, cases[i][1]);
    }
    assert_int_equal(ta_run(cx), 1);
    assert_ok(ta_close(cx));
}

TEST(actors_share_a_port_by_path)
{
    keeper_state other = {.next = 7};
    ta_ctx *cx = open_server("http://:0/a?origin=*&encoding=json", NULL);
    char base[64];
    snprintf(base, sizeof base, "%.*s", (int)strcspn(ta_listener_url(cx, 0), "a"),
             ta_listener_url(cx, 0));
    assert_string_equal(ta_listener_url(cx, 0), ta_fmt(cx, "%sa?encoding=json", base));
    ta_ref(shop) second = open_shop(cx, &other);
    assert_ok(ta_listen(cx, ta_fmt(cx, "%sa/b", base), second));
    assert_fails(cx, ta_listen(cx, ta_fmt(cx, "%sa/", base), second), TA_EINVAL, "already in use");
    if (build_offers(AS("server")))
        assert_fails(cx, ta_listen(cx, ta_fmt(cx, "https%sc?" AS("server"), base + 4), second),
                     TA_EINVAL, "its TLS or its loop differs");

    ta_ref(shop) shops[] = {shop_connect(cx, ta_listener_url(cx, 0)),
                            shop_connect(cx, ta_listener_url(cx, 1))};
    int64_t count;
    assert_ok(ta_wait(cx, shop_counted(cx, shops[0]), &count));
    assert_int_equal(count, 0);
    assert_ok(ta_unlisten(cx, ta_listener_url(cx, 0)));
    assert_ok(ta_wait(cx, shop_counted(cx, shops[1]), &count));
    assert_int_equal(count, 7);
    assert_ok(ta_wait(cx, shop_counted(cx, shop_connect(cx, ta_listener_url(cx, 0))), &count));
    assert_int_equal(count, 7);
    assert_ok(ta_close(cx));
}

static unsigned mode_of(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? file.st_mode & 0777 : 0;
}

TEST(a_unix_socket_sets_its_mode_and_replaces_only_a_stale_file)
{
    int stale = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un address = {AF_UNIX, PATH};
    assert_ok(bind(stale, (struct sockaddr *)&address, sizeof address));
    close(stale);

    ta_ctx *cx = open_server(URL, NULL);
    ta_ref(shop) local = open_shop(cx, &keeper);
    assert_int_equal(mode_of(PATH), 0600);
    assert_fails(cx, ta_listen(cx, URL, local), TA_ESYSTEM, strerror(EADDRINUSE));
    assert_ok(ta_unlisten(cx, URL));
    assert_int_equal(mode_of(PATH), 0);

    fclose(fopen(PATH, "w"));
    assert_fails(cx, ta_listen(cx, URL, local), TA_ESYSTEM, "not a socket");
    assert_ok(unlink(PATH));
    assert_ok(ta_listen(cx, URL "?mode=0666", local));
    assert_int_equal(mode_of(PATH), 0666);
    assert_ok(ta_close(cx));
}

static int connect_and_send(ta_ctx *cx, size_t bytes)
{
    int peer = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un address = {AF_UNIX, PATH};
    assert_ok(connect(peer, (struct sockaddr *)&address, sizeof address));
    static const char piece[1024] = "\x93\x02\xa1m\xc6\x00\x30\x00\x00";
    for (size_t sent = 0; sent < bytes && send(peer, piece, sizeof piece, MSG_NOSIGNAL) > 0;
         sent += sizeof piece)
        ta_poll(cx, 0);
    return peer;
}

TEST(past_the_buffer_limit_the_channel_that_holds_most_is_ended)
{
    ta_ctx *cx = open_runtime(&(ta_options){.drain_ms = 50, .limits.max_buffer_bytes = 2 << 20});
    ta_listen(cx, URL, open_shop(cx, &keeper));
    int modest = connect_and_send(cx, 100 << 10);
    int greedy = connect_and_send(cx, 2500 << 10);
    assert_contains(logged, "(limit max_buffer_bytes)");
    assert_true(send(greedy, "x", 1, MSG_NOSIGNAL) < 0);
    assert_int_equal(send(modest, "x", 1, MSG_NOSIGNAL), 1);
    assert_ok(ta_wait(cx, shop_sum(cx, shop_connect(cx, URL), 1, 2), NULL));
    close(modest);
    close(greedy);
    assert_ok(ta_close(cx));
}

TEST(time_away_from_the_loop_does_not_count_against_a_connection)
{
    for (int polls = 0; polls < 2; polls++) {
        ta_ctx *cx = open_server("tcp://127.0.0.1:0", NULL);
        ta_connect_options brief = {.timeout_ms = 600};
        ta_ref(shop) shop = ta_connect_with(cx, shop, ta_listener_url(cx, 0), &brief);
        assert_ok(shop_count(cx, shop, 0));
        if (polls)
            ta_poll(cx, 0);
        usleep(950000); /* the program is busy with something else */
        assert_ok(ta_flush(cx));
        assert_int_equal(keeper.next, 1);
        assert_ok(ta_close(cx));
    }
}

static void note_code(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)cx;
    if (event->kind == TA_EVENT_DISCONNECTED)
        *(int *)user = event->error ? event->error->code : TA_OK;
}

TEST(a_native_peer_that_goes_without_a_goodbye_is_an_error)
{
    static const char hello[] = "\x94\x00\x00\xa9rpc.hello\x91\x81\xa7tellask\x01";
    int code = TA_LATER;
    ta_ctx *cx = open_runtime(NULL);
    ta_listen_with(cx, URL, open_shop(cx, &keeper),
                   &(ta_listen_options){.on_event = note_code, .user = &code});
    int peer = connect_and_send(cx, 0);
    assert_int_equal(send(peer, hello, sizeof hello - 1, 0), sizeof hello - 1);
    shutdown(peer, SHUT_WR);
    poll_until(cx, code != TA_LATER);
    assert_int_equal(code, TA_ELOST);
    close(peer);

    code = TA_LATER;
    ta_ref(shop) shop = shop_connect(cx, URL);
    assert_ok(ta_wait(cx, shop_sum(cx, shop, 1, 2), NULL));
    assert_ok(ta_disconnect(cx, shop));
    poll_until(cx, code != TA_LATER);
    assert_ok(code);
    assert_ok(ta_close(cx));
}
