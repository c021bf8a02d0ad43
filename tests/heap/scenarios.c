/*
 * What test_heap.py runs, each in a process of its own: scenarios NAME [NUMBER].
 * It is built twice: on ta_alloc, and with ON_MALLOC for running under LD_PRELOAD.
 */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <tellask/sim.h>
#include <tellask/tellask.h>
#include <unistd.h>

/* Through pointers, so that the compiler neither removes nor judges the faults made on purpose. */
#ifdef ON_MALLOC
static void *(*volatile get)(size_t) = malloc;
static void (*volatile put)(void *) = free;
#define purge() malloc_trim(0)
#ifndef __GLIBC__
int malloc_trim(size_t pad) __attribute__((weak)); /* only the preloaded library has these */
void *pvalloc(size_t size) __attribute__((weak));
#endif
#else
static void *(*volatile get)(size_t) = ta_alloc;
static void (*volatile put)(void *) = ta_free;
#define purge() ta_heap_purge()
#endif

#define REQUIRE(holds) require(holds, #holds)
#define MIB ((size_t)1 << 20)

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "does not hold: %s\n", what);
    _Exit(1);
}

static bool is_filled(const volatile char *block, size_t size, char byte)
{
    while (size > 0 && block[size - 1] == byte)
        size--;
    return size == 0;
}

static char *announced(size_t size)
{
    char *block = memset(get(size), 'x', size);
    printf("%p\n", (void *)block);
    fflush(stdout);
    return block;
}

static char *freed(size_t size)
{
    char *block = memset(get(size), 'x', size);
    put(block);
    return block;
}

static void churn(size_t size, size_t rounds)
{
    while (rounds-- > 0)
        put(get(size));
}

static size_t rounds_until(const void *victim, size_t size)
{
    for (size_t rounds = 1;; rounds++) {
        void *block = get(size);
        put(block);
        if (block == victim)
            return rounds;
    }
}

static void erase(size_t size)
{
    puts(is_filled(freed(size), size, 0) ? "erased" : "intact");
}

static void spray(size_t warm_up)
{
    churn(333, warm_up);
    const char *victim = freed(333);
    for (int i = 0; i < 400000; i++)
        REQUIRE(get(333) != victim);
}

static void push_through(size_t trials)
{
    while (trials-- > 0)
        printf("%zu\n", rounds_until(freed(333), 333));
}

/* 256 MiB of each of `count` other sizes go by, between the free and the push. */
static void flush_with_other_sizes(size_t count)
{
    static const size_t sizes[] = {128 << 10, 100 << 10, 4096, 1000, 320};
    churn(333, 300000);
    const char *victim = freed(333);
    for (size_t i = 0; i < count; i++)
        churn(sizes[i], 2048 * ((size_t)128 << 10) / sizes[i]);
    printf("%zu\n", rounds_until(victim, 333));
}

static void write_after_free(size_t size)
{
    char *block = announced(size);
    put(block);
    block[size - 1] = 1;
    churn(size, 400 * MIB / size);
}

static void write_after_free_and_only_free(size_t size)
{
    static void *others[200000];
    for (size_t i = 0; i < 200000; i++)
        others[i] = get(size);
    char *block = announced(size);
    put(block);
    block[size - 1] = 1;
    for (size_t i = 0; i < 200000; i++)
        put(others[i]);
}

static void double_free(size_t size)
{
    char *block = announced(size);
    put(block);
    churn(size, 100);
    put(block);
}

static void free_inside(size_t size)
{
    put(announced(size) + 16);
}

static void free_foreign(size_t size)
{
    put(&size);
}

static void read_after_free(size_t size)
{
    const volatile char *block = freed(size);
    churn(size, 100);
    printf("%d\n", block[0]);
}

static size_t status_bytes(const char *name)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/status", "r");
    while (strncmp(line, name, strlen(name)) != 0)
        REQUIRE(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtoul(line + strlen(name), NULL, 10) * 1024;
}

