/*
 * Finds the end of a JSON value while its bytes are still arriving. It looks at each byte once.
 *
 * It does not validate the text. It does stop as soon as no further input could make the text
 * valid: at a line break inside a string, or at a misplaced bracket. The parser then reports the
 * error.
 */
#ifndef CODEC_JSON_SCAN_H
#define CODEC_JSON_SCAN_H

#include "base/compiler.h"

/* A zeroed struct is the initial state. The input must begin at the value's first byte. */
struct json_scan {
    size_t size; /* bytes scanned so far */
    uint64_t depth;
    uint64_t objects; /* a bit for each of the outermost 64 containers: whether it is an object */
    uint8_t last;     /* the latest byte outside a string that is not white space */
    bool in_string;
    bool escaped;
    bool has_lines;
};

enum json_scanned { JSON_UNFINISHED, JSON_WHOLE, JSON_BROKEN };

/* A number or a literal is complete only when some other byte follows it. */
enum json_scanned tai_json_scan(struct json_scan *state, const uint8_t *bytes, size_t size);

/*
 * Returns how many bytes of a malformed value to drop, and whether to drop the rest of the line
 * too. It returns 0 if that is unclear: in a value of many lines, a guess could take a member for
 * the next value.
 */
size_t tai_json_recover(const uint8_t *in, const struct json_scan *scan, enum json_scanned scanned,
                        bool *skips_line);

/* How many leading bytes are white space or byte-order marks. */
size_t tai_json_leading_space(const uint8_t *bytes, size_t size);

#endif
