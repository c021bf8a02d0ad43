/*
 * awaiting DEPTH: handlers on two threads recurse so deep and then await, and one is left waiting.
 */
#include <stdlib.h>
#include <tellask/tellask.h>

#define diver_METHODS TA_ASK(ta_str, dive, (int, depth), (int, ms))
TA_INTERFACE(diver);

typedef struct {
    int dives;
} whale;
TA_ACTOR(whale, diver, TA_ASYNC(dive));

__attribute__((noinline)) static int surface(whale *self)
{
    return ++self->dives;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static int descend(whale *self, ta_ctx *cx, int depth, int ms)
{
    volatile char breath[256];
    breath[0] = 0;
    TA_TRY(depth > 0 ? descend(self, cx, depth - 1, ms)
                     : ta_await(cx, ta_after(cx, (uint64_t)ms), NULL));
    return surface(self) > 0 ? breath[0] : TA_EINVAL;
}

static int whale_dive(whale *self, ta_ctx *cx, ta_promise(ta_str) reply, int depth, int ms)
{
    ta_str text = ta_fmt(cx, "%d", depth);
    TA_TRY(descend(self, cx, depth, ms));
    return ta_reply(cx, ta_str, reply, text);
}

int main(int argc, char **argv)
{
    int depth = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    ta_ctx *cx = ta_open(&(ta_options){.threads = 2, .drain_ms = 50, .hog_ms = 60000});
    ta_ref(diver) pod = ta_spawn_with(cx, whale, NULL, &(ta_spawn_options){.group = 2});
    diver_dive(cx, pod, depth, 100000);
    ta_future(ta_str) dives[10];
    for (int i = 0; i < 10; i++)
        dives[i] = diver_dive(cx, pod, depth, i);
    ta_list(ta_str) texts;
    int status = ta_wait(cx, ta_all(cx, ta_str, dives, 10), &texts);
    bool is_right = status == TA_OK && strtol(texts.items[9], NULL, 10) == depth;
    ta_close(cx);
    return !is_right;
}
