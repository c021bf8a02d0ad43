#include "actor/core/turn.h"

#include "actor/core/actor.h"

#include <stdalign.h>
#include <stdio.h>
#include <tellask/actor.h>

void tai_turn_clean_up(ta_ctx *cx)
{
    struct turn *turn = turn_of(cx);
    while (!list_is_empty(&turn->unused))
        core_loop(cx)->hooks->drop_unused_future(
            cx, container_of(turn->unused.next, struct owned, link));
    context_release(turn->after_login);
    turn->after_login = NULL;
}

/* Memory that lasts until the turn ends. */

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

char *tai_turn_format(ta_ctx *cx, const char *format, va_list arguments)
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

int tai_turn_format_failure(ta_ctx *cx)
{
    return loop_fail(cx, TA_ENOMEM, "out of memory in ta_fmt, earlier in this turn");
}

ta_str ta_fmt(ta_ctx *cx, const char *format, ...)
{
    cx = loop_of(cx);
    va_list arguments;
    va_start(arguments, format);
    const char *text = tai_turn_format(cx, format, arguments);
    va_end(arguments);
    if (text)
        return text;
    turn_of(cx)->format_failed = true;
    tai_error_no_memory(&cx->error);
    return "";
}

ta_error tai_turn_error(ta_ctx *cx, const char *name, const char *format, va_list arguments)
{
    const char *message = tai_turn_format(cx, format, arguments);
    return message ? (ta_error){TA_EFAILED, name ? name : ta_error_name(TA_EFAILED), message}
                   : tai_out_of_memory;
}

int ta_raise(ta_ctx *cx, const char *name, const char *format, ...)
{
    cx = loop_of(cx);
    va_list arguments;
    va_start(arguments, format);
    ta_error error = tai_turn_error(cx, name, format, arguments);
    va_end(arguments);
    return tai_loop_adopt_error(cx, &error);
}
