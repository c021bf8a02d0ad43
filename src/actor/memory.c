#include "actor/memory.h"

#include "actor/names.h"

#include <stdalign.h>
#include <stdio.h>
#include <tellask/heap.h>
#include <tellask/value.h>

void *ta_scratch(ta_ctx *cx, size_t size)
{
    cx = loop_of(cx);
    const size_t unit = alignof(max_align_t);
    char *block = arena_alloc(&cx->arena, size_add(size, unit));
    if (!block) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    return block + (0 - (uintptr_t)block) % unit;
}

char *tai_loop_format(ta_ctx *cx, const char *format, va_list arguments)
{
    char attempt[256];
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(attempt, sizeof attempt, format, arguments);
    char *text = size >= 0 ? arena_alloc(&cx->arena, (size_t)size + 1) : NULL;
    if (text && (size_t)size < sizeof attempt)
        memcpy(text, attempt, (size_t)size + 1);
    else if (text)
        vsnprintf(text, (size_t)size + 1, format, again);
    va_end(again);
    return text;
}

int tai_loop_starved(ta_ctx *cx)
{
    return loop_fail(cx, TA_ENOMEM, "out of memory in ta_fmt, earlier in this turn");
}

ta_str ta_fmt(ta_ctx *cx, const char *format, ...)
{
    cx = loop_of(cx);
    va_list arguments;
    va_start(arguments, format);
    const char *text = tai_loop_format(cx, format, arguments);
    va_end(arguments);
    if (text)
        return text;
    cx->turn.starved = true;
    tai_error_no_memory(&cx->error);
    return "";
}

/* It stands before the value. */
struct kept {
    alignas(max_align_t) const void *holds; /* the end of the copy, if it holds references */
    size_t size;
};

void *tai_keep(ta_ctx *cx, const ta_type *type, const void *value, size_t limit,
               struct error *error)
{
    struct copy copy;
    copy_init(&copy, cx ? &cx->copy_plans : NULL, limit, false);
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
        tai_names_retain_all(cx, kept->holds);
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
    if (cx && cx->turn.starved) {
        tai_loop_starved(cx);
        return NULL;
    }
    return tai_keep(cx, type, value, SIZE_MAX, cx ? &cx->error : &unreported);
}

void ta_drop(ta_ctx *cx, const void *value)
{
    cx = loop_of(cx);
    struct kept *kept = value ? (struct kept *)value - 1 : NULL;
    if (cx && kept && kept->holds)
        tai_names_release_all(cx, kept->holds);
    ta_free(kept);
}
