/*
 * The linker's --wrap sends the library's calls here.
 */
#include "fiber/faults.h"

#include "fiber/system.h"

#include <errno.h>
#include <sys/mman.h>

enum { GUARD_INSTALL = 102 };

struct stack_faults stack_faults;

/* NOLINTBEGIN(*reserved-identifier,cert-dcl*) */
__typeof__(tai_fiber_map) __real_tai_fiber_map, __wrap_tai_fiber_map;
__typeof__(tai_fiber_guard) __real_tai_fiber_guard, __wrap_tai_fiber_guard;
__typeof__(madvise) __real_madvise, __wrap_madvise;

static bool fails(void)
{
    return ++stack_faults.calls == stack_faults.fail_at;
}

void *__wrap_tai_fiber_map(size_t size)
{
    return fails() ? NULL : __real_tai_fiber_map(size);
}

bool __wrap_tai_fiber_guard(void *pages, size_t size, bool has_guard_regions)
{
    return !fails() && __real_tai_fiber_guard(pages, size, has_guard_regions);
}

int __wrap_madvise(void *pages, size_t size, int advice)
{
    if (advice != GUARD_INSTALL || stack_faults.guard_regions == GUARD_REGIONS_AS_THE_KERNEL_HAS)
        return __real_madvise(pages, size, advice);
    if (stack_faults.guard_regions == GUARD_REGIONS_IGNORED)
        return 0;
    errno = EINVAL;
    return -1;
}
/* NOLINTEND(*reserved-identifier,cert-dcl*) */
