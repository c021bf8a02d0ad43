#include "base/span.h"

static int lower(int c)
{
    return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
}

bool tai_span_equal_nocase(struct span one, struct span other)
{
    if (one.size != other.size)
        return false;
    for (size_t i = 0; i < one.size; i++)
        if (span_text(one)[i] != span_text(other)[i] &&
            lower(span_text(one)[i]) != lower(span_text(other)[i]))
            return false;
    return true;
}

bool tai_span_begins(struct span span, const char *prefix)
{
    return span.size >= strlen(prefix) &&
           span_is((struct span){span.bytes, strlen(prefix)}, prefix);
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

struct span tai_span_cut(struct span *rest, char separator)
{
    const char *start = rest->bytes;
    const char *found = rest->size > 0 ? memchr(start, separator, rest->size) : NULL;
    size_t size = found ? (size_t)(found - start) : rest->size;
    *rest = span_from(*rest, size + (found != NULL));
    for (; size > 0 && is_space(*start); size--)
        start++;
    while (size > 0 && is_space(start[size - 1]))
        size--;
    return (struct span){start, size};
}

bool tai_span_number(struct span span, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < span.size; i++) {
        unsigned digit = (unsigned)(span_text(span)[i] - '0');
        if (digit > 9)
            return false;
        *number = *number * 10 + digit;
    }
    return span.size > 0 && span.size < 20;
}

size_t tai_spans_size(const struct span *spans, size_t count, size_t most)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size = size_min(size + spans[i].size, most);
    return size;
}

size_t tai_spans_gather(const struct span *spans, size_t count, size_t skipped, uint8_t *out,
                        size_t room)
{
    size_t size = 0;
    for (size_t i = 0; i < count && size < room; i++) {
        size_t start = size_min(skipped, spans[i].size);
        size_t part = size_min(spans[i].size - start, room - size);
        if (part > 0)
            memcpy(out + size, (const char *)spans[i].bytes + start, part);
        skipped -= start;
        size += part;
    }
    return size;
}

void tai_text_add_number(struct text *text, uint64_t number, unsigned base)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = "0123456789abcdef"[number % base];
    while ((number /= base) > 0);
    text_add_span(text, (struct span){digits + at, sizeof digits - at});
}
