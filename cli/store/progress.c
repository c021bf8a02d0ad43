/*
 * Draws the line of progress, at most five times a second.
 */
#include "progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#define INTERVAL_SECONDS 0.2

void progress_show(struct progress *progress, uint64_t done, uint64_t total)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    if (now < progress->next_time)
        return;
    bool is_first = progress->next_time == 0;
    progress->next_time = now + INTERVAL_SECONDS;
    if (is_first)
        return;
    progress->is_shown = true;
    if (total > 0)
        fprintf(stderr, "\r%" PRIu64 " of %" PRIu64 " %s (%" PRIu64 "%%)", done, total,
                progress->unit, done * 100 / total);
    else
        fprintf(stderr, "\r%" PRIu64 " %s", done, progress->unit);
}

void progress_erase(struct progress *progress)
{
    if (progress->is_shown)
        fputs("\r\033[K", stderr);
    progress->is_shown = false;
}