static size_t resident_bytes(void)
{
    return status_bytes("VmRSS:");
}

/* Prints resident MiB: at the start, after a little use, after much use of many sizes. */
static void memory(size_t unused)
{
    (void)unused;
    printf("%zu\n", resident_bytes() / MIB);
    churn(333, 1000);
    printf("%zu\n", resident_bytes() / MIB);
    for (size_t size = 48; size < 4 * MIB; size *= 3)
        for (size_t i = 0; i < 150 * MIB / size; i++)
            freed(size);
    printf("%zu\n", resident_bytes() / MIB);
}

static void *reserve(size_t size)
{
    void *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages; /* NOLINT(performance-no-int-to-ptr) */
}

/* An emulator ignores the limit. Its address space is small, so this uses up the rest instead. */
static void limit_addresses(size_t size)
{
    struct rlimit limit = {size, size};
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0 && getrlimit(RLIMIT_AS, &limit) == 0);
    if (limit.rlim_cur == size)
        return;
    void *kept = reserve(size);
    for (size_t step = 256 * MIB, count = 0; step >= MIB; step /= 2)
        while (reserve(step))
            REQUIRE(++count < 1000);
    REQUIRE(kept && munmap(kept, size) == 0);
}

/* Prints the MiB that others can still map before large blocks are freed, and after. */
static void addresses(size_t size)
{
    for (int round = 0; round < 2; round++) {
        static void *taken[4096];
        size_t count = 0;
        while (count < 4096 && (taken[count] = reserve(MIB)))
            count++;
        printf("%zu\n", count);
        while (count > 0)
            munmap(taken[--count], MIB);
        churn(size, 2000 * MIB / size);
    }
}

/* With 100 MiB of addresses to live in, a full quarantine must make way for 80 MiB of blocks. */
static void scarcity(size_t size)
{
    limit_addresses(100 * MIB);
    churn(333, 400000);
    churn(MIB, 200);
    size_t got = 0;
    while (get(size))
        got += size;
    REQUIRE(got >= 80 * MIB);
}

static void impossible_size(size_t unused)
{
    (void)unused;
    const char *victim = freed(333);
    REQUIRE(!get(SIZE_MAX) && !get(SIZE_MAX - 4096) && !get(SIZE_MAX / 2 + 1));
    REQUIRE(sizeof(size_t) == 4 || !get(SIZE_MAX / 16));
    printf("%zu\n", rounds_until(victim, 333));
}

/* Prints resident MiB: at the start, with a full quarantine, and after a purge. */
static void purge_when_full(size_t size)
{
    printf("%zu\n", resident_bytes() / MIB);
    for (size_t i = 0; i < 80 * MIB / size; i++)
        freed(size);
    printf("%zu\n", resident_bytes() / MIB);
    purge();
    printf("%zu\n", resident_bytes() / MIB);
}

/* Live blocks lie between quarantined ones, and must survive while the queue turns over. */
static void purge_among_live_blocks(size_t size)
{
    static char *live[200];
    for (size_t round = 0; round < 2000; round++) {
        char **place = &live[round * 7 % 200];
        REQUIRE(!*place || is_filled(*place, size, 'l'));
        put(*place);
        *place = memset(get(size), 'l', size);
        churn(size, round % 13 * 1024 / size + round % 3);
        if (round % 10 == 0)
            purge();
    }
}

static void push_through_with_purges(size_t trials)
{
    churn(333, 300000);
    while (trials-- > 0) {
        const char *victim = freed(333);
        size_t rounds = 1;
        for (; freed(333) != victim; rounds++)
            if (rounds % 40000 == 1)
                purge();
        printf("%zu\n", rounds);
    }
}

/* Returns a block in the middle of pages that are all in quarantine. */
static char *freed_among_others(size_t size)
{
    churn(size, MIB / 4 / size);
    char *block = announced(size);
    put(block);
    churn(size, MIB / 4 / size);
    return block;
}

