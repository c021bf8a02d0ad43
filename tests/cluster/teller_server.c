/*
 * teller-server NAME URL: prints a line once it listens.
 */
#include "teller.h"

#include <stdio.h>
#include <string.h>
#include <tellask/nats.h>
#include <tellask/store.h>

static const char *own_name;

TA_STRUCT(desk, (int, unused));
TA_ACTOR(desk, teller, TA_DURABLE);

static int desk_name(desk *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str key, ta_str slow)
{
    (void)self, (void)key;
    return strcmp(slow, own_name) == 0 ? TA_LATER : ta_reply(cx, ta_str, reply, own_name);
}

static int desk_name_safely(desk *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str key,
                            ta_str slow)
{
    return desk_name(self, cx, reply, key, slow);
}

int main(int argc, char **argv)
{
    ta_ctx *cx = argc == 3 ? ta_open(NULL) : NULL;
    if (!cx)
        return 2;
    own_name = argv[1];
    if (ta_store_open(cx, "memory:") != TA_OK ||
        ta_listen(cx, argv[2], ta_keyed(cx, desk, "desks")) != TA_OK || ta_flush(cx) != TA_OK)
        return 1;
    puts("listening");
    fflush(stdout);
    int status = ta_run(cx);
    return ta_close(cx) != TA_OK || status != 0;
}
