/*
 * An alphabet: the characters that one field of the ids uses, and the digit value of each.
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
