/*
 * Buffered reading of a file or a pipe, and decoding of its text.
 *
 * - Only a byte-order mark selects UTF-16. UTF-16 without one is an error.
 */
#include "source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

struct source *source_open(const char *path)
{
    bool is_standard = strcmp(path, "-") == 0;
    struct source *source = calloc(1, sizeof *source);
    if (source) {
        source->name = is_standard ? "standard input" : path;
        source->descriptor = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    }
    if (source && source->descriptor >= 0)
        return source;
    print_error(EXIT_FAILED, "cannot read %s: %s", path, strerror(errno));
    free(source);
    return NULL;
}

void source_close(struct source *source)
{
    if (source->descriptor != STDIN_FILENO)
        close(source->descriptor);
    free(source);
}

static void drop(struct source *source, size_t size)
{
    source->offset += size;
    source->start += size;
    source->held -= size;
}

static bool read_more(struct source *source)
{
    memmove(source->bytes, source->bytes + source->start, source->held);
    source->start = 0;
    ssize_t size;
    do
        size = read(source->descriptor, source->bytes + source->held, SOURCE_PIECE - source->held);
    while (size < 0 && errno == EINTR);
    if (size < 0)
        return !print_error(EXIT_FAILED, "cannot read %s: %s", source->name, strerror(errno));
    source->held += (size_t)size;
    source->ended = size == 0;
    return true;
}

bool source_peek(struct source *source, size_t wanted, ta_bytes *start)
{
    bool going = true;
    while (going && source->held < wanted && !source->ended)
        going = read_more(source);
    *start = (ta_bytes){source->bytes + source->start, source->held};
    return going;
}

static bool begins_with(ta_bytes start, const char *mark)
{
    return start.size >= strlen(mark) && memcmp(start.data, mark, strlen(mark)) == 0;
}

bool source_read_as_text(struct source *source)
{
    ta_bytes start;
    if (!source_peek(source, UTF16_MARK_BYTES, &start) ||
        (begins_with(start, "\xef\xbb") && !source_peek(source, 3, &start)))
        return false;
    if (start.size >= 2 && memchr(start.data, 0, 2))
        return !print_error(EXIT_FAILED,
                            "%s: there is a zero byte, as in UTF-16 without its byte-order mark; "
                            "save the file as UTF-8",
                            source->name);
    source->utf16 = utf16_encoding(start.data, start.size);
    drop(source, source->utf16 ? UTF16_MARK_BYTES : begins_with(start, "\xef\xbb\xbf") ? 3 : 0);
    return true;
}

/* Text before a malformed character is returned first. The next call reports the error. */
static bool next_of_utf16(struct source *source, ta_bytes *piece)
{
    for (;;) {
        struct utf16_result result =
            utf16_to_utf8(source->utf16, source->bytes + source->start, source->held, source->text);
        if (result.status == UTF16_NO_CONVERTER)
            return !print_error(EXIT_FAILED, "%s is " UTF16_NO_CONVERTER_TEXT, source->name);
        drop(source, result.read);
        *piece = (ta_bytes){source->text, result.written};
        if (piece->size > 0 || (source->ended && source->held == 0))
            return true;
        if (result.status == UTF16_MALFORMED || source->ended)
            return !print_error(EXIT_FAILED, "%s: malformed UTF-16 at byte %" PRIu64, source->name,
                                source->offset);
        if (!read_more(source))
            return false;
    }
}

bool source_next(struct source *source, ta_bytes *piece)
{
    if (source->utf16)
        return next_of_utf16(source, piece);
    bool going = source_peek(source, 1, piece);
    drop(source, piece->size);
    return going;
}
