/*
 * The other way to build the heap: the same quarantine as a layer over the next allocator in
 * LD_PRELOAD. It is here to be measured against, and is the least that such a layer could do: one
 * queue a thread for all sizes, no locks, and no search for double or invalid frees.
 */
#include <dlfcn.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { BUDGET = 64 << 20, RING = 1 << 22, AHEAD = 8, LARGEST = 120 << 10 };

struct held {
    char *block;
    size_t size;
};

static _Thread_local struct {
    struct held *ring;
    size_t head, count, bytes;
    uint64_t seed;
    struct held leaving[AHEAD]; /* drawn early, so that they can be fetched */
} own __attribute__((tls_model("initial-exec")));

static void (*next_free)(void *);

__attribute__((constructor)) static void find_next(void)
{
    *(void **)&next_free = dlsym(RTLD_NEXT, "free");
}

static void release_one(void)
{
    own.seed = own.seed * 6364136223846793005U + 1442695040888963407U;
    struct held *chosen = &own.ring[(own.head + ((own.seed >> 32) * (own.count / 2) >> 32)) % RING];
    struct held *place = &own.leaving[own.head % AHEAD];
    struct held due = *place;
    *place = *chosen;
    *chosen = own.ring[own.head++ % RING];
    own.count--;
    own.bytes -= place->size + sizeof(void *);
    for (size_t at = 0; at < place->size && at < 512; at += 64)
        __builtin_prefetch(place->block + at, 1);

    if (due.block && (due.block[0] || memcmp(due.block, due.block + 1, due.size - 1) != 0))
        abort();
    next_free(due.block);
}

void free(void *block) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    if (!block || !next_free)
        return;
    size_t size = malloc_usable_size(block);
    if (size > LARGEST) {
        next_free(block);
        return;
    }
    if (!own.ring)
        own.ring = mmap(NULL, RING * sizeof *own.ring, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    own.ring[(own.head + own.count++) % RING] = (struct held){memset(block, 0, size), size};
    own.bytes += size + sizeof(void *);
    while (own.bytes > BUDGET || own.count == RING)
        release_one();
}
