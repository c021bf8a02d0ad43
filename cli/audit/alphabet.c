/*
 * Recognizes well-known alphabets, and describes others.
 */
#include "alphabet.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER "abcdefghijklmnopqrstuvwxyz"

/* Each is in digit order, so that a digit's bits are the generator's bits. */
static const struct {
    const char *name;
    const char *digits;
} known[] = {
    {"decimal", DIGITS},
    {"hex", DIGITS "abcdef"},
    {"hex", DIGITS "ABCDEF"},
    {"hex in letters", "ABCDEFGHIJKLMNOP"},
    {"letters", LOWER},
    {"letters", UPPER},
    {"letters", UPPER LOWER},
    {"base32", UPPER "234567"},
    {"base32", LOWER "234567"},
    {"base32", DIGITS "abcdefghijklmnopqrstuv"},
    {"base32", DIGITS "ABCDEFGHJKMNPQRSTVWXYZ"},
    {"base36", DIGITS LOWER},
    {"base36", DIGITS UPPER},
    {"base58", "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"},
    {"base62", DIGITS UPPER LOWER},
    {"base64", UPPER LOWER DIGITS "+/"},
    {"base64url", UPPER LOWER DIGITS "-_"},
};

static void spell(char *out, const bool seen[MAX_RADIX])
{
    for (int first = 0; first < MAX_RADIX; first++) {
        if (!seen[first])
            continue;
        int last = first;
        while (isalnum(last) && isalnum(last + 1) && seen[last + 1])
            last++;
        if (last - first >= 2) {
            out += sprintf(out, "%c-%c", first, last);
            first = last;
        } else {
            out += sprintf(out, isgraph(first) ? "%c" : "%%%02X", first);
        }
    }
    *out = '\0';
}

static bool is_exactly(const char *digits, const bool seen[MAX_RADIX], unsigned radix)
{
    unsigned count = 0;
    while (digits[count] && seen[(unsigned char)digits[count]])
        count++;
    return count == radix && !digits[count];
}

void alphabet_find(struct alphabet *alphabet, const bool seen[MAX_RADIX])
{
    *alphabet = (struct alphabet){.name = "other"};
    for (size_t byte = 0; byte < MAX_RADIX; byte++)
        if (seen[byte])
            alphabet->digit_of[byte] = (uint8_t)alphabet->radix++;
    spell(alphabet->characters, seen);

    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (!is_exactly(known[i].digits, seen, alphabet->radix))
            continue;
        alphabet->name = known[i].name;
        for (unsigned digit = 0; digit < alphabet->radix; digit++)
            alphabet->digit_of[(unsigned char)known[i].digits[digit]] = (uint8_t)digit;
    }
}
