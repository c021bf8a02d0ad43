/*
 * The loop's log, which is limited to a few lines a second.
 */
#ifndef LOOP_LOG_H
#define LOOP_LOG_H

#include "base/compiler.h"

#include <tellask/types.h>

struct log_limiter {
    uint64_t second;
    unsigned lines;
    size_t withheld;
};

/* Logs how many lines the rate limit has dropped, if any. */
void tai_log_report_withheld(ta_ctx *cx);

#endif
