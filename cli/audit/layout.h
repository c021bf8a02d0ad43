/*
 * The ids as a table of digits, with a row for each id and a column for each position that varies.
 *
 * - Punctuation that occurs equally often in every id splits the ids into fields. Each field has
 *   its own alphabet.
 * - A field of varying length is right-aligned, like a number.
 * - Fixed text and labels such as "node2" get no column. They are no flaw, and add no entropy.
 */
#ifndef AUDIT_LAYOUT_H
#define AUDIT_LAYOUT_H

#include "alphabet.h"
#include "sample.h"

/* A cell is a digit, a digit plus CELL_EDGE, or CELL_ABSENT. */
enum {
    CELL_DIGIT = 0xff,
    CELL_EDGE = 0x100, /* biased even if random, like the first digit of a 64-bit number */
    CELL_ABSENT = 0x200,
};

enum { MAX_FIELDS = 64 };

struct field {
    struct alphabet alphabet;
    size_t first_column;
    size_t column_count; /* never 0 */
    double length_bits;  /* the entropy of its length */
};

struct column {
    const struct field *field;
    size_t position; /* from 1, with every field at its longest */
    uint16_t *cells;
    size_t present;           /* cells that are not absent */
    size_t plain;             /* cells that are just a digit */
    size_t counts[MAX_RADIX]; /* of each digit, in the plain cells */
    bool allows[MAX_RADIX];   /* the digits that this position uses */
    unsigned choices;         /* how many it allows */
};

struct layout {
    size_t rows;
    size_t width;
    size_t label_width;
    struct field *fields;
    size_t field_count;
    struct column *columns;
    size_t column_count;
};

/* Returns false if the table would be too large. Free it in either case. */
bool layout_find(struct layout *layout, const struct sample *sample);
void layout_free(struct layout *layout);

#endif
