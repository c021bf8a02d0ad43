/*
 * Faults in the system calls that make stacks. Each test whose name has "fiber" or "await" links
 * this.
 */
#ifndef TESTS_FIBER_FAULTS_H
#define TESTS_FIBER_FAULTS_H

#include <stdatomic.h>
#include <stddef.h>

enum guard_regions {
    GUARD_REGIONS_AS_THE_KERNEL_HAS,
    GUARD_REGIONS_REFUSED, /* as before Linux 6.13 */
    GUARD_REGIONS_IGNORED, /* as under qemu */
};

struct stack_faults {
    atomic_size_t calls; /* counts each mapping of stacks, and each guard */
    size_t fail_at;      /* the number of the call that fails; 0 for none */
    enum guard_regions guard_regions;
};
extern struct stack_faults stack_faults;

#endif
