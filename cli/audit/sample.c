/*
 * Stores the ids, and parses them from lines of text.
 */
#include "sample.h"

#include "memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static bool refuse(struct sample *sample, const char *format,
                                                         ...)
{
    char problem[sizeof sample->problem]; /* separate, because an argument may be the previous
                                             problem */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    memcpy(sample->problem, problem, sizeof problem);
    return false;
}

bool sample_add(struct sample *sample, const char *id, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)id[i];
        if (byte == ' ' || byte == '\t')
            return refuse(sample, "character %zu is a %s; expected one id and nothing else", i + 1,
                          byte == ' ' ? "space" : "tab");
        if (byte < ' ' || byte > '~')
            return refuse(sample, "character %zu is the byte 0x%02x; expected printable ASCII",
                          i + 1, byte);
    }
    if (size > MAX_ID_SIZE)
        return refuse(sample, "the id has %zu characters; the limit is %d", size, MAX_ID_SIZE);
    if (sample->count == MAX_IDS || sample->bytes + size > MAX_SAMPLE_BYTES)
        return refuse(sample, "the sample is over %d ids or %d MiB; use fewer", MAX_IDS,
                      MAX_SAMPLE_BYTES >> 20);
    if (sample->count == sample->capacity) {
        sample->capacity = sample->capacity * 2 + 256;
        sample->ids = resize(sample->ids, sample->capacity, sizeof *sample->ids);
    }
    sample->ids[sample->count++] = (struct span){memcpy(allocate(size, 1), id, size), size};
    sample->bytes += size;
    return true;
}

/* Pasted text brings no-break spaces, and joined files bring byte-order marks. */
static const char *const blanks[] = {" ", "\t", "\xc2\xa0", "\xef\xbb\xbf"};

static void trim(const char **start, const char **end)
{
    for (size_t i = 0; i < sizeof blanks / sizeof *blanks;) {
        size_t size = strlen(blanks[i]);
        bool fits = (size_t)(*end - *start) >= size;
        if (fits && memcmp(*start, blanks[i], size) == 0) {
            *start += size;
            i = 0;
        } else if (fits && memcmp(*end - size, blanks[i], size) == 0) {
            *end -= size;
            i = 0;
        } else {
            i++;
        }
    }
}

/*
 * Detects a heading or a truncated last line, which would distort the alphabet or the positions.
 * The margin allows for numbers, which are shorter when they begin with zeros.
 */
static bool is_stray(const struct sample *sample, size_t index)
{
    enum { ENOUGH_IDS = 20, ENOUGH_BYTES = 2000, MARGIN = 5 };
    if (sample->count < ENOUGH_IDS)
        return false;
    bool seen[256] = {false};
    size_t shortest = MAX_ID_SIZE;
    for (size_t i = 0; i < sample->count; i++) {
        struct span id = sample->ids[i];
        for (size_t j = 0; i != index && j < id.size; j++)
            seen[id.bytes[j]] = true;
        if (i != index && id.size < shortest)
            shortest = id.size;
    }
    struct span id = sample->ids[index];
    size_t foreign = 0;
    for (size_t j = 0; j < id.size; j++)
        foreign += !seen[id.bytes[j]];
    return id.size + MARGIN < shortest || (foreign > 1 && sample->bytes >= ENOUGH_BYTES);
}

bool sample_add_lines(struct sample *sample, const char *text, size_t size)
{
    size_t first_line = 0;
    size_t last_line = 0;
    for (size_t at = 0, line = 1; at < size; line++) {
        const char *start = text + at;
        while (at < size && text[at] != '\n' && text[at] != '\r')
            at++;
        const char *end = text + at;
        at += at + 1 < size && text[at] == '\r' && text[at + 1] == '\n' ? 2 : 1;
        trim(&start, &end);
        if (start == end)
            continue;
        if (!sample_add(sample, start, (size_t)(end - start)))
            return refuse(sample, "line %zu: %s", line, sample->problem);
        first_line = first_line ? first_line : line;
        last_line = line;
    }
    if (sample->count == 0)
        return refuse(sample, "there are no ids; expected one a line");
    if (is_stray(sample, 0))
        return refuse(sample, "line %zu is unlike the others; if it is a heading, remove it",
                      first_line);
    if (is_stray(sample, sample->count - 1))
        return refuse(sample, "line %zu is unlike the others; if it is no whole id, remove it",
                      last_line);
    return true;
}

void sample_free(struct sample *sample)
{
    for (size_t i = 0; i < sample->count; i++)
        free(sample->ids[i].bytes);
    free(sample->ids);
}
