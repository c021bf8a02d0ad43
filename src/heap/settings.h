/*
 * The heap's settings. TELLASK_HEAP overrides the program's options, which override the defaults.
 *
 * - They may change at any time, because each block records whether it was erased.
 */
#ifndef HEAP_SETTINGS_H
#define HEAP_SETTINGS_H

#include "base/compiler.h"

#include <stdatomic.h>

struct settings {
    atomic_size_t budget; /* 0: no quarantine */
    atomic_bool erases;
    atomic_bool checks;
};

extern struct settings tai_settings __attribute__((visibility("hidden")));

#define relaxed_load(object) atomic_load_explicit(object, memory_order_relaxed)
#define relaxed_store(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
#define setting(name) relaxed_load(&tai_settings.name)

/* A small quarantine suggests that memory is scarce, so the heap then caches less. */
static inline bool memory_is_scarce(void)
{
    size_t budget = setting(budget);
    return budget > 0 && budget < 4 * MIB;
}

/* The values from TELLASK_HEAP. -1 means not set. */
struct overrides {
    int64_t budget;
    int erases;
    int checks;
};

/* Returns NULL on success. Otherwise it returns the malformed item, and sets nothing. */
const char *tai_settings_parse(const char *text, struct overrides *overrides);

/* Reads the environment, once, before the first allocation. */
void tai_settings_start(void);

#endif
