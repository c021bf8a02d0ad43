/*
 * The ids as a table of digits: a row for each id, and a column for each position that varies.
 *
 * - Punctuation that every id has equally often splits them into fields, each with its alphabet.
 * - A field whose length varies is aligned at its end, as numbers are.
 * - What is fixed, or is a label such as "node2", has no column: it is no fault, and has no bits.
 */
#ifndef AUDIT_LAYOUT_H
#define AUDIT_LAYOUT_H

#include "alphabet.h"
#include "sample.h"

/* A cell is a digit, a digit plus CELL_EDGE, or CELL_ABSENT. */
enum {
    CELL_DIGIT = 0xff,
    CELL_EDGE = 0x100, /* uneven even if random, like the first digit of a number below 2^64 */
    CELL_ABSENT = 0x200,
};

enum { MAX_FIELDS = 64 };

struct field {
    struct alphabet alphabet;
    size_t first_column;
    size_t column_count; /* never 0 */
    double length_bits;  /* what its length adds to its digits */
};

struct column {
    const struct field *field;
    size_t position; /* from 1, with every field at its longest */
    uint16_t *cells;
    size_t present;           /* cells that are not absent */
    size_t plain;             /* cells that are just a digit */
    size_t counts[MAX_RADIX]; /* of each digit, in the plain cells */
    bool allows[MAX_RADIX];   /* the whole alphabet, or the part that this position keeps to */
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

/* False if the table would be too large. Free it either way. */
bool layout_find(struct layout *layout, const struct sample *sample);
void layout_free(struct layout *layout);

#endif
