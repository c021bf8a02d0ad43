#include "loop/log.h"

#include "base/text.h"
#include "loop/guard.h"
#include "loop/loop.h"

#include <stdio.h>

/* Any peer can cause warnings, and must not be able to fill a disk with them. */
enum { LINES_PER_SECOND = 20 };

static void emit(ta_ctx *cx, const char *text)
{
    char line[1024];
    tai_text_escape(line, sizeof line, text, strlen(text), false);
    ta_thrown_ thrown;
    if (cx->options.log && !guards())
        cx->options.log(cx->options.user, line);
    else if (!cx->options.log || !guards()->log(&thrown, cx->options.log, cx->options.user, line))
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
    struct log_limiter *log = &cx->log;
    uint64_t second = loop_now(cx) / (1000 * MILLISECOND);
    if (second != log->second) {
        tai_log_report_withheld(cx);
        *log = (struct log_limiter){.second = second};
    }
    if (log->lines == LINES_PER_SECOND) {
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
