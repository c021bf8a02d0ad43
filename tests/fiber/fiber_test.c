/*
 * Fibers and their stacks. test_tools.py has them under the sanitizers, Valgrind, gdb and C++.
 */
#include "fiber/faults.h"
#include "fiber/fiber.h"
#include "support.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_BYTES (256 * KIB)

enum { CROWD = 500 };

struct job {
    void (*run)(struct fiber *fiber, struct job *job);
    uint64_t seed;
    uint64_t result;
    bool is_done;
};

static struct error error;
static struct fiber *crowd[CROWD];

static struct job *job_of(struct fiber *fiber)
{
    return fiber_data(fiber);
}

static void run_job(struct fiber *fiber)
{
    job_of(fiber)->run(fiber, job_of(fiber));
    job_of(fiber)->is_done = true;
}

static struct fiber_pool *new_pool(void)
{
    struct fiber_pool *pool = tai_fiber_pool_new(STACK_BYTES, run_job, &error);
    assert_non_null(pool);
    return pool;
}

static struct fiber *start(struct fiber_pool *pool, void (*run)(struct fiber *, struct job *),
                           uint64_t seed)
{
    struct fiber *fiber = fiber_take(pool, &error);
    assert_non_null(fiber);
    *job_of(fiber) = (struct job){.run = run, .seed = seed};
    fiber_resume(fiber);
    return fiber;
}

static uint64_t finish(struct fiber_pool *pool, struct fiber *fiber)
{
    while (!job_of(fiber)->is_done)
        fiber_resume(fiber);
    uint64_t result = job_of(fiber)->result;
    fiber_give(pool, fiber);
    return result;
}

static void wait_once(struct fiber *fiber, struct job *job)
{
    volatile uint64_t local = job->seed;
    fiber_suspend(fiber);
    job->result = local;
}

static void count_to_three(struct fiber *fiber, struct job *job)
{
    for (job->result = 1; job->result < 3; job->result++)
        fiber_suspend(fiber);
}

TEST(a_fiber_runs_from_one_suspension_to_the_next_and_is_reused)
{
    struct fiber_pool *pool = new_pool();
    struct fiber *fiber = start(pool, count_to_three, 0);
    assert_int_equal(job_of(fiber)->result, 1);
    fiber_resume(fiber);
    assert_int_equal(job_of(fiber)->result, 2);
    assert_int_equal(finish(pool, fiber), 3);

    assert_ptr_equal(start(pool, wait_once, 7), fiber);
    assert_int_equal((uintptr_t)fiber_data(fiber) % 16, 0);
    memset(job_of(fiber) + 1, 0xff, FIBER_DATA_BYTES - sizeof(struct job));
    assert_int_equal(finish(pool, fiber), 7);
    tai_fiber_pool_free(pool);
}

/* Keeps more integers and doubles live across each switch than there are registers to save. */
static ALWAYS_INLINE uint64_t mix(uint64_t seed, struct fiber *fiber, bool is_on_fiber)
{
#define EACH(F) \
    F(0, 1) F(1, 2) F(2, 3) F(3, 4) F(4, 5) F(5, 6) F(6, 7) F(7, 8) F(8, 9) F(9, 10) F(10, 0)
#define DECLARE(i, next)              \
    size_t n##i = (size_t)seed + (i); \
    double x##i = (double)(seed + (i));
#define STEP(i, next)           \
    n##i = n##i * 31 + n##next; \
    x##i += x##next + (double)(n##i & 7);
#define ADD(i, next) seed = seed * 33 + n##i + (uint64_t)x##i;
    EACH(DECLARE)
    for (int round = 0; round < 20; round++) {
        if (fiber && is_on_fiber)
            fiber_suspend(fiber);
        else if (fiber)
            fiber_resume(fiber);
        EACH(STEP)
    }
    EACH(ADD)
    return seed;
}

static void mix_on_fiber(struct fiber *fiber, struct job *job)
{
    job->result = mix(job->seed, fiber, true);
}

TEST(registers_survive_a_switch_on_both_sides)
{
    static volatile uint64_t seeds[] = {1000, 77};
    struct fiber_pool *pool = new_pool();
    struct fiber *fiber = start(pool, mix_on_fiber, seeds[0]);
    assert_int_equal(mix(seeds[1], fiber, false), mix(seeds[1], NULL, false));
    assert_true(job_of(fiber)->is_done);
    assert_int_equal(finish(pool, fiber), mix(seeds[0], NULL, false));
    tai_fiber_pool_free(pool);
}

/* printf of a double needs an aligned stack. */
static void print_a_double(struct fiber *fiber, struct job *job)
{
    char text[16];
    fiber_suspend(fiber);
    snprintf(text, sizeof text, "%.2f", (double)job->seed / 4);
    job->result = strcmp(text, "1.25") == 0;
}

