#include "actor/core/keep.h"

#include "actor/core/references.h"
#include "actor/core/turn.h"

#include <stdalign.h>
#include <tellask/heap.h>
#include <tellask/value.h>

/* The header in front of a kept value. */
struct kept {
    alignas(max_align_t) const void *holds; /* the copy's end, if it retains references */
    size_t size;
};

void *tai_keep(ta_ctx *cx, const ta_type *type, const void *value, size_t limit,
               struct error *error)
{
    struct copy copy;
    copy_init(&copy, cx ? &cx->copying.plans : NULL, limit, false);
    if (copy_measure(type, value, &copy, error) != TA_OK)
        return NULL;
    struct kept *kept = ta_alloc(size_add(sizeof *kept, copy.size));
    if (!kept)
        tai_error_no_memory(error);
    if (!kept || copy_into(type, kept + 1, value, &copy, error) != TA_OK) {
        ta_free(kept);
        return NULL;
    }
    kept->size = copy.size;
    kept->holds = cx && copy.holds > 0 ? (char *)(kept + 1) + copy.size : NULL;
    if (kept->holds)
        tai_reference_retain_all(cx, kept->holds);
    return kept + 1;
}

void *tai_keep_bytes(size_t size)
{
    struct kept *kept = ta_alloc(size_add(sizeof *kept, size));
    if (!kept)
        return NULL;
    *kept = (struct kept){NULL, size};
    return kept + 1;
}

size_t tai_kept_size(const void *value)
{
    return ((const struct kept *)value - 1)->size;
}

void *ta_raw_keep(ta_ctx *cx, const ta_type *type, const void *value)
{
    cx = loop_of(cx);
    struct error unreported;
    if (cx && turn_of(cx)->format_failed) {
        tai_turn_format_failure(cx);
        return NULL;
    }
    return tai_keep(cx, type, value, SIZE_MAX, cx ? &cx->error : &unreported);
}

void ta_drop(ta_ctx *cx, const void *value)
{
    cx = loop_of(cx);
    struct kept *kept = value ? (struct kept *)value - 1 : NULL;
    if (cx && kept && kept->holds)
        tai_reference_release_all(cx, kept->holds);
    ta_free(kept);
}
