/*
 * Reads a file of ids, or a request's body, as text.
 */
#include "read.h"

#include "../source.h"
#include "memory.h"

const char *name_of_file(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool append_all(struct source *source, char **text, size_t *size)
{
    ta_bytes piece;
    while (source_next(source, &piece)) {
        if (*size + piece.size > MAX_SAMPLE_BYTES)
            return !print_error(EXIT_FAILED, "%s is over %d MiB; use a part of it", source->name,
                                MAX_SAMPLE_BYTES >> 20);
        *text = resize(*text, *size + piece.size, 1);
        memcpy(*text + *size, piece.data, piece.size);
        *size += piece.size;
        if (piece.size == 0)
            return true;
    }
    return false;
}

bool read_text(const char *path, char **text, size_t *size)
{
    *text = NULL;
    *size = 0;
    struct source *source = source_open(path);
    if (!source)
        return false;
    bool was_read = source_read_as_text(source) && append_all(source, text, size);
    source_close(source);
    return was_read;
}

bool read_sample(const char *path, struct sample *sample)
{
    char *text;
    size_t size;
    bool was_read = read_text(path, &text, &size);
    if (was_read && !sample_add_lines(sample, text, size))
        was_read = !print_error(EXIT_FAILED, "%s: %s", name_of_file(path), sample->problem);
    free(text);
    return was_read;
}
