/*
 * Reads a whole file into scratch memory.
 *
 * - The size is bounded by twice max_message_bytes.
 */
#include "file.h"

#include "source.h"

#include <stdlib.h>

static bool copy_all(struct source *source, FILE *out, size_t limit)
{
    ta_bytes piece = {0};
    size_t size = 0;
    do {
        if (!source_next(source, &piece))
            return false;
        size += piece.size;
        if (size > limit * 2)
            return !print_error(EXIT_FAILED, "%s is over %zu MiB (limit max_message_bytes)",
                                source->name, limit >> 20);
        if (fwrite(piece.data, 1, piece.size, out) < piece.size)
            return !print_error(EXIT_FAILED, "out of memory");
    } while (piece.size > 0);
    return true;
}

bool read_file(ta_ctx *cx, const char *path, bool as_text, ta_bytes *contents)
{
    struct source *source = source_open(path);
    if (!source)
        return false;
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    bool was_read = !out || ((!as_text || source_read_as_text(source)) &&
                             copy_all(source, out, ta_get_limits(cx)->max_message_bytes));
    source_close(source);
    void *copy = out && fclose(out) == 0 && was_read ? ta_scratch(cx, size) : NULL;
    if (copy)
        *contents = (ta_bytes){memcpy(copy, bytes, size), size};
    free(bytes);
    return was_read && (copy || !print_error(EXIT_FAILED, "out of memory"));
}
