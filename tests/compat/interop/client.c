/*
 * Usage: client URL. Exits with 1 and a message at the first wrong answer. It prints the metadata
 * that got through, which depends on the releases of both sides.
 */
#include "store.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Both are enough to use up the first credit. */
enum { TELLS = 20000, ITEMS = 10000 };

static ta_ctx *cx;
static ta_ref(store) server;

static void check(bool holds, int number, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "client.c:%d: %s (last error: %s)\n", number, what, ta_last_error(cx)->message);
    exit(1);
}

#define CHECK(condition) check(condition, __LINE__, #condition)
#define TAGGED WITH_TENANT(cx, "client")

static ta_str text_of(ta_future(ta_str) answer)
{
    ta_str text = "";
    CHECK(ta_wait(cx, answer, &text) == TA_OK);
    return text;
}

static int64_t number_of(ta_future(int64_t) answer)
{
    int64_t number = 0;
    CHECK(ta_wait(cx, answer, &number) == TA_OK);
    return number;
}

typedef struct {
    char unused;
} greeter;
TA_ACTOR(greeter, watcher);

static int greeter_greet(greeter *self, ta_ctx *turn, ta_promise(ta_str) reply, ta_str name)
{
    (void)self;
    return ta_reply(turn, ta_str, reply, ta_fmt(turn, "%s/%s", name, TENANT(turn)));
}

static void check_asks(void)
{
    ta_future(int64_t) sums[100];
    for (int64_t i = 0; i < 100; i++)
        sums[i] = store_sum(i % 2 ? TAGGED : cx, server, i << 56, -1);
    for (int64_t i = 0; i < 100; i++)
        CHECK(number_of(sums[i]) == (i << 56) - 1);
    CHECK(ta_wait(cx, store_refuse(cx, server, "épuisé"), NULL) == TA_EFAILED);
    CHECK(strcmp(ta_last_error(cx)->name, "store.refused") == 0);
    CHECK(strcmp(ta_last_error(cx)->message, "épuisé") == 0);
}

/* The first call defines the shapes, and the later ones use them. */
static void check_structs(void)
{
    const line lines[] = {{"thé 🍵", 2, 3.25}, {"抹茶", -1, 1e300}, {"", 0, 0}};
    const order sent = {.id = UINT64_MAX,
                        .customer = "Zoë Ångström, of a street whose name is longer than most",
                        .delivery = speed_express,
                        .note = {"à l'étage", true},
                        .tags = {(const labels_entry[]){{"clé", "värde"}, {"gift", ""}}, 2},
                        .lines = {lines, 3},
                        .seal = {"\0\xff\x80", 3},
                        .placed = {1700000000, 123456789}};
    for (int i = 0; i < 3; i++) {
        order got;
        CHECK(ta_wait(cx, store_echo(TAGGED, server, sent), &got) == TA_OK);
        CHECK(ta_equal(order, &got, &sent));
    }
}

static void check_tells(int count)
{
    for (int i = 0; i < count; i++) {
        int status;
        while ((status = store_add(TAGGED, server, 2)) == TA_EFULL)
            CHECK(ta_wait(cx, ta_ready(cx, server), NULL) == TA_OK);
        CHECK(status == TA_OK);
    }
    CHECK(ta_wait(cx, ta_ready(cx, server), NULL) == TA_OK);
    CHECK(number_of(store_take_total(cx, server)) == (int64_t)2 * count);
}

static void check_stream(void)
{
    ta_stream(line) lines = store_lines(TAGGED, server, ITEMS);
    for (int32_t i = 0; i < ITEMS; i++) {
        line got, wanted = {"thé 🍵", i, 0.5};
        CHECK(ta_wait(cx, ta_next(cx, lines), &got) == TA_OK && ta_equal(line, &got, &wanted));
    }
    CHECK(ta_wait(cx, ta_next(cx, lines), NULL) == TA_END);
}

static void check_upload(void)
{
    ta_sink(int64_t) sink;
    ta_stream(int64_t) amounts = ta_stream_open(cx, int64_t, &sink);
    for (int64_t i = 1; i <= 100; i++)
        CHECK(ta_push(cx, int64_t, sink, i) == TA_OK);
    CHECK(ta_end(cx, sink) == TA_OK);
    CHECK(ta_wait(cx, store_upload(TAGGED, server, amounts), NULL) == TA_OK);
    CHECK(number_of(store_take_total(cx, server)) == 5050);
}

static void check_login(void)
{
    ta_ref(account) own;
    CHECK(strcmp(text_of(store_user(cx, server)), "") == 0);
    CHECK(ta_wait(cx, store_login(TAGGED, server, "Zoë"), &own) == TA_OK);
    CHECK(ta_retain(cx, own) == TA_OK);
    CHECK(strcmp(text_of(store_user(TAGGED, server)), "Zoë") == 0);
    CHECK(strcmp(text_of(account_name(TAGGED, own)), "Zoë") == 0);
    CHECK(strcmp(text_of(store_ask_name(TAGGED, server, own)), "Zoë") == 0);
    CHECK(ta_release(cx, own) == TA_OK);
}

int main(int argc, char **argv)
{
    if (argc != 2 || !(cx = ta_open(NULL))) {
        fprintf(stderr, "usage: %s URL\n", argv[0]);
        return 2;
    }
    bool is_native = !strstr(argv[1], "transport=post") && !strstr(argv[1], "dialect=plain");
    server = store_connect(cx, argv[1]);
    printf("the server sees: %s\n", text_of(store_tenant(TAGGED, server)));
    check_asks();
    check_structs();
    check_tells(is_native ? TELLS : 20);
    check_stream();
    check_login();
    CHECK(number_of(store_sum(ta_within(TAGGED, 60000), server, 40, 2)) == 42);

    /* A plain dialect has no deadlines on the wire, and a plain client cannot be called. */
    if (is_native) {
        CHECK(ta_wait(cx, store_hang(ta_within(TAGGED, 50), server), NULL) == TA_EDEADLINE);
        CHECK(ta_wait(cx, store_await_hang_over(cx, server), NULL) == TA_OK);
        check_upload();
        ta_ref(watcher) own = greeter_spawn(cx);
        printf("the callback sees: %s\n", text_of(store_call_back(TAGGED, server, own, "Zoë")));
    }
    return ta_close(cx) != TA_OK;
}
