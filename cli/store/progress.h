/*
 * A line of progress on standard error. It appears only on a terminal, and only for a long task.
 */
#ifndef CLI_STORE_PROGRESS_H
#define CLI_STORE_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *unit;
    double next_time; /* in seconds; 0 before the first report */
    bool is_shown;
};

void progress_show(struct progress *progress, uint64_t done, uint64_t total);
void progress_erase(struct progress *progress);

#endif
