#include "actor/core/turn.h"

#include "actor/core/coroutine.h"

#include <stdalign.h>
#include <stdio.h>
#include <tellask/actor.h>

void tai_turn_clean_up(ta_ctx *cx)
{
    struct turn *turn = turn_of(cx);
    turn_drop_unused(cx);
    context_release(turn->after_login);
    turn->after_login = NULL;
}

/* Memory that lasts until the turn ends. */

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

static PRINTF(3, 0) char *format_text(ta_ctx *cx, bool is_lent, const char *format,
                                      va_list arguments)
{
    char attempt[256];
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(attempt, sizeof attempt, format, arguments);
    char *text = size < 0  ? NULL
                 : is_lent ? tai_turn_lend(cx, (size_t)size + 1)
                           : arena_alloc(&cx->arena, (size_t)size + 1);
    if (text && (size_t)size < sizeof attempt)
        memcpy(text, attempt, (size_t)size + 1);
    else if (text)
        vsnprintf(text, (size_t)size + 1, format, again);
    va_end(again);
    return text;
}

char *tai_turn_format(ta_ctx *cx, const char *format, va_list arguments)
{
    return format_text(cx, false, format, arguments);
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
    const char *text = format_text(cx, true, format, arguments);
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
