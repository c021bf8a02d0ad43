#include "actor/core/turn.h"

#include "actor/core/coroutine.h"
#include "actor/core/durable.h"

#include <stdio.h>
#include <tellask/actor.h>

void tai_turn_clean_up(ta_ctx *cx)
{
    struct turn *turn = turn_of(cx);
    turn_drop_unused(cx);
    if (turn_is_gated(cx))
        durable_hooks(cx)->end_turn(cx);
    context_release(turn->after_login);
    turn->after_login = NULL;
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
