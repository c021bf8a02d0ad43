#include "actor/memory.h"

#include "value/copy.h"

#include <stdalign.h>
#include <stdio.h>
#include <tellask/heap.h>
#include <tellask/value.h>

void *ta_scratch(ta_ctx *cx, size_t size)
{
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

void *ta_raw_keep(ta_ctx *cx, const ta_type *type, const void *value)
{
    struct error unreported;
    if (!cx)
        return tai_copy_new(type, value, SIZE_MAX, &unreported);
    if (cx->turn.starved) {
        tai_loop_starved(cx);
        return NULL;
    }
    return tai_copy_new(type, value, SIZE_MAX, &cx->error);
}

void ta_drop(ta_ctx *cx, const void *kept)
{
    (void)cx;
    ta_free((void *)kept);
}
