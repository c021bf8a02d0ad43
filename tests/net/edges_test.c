/*
 * What a client or a handler meets only on rare ways: a flush that cannot finish, a filter's list
 * of types, a response that HTTP cannot carry, and TLS without memory.
 */
#include "distance.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

TEST(a_flush_gives_up_after_drain_ms_and_a_later_one_delivers)
{
    ta_sim *sim = ta_sim_open(NULL);
    ta_ctx *server = ta_sim_host(sim, "server", &(ta_options){.log = ignore_log});
    ta_ctx *cx = ta_sim_host(sim, "client", &(ta_options){.drain_ms = 700, .log = ignore_log});
    lab_notes notes = {0};
    assert_ok(ta_listen(server, "tcp://server:1", open_lab(server, &notes, NULL)));
    ta_ref(lab) far = lab_connect(cx, "tcp://server:1");
    assert_done(cx, ta_ready(cx, far));

    assert_ok(ta_sim_partition(sim, "client", "server", true));
    assert_ok(lab_note(cx, far, 1));
    uint64_t began = ta_now(cx);
    assert_fails(cx, ta_flush(cx), TA_EDEADLINE, "still on their way (option drain_ms)");
    assert_in_range((ta_now(cx) - began) / 1000000, 700, 710);

    assert_ok(ta_sim_partition(sim, "client", "server", false));
    assert_ok(ta_flush(cx));
    assert_int_equal(number_of(cx, lab_noted(cx, far)), 1);
    assert_ok(ta_close(cx));
    assert_ok(ta_close(server));
    assert_ok(ta_sim_close(sim));
}

TA_STRUCT(surprise, (int32_t, size));
#define giver_METHODS TA_ASK(ta_object, give)
TA_INTERFACE(giver);

typedef struct {
    surprise gift;
} santa;
TA_ACTOR(santa, giver);

static int santa_give(santa *self, ta_ctx *cx, ta_promise(ta_object) reply)
{
    return ta_reply(cx, ta_object, reply, ta_object_of(surprise, &self->gift));
}

TEST(a_clients_filter_is_copied_and_a_relay_keeps_its_types)
{
    ta_ctx *cx = open_runtime(NULL);
    assert_ok(ta_listen(cx, "inproc://santa", ta_spawn(cx, santa, &(santa){{7}})));
    const ta_type *types[] = {ta_typeof(surprise), NULL};
    const ta_connect_options options = {.filter.types = types};
    ta_ref(giver) direct = ta_connect_with(cx, giver, "inproc://santa", &options);
    assert_ok(ta_listen(cx, "inproc://relay", direct));
    ta_ref(giver) relayed = ta_connect_with(cx, giver, "inproc://relay", &options);
    types[0] = NULL;

    const ta_ref(giver) givers[] = {direct, relayed};
    for (size_t i = 0; i < COUNT(givers); i++) {
        ta_object gift;
        assert_ok(ta_wait(cx, giver_give(cx, givers[i]), &gift));
        const surprise *opened = ta_as(surprise, gift);
        assert_int_equal(opened ? opened->size : 0, 7);
    }
    assert_int_equal(ta_wait(cx, giver_give(cx, giver_connect(cx, "inproc://santa")), NULL),
                     TA_EDENIED);
    assert_ok(ta_close(cx));
}

typedef struct {
    ta_http_response response;
    int status;
    char said[200];
} order;

typedef struct {
    order *order;
} waiter;
TA_ACTOR(waiter, ta_http);

static int waiter_serve(waiter *self, ta_ctx *cx, ta_promise(ta_http_response) reply,
                        ta_http_request request)
{
    (void)request;
    self->order->status = ta_reply(cx, ta_http_response, reply, self->order->response);
    snprintf(self->order->said, sizeof self->order->said, "%s", ta_last_error(cx)->message);
    return TA_OK;
}

/* The status that a GET of the first listener has. */
static long status_of_get(ta_ctx *cx)
{
    long port = strtol(strrchr(ta_listener_url(cx, 0), ':') + 1, NULL, 10);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int link = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_ok(connect(link, (struct sockaddr *)&address, sizeof address));
    dprintf(link, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
    assert_done(cx, ta_when(ta_within(cx, 20000), link, TA_READABLE));
    char line[sizeof "HTTP/1.1 200"] = "";
    assert_int_equal(recv(link, line, sizeof line - 1, MSG_WAITALL), sizeof line - 1);
    close(link);
    return strtol(line + strlen("HTTP/1.1 "), NULL, 10);
}

TEST(a_response_that_cannot_be_sent_becomes_a_500_and_its_handler_is_told)
{
    static const char body[5000];
    const struct {
        ta_http_response response;
        long sent;
        int status;
        const char *said;
    } cases[] = {
        {{.status = 199}, 500, TA_EINVAL, "a status is from 200 to 599, not 199"},
        {{.status = 600}, 500, TA_EINVAL, "a status is from 200 to 599, not 600"},
        {{.body = {body, sizeof body}}, 500, TA_ELIMIT, "(limit max_message_bytes)"},
        {{.status = 599}, 599, TA_OK, ""},
    };
    ta_ctx *cx = open_runtime(&(ta_options){.limits.max_message_bytes = 4096});
    order next;
    assert_ok(ta_listen(cx, "http://127.0.0.1:0/", ta_spawn(cx, waiter, &(waiter){&next})));
    for (size_t i = 0; i < COUNT(cases); i++) {
        next = (order){.response = cases[i].response};
        assert_int_equal(status_of_get(cx), cases[i].sent);
        assert_int_equal(next.status, cases[i].status);
        assert_contains(next.said, cases[i].said);
    }
    assert_ok(ta_close(cx));
}

TEST(tls_survives_the_failure_of_any_one_allocation)
{
    bool has_failed = true;
    for (size_t nth = 1; has_failed; nth++) {
        ta_sim *sim = ta_sim_open(NULL);
        ta_ctx *cx = ta_sim_host(sim, "localhost", &(ta_options){.log = ignore_log});
        lab_notes notes = {0};
        ta_ref(lab) own = open_lab(cx, &notes, NULL);
        assert_done(cx, lab_twice(cx, own, 0));
        memory.fail_at = memory.allocations + nth;
        int64_t twice = 0;
        int status = ta_listen(cx, "tls://localhost:1?" AS("server"), own);
        if (status == TA_OK) {
            ta_ref(lab) far = lab_connect(cx, "tls://localhost:1?" TRUSTING);
            status = ta_wait(cx, lab_twice(ta_within(cx, 600000), far, 21), &twice);
        }
        has_failed = memory.allocations >= memory.fail_at;
        memory.fail_at = 0;
        assert_true(status == TA_OK
                        ? twice == 42
                        : has_failed && status != TA_EDEADLINE && status != TA_EDEADLOCK);
        ta_close(cx);
        assert_ok(ta_sim_close(sim));
        assert_true(all_is_freed());
    }
}
