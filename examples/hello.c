/*
 * The smallest whole program: one actor, published at a URL.
 *
 *     hello [URL]
 *     tellask call tcp://localhost:7000 greet world
 */
#include "announce.h"

#include <tellask/tellask.h>

#define greeter_METHODS                   \
    TA_ASK(ta_str, greet, (ta_str, name)) \
    TA_ASK(int64_t, count)
TA_INTERFACE(greeter);

typedef struct {
    int64_t count;
} hello;
TA_ACTOR(hello, greeter);

static int hello_greet(hello *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str name)
{
    self->count++;
    return ta_reply(cx, ta_str, reply, ta_fmt(cx, "Hello, %s!", name));
}

static int hello_count(hello *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    return ta_reply(cx, int64_t, reply, self->count);
}

int main(int argc, char **argv)
{
    ta_ctx *cx = ta_open(NULL);
    if (!cx) {
        perror("hello");
        return 1;
    }
    const char *url = argc > 1 ? argv[1] : "tcp://localhost:7000";
    ta_listen_with(cx, url, hello_spawn(cx), &(ta_listen_options){.on_event = announce});
    int status = ta_run(cx);
    ta_close(cx);
    return status;
}
