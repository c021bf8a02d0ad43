/*
 * Sockets that the process already has, and abstract sockets.
 */
#include "shop.h"
#include "support.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static keeper_state keeper;

static int listening_tcp(unsigned *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    assert_ok(bind(descriptor, (struct sockaddr *)&address, sizeof address));
    assert_ok(listen(descriptor, 8));
    assert_ok(getsockname(descriptor, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
    *port = ntohs(address.sin_port);
    return descriptor;
}

static bool is_open(int descriptor)
{
    return fcntl(descriptor, F_GETFD) >= 0;
}

static void assert_answers(ta_ctx *cx, ta_ref(shop) shop)
{
    int64_t sum = 0;
    if (ta_wait(cx, shop_sum(cx, shop, 40, 2), &sum) != TA_OK)
        fail_msg("%s", ta_last_error(cx)->message);
    assert_int_equal(sum, 42);
}

TEST(an_inherited_port_serves_each_scheme_and_shows_its_address)
{
    static const char *const cases[][4] = {
        {"fd:", "?encoding=json", "tcp://127.0.0.1:", "?encoding=json"},
        {"tcp://?fd=", "", "tcp://127.0.0.1:", ""},
        {"http:///api?fd=", "&compress=on", "http://127.0.0.1:", "/api?compress=on"},
        {"http://localhost:1/?fd=", "", "http://localhost:", "/"},
        {"tls://localhost?fd=", "&" AS("server"), "tls://localhost:", ""},
        {"https://localhost/a?fd=", "&" AS("server"), "https://localhost:", "/a"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        if (!build_offers(cases[i][1]))
            continue;
        unsigned port;
        int descriptor = listening_tcp(&port);
        ta_ctx *cx = open_runtime(&(ta_options){.threads = 2});
        assert_ok(ta_listen(cx, ta_fmt(cx, "%s%d%s", cases[i][0], descriptor, cases[i][1]),
                            open_shop(cx, &keeper)));
        assert_int_equal(fcntl(descriptor, F_GETFD), FD_CLOEXEC);
        const char *url = ta_listener_url(cx, 0);
        assert_string_equal(url, ta_fmt(cx, "%s%u%s", cases[i][2], port, cases[i][3]));
        const char *trust = strstr(cases[i][1], "cert") ? "?" TRUSTING : "";
        for (int k = 0; k < 2; k++)
            assert_answers(cx, shop_connect(cx, ta_fmt(cx, "%s%s", url, trust)));
        assert_ok(ta_close(cx));
        assert_false(is_open(descriptor));
    }
}

TEST(a_listener_shows_its_options_as_they_were_written)
{
    ta_ctx *cx = open_runtime(NULL);
    assert_ok(
        ta_listen(cx, "tcp://127.0.0.1:0?&encoding=json&&refs=expand", open_shop(cx, &keeper)));
    assert_string_equal(strchr(ta_listener_url(cx, 0), '?'), "?encoding=json&refs=expand");
    assert_ok(ta_close(cx));
}

TEST(paths_share_an_inherited_port)
{
    unsigned port;
    int descriptor = listening_tcp(&port);
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(shop) local = open_shop(cx, &keeper);
    assert_ok(ta_listen(cx, ta_fmt(cx, "http:///a?fd=%d", descriptor), local));
    assert_ok(ta_listen(cx, ta_fmt(cx, "http:///b?fd=%d", descriptor), local));
    assert_ok(ta_listen(cx, ta_fmt(cx, "%s/c", ta_listener_url(cx, 0)), local));
    assert_fails(cx, ta_listen(cx, ta_fmt(cx, "fd:%d", descriptor), local), TA_EINVAL,
                 "already in use by this loop");
    assert_ok(ta_unlisten(cx, ta_listener_url(cx, 0)));
    for (size_t i = 0; i < 2; i++)
        assert_answers(cx, shop_connect(cx, ta_listener_url(cx, i)));
    assert_ok(ta_close(cx));
}

TEST(an_inherited_socket_file_is_left_in_place)
{
    char folder[] = "/tmp/tellask-XXXXXX";
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/a?b", mkdtemp(folder));
    int descriptor = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_ok(bind(descriptor, (struct sockaddr *)&address, sizeof address));
    assert_ok(listen(descriptor, 8));
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(shop) local = open_shop(cx, &keeper);
    assert_fails(cx, ta_listen(cx, ta_fmt(cx, "fd:%d?mode=0600", descriptor), local), TA_EINVAL,
                 "SocketMode=");
    assert_ok(ta_listen(cx, ta_fmt(cx, "fd:%d", descriptor), local));
    assert_string_equal(ta_listener_url(cx, 0), ta_fmt(cx, "unix://%s/a%%3fb", folder));
    assert_answers(cx, shop_connect(cx, ta_listener_url(cx, 0)));
    assert_ok(ta_close(cx));
    assert_ok(unlink(address.sun_path));
    assert_ok(rmdir(folder));
}

TEST(the_ends_of_a_socketpair_serve_and_call)
{
    static const char *const options[] = {"", "?dialect=plain", "?dialect=plain&encoding=json"};
    for (size_t i = 0; i < COUNT(options); i++) {
        int ends[2];
        assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
        ta_ctx *cx = open_runtime(&(ta_options){.threads = 2});
        assert_ok(ta_listen(cx, ta_fmt(cx, "fd:%d", ends[0]), open_shop(cx, &keeper)));
        assert_string_equal(ta_listener_url(cx, 0), ta_fmt(cx, "fd:%d", ends[0]));
        ta_ref(shop) shop = shop_connect(cx, ta_fmt(cx, "fd:%d%s", ends[1], options[i]));
        ta_str who;
        assert_ok(ta_wait(cx, shop_whoami(cx, shop), &who));
        assert_string_equal(who, ta_fmt(cx, "unix uid=%d", (int)geteuid()));

        assert_ok(ta_disconnect(cx, shop));
        poll_until(cx, !ta_listener_url(cx, 0) && !is_open(ends[0]) && !is_open(ends[1]));
        assert_string_equal(logged, "");
        assert_ok(ta_close(cx));
    }
}

TEST(an_adopted_socket_needs_the_listeners_token)
{
    int ends[2];
    assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    ta_ctx *cx = open_runtime(NULL);
    assert_ok(ta_listen_with(cx, ta_fmt(cx, "fd:%d", ends[0]), open_shop(cx, &keeper),
                             &(ta_listen_options){.token = "sesame"}));
    ta_ref(shop) shop = shop_connect(cx, ta_fmt(cx, "fd:%d", ends[1]));
    assert_int_not_equal(ta_wait(cx, shop_sum(cx, shop, 1, 2), NULL), TA_OK);
    assert_contains(ta_last_error(cx)->message, "token");
    assert_ok(ta_close(cx));
}

TEST(a_caller_on_an_adopted_socket_never_dials_again)
{
    int ends[2];
    assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(shop) local = open_shop(cx, &keeper);
    assert_ok(ta_listen(cx, ta_fmt(cx, "fd:%d", ends[0]), local));
    ta_ref(shop) shop = shop_connect(cx, ta_fmt(cx, "fd:%d", ends[1]));
    assert_answers(cx, shop);
    assert_fails(cx, ta_listen(cx, "tcp://:0", shop), TA_EINVAL, "fd: has only one");
    assert_ok(ta_unlisten(cx, ta_listener_url(cx, 0)));
    poll_until(cx, !is_open(ends[0]) && !is_open(ends[1]));

    int again[2];
    assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, again));
    assert_int_equal(again[1], ends[1]);
    assert_ok(ta_listen(cx, ta_fmt(cx, "fd:%d", again[0]), local));
    assert_int_not_equal(ta_wait(cx, shop_sum(cx, shop, 1, 2), NULL), TA_OK);
    assert_int_equal(fcntl(again[1], F_GETFD), 0);
    assert_ok(ta_close(cx));
    assert_ok(close(again[1]));
}

TEST(a_peer_that_has_already_gone_ends_the_adopted_socket)
{
    for (int is_caller = 0; is_caller < 2; is_caller++) {
        int ends[2];
        assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
        ta_ctx *cx = open_runtime(NULL);
        ta_str url = ta_fmt(cx, "fd:%d", ends[0]);
        assert_ok(close(ends[1]));
        if (is_caller) {
            assert_int_equal(ta_wait(cx, shop_sum(cx, shop_connect(cx, url), 1, 2), NULL),
                             TA_ENOTSENT);
        } else {
            assert_ok(ta_listen(cx, url, open_shop(cx, &keeper)));
            ta_after(cx, 60000);
            assert_int_equal(ta_run(cx), 0);
        }
        assert_ok(ta_close(cx));
        assert_false(is_open(ends[0]));
    }
}

TEST(a_descriptor_that_is_refused_stays_as_it_was)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(shop) local = open_shop(cx, &keeper);
    const struct {
        int descriptor;
        const char *problem;
    } cases[] = {
        {open("/dev/null", O_RDONLY), "is not a socket"},
        {socket(AF_INET, SOCK_DGRAM, 0), "is a datagram socket"},
        {socket(AF_UNIX, SOCK_SEQPACKET, 0), "is not a stream socket"},
        {socket(AF_INET, SOCK_STREAM, 0), "is neither listening nor connected"},
        {ta_fd(cx), "was not inherited"},
        {1000000, "descriptor 1000000 is not open"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        int descriptor = cases[i].descriptor;
        int flags[] = {fcntl(descriptor, F_GETFD), fcntl(descriptor, F_GETFL)};
        ta_str url = ta_fmt(cx, "fd:%d", descriptor);
        assert_fails(cx, ta_listen(cx, url, local), TA_EINVAL, cases[i].problem);
        assert_fails(cx, ta_wait(cx, shop_sum(cx, shop_connect(cx, url), 1, 2), NULL), TA_EINVAL,
                     cases[i].problem);
        assert_int_equal(fcntl(descriptor, F_GETFD), flags[0]);
        assert_int_equal(fcntl(descriptor, F_GETFL), flags[1]);
        if (i < 4)
            close(descriptor);
    }
    int listening = listening_tcp(&(unsigned){0});
    ta_ref(shop) shop = shop_connect(cx, ta_fmt(cx, "fd:%d", listening));
    assert_fails(cx, ta_wait(cx, shop_sum(cx, shop, 1, 2), NULL), TA_EINVAL, "is listening");
    assert_ok(ta_close(cx));
    assert_ok(close(listening));
}

TEST(a_bad_url_says_what_is_wrong)
{
    static const char *const to_listen[][2] = {
        {"fd:", "as in fd:3"},
        {"fd:-1", "as in fd:3"},
        {"fd:3/api", "http://localhost/path?fd=3"},
        {"fd:web", "no sockets were passed to this process"},
        {"fd:3?fd=4", "fd is for tcp://"},
        {"unix:@", "needs a name"},
        {"unix:@a?owner=0", "owner is for a client"},
        {"unix:@a?group=no-such-group", "there is no group \"no-such-group\""},
        {"tcp://:0?group=0", "group is for unix://"},
    };
    static const char *const to_dial[][2] = {
        {"fd:3,tcp://:1", "cannot be in a list"},
        {"tcp://:1?fd=3", "fd is for a listener"},
        {"unix:///a?owner=0", "owner is for an abstract socket"},
    };
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(shop) local = open_shop(cx, &keeper);
    for (size_t i = 0; i < COUNT(to_listen); i++)
        assert_fails(cx, ta_listen(cx, to_listen[i][0], local), TA_EINVAL, to_listen[i][1]);
    for (size_t i = 0; i < COUNT(to_dial); i++)
        assert_fails(cx, ta_wait(cx, shop_sum(cx, shop_connect(cx, to_dial[i][0]), 1, 2), NULL),
                     TA_EINVAL, to_dial[i][1]);
    assert_fails(cx, ta_listen(cx, ta_fmt(cx, "unix:@%0108d", 0), local), TA_EINVAL, "107 bytes");
    assert_ok(ta_close(cx));
}

TEST(an_abstract_socket_makes_no_file_and_has_one_listener)
{
    char url[64];
    snprintf(url, sizeof url, "unix:@tellask-test-%d", (int)getpid());
    const char *name = url + strlen("unix:");
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(shop) local = open_shop(cx, &keeper);
    assert_ok(ta_listen(cx, url, local));
    assert_int_equal(access(name, F_OK), -1);
    assert_answers(cx, shop_connect(cx, ta_listener_url(cx, 0)));
    assert_int_equal(ta_listen(cx, url, local), TA_ESYSTEM);
    assert_ok(ta_listen(cx, ta_fmt(cx, "unix:./%s", name), local));
    assert_ok(access(name, F_OK));
    assert_ok(ta_close(cx));
    assert_int_equal(access(name, F_OK), -1);
}

TEST(a_simulated_host_has_abstract_sockets_and_no_descriptors)
{
    ta_sim *sim = ta_sim_open(&(ta_sim_options){.seed = 1});
    ta_ctx *cx = ta_sim_host(sim, "a", &(ta_options){.log = ignore_log});
    ta_ref(shop) local = open_shop(cx, &keeper);
    assert_fails(cx, ta_listen(cx, "fd:3", local), TA_EINVAL, "simulated host");
    assert_ok(ta_listen(cx, "unix:@app?group=staff", local));
    assert_ok(ta_notify_ready(cx));
    assert_answers(cx, shop_connect(cx, "unix:@app"));
    assert_ok(ta_close(cx));
    ta_sim_close(sim);
}

TEST(each_allocation_of_adopting_may_fail)
{
    for (size_t fail_at = 1, has_failed = true; has_failed; fail_at++) {
        int ends[2];
        assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
        ta_ctx *cx = open_runtime(&(ta_options){.drain_ms = 10});
        ta_ref(shop) local = open_shop(cx, &keeper);
        ta_str urls[] = {ta_fmt(cx, "fd:%d", ends[0]), ta_fmt(cx, "fd:%d", ends[1]),
                         ta_fmt(cx, "unix:inherited-%d?group=%d", (int)getpid(), (int)getegid())};
        memory.fail_at = memory.allocations + fail_at;
        int first = ta_listen(cx, urls[0], local);
        shop_connect(cx, urls[1]);
        int second = ta_listen(cx, urls[2], local);
        has_failed = memory.allocations >= memory.fail_at;
        memory.fail_at = 0;
        assert_true(first == TA_OK || first == TA_ENOMEM);
        assert_true(second == TA_OK || second == TA_ENOMEM);
        assert_ok(ta_close(cx));
        assert_true(all_is_freed());
        close(ends[0]);
        close(ends[1]);
    }
}
