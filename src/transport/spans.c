#include "transport/spans.h"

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