static void write_then_purge(size_t size)
{
    freed_among_others(size)[size - 1] = 1;
    purge();
}

static void purge_then_write(size_t size)
{
    char *block = freed_among_others(size);
    purge();
    block[size - 1] = 1;
    purge();
    churn(size, 400 * MIB / size);
}

static void purge_then_free_again(size_t size)
{
    char *block = freed_among_others(size);
    purge();
    put(block);
}

/* Threads swap blocks through these, so that most are freed by another than their maker. */
static _Atomic(size_t *) swapped[1024];
static atomic_bool stopping;

static void *swap_blocks(void *rounds)
{
    uint64_t seed = (uint64_t)(uintptr_t)&seed;
    for (size_t round = 0; round < *(size_t *)rounds && !stopping; round++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        size_t size = 16 + (size_t)(seed >> 20) % (round % 500 == 0 ? 300000 : 700);
        size_t *block = memset(get(size), (char)size, size);
        *block = size;
        block = atomic_exchange(&swapped[seed >> 54], block);
        REQUIRE(!block || is_filled((char *)(block + 1), *block - sizeof *block, (char)*block));
        put(block);
    }
    return NULL;
}

static void threads(size_t rounds)
{
    for (int generation = 0; generation < 50; generation++) {
        pthread_t all[4];
        for (size_t i = 0; i < 4; i++)
            REQUIRE(pthread_create(&all[i], NULL, swap_blocks, &rounds) == 0);
        for (size_t i = 0; i < 4; i++)
            pthread_join(all[i], NULL);
    }
    printf("%zu\n", resident_bytes() / MIB);
}

