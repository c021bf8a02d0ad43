/*
 * The echo server and the client that test_idle.py runs.
 *
 *     echo run|embed LOOPS URL                  serves, in ta_run or in an event loop of its own
 *     echo local|pool COUNT SMALLEST LARGEST URL
 *
 * The client sends COUNT texts, which the server echoes on its loops or through its pool. It then
 * prints "done", and stays connected until it is stopped.
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tellask/tellask.h>

enum { CONNECTIONS = 8, AT_ONCE = 64, LARGEST = 1 << 20 };

#define echoer_METHODS                    \
    TA_ASK(ta_str, local, (ta_str, text)) \
    TA_ASK(ta_str, pool, (ta_str, text))
TA_INTERFACE(echoer);

typedef struct {
    int unused;
} server;
TA_ACTOR(server, echoer);

TA_TASK(copy, ta_str, (ta_str, text))
{
    size_t size = strlen(text) + 1;
    char *scratch = ta_alloc(size);
    char *kept = ta_task_alloc(task, size);
    if (scratch && kept)
        *result = memcpy(kept, memcpy(scratch, text, size), size);
    ta_free(scratch);
    return scratch && kept ? TA_OK : TA_ENOMEM;
}

static int server_local(server *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str text)
{
    (void)self;
    return ta_reply(cx, ta_str, reply, text);
}

static int server_pool(server *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str text)
{
    (void)self;
    return ta_forward(cx, reply, ta_offload(cx, copy, text));
}

static void stop(int number)
{
    (void)number;
    _Exit(0);
}

static int serve(bool is_embedded, uint32_t loops, const char *url)
{
    ta_ctx *cx = ta_open(&(ta_options){.threads = loops});
    ta_ref(echoer) group = ta_spawn_with(cx, server, NULL, &(ta_spawn_options){.group = loops});
    if (ta_listen(cx, url, group) != TA_OK)
        return 1;
    signal(SIGTERM, stop);
    printf("listening on %s\n", ta_listener_url(cx, 0));
    fflush(stdout);
    if (!is_embedded)
        return ta_run(cx);
    struct pollfd watched = {.fd = ta_fd(cx), .events = POLLIN};
    while (poll(&watched, 1, ta_timeout(cx)) >= 0)
        ta_poll(cx, 0);
    return 1;
}

/* Each doubling of the size is as likely as any other. */
static size_t draw_size(size_t smallest, size_t largest)
{
    static uint32_t seed;
    seed = seed * 1664525 + 1013904223;
    unsigned doublings = (unsigned)(__builtin_clzl(smallest) - __builtin_clzl(largest));
    size_t least = smallest << (seed >> 24) % (doublings + 1);
    size_t size = least + (seed >> 4) % least;
    return size < largest ? size : largest;
}

static int call(bool uses_pool, size_t count, size_t smallest, size_t largest, const char *url)
{
    static char text[LARGEST + 1];
    memset(text, 'x', LARGEST);
    ta_ctx *cx = ta_open(&(ta_options){.heartbeat_ms = 200});
    ta_ref(echoer) peers[CONNECTIONS];
    for (size_t i = 0; i < CONNECTIONS; i++)
        peers[i] = echoer_connect(cx, url);
    for (size_t done = 0; done < count;) {
        ta_future(ta_str) asks[AT_ONCE];
        size_t sizes[AT_ONCE];
        size_t sent = 0;
        for (size_t bytes = 0; sent < AT_ONCE && bytes < 128 << 10; bytes += sizes[sent++]) {
            sizes[sent] = draw_size(smallest, largest);
            ta_ref(echoer) peer = peers[done++ % CONNECTIONS];
            const char *tail = text + LARGEST - sizes[sent];
            if (largest > 4096)
                ta_wait(cx, ta_ready(cx, peer), NULL);
            asks[sent] = uses_pool ? echoer_pool(cx, peer, tail) : echoer_local(cx, peer, tail);
        }
        for (size_t i = 0; i < sent; i++) {
            ta_str echoed;
            if (ta_wait(cx, asks[i], &echoed) != TA_OK || strlen(echoed) != sizes[i])
                return puts(ta_last_error(cx)->message), 1;
        }
    }
    puts("done");
    fflush(stdout);
    for (;;)
        ta_poll(cx, -1);
}

static size_t number(const char *text)
{
    return strtoul(text, NULL, 10);
}

int main(int argc, char **argv)
{
    if (argc == 4)
        return serve(strcmp(argv[1], "embed") == 0, (uint32_t)number(argv[2]), argv[3]);
    if (argc == 6)
        return call(strcmp(argv[1], "pool") == 0, number(argv[2]), number(argv[3]), number(argv[4]),
                    argv[5]);
    return 2;
}
