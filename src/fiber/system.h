/*
 * What fibers need from the kernel and the processor. Nothing here allocates or changes errno.
 */
#ifndef FIBER_SYSTEM_H
#define FIBER_SYSTEM_H

#include "base/compiler.h"

/* Maps memory for stacks; NULL on failure. */
void *tai_fiber_map(size_t size);

/* Whether MADV_GUARD_INSTALL works. It came with Linux 6.13. */
bool tai_fiber_has_guard_regions(void);

/* Makes any access to the pages fault. */
bool tai_fiber_guard(void *pages, size_t size, bool has_guard_regions);

/* The process's limits. */
size_t tai_fiber_address_space(void);
size_t tai_fiber_max_map_count(void);

/* Whether the processor checks this thread's returns: Intel's CET, or ARM's GCS. */
bool tai_fiber_has_shadow_stack(void);

#endif
