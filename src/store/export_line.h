/*
 * One line of an export, and its conversion to and from JSON. docs/formats.md specifies the lines.
 */
#ifndef STORE_EXPORT_LINE_H
#define STORE_EXPORT_LINE_H

#include "base/buffer.h"
#include "durable/backend.h"

#include <tellask/codec.h>

enum { EXPORT_VERSION = 1 };

enum export_type {
    EXPORT_HEADER,
    EXPORT_ACTOR,
    EXPORT_TELL,
    EXPORT_TIMER,
    EXPORT_ASIDE_TELL,
    EXPORT_ASIDE_TIMER,
    EXPORT_ANSWER,
    EXPORT_END,
};

/* What a type of line does not have is zero. */
struct export_line {
    enum export_type type;
    struct stored_message message; /* without its id; an actor's name is `to` */
    struct span state;
    const char *reason;
    struct stored_answer answer; /* its bytes are `state` */
    int64_t version;
    int64_t records;
};

struct line_codec {
    ta_codec *json;
    struct buffer scratch;
};

/* The caller closes the codec even if this fails. */
int tai_store_line_open(struct line_codec *codec, struct error *error);
void tai_store_line_close(struct line_codec *codec);

/* The text has no line break. What either function gives lasts until the codec's next call. */
int tai_store_line_write(struct line_codec *codec, const struct export_line *line, ta_bytes *text,
                         struct error *error);
int tai_store_line_read(struct line_codec *codec, ta_bytes text, struct export_line *line,
                        struct error *error);

#endif
