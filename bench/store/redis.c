/*
 * The deposits of workload.h, as INCRBY to Redis. TARGET is its port.
 */
#include "workload.h"

#include <hiredis/hiredis.h>

#define BEFORE_KEY "*3\r\n$6\r\nINCRBY\r\n$16\r\n"
#define AFTER_KEY "\r\n$1\r\n1\r\n"

static void send_deposit(redisContext *redis, const struct plan *plan, int64_t n)
{
    char call[] = BEFORE_KEY KEY_PREFIX "00000000" AFTER_KEY;
    struct key_name key = key_of(account_of(plan, n));
    memcpy(call + sizeof BEFORE_KEY - 1, key.text, KEY_BYTES);
    bench_check(redisAppendFormattedCommand(redis, call, sizeof call - 1) == REDIS_OK, "a call");
}

/* Waits for one answer, and takes all that have come with it. Returns the next one's number. */
static int64_t read_answers(redisContext *redis, struct plan *plan, int64_t n)
{
    void *answer = NULL;
    bench_check(redisGetReply(redis, &answer) == REDIS_OK, "an answer");
    while (answer) {
        bench_check(((redisReply *)answer)->integer == note_deposit(plan, n++), "a balance");
        freeReplyObject(answer);
        bench_check(redisGetReplyFromReader(redis, &answer) == REDIS_OK, "an answer");
    }
    return n;
}

int main(int argc, char **argv)
{
    static struct plan plan;
    plan = plan_of(argc, argv);
    note_earlier_deposits(&plan);
    redisContext *redis = redisConnect("127.0.0.1", (int)strtol(plan.target, NULL, 10));
    bench_check(redis && !redis->err, "the connection");
    plan.began = bench_now();
    for (int64_t sent = plan.first, answered = sent; answered < plan.end;) {
        for (int64_t limit = send_limit(&plan, sent, answered); sent < limit; sent++)
            send_deposit(redis, &plan, sent);
        if (answered < sent)
            answered = read_answers(redis, &plan, answered);
    }
    report_rate(&plan);
    redisFree(redis);
    return 0;
}
