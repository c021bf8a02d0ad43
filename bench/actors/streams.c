/*
 * Streams between two processes.
 *
 *     actors-streams server WORKLOAD             prints its port
 *     actors-streams client WORKLOAD PORT COUNT  prints the seconds, and the most bytes that it
 * held
 *
 * "items" are pairs of numbers, as the rpc benchmark's tells are. "bytes" and "socket" send blocks,
 * as a stream and over a bare socket.
 */
#include "../bench.h"

#include <arpa/inet.h>
#include <tellask/tellask.h>
#include <unistd.h>

enum { BLOCK = 64 * 1024, ADDEND = 7 };

TA_STRUCT(pair, (int64_t, a), (int64_t, b));

#define source_METHODS                            \
    TA_STREAM(pair, items, (int64_t, count))      \
    TA_STREAM(ta_bytes, blocks, (int64_t, count)) \
    TA_ASK(double, peak)
TA_INTERFACE(source);

typedef struct {
    int64_t done;
    bool has_ended;
} tally;
TA_ACTOR(tally, source);

static uint8_t block[BLOCK];

static ta_bytes block_of(int64_t number)
{
    block[0] = block[BLOCK - 1] = (uint8_t)number;
    return (ta_bytes){block, BLOCK};
}

static bool is_block(ta_bytes bytes, int64_t number)
{
    const uint8_t *data = bytes.data;
    return bytes.size == BLOCK && data[0] == (uint8_t)number && data[BLOCK - 1] == (uint8_t)number;
}

static int tally_items(tally *self, ta_ctx *cx, ta_sink(pair) out, int64_t count)
{
    for (; self->done < count; self->done++)
        if (ta_push(cx, pair, out, (pair){self->done, ADDEND}) != TA_OK)
            return ta_defer(cx, ta_ready(cx, out));
    return TA_OK;
}

static int tally_blocks(tally *self, ta_ctx *cx, ta_sink(ta_bytes) out, int64_t count)
{
    for (; self->done < count; self->done++)
        if (ta_push(cx, ta_bytes, out, block_of(self->done)) != TA_OK)
            return ta_defer(cx, ta_ready(cx, out));
    return TA_OK;
}

static int tally_peak(tally *self, ta_ctx *cx, ta_promise(double) reply)
{
    (void)self;
    return ta_reply(cx, double, reply, bench_status_bytes("VmHWM:"));
}

TA_STEP(got_pair, tally, pair)
{
    self->has_ended = error;
    bench_check(error || (value.a == self->done++ && value.b == ADDEND), "an item");
    return TA_OK;
}

TA_STEP(got_block, tally, ta_bytes)
{
    self->has_ended = error;
    bench_check(error || is_block(value, self->done++), "a block");
    return TA_OK;
}

static int serve_streams(void)
{
    ta_ctx *cx = ta_open(NULL);
    bench_check(ta_listen(cx, "tcp://127.0.0.1:0", tally_spawn(cx)) == TA_OK, "ta_listen");
    bench_report(strtod(strrchr(ta_listener_url(cx, 0), ':') + 1, NULL));
    return ta_run(cx);
}

static int read_stream(bool of_items, const char *port, int64_t count)
{
    ta_ctx *cx = ta_open(NULL);
    ta_ref(source) from = source_connect(cx, ta_fmt(cx, "tcp://127.0.0.1:%s", port));
    bench_check(ta_wait(cx, ta_ready(cx, from), NULL) == TA_OK, "connect");
    tally self = {0};
    double start = bench_now();
    if (of_items)
        ta_each(&self, cx, source_items(cx, from, count), got_pair);
    else
        ta_each(&self, cx, source_blocks(cx, from, count), got_block);
    while (!self.has_ended)
        ta_poll(cx, -1);
    double seconds = bench_now() - start;
    double theirs;
    bench_check(self.done == count && ta_wait(cx, source_peak(cx, from), &theirs) == TA_OK,
                "the count");
    printf("%.9g %.0f\n", seconds, theirs + bench_status_bytes("VmHWM:"));
    return ta_close(cx) != TA_OK;
}

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

/* It writes until its reader hangs up. */
static int serve_socket(void)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    bench_check(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
                    listen(listener, 1) == 0 &&
                    getsockname(listener, (struct sockaddr *)&address, &size) == 0,
                "listen");
    bench_report(ntohs(address.sin_port));
    int connection = accept(listener, NULL, NULL);
    bench_check(connection >= 0, "accept");
    for (int64_t number = 0; send(connection, block_of(number).data, BLOCK, MSG_NOSIGNAL) == BLOCK;)
        number++;
    return 0;
}

static int read_socket(const char *port, int64_t count)
{
    struct sockaddr_in address = loopback((uint16_t)strtoul(port, NULL, 10));
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    bench_check(connection >= 0 &&
                    connect(connection, (struct sockaddr *)&address, sizeof address) == 0,
                "connect");
    double start = bench_now();
    for (int64_t number = 0; number < count; number++)
        bench_check(recv(connection, block, BLOCK, MSG_WAITALL) == BLOCK &&
                        is_block((ta_bytes){block, BLOCK}, number),
                    "a block");
    bench_report(bench_now() - start);
    return close(connection);
}

int main(int argc, char **argv)
{
    bench_check(argc == 3 || argc == 5,
                "usage: actors-streams server|client WORKLOAD [PORT COUNT]");
    bool is_bare = strcmp(argv[2], "socket") == 0;
    if (argc == 3)
        return is_bare ? serve_socket() : serve_streams();
    int64_t count = strtoll(argv[4], NULL, 10);
    return is_bare ? read_socket(argv[3], count)
                   : read_stream(strcmp(argv[2], "items") == 0, argv[3], count);
}
