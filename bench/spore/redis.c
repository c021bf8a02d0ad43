/*
 * spore-redis PORT WINDOW reads|bare: prints pipelined EVALSHA calls a second. The script adds its
 * argument to a stored salary, or to a constant.
 */
#include "../bench.h"

#include <hiredis/hiredis.h>

enum { CALLS = 500000, SALARY = 2000 };

static bool read_answer(redisContext *redis, long number)
{
    void *answer = NULL;
    bool is_right = redisGetReply(redis, &answer) == REDIS_OK &&
                    ((redisReply *)answer)->integer == SALARY + number;
    freeReplyObject(answer);
    return is_right;
}

int main(int argc, char **argv)
{
    redisContext *redis =
        argc == 4 ? redisConnect("127.0.0.1", (int)strtol(argv[1], NULL, 10)) : NULL;
    if (!redis || redis->err)
        return 1;
    long window = strtol(argv[2], NULL, 10);
    bool reads = strcmp(argv[3], "reads") == 0;
    freeReplyObject(redisCommand(redis, "HSET person salary %d", SALARY));
    redisReply *loaded = redisCommand(
        redis, "SCRIPT LOAD %s",
        reads ? "return redis.call('HGET', KEYS[1], 'salary') + ARGV[1]" : "return 2000 + ARGV[1]");

    /* Two batches are under way, so that the server never waits for us. */
    double began = bench_now();
    for (long sent = 0, read = 0; read < CALLS;) {
        for (; sent < CALLS && sent - read < window; sent++) {
            char call[128];
            char bonus[24];
            int digits = snprintf(bonus, sizeof bonus, "%ld", sent);
            int size = snprintf(
                call, sizeof call, "*%d\r\n$7\r\nEVALSHA\r\n$40\r\n%s\r\n$1\r\n%s$%d\r\n%s\r\n",
                4 + reads, loaded->str, reads ? "1\r\n$6\r\nperson\r\n" : "0\r\n", digits, bonus);
            redisAppendFormattedCommand(redis, call, (size_t)size);
        }
        for (int done = 0; !done;)
            if (redisBufferWrite(redis, &done) != REDIS_OK)
                return 1;
        for (long last = read + window / 2; read < last && read < sent; read++)
            if (!read_answer(redis, read))
                return 1;
    }
    printf("%f\n", CALLS / (bench_now() - began));
    freeReplyObject(loaded);
    redisFree(redis);
    return 0;
}
