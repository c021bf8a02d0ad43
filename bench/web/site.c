/*
 * web-site FOLDER...: serves an app in production, with an actor at /rpc, and prints its port.
 */
#include <stdio.h>
#include <tellask/tellask.h>
#include <tellask/web.h>

#define adder_METHODS TA_ASK(int64_t, sum, (int32_t, a), (int32_t, b))
TA_INTERFACE(adder);

typedef struct {
    char unused;
} clerk;
TA_ACTOR(clerk, adder);

static int clerk_sum(clerk *self, ta_ctx *cx, ta_promise(int64_t) reply, int32_t a, int32_t b)
{
    (void)self;
    return ta_reply(cx, int64_t, reply, (int64_t)a + b);
}

int main(int argc, char **argv)
{
    ta_ctx *cx = ta_open(NULL);
    ta_site_options options = {.folders = {(const ta_str *)argv + 1, (size_t)argc - 1},
                               .production = true};
    if (!cx || ta_serve(cx, "http://127.0.0.1:0", &options) != TA_OK)
        return 1;
    const char *url = ta_listener_url(cx, 0);
    int port_size = (int)strspn(strrchr(url, ':') + 1, "0123456789");
    const char *port = ta_fmt(cx, "%.*s", port_size, strrchr(url, ':') + 1);
    ta_listen(cx, ta_fmt(cx, "http://127.0.0.1:%s/rpc", port), clerk_spawn(cx));
    puts(port);
    fflush(stdout);
    int status = ta_run(cx);
    ta_close(cx);
    return status;
}
