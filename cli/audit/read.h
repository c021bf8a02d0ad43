/*
 * Reads text files. "-" is standard input. On failure these print an error and return false.
 */
#ifndef AUDIT_READ_H
#define AUDIT_READ_H

#include "sample.h"

/* The text is UTF-8, and is the caller's to free, even on failure. */
bool read_text(const char *path, char **text, size_t *size);

bool read_sample(const char *path, struct sample *sample);

/* Returns the name to use for the file in messages. */
const char *name_of_file(const char *path);

#endif
