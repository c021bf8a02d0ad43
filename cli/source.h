/*
 * Reads a file or a pipe in pieces, as bytes or as text. On failure these functions print an error
 * and return false.
 */
#ifndef CLI_SOURCE_H
#define CLI_SOURCE_H

#include "cli.h"
#include "utf16.h"

enum { SOURCE_PIECE = 64 * 1024 };

struct source {
    const char *name;
    int descriptor;
    bool ended;
    const char *utf16; /* the encoding, if the text is UTF-16; otherwise NULL */
    uint64_t offset;   /* the file offset of the first buffered byte */
    size_t start;
    size_t held;
    char bytes[SOURCE_PIECE];
    char text[UTF16_MAX_OUTPUT(SOURCE_PIECE)];
};

/* "-" is standard input. NULL on failure. */
struct source *source_open(const char *path);
void source_close(struct source *source);

/* Buffers at least `wanted` bytes, or all the input if it is shorter. `wanted` must be small. */
bool source_peek(struct source *source, size_t wanted, ta_bytes *start);

/* Call it before the first piece. It drops a byte-order mark, and turns on decoding of UTF-16. */
bool source_read_as_text(struct source *source);

/*
 * It blocks only if no input is buffered. The piece is empty at the end, and lasts until the next.
 */
bool source_next(struct source *source, ta_bytes *piece);

#endif