TEST(a_fiber_can_call_the_c_library)
{
    struct fiber_pool *pool = new_pool();
    assert_true(finish(pool, start(pool, print_a_double, 5)));
    tai_fiber_pool_free(pool);
}

TEST(an_abandoned_fiber_starts_afresh)
{
    struct fiber_pool *pool = new_pool();
    struct fiber *fiber = start(pool, print_a_double, 0);
    tai_fiber_abandon(pool, fiber);
    assert_ptr_equal(start(pool, wait_once, 9), fiber);
    assert_int_equal(finish(pool, fiber), 9);
    tai_fiber_pool_free(pool);
}

/* Uses job->seed bytes of the stack. */
static void recurse(struct fiber *fiber, struct job *job) /* NOLINT(misc-no-recursion) */
{
    volatile uint64_t depth = ++job->result;
    if ((size_t)((char *)fiber - (char *)__builtin_frame_address(0)) < job->seed)
        recurse(fiber, job);
    job->result = depth;
}

TEST(a_fiber_has_all_the_stack_that_was_asked_for)
{
    struct fiber_pool *pool = new_pool();
    assert_int_equal(finish(pool, start(pool, recurse, STACK_BYTES)), 1);
    tai_fiber_pool_free(pool);
}

/* As a large frame does that was compiled without probes. */
static void write_below_the_stack(struct fiber *fiber, struct job *job)
{
    *(volatile char *)(fiber->stack.bottom - job->seed) = 1;
}

static const char *guard_end;

static void exit_if_in_guard(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    const char *address = info->si_addr;
    _exit(address < guard_end && address >= guard_end - 64 * KIB ? 42 : 1);
}

/* The guard is made before the fork, and another fiber's stack lies below it. */
static void assert_hits_guard(struct fiber_pool *pool, void (*run)(struct fiber *, struct job *),
                              uint64_t bytes)
{
    struct fiber *one = start(pool, wait_once, 1);
    struct fiber *other = start(pool, wait_once, 2);
    struct fiber *lower = one < other ? one : other;
    struct fiber *upper = one < other ? other : one;
    guard_end = upper->stack.bottom;
    finish(pool, upper);

    pid_t child = fork();
    if (child == 0) {
        static char signal_stack[256 * KIB];
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
        struct sigaction action = {.sa_sigaction = exit_if_in_guard,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK};
        sigaction(SIGSEGV, &action, NULL);
        start(pool, run, bytes);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 42);
    finish(pool, lower);
}

static void assert_guards_work(struct fiber_pool *pool)
{
    assert_hits_guard(pool, recurse, 2 * STACK_BYTES);
    assert_hits_guard(pool, write_below_the_stack, 1);
    assert_hits_guard(pool, write_below_the_stack, 64 * KIB);
}

static void trim_all(struct fiber_pool *pool)
{
    while (tai_fiber_pool_trim(pool)) {
    }
}

TEST(an_overflow_hits_the_guard_whatever_the_kernel_makes_of_the_advice)
{
    for (enum guard_regions kind = 0; kind <= GUARD_REGIONS_IGNORED; kind++) {
        stack_faults.guard_regions = kind;
        struct fiber_pool *pool = new_pool();
        assert_guards_work(pool);

        /* A stack that was purged still has its guard. */
        struct fiber *keeper = start(pool, wait_once, 0);
        trim_all(pool);
        assert_guards_work(pool);
        finish(pool, keeper);
        tai_fiber_pool_free(pool);
    }
    stack_faults.guard_regions = GUARD_REGIONS_AS_THE_KERNEL_HAS;
}

TEST(a_guard_region_that_is_refused_later_is_replaced)
{
    struct fiber_pool *pool = new_pool();
    stack_faults.guard_regions = GUARD_REGIONS_REFUSED;
    assert_guards_work(pool);
    stack_faults.guard_regions = GUARD_REGIONS_AS_THE_KERNEL_HAS;
    tai_fiber_pool_free(pool);
}

TEST(a_forked_child_resumes_a_waiting_fiber)
{
    struct fiber_pool *pool = new_pool();
    struct fiber *fiber = start(pool, wait_once, 42);
    pid_t child = fork();
    if (child == 0)
        _exit((int)finish(pool, fiber));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 42);
    assert_int_equal(finish(pool, fiber), 42);
    tai_fiber_pool_free(pool);
}

/* Takes enough fibers for two mappings, and tries again after a failure. Returns the failures. */
static size_t take_despite_failures(void)
{
    size_t failures = 0;
    struct fiber_pool *pool;
    while (!(pool = tai_fiber_pool_new(4 * MIB, run_job, &error)))
        failures++;
    for (size_t i = 0; i < 5; i++) {
        while (!(crowd[i] = fiber_take(pool, &error)))
            failures++;
        *job_of(crowd[i]) = (struct job){.run = wait_once, .seed = i};
    }
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(finish(pool, crowd[i]), i);
    tai_fiber_pool_free(pool);
    assert_true(all_is_freed());
    return failures;
}

