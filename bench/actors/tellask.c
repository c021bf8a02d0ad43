/*
 * actors-tellask WORKLOAD THREADS COUNT prints the seconds that it took; "idle" prints bytes.
 *
 * On two threads, every message of ping-pong, the ring and fan-in crosses from one to the other.
 */
#include "../bench.h"

#include <tellask/tellask.h>

enum { RING = 1000, SENDERS = 100, BRANCHES = 10 };

TA_DECLARE_INTERFACE(node);
#define node_METHODS                                  \
    TA_TELL(link, (ta_ref(node), next))               \
    TA_TELL(pass, (int64_t, left))                    \
    TA_TELL(pour, (int64_t, count))                   \
    TA_TELL(grow, (int64_t, first), (int64_t, count)) \
    TA_TELL(add, (int64_t, amount))                   \
    TA_ASK(int64_t, result)
TA_DEFINE_INTERFACE(node);

typedef struct {
    ta_ref(node) next; /* in a tree, the parent */
    int64_t total;
    int64_t awaited; /* additions */
    ta_promise(int64_t) result;
} cell;
TA_ACTOR(cell, node);

static uint32_t threads;

static ta_ref(node) place(ta_ctx *cx, cell state, int64_t number)
{
    return ta_spawn_with(cx, cell, &state, &(ta_spawn_options){.loop = TA_LOOP(number % threads)});
}

static int cell_link(cell *self, ta_ctx *cx, ta_ref(node) next)
{
    (void)cx;
    self->next = next;
    return TA_OK;
}

static int cell_result(cell *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    (void)cx;
    self->result = reply;
    return TA_LATER;
}

/* A token's count is a whole number of laps, so it ends where it began. */
static int cell_pass(cell *self, ta_ctx *cx, int64_t left)
{
    self->total++;
    return left > 0 ? node_pass(cx, self->next, left - 1)
                    : ta_reply(cx, int64_t, self->result, self->total);
}

static int cell_pour(cell *self, ta_ctx *cx, int64_t count)
{
    for (; self->total < count; self->total++)
        if (node_add(cx, self->next, self->total) != TA_OK)
            return ta_defer(cx, ta_ready(cx, self->next));
    return TA_OK;
}

static int cell_add(cell *self, ta_ctx *cx, int64_t amount)
{
    if (self->next.id && self->awaited == 1 &&
        node_add(cx, self->next, self->total + amount) != TA_OK)
        return ta_defer(cx, ta_ready(cx, self->next));
    self->total += amount;
    if (--self->awaited > 0)
        return TA_OK;
    return self->next.id ? ta_stop(cx, ta_self(cx, node))
                         : ta_reply(cx, int64_t, self->result, self->total);
}

/* The root spreads its branches over the threads, and the rest stay with their parents. */
static int cell_grow(cell *self, ta_ctx *cx, int64_t first, int64_t count)
{
    self->awaited = count == 1 ? 1 : BRANCHES;
    if (count == 1)
        return cell_add(self, cx, first);
    cell child = {.next = ta_self(cx, node)};
    for (int64_t i = 0, part = count / BRANCHES; i < BRANCHES; i++) {
        ta_ref(node) branch = self->next.id ? ta_spawn(cx, cell, &child) : place(cx, child, i);
        bench_check(node_grow(cx, branch, first + i * part, part) == TA_OK, "grow");
    }
    return TA_OK;
}

static void expect(ta_ctx *cx, ta_future(int64_t) result, int64_t expected)
{
    int64_t value;
    bench_check(ta_wait(cx, result, &value) == TA_OK && value == expected, "the result");
}

/* `apart` puts neighbours on different threads; otherwise all are on the `home` one. */
static ta_future(int64_t) start_ring(ta_ctx *cx, int64_t size, int64_t count, bool apart,
                                     int64_t home)
{
    ta_ref(node) first = place(cx, (cell){0}, home);
    ta_ref(node) last = first;
    for (int64_t i = 1; i < size; i++)
        last = place(cx, (cell){.next = last}, apart ? i : home);
    node_link(cx, first, last);
    ta_future(int64_t) result = node_result(cx, first);
    node_pass(cx, first, count);
    return result;
}

static void independent(ta_ctx *cx, int64_t count)
{
    ta_future(int64_t) results[2];
    for (int i = 0; i < 2; i++)
        results[i] = start_ring(cx, 2, count, false, i);
    for (int i = 0; i < 2; i++)
        expect(cx, results[i], count / 2 + 1);
}

static void fan_in(ta_ctx *cx, int64_t count)
{
    int64_t each = count / SENDERS;
    ta_ref(node) sink = place(cx, (cell){.awaited = count}, 0);
    ta_future(int64_t) result = node_result(cx, sink);
    for (int i = 0; i < SENDERS; i++)
        node_pour(cx, place(cx, (cell){.next = sink}, 1), each);
    expect(cx, result, SENDERS * (each * (each - 1) / 2));
}

static void tree(ta_ctx *cx, int64_t count)
{
    ta_ref(node) root = place(cx, (cell){0}, 0);
    ta_future(int64_t) result = node_result(cx, root);
    node_grow(cx, root, 0, count);
    expect(cx, result, count * (count - 1) / 2);
}

/* Each has had a call. */
static double idle_bytes(ta_ctx *cx, int64_t count)
{
    double before = bench_status_bytes("VmRSS:");
    for (int64_t i = 0; i < count; i++) {
        bench_check(node_link(cx, cell_spawn(cx), (ta_ref(node)){0}) == TA_OK, "an idle actor");
        if (i % 100 == 99)
            ta_poll(cx, 0);
    }
    return (bench_status_bytes("VmRSS:") - before) / (double)count - (double)sizeof(cell);
}

int main(int argc, char **argv)
{
    bench_check(argc == 4, "usage: actors-tellask WORKLOAD THREADS COUNT");
    const char *workload = argv[1];
    threads = (uint32_t)strtoul(argv[2], NULL, 10);
    int64_t count = strtoll(argv[3], NULL, 10);
    ta_ctx *cx = ta_open(&(ta_options){.threads = threads});
    bench_check(cx, "ta_open");
    double start = bench_now();
    if (strcmp(workload, "idle") == 0) {
        bench_report(idle_bytes(cx, count));
        return ta_close(cx) != TA_OK;
    }
    int64_t size = strcmp(workload, "ring") == 0 ? RING : 2;
    if (strcmp(workload, "independent") == 0)
        independent(cx, count);
    else if (strcmp(workload, "fan-in") == 0)
        fan_in(cx, count);
    else if (strcmp(workload, "tree") == 0)
        tree(cx, count);
    else
        expect(cx, start_ring(cx, size, count, true, 0), count / size + 1);
    bench_report(bench_now() - start);
    return ta_close(cx) != TA_OK;
}
