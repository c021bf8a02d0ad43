/*
 * scenarios NAME: the programs that test_tools.py runs under each tool.
 */
#include "fiber/fiber.h"

#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef void body(struct fiber *fiber);

/* From exceptions.cpp, if that is linked. Each returns whether all went as it should. */
__attribute__((weak)) bool suspend_in_catch(body *suspend, struct fiber *fiber, int value);
__attribute__((weak)) bool suspend_in_unwinding(body *suspend, struct fiber *fiber, int value);
__attribute__((weak)) bool has_no_exception(void);

static struct fiber_pool *pool;
static struct error error;
static int failures;

static void entry(struct fiber *fiber)
{
    (*(body **)fiber_data(fiber))(fiber);
    __asm__ volatile(""); /* no tail call, so that backtraces show this frame */
}

static struct fiber *start(body *function)
{
    struct fiber *fiber = fiber_take(pool, &error);
    if (!fiber)
        abort();
    *(body **)fiber_data(fiber) = function;
    fiber_resume(fiber);
    return fiber;
}

static void finish(struct fiber *fiber)
{
    fiber_resume(fiber);
    fiber_give(pool, fiber);
}

NOINLINE static void suspend(struct fiber *fiber)
{
    fiber_suspend(fiber);
}

NOINLINE static void allocate(char **block, size_t size)
{
    *block = calloc(1, size);
    __asm__ volatile("" : : "r"(block) : "memory");
}

/* The local's address is taken, so AddressSanitizer may put it on a fake stack. */
static void hold_a_block(struct fiber *fiber)
{
    char *block;
    allocate(&block, 111);
    suspend(fiber);
    failures += block[110];
    free(block);
}

/* Uses, abandons, trims and reuses stacks. */
static void *churn(void *unused)
{
    struct fiber *fibers[40];
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < count_of(fibers); i++)
            fibers[i] = start(hold_a_block);
        tai_fiber_abandon(pool, start(suspend));
        for (size_t i = 0; i < count_of(fibers); i++)
            finish(fibers[i]);
        struct fiber *keeper = start(suspend);
        for (int trim = 0; trim < round; trim++)
            tai_fiber_pool_trim(pool);
        finish(keeper);
    }
    return unused;
}

static void run_in_thread(void *(*function)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, NULL) != 0)
        abort();
    pthread_join(thread, NULL);
}

static void correct(void)
{
    churn(NULL);
    while (tai_fiber_pool_trim(pool)) {
    }
    run_in_thread(churn);
    tai_fiber_pool_free(pool);
}

static void leave(struct fiber *fiber)
{
    (void)fiber;
    exit(0);
}

static char *volatile handed_over;

/* LeakSanitizer may excuse a block that was allocated on a fiber, so this one is not. */
static void take_a_block(struct fiber *fiber)
{
    char *volatile block = handed_over;
    handed_over = NULL;
    suspend(fiber);
    free(block);
}

static void *hand_over_a_block(void *unused)
{
    handed_over = malloc(333);
    return unused;
}

static void exit_while_waiting(void)
{
    char *block;
    allocate(&block, 222);
    run_in_thread(hand_over_a_block);
    start(take_a_block);
    start(hold_a_block);
    start(leave);
    free(block);
}

static void *abandon_a_block(void *unused)
{
    tai_fiber_abandon(pool, start(hold_a_block));
    return unused;
}

/* A thread that has ended leaves no stale copy of the pointer. */
static void leak(void)
{
    run_in_thread(abandon_a_block);
    tai_fiber_pool_free(pool);
}

static char *volatile escaped;

NOINLINE static void let_a_local_escape(void)
{
    char local[8] = "";
    escaped = local; /* NOLINT(*StackAddressEscape) */
}

static void read_after_return(struct fiber *fiber)
{
    let_a_local_escape();
    suspend(fiber);
    failures += *escaped;
}

static void use_after_return(void)
{
    finish(start(read_after_return));
}

NOINLINE static void count_frames(struct fiber *fiber)
{
    void *frames[32];
    suspend(fiber);
    printf("%d frames\n", backtrace(frames, count_of(frames)));
}

static void trace(void)
{
    finish(start(count_frames));
}

static int next_value;

static void catch_one(struct fiber *fiber)
{
    failures += !suspend_in_catch(suspend, fiber, ++next_value);
}

static void unwind_one(struct fiber *fiber)
{
    failures += !suspend_in_unwinding(suspend, fiber, ++next_value);
}

/* They finish in the order that they began, which one shared stack of exceptions would not survive.
 */
static void exceptions(void)
{
    struct fiber *fibers[6];
    for (size_t i = 0; i < count_of(fibers); i++) {
        fibers[i] = start(i % 3 ? catch_one : unwind_one);
        failures += !has_no_exception();
    }
    for (size_t i = 0; i < count_of(fibers); i++)
        finish(fibers[i]);
    tai_fiber_pool_free(pool);
}

static long kib_of(const char *field)
{
    char line[256];
    long kib = 0;
    FILE *file = fopen("/proc/self/status", "r");
    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtol(line + strlen(field), NULL, 10);
    }
    if (file)
        fclose(file);
    return kib;
}

static long resident_bytes(void)
{
    return (kib_of("RssAnon:") + kib_of("VmPTE:")) * 1024;
}

/* Prints the bytes for each fiber: as promised, while it waits, and afterwards. */
static void crowd(void)
{
    static struct fiber *fibers[100000];
    const char *limit;
    size_t count = size_min(count_of(fibers), tai_fiber_pool_capacity(pool, &limit));
    if (count == 0)
        abort();
    explicit_bzero((void *)fibers, sizeof fibers);
    long before = resident_bytes();
    for (size_t i = 0; i < count; i++)
        fibers[i] = start(suspend);
    long waiting = resident_bytes();
    for (size_t i = 0; i < count; i++)
        finish(fibers[i]);
    while (tai_fiber_pool_trim(pool)) {
    }
    printf("%zu %ld %ld\n", tai_fiber_pool_weight(pool), (waiting - before) / (long)count,
           (resident_bytes() - before) / (long)count);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"correct", correct}, {"exit_while_waiting", exit_while_waiting},
        {"leak", leak},       {"use_after_return", use_after_return},
        {"trace", trace},     {"exceptions", exceptions},
        {"crowd", crowd},
    };
    pool = tai_fiber_pool_new(256 * KIB, entry, &error);
    for (size_t i = 0; pool && argc == 2 && i < count_of(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return failures != 0;
        }
    }
    return 2;
}
