/*
 * What fibers need from the kernel and the processor.
 *
 * - Nothing here allocates or changes errno.
 */
#include "fiber/system.h"

#include "heap/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif
#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

enum { DEFAULT_MAX_MAP_COUNT = 65530 };

/* Without MAP_NORESERVE, fork would fail once the stacks' addresses exceed the machine's memory. */
void *tai_fiber_map(size_t size)
{
    int saved = errno;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    errno = saved;
    if (pages == MAP_FAILED) /* NOLINT(performance-no-int-to-ptr) */
        return NULL;
    tai_heap_refuse_huge_pages(pages, size);
    return pages;
}

/* An emulator may accept advice and ignore it, so this checks that the page cannot be read. */
bool tai_fiber_has_guard_regions(void)
{
    size_t size = tai_heap_page_size();
    void *page = tai_heap_map(size, 0);
    if (!page)
        return false;
    int saved = errno;
    bool works = madvise(page, size, MADV_GUARD_INSTALL) == 0 &&
                 madvise(page, size, MADV_POPULATE_READ) != 0 && errno == EFAULT;
    errno = saved;
    tai_heap_unmap(page, size);
    return works;
}

/* The kernel refuses a guard region in locked memory, as after mlockall. */
bool tai_fiber_guard(void *pages, size_t size, bool has_guard_regions)
{
    int saved = errno;
    bool done = (has_guard_regions && madvise(pages, size, MADV_GUARD_INSTALL) == 0) ||
                mprotect(pages, size, PROT_NONE) == 0;
    errno = saved;
    return done;
}

/* The kernel puts the bytes of AT_RANDOM on the first stack, which is near the highest address. */
size_t tai_fiber_address_space(void)
{
    size_t size = getauxval(AT_RANDOM);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        size = size_up_to(limit.rlim_cur, size);
    return size;
}

size_t tai_fiber_max_map_count(void)
{
    int saved = errno;
    char text[24] = "";
    int file = open("/proc/sys/vm/max_map_count", O_RDONLY | O_CLOEXEC);
    size_t count = 0;
    if (file >= 0) {
        if (read(file, text, sizeof text - 1) > 0)
            count = strtoul(text, NULL, 10);
        close(file);
    }
    errno = saved;
    return count > 0 ? count : DEFAULT_MAX_MAP_COUNT;
}

/* Each instruction does nothing on a processor that lacks the feature. */
bool tai_fiber_has_shadow_stack(void)
{
#if defined(__x86_64__)
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer));
    return pointer != 0;
#elif defined(__aarch64__)
    register uint64_t missing __asm__("x16") = 1;
    __asm__ volatile("hint #40" : "+r"(missing)); /* chkfeat x16 */
    return missing == 0;
#else
    return false;
#endif
}