static void wait_for_success(pid_t child)
{
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void fork_among_threads(size_t forks)
{
    pthread_t all[2];
    size_t for_ever = SIZE_MAX;
    for (size_t i = 0; i < 2; i++)
        REQUIRE(pthread_create(&all[i], NULL, swap_blocks, &for_ever) == 0);
    while (forks-- > 0) {
        pid_t child = fork();
        if (child == 0) {
            alarm(30);
            swap_blocks(&(size_t){3000});
            _Exit(0);
        }
        wait_for_success(child);
    }
    stopping = true;
    for (size_t i = 0; i < 2; i++)
        pthread_join(all[i], NULL);
}

/* Each child prints a hash of the next addresses that it gets. */
static void fork_and_draw(size_t forks)
{
    churn(333, 300001);
    while (forks-- > 0) {
        pid_t child = fork();
        if (child == 0) {
            uintptr_t hash = 0;
            for (int i = 0; i < 190; i++)
                hash = hash * 31 + (uintptr_t)freed(333);
            dprintf(STDOUT_FILENO, "%zu\n", (size_t)hash);
            _Exit(0);
        }
        wait_for_success(child);
    }
}

#ifdef ON_MALLOC
static void check_alignment(void)
{
    for (size_t alignment = 8; alignment <= 4 * MIB; alignment *= 2) {
        for (size_t size = 0; size < 400000; size = size * 7 + 1) {
            void *blocks[3] = {aligned_alloc(alignment, size), memalign(alignment, size)};
            REQUIRE(posix_memalign(&blocks[2], alignment, size) == 0);
            for (size_t i = 0; i < 3; i++) {
                REQUIRE(blocks[i] && (uintptr_t)blocks[i] % alignment == 0);
                REQUIRE(malloc_usable_size(blocks[i]) >= size);
                put(memset(blocks[i], 1, malloc_usable_size(blocks[i])));
            }
        }
    }
    void *block = NULL;
    volatile size_t odd = 24;
    REQUIRE(posix_memalign(&block, odd, 1) == EINVAL &&
            posix_memalign(&block, odd / 12, 1) == EINVAL);
    REQUIRE(!aligned_alloc(odd, 1) && errno == EINVAL);
    size_t page = (size_t)getpagesize();
    REQUIRE((uintptr_t)valloc(1) % page == 0 && malloc_usable_size(pvalloc(1)) >= page);
}

static void family(size_t unused)
{
    (void)unused;
    static void *(*volatile resize)(void *, size_t) = realloc;
    volatile size_t half = SIZE_MAX / 2 + 2;
    check_alignment();
    REQUIRE(!calloc(half, 2) && errno == ENOMEM);
    REQUIRE(get(0) && get(0) != get(0));

    char *block = memset(get(1), 'r', 1);
    size_t size = 1;
    for (; size < 50 * MIB; size *= 3) {
        block = resize(block, size * 3);
        REQUIRE(is_filled(block, size, 'r'));
        memset(block, 'r', size * 3);
        put(memset(get(size), 'd', size));
        char *zeros = calloc(size, 1);
        REQUIRE(is_filled(zeros, size, 0));
        put(zeros);
    }
    REQUIRE(!resize(block, half) && !reallocarray(NULL, half, 2) && errno == ENOMEM);
    for (; size > 0; size /= 5)
        REQUIRE(is_filled(block = resize(block, size), size, 'r'));
    errno = EDOM;
    REQUIRE(!resize(block, 0) && errno == EDOM);
}

static void read_after_realloc(size_t size)
{
    static void *(*volatile resize)(void *, size_t) = realloc;
    char *block = memset(get(size), 'x', size);
    REQUIRE(resize(block, size * 50) != block);
    printf("%d\n", *(volatile char *)block);
}
#else
/* Prints the pages that the heap touches to start, and to give out a block of the smallest sizes.
 */
static void first_pages(size_t sizes)
{
    status_bytes("RssAnon:");
    size_t before = status_bytes("RssAnon:");
    for (size_t i = 1; i <= sizes; i++)
        get(16 * i);
    printf("%zu\n", (status_bytes("RssAnon:") - before) / (size_t)getpagesize());
}

static void print_statistics(void)
{
    ta_heap_stats total;
    ta_heap_stats sizes[128];
    size_t count = ta_heap_statistics(&total, sizes, 128);
    REQUIRE(count <= 128);
    sizes[count] = total;
    for (const ta_heap_stats *each = sizes; each <= sizes + count; each++)
        if (each->held_blocks + each->released_blocks > 0)
            printf("%zd %zu %zu %zu %zu\n", (ssize_t)each->block_size, each->held_blocks,
                   each->held_bytes, (size_t)each->released_blocks, (size_t)each->released_bytes);
}

static void statistics(size_t budget)
{
    ta_heap_configure(&(ta_heap_options){.quarantine_bytes = budget});
    churn(100, 10);
    churn(333, 300000);
    churn(MIB, 3);
    print_statistics();
}

/* Prints the bytes in quarantine after 600 MiB were freed. Nothing is written to them. */
static void large_budget(size_t budget)
{
    ta_heap_configure(&(ta_heap_options){.quarantine_bytes = budget * MIB, .no_erase = true});
    churn(64 << 10, 9600);
    ta_heap_stats total;
    ta_heap_statistics(&total, NULL, 0);
    printf("%zu\n", total.held_bytes);
}

static void drain(size_t size)
{
    char *block = announced(size);
    put(block);
    block[size - 1] = 1;
    ta_heap_drain();
}

static void configure(size_t which)
{
    ta_heap_configure(&(ta_heap_options){0, which == 0, which == 1, which == 2});
    char *block = freed(333);
    printf("%s ", is_filled(block, 333, 0) ? "erased" : "intact");
    puts(get(333) == block ? "reused" : "held");
    fflush(stdout);
    drain(64);
}

static void small_runtime(size_t memory_budget)
{
    ta_close(ta_open(&(ta_options){.memory_budget = memory_budget}));
    churn(333, 300000);
    print_statistics();
}

/* Prints what ta_timeout says: at first, after a little was freed, and after much. */
static void timeouts(size_t unused)
{
    (void)unused;
    ta_ctx *cx = ta_open(NULL);
    printf("%d\n", ta_timeout(cx));
    churn(333, 1000);
    printf("%d\n", ta_timeout(cx));
    churn(333, 30000);
    printf("%d\n", ta_timeout(cx));
}

/* Prints the milliseconds that ta_run takes when only a purge is left to do. */
static void run_ends(size_t unused)
{
    (void)unused;
    ta_ctx *cx = ta_open(NULL);
    churn(333, 30000);
    ta_poll(cx, 0);
    uint64_t start = ta_now(cx);
    REQUIRE(ta_run(cx) == 0);
    printf("%d\n", (int)((ta_now(cx) - start) / 1000000));
}

/* Prints a simulated loop's timeout, and its clock after one long wait. */
static void simulated(size_t rounds)
{
    ta_sim *sim = ta_sim_open(&(ta_sim_options){.seed = 1});
    ta_ctx *cx = ta_sim_host(sim, "alone", NULL);
    churn(333, rounds);
    printf("%d\n", ta_timeout(cx));
    ta_poll(cx, 60000);
    printf("%llu\n", (unsigned long long)ta_now(cx));
}

/* The likeliest mistake: to keep what a turn only borrowed. */
static void keep_borrowed(size_t unused)
{
    (void)unused;
    ta_ctx *cx = ta_open(NULL);
    const char *kept = ta_fmt(cx, "secret");
    for (int i = 0; i < 1000; i++) {
        memset(ta_scratch(cx, 1000), 'x', 1000);
        ta_poll(cx, 0);
    }
    puts(is_filled(kept, 6, 0) ? "erased" : "intact");
    ta_close(cx);
}

/* Its pages serve the next block of that size. */
static void keep_borrowed_large(size_t size)
{
    ta_ctx *cx = ta_open(NULL);
    const volatile char *kept = memset(ta_scratch(cx, size), 'x', size);
    ta_poll(cx, 0);
    REQUIRE(!get(SIZE_MAX - size));
    puts(is_filled(get(size), size, 0) ? "erased" : "intact");
    fflush(stdout);
    printf("%d\n", kept[0]);
}
#endif

#define SCENARIO(name) {#name, name},

static const struct {
    const char *name;
    void (*run)(size_t);
} scenarios[] = {
    /* clang-format off */
    SCENARIO(erase) SCENARIO(spray) SCENARIO(push_through) SCENARIO(flush_with_other_sizes)
    SCENARIO(write_after_free) SCENARIO(write_after_free_and_only_free) SCENARIO(double_free)
    SCENARIO(free_inside) SCENARIO(free_foreign) SCENARIO(read_after_free) SCENARIO(memory)
    SCENARIO(scarcity) SCENARIO(impossible_size) SCENARIO(threads) SCENARIO(fork_among_threads)
    SCENARIO(fork_and_draw) SCENARIO(addresses) SCENARIO(purge_when_full)
    SCENARIO(purge_among_live_blocks) SCENARIO(push_through_with_purges) SCENARIO(write_then_purge)
    SCENARIO(purge_then_write) SCENARIO(purge_then_free_again)
#ifdef ON_MALLOC
    SCENARIO(family) SCENARIO(read_after_realloc)
#else
    SCENARIO(statistics) SCENARIO(drain) SCENARIO(configure) SCENARIO(small_runtime)
    SCENARIO(timeouts) SCENARIO(run_ends) SCENARIO(simulated) SCENARIO(first_pages)
    SCENARIO(keep_borrowed) SCENARIO(keep_borrowed_large) SCENARIO(large_budget)
#endif
    /* clang-format on */
};

int main(int argc, char **argv)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run(argc > 2 ? strtoul(argv[2], NULL, 10) : 0);
            return 0;
        }
    }
    return 2;
}
