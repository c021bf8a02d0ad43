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
    if (source->is_utf16)
        iconv_close(source->converter);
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

/* Without a mark, UTF-16 shows in the zeros beside its first two characters. */
static const char *utf16_of(ta_bytes start)
{
    const char *in = start.data;
    bool is_long = start.size >= 4;
    if (begins_with(start, "\xff\xfe") || (is_long && in[0] && !in[1] && in[2] && !in[3]))
        return "UTF-16LE";
    if (begins_with(start, "\xfe\xff") || (is_long && !in[0] && in[1] && !in[2] && in[3]))
        return "UTF-16BE";
    return NULL;
}

bool source_read_as_text(struct source *source)
{
    ta_bytes start;
    if (!source_peek(source, 2, &start))
        return false;
    bool is_unsure =
        begins_with(start, "\xef\xbb") || memchr(start.data, 0, start.size < 2 ? 0 : 2);
    if (is_unsure && !source_peek(source, 4, &start))
        return false;
    const char *encoding = utf16_of(start);
    if (!encoding) {
        drop(source, begins_with(start, "\xef\xbb\xbf") ? 3 : 0);
        return true;
    }
    drop(source, memchr(start.data, 0, 2) ? 0 : 2);
    source->converter = iconv_open("UTF-8", encoding);
    source->is_utf16 = (intptr_t)source->converter != -1;
    return source->is_utf16 ||
           !print_error(EXIT_FAILED, "%s is in UTF-16, which this system cannot convert",
                        source->name);
}

static bool next_of_utf16(struct source *source, ta_bytes *piece)
{
    for (;;) {
        char *in = source->bytes + source->start;
        char *out = source->text;
        size_t left = source->held;
        size_t room = sizeof source->text;
        bool is_bad =
            iconv(source->converter, &in, &left, &out, &room) == (size_t)-1 && errno == EILSEQ;
        drop(source, source->held - left);
        *piece = (ta_bytes){source->text, (size_t)(out - source->text)};
        if (piece->size > 0 || (source->ended && left == 0))
            return true;
        if (is_bad || source->ended)
            return !print_error(EXIT_FAILED, "%s: malformed UTF-16 at byte %" PRIu64, source->name,
                                source->offset);
        if (!read_more(source))
            return false;
    }
}

bool source_next(struct source *source, ta_bytes *piece)
{
    if (source->is_utf16)
        return next_of_utf16(source, piece);
    bool going = source_peek(source, 1, piece);
    drop(source, piece->size);
    return going;
}
