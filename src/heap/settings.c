/*
 * Parsing TELLASK_HEAP, and combining it with the program's options.
 *
 * - Nothing here allocates.
 */
#include "heap/settings.h"

#include "base/text.h"
#include "heap/heap.h"
#include "heap/system.h"

#include <pthread.h>
#include <stdlib.h>
#include <tellask/heap.h>

#define DEFAULT_BUDGET (64 * MIB)

/* A 32-bit process has 3 GiB of addresses, and needs most of them for itself. */
#define LARGEST_BUDGET (ADDRESS_BITS == 32 ? 512 * (int64_t)MIB : LARGEST_SIZE)

struct settings tai_settings;

static struct overrides environment = {-1, -1, -1};
static atomic_size_t chosen_budget; /* by the program; SIZE_MAX for none at all */
static atomic_size_t suggested_budget = DEFAULT_BUDGET;

static int parse_switch(const char *text, size_t size)
{
    if (text_is(text, size, "1") || text_is(text, size, "on"))
        return 1;
    return text_is(text, size, "0") || text_is(text, size, "off") ? 0 : -1;
}

static bool parse_item(const char *item, size_t size, struct overrides *overrides)
{
    const char *sign = memchr(item, '=', size);
    if (!sign) {
        int on = parse_switch(item, size);
        *overrides = (struct overrides){on ? (int64_t)DEFAULT_BUDGET : 0, on, on};
        return on >= 0;
    }
    size_t name_size = (size_t)(sign - item);
    size_t value_size = size - name_size - 1;
    if (text_is(item, name_size, "budget")) {
        overrides->budget =
            parse_switch(sign + 1, value_size) == 0 ? 0 : tai_text_size(sign + 1, value_size);
        return overrides->budget >= 0;
    }
    int on = parse_switch(sign + 1, value_size);
    if (text_is(item, name_size, "erase"))
        overrides->erases = on;
    else if (text_is(item, name_size, "check"))
        overrides->checks = on;
    else
        return false;
    return on >= 0;
}

const char *tai_settings_parse(const char *text, struct overrides *overrides)
{
    struct overrides found = *overrides;
    while (*(text += strspn(text, ", "))) {
        size_t size = strcspn(text, ", ");
        if (!parse_item(text, size, &found))
            return text;
        text += size;
    }
    *overrides = found;
    return NULL;
}

static size_t clamp_budget(uint64_t bytes)
{
    return (size_t)(bytes < (uint64_t)LARGEST_BUDGET ? bytes : (uint64_t)LARGEST_BUDGET);
}

static void apply_budget(void)
{
    size_t chosen = relaxed_load(&chosen_budget);
    size_t budget = chosen == 0 ? relaxed_load(&suggested_budget) : chosen == SIZE_MAX ? 0 : chosen;
    relaxed_store(&tai_settings.budget,
                  environment.budget >= 0 ? clamp_budget((uint64_t)environment.budget) : budget);
}

static void apply(const ta_heap_options *options)
{
    size_t bytes = clamp_budget(options->quarantine_bytes);
    relaxed_store(&chosen_budget, options->no_quarantine ? SIZE_MAX : bytes);
    relaxed_store(&tai_settings.erases,
                  environment.erases >= 0 ? environment.erases : !options->no_erase);
    relaxed_store(&tai_settings.checks,
                  environment.checks >= 0 ? environment.checks : !options->no_check);
    apply_budget();
}

static void read_environment(void)
{
    /* Whoever starts a set-user-id program must not be able to turn its hardening off. */
    const char *text = secure_getenv("TELLASK_HEAP");
    const char *wrong = text ? tai_settings_parse(text, &environment) : NULL;
    if (wrong)
        tai_heap_log("TELLASK_HEAP is ignored: %s is none of off, budget=SIZE, erase=0 and check=0",
                     tai_quote(wrong, strcspn(wrong, ", ")).text);
    apply(&(ta_heap_options){0});
}

void tai_settings_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
}

void ta_heap_configure(const ta_heap_options *given)
{
    ta_heap_options options = given ? *given : (ta_heap_options){0};
    tai_settings_start();
    apply(&options);
}

void tai_heap_suggest_budget(size_t memory_budget)
{
    tai_settings_start();
    relaxed_store(&suggested_budget, clamp_budget(memory_budget / 16));
    apply_budget();
}
