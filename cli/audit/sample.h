/*
 * The ids to audit, in the order of their arrival.
 *
 * - No error message quotes an id.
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
    char problem[200]; /* why the last call returned false */
};

/* Copies an id, which must be printable ASCII without spaces. */
bool sample_add(struct sample *sample, const char *id, size_t size);

/* Adds one id for each line. Blank lines and surrounding white space are ignored. */
bool sample_add_lines(struct sample *sample, const char *text, size_t size);

void sample_free(struct sample *sample);

#endif
