#include "file.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

/* A block from malloc; NULL, with errno set, on failure or past the limit. */
static char *read_all(FILE *file, size_t limit, size_t *size)
{
    char *bytes = NULL;
    *size = 0;
    for (size_t capacity = 4096; !feof(file); capacity *= 2) {
        char *grown = realloc(bytes, capacity);
        if (grown) {
            bytes = grown;
            *size += fread(bytes + *size, 1, capacity - *size, file);
        }
        if (!grown || ferror(file) || *size > limit) {
            int failure = *size > limit ? EFBIG : errno;
            free(bytes);
            errno = failure;
            return NULL;
        }
    }
    return bytes;
}

static bool from_utf16(ta_ctx *cx, const char *path, char *bytes, size_t size, ta_bytes *contents)
{
    size_t room = size / 2 * 3;
    char *text = ta_scratch(cx, room);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return !complain(EXIT_FAILED, "%s is in UTF-16, which this system cannot convert", path);

    char *in = bytes;
    char *out = text;
    bool whole = text && iconv(converter, &in, &size, &out, &room) != (size_t)-1;
    iconv_close(converter);
    if (!whole)
        return !complain(EXIT_FAILED, "%s: malformed UTF-16 at byte %td", path, in - bytes);
    *contents = (ta_bytes){text, (size_t)(out - text)};
    return true;
}

static bool begins_with(const char *bytes, size_t size, const char *mark)
{
    return size >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0;
}

static bool keep(ta_ctx *cx, const char *bytes, size_t size, ta_bytes *contents)
{
    char *copy = ta_scratch(cx, size);
    if (!copy)
        return !complain(EXIT_FAILED, "out of memory");
    *contents = (ta_bytes){memcpy(copy, bytes, size), size};
    return true;
}

bool read_file(ta_ctx *cx, const char *path, bool as_text, ta_bytes *contents)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    size_t limit = ta_get_limits(cx)->max_message_bytes;
    size_t size = 0;
    char *bytes = file ? read_all(file, limit * 2, &size) : NULL;
    int failure = errno;
    if (file && file != stdin)
        fclose(file);
    if (!bytes && failure == EFBIG)
        return !complain(EXIT_FAILED, "%s is over %zu MiB (limit max_message_bytes)", path,
                         limit >> 20);
    if (!bytes)
        return !complain(EXIT_FAILED, "cannot read %s: %s", path, strerror(failure));

    size_t mark = as_text && begins_with(bytes, size, "\xef\xbb\xbf") ? 3 : 0;
    bool is_utf16 =
        as_text && (begins_with(bytes, size, "\xff\xfe") || begins_with(bytes, size, "\xfe\xff"));
    bool done = is_utf16 ? from_utf16(cx, path, bytes, size, contents)
                         : keep(cx, bytes + mark, size - mark, contents);
    free(bytes);
    return done;
}
