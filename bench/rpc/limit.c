/*
 * The limit: a client and a server that wait in epoll, encode, decode and check the calls in
 * 64 KiB batches, and do nothing else.
 *
 * The wire is MessagePack-RPC with a number for the method and an array for the struct. Integers
 * take their shortest form. Each side knows what to expect, and strings are read in place.
 */
#include "limit.h"

enum { TOTAL = 9 };

HOT uint8_t *put_text(uint8_t *out, const char *text, size_t size)
{
    *out = (uint8_t)(0xa0 + size);
    memcpy(out + 1, text, size);
    return out + 1 + size;
}

/* Any number or boolean of the workload, as the integer that the digest counts. */
HOT int64_t get_number(const uint8_t **in)
{
    uint8_t tag = *(*in)++;
    if ((int8_t)tag >= -32)
        return (int8_t)tag;
    if (tag == 0xce)
        return (int64_t)get_wide(in, 4);
    if (tag == 0xcd)
        return (int64_t)get_wide(in, 2);
    if (tag == 0xcc)
        return (int64_t)get_wide(in, 1);
    if (tag == 0xd3)
        return (int64_t)get_wide(in, 8);
    if (tag != 0xcb)
        return tag & 1;
    uint64_t bits = get_wide(in, 8);
    double real;
    memcpy(&real, &bits, 8);
    return real > -1e18 && real < 1e18 ? (int64_t)real : 0;
}

HOT int64_t get_text_size(const uint8_t **in)
{
    int size = **in & 31;
    *in += 1 + size;
    return size;
}

#define put_int32_t put_int64_t
#define put_uint32_t put_int64_t
#define put_bool(out, value) (*(out) = (uint8_t)(0xc2 + (value)), (out) + 1)
#define PUT_FIELD(type, name, value) out = put_##type(out, (type)(value));
#define GET_FIELD(type, name, value) answer += get_number(in);

HOT uint8_t *put_call(uint8_t *out, int method, bool asks, int64_t n)
{
    *out++ = asks ? 0x94 : 0x93;
    *out++ = asks ? 0 : 2;
    if (asks)
        out = put_int64_t(out, n & UINT32_MAX);
    *out++ = (uint8_t)method;
    if (method != WORK_STRUCT) {
        *out++ = 0x92;
        return put_int64_t(put_int64_t(out, n), ADDEND);
    }
    *out++ = 0x91;
    *out++ = 0x9a;
    FLAT_NUMBERS(PUT_FIELD)
    out = put_text(out, FLAT_ITEM, sizeof FLAT_ITEM - 1);
    return put_text(out, FLAT_NOTE, sizeof FLAT_NOTE - 1);
}

HOT int64_t get_answer_to(const uint8_t **in, int method)
{
    int64_t answer = 0;
    if (method != WORK_STRUCT) {
        *in += 1;
        answer = get_number(in);
        return answer + get_number(in);
    }
    *in += 2;
    FLAT_NUMBERS(GET_FIELD)
    answer += get_text_size(in);
    return answer + get_text_size(in);
}

static void serve(struct side *side)
{
    int64_t total = 0;
    for (const uint8_t *end; (end = receive(side));) {
        const uint8_t *in = side->in;
        uint8_t *out = side->out;
        while (in < end) {
            const uint8_t *next = in + 2;
            bool asks = in[0] == 0x94;
            int64_t id = asks ? get_number(&next) : 0;
            int method = *next++;
            int64_t answer = get_answer_to(&next, method);
            if (next > end)
                break;
            bench_check(in[1] == (asks ? 0 : 2), "a call's kind");
            in = next;
            if (!asks) {
                add_wrapping(&total, answer);
                continue;
            }
            *out++ = 0x94;
            *out++ = 1;
            out = put_int64_t(out, id);
            *out++ = 0xc0;
            out = put_int64_t(out, method == TOTAL ? total : answer);
        }
        hold_rest(side, in, end);
        send_all(side, out);
    }
}

/* Checks the answers that have come, in order, and gives the last. */
static int64_t take_answers(struct side *side, const struct plan *plan, int64_t *answered)
{
    const uint8_t *end = receive(side);
    bench_check(end, "the server's presence");
    const uint8_t *in = side->in;
    int64_t last = 0;
    int64_t n = *answered;
    while (in < end) {
        const uint8_t *next = in + 2;
        int64_t id = get_number(&next);
        next++;
        int64_t answer = get_number(&next);
        if (next > end)
            break;
        bench_check(id == (n & UINT32_MAX), "an id");
        bench_check(plan->mode == MODE_TELL || answer == expected_answer(plan->workload, n),
                    "an answer");
        last = answer;
        in = next;
        n++;
    }
    *answered = n;
    hold_rest(side, in, end);
    return last;
}

static struct side side;

static int64_t ask_once(const struct plan *plan, int method, int64_t n)
{
    send_all(&side, put_call(side.out, method, true, n));
    int64_t answer = 0;
    for (int64_t answered = n; answered == n;)
        answer = take_answers(&side, plan, &answered);
    return answer;
}

static int64_t ask(void *plan, int64_t n)
{
    return ask_once(plan, (int)((struct plan *)plan)->workload, n);
}

/* Sends one batch, which stops short of call `limit`. */
HOT int64_t send_batch(const struct plan *plan, bool asks, int64_t n, int64_t limit)
{
    uint8_t *out = side.out;
    int method = (int)plan->workload;
    for (; n < limit && out < side.out + BATCH - SLACK; n++)
        out = put_call(out, method, asks, n);
    send_all(&side, out);
    return n;
}

static double run_client(struct plan *plan)
{
    if (plan->mode == MODE_RTT)
        return median_round_trip(plan, ask, plan);
    double start_time = bench_now();
    int64_t sent = 0;
    int64_t answered = 0;
    while (bench_now() - start_time < plan->seconds) {
        if (plan->mode == MODE_TELL)
            sent = send_batch(plan, false, sent, INT64_MAX);
        else if (sent - answered < plan->window)
            sent = send_batch(plan, true, sent, answered + plan->window);
        else
            take_answers(&side, plan, &answered);
    }
    while (plan->mode == MODE_ASK && answered < sent)
        take_answers(&side, plan, &answered);
    int64_t total = plan->mode == MODE_TELL ? ask_once(plan, TOTAL, 0) : 0;
    double rate = (double)sent / (bench_now() - start_time);
    bench_check(plan->mode == MODE_ASK || total == expected_total(plan->workload, sent),
                "the total");
    return rate;
}

int main(int argc, char **argv)
{
    if (is_server(argc, argv)) {
        accept_one(&side);
        serve(&side);
        return 0;
    }
    struct plan plan = plan_of(argv);
    connect_to(&side, plan.port);
    bench_report(run_client(&plan));
    return 0;
}
