/*
 * A file or a pipe, read piece by piece, as bytes or as text. What fails says why, and gives false.
 */
#ifndef CLI_SOURCE_H
#define CLI_SOURCE_H

#include "cli.h"

#include <iconv.h>

enum { SOURCE_PIECE = 64 * 1024 };

struct source {
    const char *name;
    int descriptor;
    bool ended;
    bool is_utf16;
    iconv_t converter;
    uint64_t offset; /* in the file, of the first byte that is held */
    size_t start;
    size_t held;
    char bytes[SOURCE_PIECE];
    char text[SOURCE_PIECE / 2 * 3];
};

/* "-" is standard input. NULL on failure. */
struct source *source_open(const char *path);
void source_close(struct source *source);

/* The first bytes: at least `wanted`, which is a few, unless the input ends before. */
bool source_peek(struct source *source, size_t wanted, ta_bytes *start);

/* Before the first piece: drops a byte-order mark, and has UTF-16 turned into UTF-8. */
bool source_read_as_text(struct source *source);

/* It waits only if nothing has arrived. The piece is empty at the end, and lasts until the next. */
bool source_next(struct source *source, ta_bytes *piece);

#endif
