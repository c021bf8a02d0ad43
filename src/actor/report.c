/*
 * What a loop tells its user: the last error and the log.
 */
#include "actor/loop.h"
#include "base/text.h"

#include <stdio.h>

/* A stranger can cause warnings, and must not be able to fill a disk with them. */
enum { LINES_A_SECOND = 20 };

const ta_error *ta_last_error(const ta_ctx *cx)
{
    return &loop_of(cx)->error.view;
}

int tai_loop_adopt_error(ta_ctx *cx, const ta_error *error)
{
    if (error == &cx->error.view)
        return error->code;

    /* Built apart and then moved in, because `error` may point into the last one. */
    struct error *last = &cx->error;
    char joined[sizeof last->text];
    size_t name_size = strlen(error->name) + 1;
    size_t size = size_add(name_size, strlen(error->message) + 1);
    struct buffer long_text = {0};
    char *text = size > sizeof joined ? buffer_extend(&long_text, size) : NULL;
    if (!text) {
        text = joined;
        size = size_min(size, sizeof joined);
        name_size = size_min(name_size, sizeof joined / 2);
    }
    memcpy(text, error->name, name_size - 1);
    text[name_size - 1] = '\0';
    snprintf(text + name_size, size - name_size, "%s", error->message);

    if (text == joined)
        text = memcpy(last->text, joined, size);
    tai_buffer_free(&cx->error_text);
    cx->error_text = long_text;
    last->view = (ta_error){error->code, text, text + name_size};
    return last->view.code;
}

static void emit(ta_ctx *cx, const char *text)
{
    char line[1024];
    tai_text_escape(line, sizeof line, text, strlen(text), false);
    if (cx->options.log)
        cx->options.log(cx->options.user, line);
    else
        cx->host->log(cx->host, line);
}

void tai_log_report_withheld(ta_ctx *cx)
{
    char text[64];
    snprintf(text, sizeof text, "%zu more warnings came too fast to log", cx->log.withheld);
    if (cx->log.withheld > 0)
        emit(cx, text);
    cx->log.withheld = 0;
}

void ta_log(ta_ctx *cx, const char *format, ...)
{
    cx = loop_of(cx);
    char text[1024];
    struct log *log = &cx->log;
    uint64_t second = loop_now(cx) / (1000 * MILLISECOND);
    if (second != log->second) {
        tai_log_report_withheld(cx);
        *log = (struct log){.second = second};
    }
    if (log->lines == LINES_A_SECOND) {
        log->withheld++;
        return;
    }
    log->lines++;

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    emit(cx, text);
}