TEST(each_mapping_and_each_guard_can_fail)
{
    for (size_t call = 1; call <= 8; call++) {
        stack_faults.fail_at = stack_faults.calls + call;
        assert_int_equal(take_despite_failures(), call <= 2 + 5);
        assert_int_equal(error.view.code, TA_ENOMEM);
        assert_contains(error.view.message, "a stack of 4 MiB");
    }
    stack_faults.fail_at = 0;
}

TEST(each_allocation_can_fail)
{
    for (size_t allocation = 1; allocation <= 4; allocation++) {
        memory.fail_at = memory.allocations + allocation;
        assert_int_equal(take_despite_failures(), allocation <= 1 + 2);
        assert_int_equal(error.view.code, TA_ENOMEM);
    }
    memory.fail_at = 0;
}

TEST(a_stack_larger_than_the_address_space_is_refused)
{
    struct fiber_pool *pool = tai_fiber_pool_new(SIZE_MAX, run_job, &error);
    const char *limit;
    assert_int_equal(tai_fiber_pool_capacity(pool, &limit), 0);
    assert_string_equal(limit, "the address space");
    assert_null(fiber_take(pool, &error));
    assert_int_equal(error.view.code, TA_ENOMEM);
    assert_contains(error.view.message, "cannot map a stack");
    tai_fiber_pool_free(pool);
}

static size_t number_in(const char *path)
{
    char text[32] = "";
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    assert_non_null(fgets(text, sizeof text, file));
    fclose(file);
    return strtoul(text, NULL, 10);
}

TEST(without_guard_regions_stacks_leave_half_of_the_mappings)
{
    stack_faults.guard_regions = GUARD_REGIONS_REFUSED;
    struct fiber_pool *pool = new_pool();
    stack_faults.guard_regions = GUARD_REGIONS_AS_THE_KERNEL_HAS;
    const char *limit;
    size_t capacity = tai_fiber_pool_capacity(pool, &limit);
    assert_in_range(capacity, 1000, number_in("/proc/sys/vm/max_map_count") / 4);
    if (strcmp(limit, "ThreadSanitizer") != 0)
        assert_string_equal(limit, sizeof(void *) == 4 ? "the address space" : "vm.max_map_count");
    tai_fiber_pool_free(pool);
}

enum page_state { UNMAPPED, EMPTY, RESIDENT };

/* With larger pages, qemu still reports on each 4 KiB. */
static enum page_state state_of(const struct fiber *fiber)
{
    size_t page = (size_t)getpagesize();
    unsigned char resident[64 * KIB / 4096] = {0};
    if (mincore((char *)fiber - (uintptr_t)fiber % page, page, resident) != 0)
        return UNMAPPED;
    return memchr(resident, 1, sizeof resident) ? RESIDENT : EMPTY;
}

TEST(a_trim_releases_only_stacks_that_were_not_used_since_the_last)
{
    struct fiber_pool *pool = new_pool();
    assert_false(tai_fiber_pool_trim(pool));
    struct fiber *busy = start(pool, wait_once, 1);
    struct fiber *spare = start(pool, wait_once, 2);
    finish(pool, spare);
    finish(pool, busy);
    assert_true(tai_fiber_pool_trim(pool));
    assert_int_equal(state_of(spare), RESIDENT);

    assert_int_equal(finish(pool, start(pool, wait_once, 3)), 3);
    assert_true(tai_fiber_pool_trim(pool));
    assert_int_equal(state_of(spare), EMPTY);
    assert_int_equal(state_of(busy), RESIDENT);

    assert_false(tai_fiber_pool_trim(pool));
    assert_int_equal(state_of(busy), UNMAPPED);
    tai_fiber_pool_free(pool);
}

TEST(a_crowd_is_released_in_bounded_steps_around_those_that_still_wait)
{
    struct fiber_pool *pool = new_pool();
    for (size_t i = 0; i < CROWD; i++)
        crowd[i] = start(pool, wait_once, i);
    for (size_t i = 0; i < CROWD; i++) {
        if (i % 100 != 0)
            assert_int_equal(finish(pool, crowd[i]), i);
    }
    assert_true(tai_fiber_pool_trim(pool));
    assert_false(fiber_pool_trim_is_behind(pool));
    assert_true(tai_fiber_pool_trim(pool));
    assert_true(fiber_pool_trim_is_behind(pool));
    while (fiber_pool_trim_is_behind(pool))
        tai_fiber_pool_trim(pool);
    for (size_t i = 0; i < CROWD; i++)
        assert_int_equal(state_of(crowd[i]) == RESIDENT, i % 100 == 0);

    for (size_t i = 0; i < CROWD; i += 100)
        assert_int_equal(finish(pool, crowd[i]), i);
    trim_all(pool);
    for (size_t i = 0; i < CROWD; i++)
        assert_int_equal(state_of(crowd[i]), UNMAPPED);
    tai_fiber_pool_free(pool);
}
