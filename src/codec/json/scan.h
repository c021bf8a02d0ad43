/*
 * Finding where a JSON value ends while its bytes are still arriving, looking at each only once.
 *
 * It does not judge the text, but it stops as soon as no more bytes could mend it: at a line's end
 * inside a string, and at a bracket that cannot stand where it does. The parser then says why.
 */
#ifndef CODEC_JSON_SCAN_H
#define CODEC_JSON_SCAN_H

#include "base/compiler.h"

/* All zeros is the start, which must be the value's first byte. */
struct json_scan {
    size_t size; /* of what has been passed over */
    uint64_t depth;
    uint64_t objects; /* a bit for each of the outermost 64 containers: whether it is an object */
    uint8_t last;     /* the latest byte outside a string that is not white space */
    bool in_string;
    bool escaped;
    bool has_lines;
};

enum json_scanned { JSON_UNFINISHED, JSON_WHOLE, JSON_BROKEN };

/* A number or a word is whole only when a byte follows that is no part of it. */
SHARED enum json_scanned tai_json_scan(struct json_scan *state, const uint8_t *bytes, size_t size);

/*
 * How much of a malformed value to drop, so as to go on behind it, and whether the rest of the line
 * goes too; 0 if there is no telling. A guess inside many lines could take a part for a value.
 */
size_t tai_json_recover(const uint8_t *in, const struct json_scan *scan, enum json_scanned scanned,
                        bool *skips_line);

/* How many leading bytes are white space or byte-order marks. */
SHARED size_t tai_json_leading_space(const uint8_t *bytes, size_t size);

#endif
