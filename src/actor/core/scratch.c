/*
 * ta_scratch and ta_fmt: memory that lasts until the turn ends, or until its coroutine returns.
 */
#include "actor/core/coroutine.h"

#include <stdalign.h>

void *ta_scratch(ta_ctx *cx, size_t size)
{
    cx = loop_of(cx);
    const size_t unit = alignof(max_align_t);
    char *block = tai_turn_lend(cx, size_add(size, unit));
    if (!block) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    return block + (0 - (uintptr_t)block) % unit;
}

static NOINLINE const char *copy_to_coroutine(ta_ctx *cx, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = tai_turn_lend(cx, size);
    return copy ? memcpy(copy, text, size) : NULL;
}

ta_str ta_fmt(ta_ctx *cx, const char *format, ...)
{
    cx = loop_of(cx);
    va_list arguments;
    va_start(arguments, format);
    const char *text = tai_turn_format(cx, format, arguments);
    va_end(arguments);
    if (text && unlikely(coroutine_running(cx)))
        text = copy_to_coroutine(cx, text);
    if (text)
        return text;
    turn_of(cx)->format_failed = true;
    tai_error_no_memory(&cx->error);
    return "";
}
