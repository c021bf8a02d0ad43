/*
 * The heap's system calls: mapping pages, random numbers and fatal errors.
 *
 * - Nothing here allocates or changes errno.
 */
#include "heap/system.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Linux 5.14 added this. An older kernel rejects it, which is harmless. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

size_t tai_heap_page_size(void)
{
    return (size_t)getpagesize();
}

static void *map(void *at, size_t size, int protection, int flags)
{
    int saved = errno;
    void *pages = mmap(at, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    errno = saved;
    return pages == MAP_FAILED ? NULL : pages; /* NOLINT(performance-no-int-to-ptr) */
}

bool tai_heap_unmap(void *pages, size_t size)
{
    int saved = errno;
    bool done = size == 0 || munmap(pages, size) == 0;
    errno = saved;
    return done;
}

void *tai_heap_map(size_t size, size_t alignment)
{
    size_t extra = alignment > tai_heap_page_size() ? alignment : 0;
    char *pages = map(NULL, size_add(size, extra), PROT_READ | PROT_WRITE, 0);
    if (!pages || extra == 0)
        return pages;

    /* The kernel maps downward. Keeping the top lets this mapping merge with the previous one. */
    size_t before = extra - (uintptr_t)pages % alignment;
    tai_heap_unmap(pages, before);
    tai_heap_unmap(pages + before + size, extra - before);
    return pages + before;
}

void *tai_heap_map_fenced(size_t size)
{
    size_t page = tai_heap_page_size();
    size = size_round_up(size, page);
    char *pages = tai_heap_map(size + 2 * page, 0);
    if (!pages)
        return NULL;
    tai_heap_fence(pages, page);
    tai_heap_fence(pages + page + size, page);
    return pages + page;
}

void tai_heap_unmap_fenced(void *pages, size_t size)
{
    size_t page = tai_heap_page_size();
    if (pages)
        tai_heap_unmap((char *)pages - page, size_round_up(size, page) + 2 * page);
}

static bool advise(void *pages, size_t size, int advice)
{
    int saved = errno;
    bool done = madvise(pages, size, advice) == 0;
    errno = saved;
    return done;
}

void tai_heap_populate(void *pages, size_t size)
{
    advise(pages, size, MADV_POPULATE_WRITE);
}

void tai_heap_refuse_huge_pages(void *pages, size_t size)
{
    advise(pages, size, MADV_NOHUGEPAGE);
}

bool tai_heap_purge(void *pages, size_t size)
{
    return advise(pages, size, MADV_DONTNEED);
}

bool tai_heap_fence(void *pages, size_t size)
{
    return map(pages, size, PROT_NONE, MAP_FIXED | MAP_NORESERVE) != NULL;
}

bool tai_heap_fence_vacated(void *pages, size_t size)
{
    void *got = map(pages, size, PROT_NONE, MAP_NORESERVE);
    if (got && got != pages)
        tai_heap_unmap(got, size);
    return got == pages;
}

void *tai_heap_remap(void *pages, size_t size, size_t new_size)
{
    int saved = errno;
    void *moved = mremap(pages, size, new_size, MREMAP_MAYMOVE);
    errno = saved;
    return moved == MAP_FAILED ? NULL : moved; /* NOLINT(performance-no-int-to-ptr) */
}

void *tai_heap_move_pages(void *pages, size_t size)
{
    int saved = errno;
    void *moved = mremap(pages, size, size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
    errno = saved;
    return moved == MAP_FAILED ? NULL : moved; /* NOLINT(performance-no-int-to-ptr) */
}

/* If a sandbox forbids getrandom, this uses the random bytes that the process started with. */
static void refill_without_getrandom(struct rng *rng)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const char *seed = (const char *)getauxval(AT_RANDOM); /* NOLINT(performance-no-int-to-ptr) */
    uint64_t state = (seed ? load_le64(seed) * load_le64(seed + 8) : 0) + (uint64_t)now.tv_nsec;
    for (size_t i = 0; i < count_of(rng->numbers); i++) {
        state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9U + 1;
        rng->numbers[i] = (uint32_t)(state >> 32);
    }
}

/* This uses syscall(), because getrandom() is a cancellation point. */
void tai_rng_refill(struct rng *rng)
{
    int saved = errno;
    for (size_t done = 0; done < sizeof rng->numbers;) {
        long got =
            syscall(SYS_getrandom, (char *)rng->numbers + done, sizeof rng->numbers - done, 0);
        if (got <= 0 && errno != EINTR) {
            refill_without_getrandom(rng);
            break;
        }
        done += got > 0 ? (size_t)got : 0;
    }
    rng->left = count_of(rng->numbers);
    errno = saved;
}

void tai_heap_log(const char *format, ...)
{
    int saved = errno;
    char line[320] = "tellask heap: ";
    size_t size = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + size, sizeof line - size - 1, format, arguments);
    va_end(arguments);
    size = strlen(line);
    line[size] = '\n';
    syscall(SYS_write, STDERR_FILENO, line, size + 1);
    errno = saved;
}

void tai_heap_fault(const char *fault, const void *address, const void *block, size_t size)
{
    if (!block)
        tai_heap_log("%s at %p: it is in no block of this heap (size unknown)", fault, address);
    else if (address == block)
        tai_heap_log("%s at %p: a block of %zu bytes", fault, address, size);
    else
        tai_heap_log("%s at %p: %td bytes into the block of %zu bytes at %p", fault, address,
                     (const char *)address - (const char *)block, size, block);
    abort();
}
