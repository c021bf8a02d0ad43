/*
 * The ids under audit, in the order in which they came. No message from here quotes one.
 */
#ifndef AUDIT_SAMPLE_H
#define AUDIT_SAMPLE_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_IDS = 1000000, MAX_ID_SIZE = 4096, MAX_SAMPLE_BYTES = 128 << 20 };

struct span {
    unsigned char *bytes;
    size_t size;
};

struct sample {
    struct span *ids;
    size_t count;
    size_t capacity;
    size_t bytes;
    char problem[200]; /* why the last call gave false */
};

/* Copies an id, which must be printable ASCII without spaces. */
bool sample_add(struct sample *sample, const char *id, size_t size);

/* Adds one id a line. Blank lines, and space around an id, do not count. */
bool sample_add_lines(struct sample *sample, const char *text, size_t size);

void sample_free(struct sample *sample);

#endif
