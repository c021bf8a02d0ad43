/*
 * Attacks and churn on whichever malloc is preloaded.
 *
 *     spray           prints the allocation that got the freed address, or 0
 *     push TRIALS     prints, for each trial, the rounds until the freed address came back
 *     churn THREADS   prints frees and allocations, in pairs, a second
 */
#include "../bench.h"

#include <pthread.h>

enum { VICTIM = 333, SPRAY = 400000, GIVE_UP = 20000000, LIVE = 4096, CHURN = 2000000 };

static void *(*volatile get)(size_t) = malloc;
static void (*volatile put)(void *) = free;

static void spray(void)
{
    void *victim = get(VICTIM);
    put(victim);
    int found = 0;
    for (int i = 1; i <= SPRAY && !found; i++)
        found = get(VICTIM) == victim ? i : 0;
    bench_report(found);
}

static void push(long trials)
{
    while (trials-- > 0) {
        void *victim = get(VICTIM);
        put(victim);
        int rounds = 0;
        for (void *block = NULL; block != victim && rounds < GIVE_UP; rounds++)
            put(block = get(VICTIM));
        printf("%d ", rounds);
    }
    puts("");
}

/* Replaces a random one of its live blocks, of 16 to 1,024 bytes and mostly small, again and again.
 */
static void *churn(void *first_seed)
{
    static _Thread_local uint64_t *live[LIVE];
    uint64_t seed = *(uint64_t *)first_seed;
    for (int round = 0; round < CHURN; round++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        size_t index = (seed >> 33) % LIVE;
        size_t size = 16 + (seed >> 45) % ((size_t)1009 >> (seed >> 62));
        bench_check(!live[index] || *live[index] == index, "a block's contents");
        put(live[index]);
        live[index] = memset(get(size), 1, size);
        *live[index] = index;
    }
    return NULL;
}

static double time_churn(size_t count)
{
    pthread_t threads[8];
    uint64_t seeds[] = {1, 2, 3, 4, 5, 6, 7, 8};
    bench_check(count <= 8, "the number of threads");
    double start = bench_now();
    for (size_t i = 0; i < count; i++)
        bench_check(pthread_create(&threads[i], NULL, churn, &seeds[i]) == 0, "a thread");
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return (double)count * CHURN / (bench_now() - start);
}

int main(int argc, char **argv)
{
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    bench_check(argc > 1, "the arguments");
    if (strcmp(argv[1], "spray") == 0) {
        spray();
    } else if (strcmp(argv[1], "push") == 0) {
        push(number);
    } else {
        time_churn((size_t)number); /* fills the quarantine */
        bench_report(time_churn((size_t)number));
    }
    return 0;
}
