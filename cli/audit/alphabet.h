/*
 * The characters that a part of the ids is written in, and the digit that each stands for.
 */
#ifndef AUDIT_ALPHABET_H
#define AUDIT_ALPHABET_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_RADIX = 256 };

struct alphabet {
    unsigned radix;
    uint8_t digit_of[MAX_RADIX];
    const char *name;               /* "other" unless it is a well-known one */
    char characters[4 * MAX_RADIX]; /* such as "0-9a-f"; printable */
};

void alphabet_find(struct alphabet *alphabet, const bool seen[MAX_RADIX]);

#endif
