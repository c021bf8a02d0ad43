/*
 * Keeps a borrowed string by mistake, and reads it in the next turn: borrowed KIND [URL_OPTIONS].
 * Meanwhile other values are queued and held, which must not keep that string alive.
 *
 * It prints "kept" before the stale read, and "missed" if that was not reported.
 */
#include <stdio.h>
#include <stdlib.h>
#include <tellask/tellask.h>

static const char *kind;
static const char *kept;

static bool is(const char *name)
{
    return strcmp(kind, name) == 0;
}

static void read_stale(void)
{
    puts("kept");
    fflush(stdout);
    printf("missed %c\n", *(const volatile char *)kept);
    fflush(stdout);
    _Exit(0);
}

/* The first turn keeps its string, and the second reads that. */
static int visit(const char *text)
{
    if (kept)
        read_stale();
    kept = text;
    return TA_OK;
}

#define keeper_METHODS                   \
    TA_TELL(put, (ta_str, text))         \
    TA_ASK(ta_str, echo, (ta_str, text)) \
    TA_ASK(void, refuse)                 \
    TA_STREAM(ta_str, words)
TA_INTERFACE(keeper);

typedef struct {
    ta_ref(keeper) helper;
} careless;
TA_ACTOR(careless, keeper, TA_ON_START(careless_start, (ta_str, text)));

static int careless_start(careless *self, ta_ctx *cx, ta_str text)
{
    (void)self, (void)cx;
    return *text ? visit(text) : TA_OK;
}

TA_STEP(forget, careless, ta_str)
{
    return TA_OK;
}

static int careless_put(careless *self, ta_ctx *cx, ta_str text)
{
    if (is("fmt"))
        text = ta_fmt(cx, "%s", text);
    if (is("scratch"))
        text = memcpy(ta_scratch(cx, 8), "scratch", 8);

    /* These outlive the turn: a future that has failed, and a call in a mailbox. */
    ta_then(self, cx, keeper_echo(cx, ta_cast(keeper, ta_nobody), text), forget);
    ta_then(self, cx, keeper_echo(cx, self->helper, text), forget);
    return visit(text);
}

static int careless_echo(careless *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str text)
{
    (void)self;
    return ta_reply(cx, ta_str, reply, text);
}

static int careless_refuse(careless *self, ta_ctx *cx, ta_promise(void) reply)
{
    (void)self;
    return ta_fail(cx, reply, "keeper.refused", "refused");
}

static int careless_words(careless *self, ta_ctx *cx, ta_sink(ta_str) sink)
{
    (void)self;
    for (int i = 0; i < 8; i++)
        ta_push(cx, ta_str, sink, "word");
    return TA_OK;
}

TA_STEP(on_value, void, ta_str, (ta_str, captured))
{
    return visit(is("captures") ? captured : value);
}

TA_STEP(on_error, void, void)
{
    return visit(error->message);
}

static void ignore(void *user, const char *line)
{
    (void)user, (void)line;
}

static void make_calls(ta_ctx *cx, ta_ref(keeper) to)
{
    if (is("items"))
        ta_each(NULL, cx, keeper_words(cx, to), on_value, "captured");
    for (int i = 0; i < 8 && !is("items"); i++) {
        if (is("value") || is("captures"))
            ta_then(NULL, cx, keeper_echo(cx, to, "value"), on_value, "captured");
        else if (is("error"))
            ta_then(NULL, cx, keeper_refuse(cx, to), on_error);
        else
            keeper_put(cx, to, "argument");
    }
}

static void wait_twice(ta_ctx *cx, ta_ref(keeper) to)
{
    ta_future(ta_str) first = keeper_echo(cx, to, "first");
    ta_future(ta_str) second = keeper_echo(cx, to, "second");
    ta_str value;
    if (ta_wait(cx, first, &kept) == TA_OK && ta_wait(cx, second, &value) == TA_OK)
        read_stale();
}

int main(int argc, char **argv)
{
    kind = argv[1];
    const char *route = argc > 2 ? argv[2] : "local";
    bool is_other_loop = strcmp(route, "loop") == 0;
    ta_ctx *cx = ta_open(&(ta_options){.threads = is_other_loop ? 2 : 1, .log = ignore});
    careless state = {ta_spawn_with(cx, careless, NULL, NULL, "")};
    ta_spawn_options place = {.loop = TA_LOOP(is_other_loop)};
    ta_ref(keeper) to = ta_spawn_with(cx, careless, &state, &place, is("start") ? "start" : "");
    if (route[0] == '?') {
        ta_listen(cx, strstr(route, "transport") ? "http://127.0.0.1:0/" : "tcp://127.0.0.1:0", to);
        to = keeper_connect(cx, ta_fmt(cx, "%s%s", ta_listener_url(cx, 0), route));
    }
    if (is("wait"))
        wait_twice(cx, to);
    else
        make_calls(cx, to);
    ta_wait(cx, ta_after(cx, 30000), NULL);
    return 2;
}
