/*
 * The incremental scanner that finds the end of a JSON value.
 */
#include "codec/json/scan.h"

#include "codec/json/text.h"

size_t tai_json_leading_space(const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    while (at < size) {
        if (json_is_space(bytes[at]))
            at++;
        else if (size - at >= 3 && memcmp(bytes + at, "\xef\xbb\xbf", 3) == 0)
            at += 3;
        else
            break;
    }
    return at;
}

static bool is_punctuation(uint8_t c)
{
    return (c | 0x20) == '{' || (c | 0x20) == '}' || c == '"' || c == ',' || c == ':';
}

static enum json_scanned in_string(struct json_scan *scan, uint8_t c)
{
    if (c == '\n')
        return JSON_BROKEN;
    scan->in_string = scan->escaped || c != '"';
    scan->escaped = !scan->escaped && c == '\\';
    return scan->in_string || scan->depth > 0 ? JSON_UNFINISHED : JSON_WHOLE;
}

static enum json_scanned at_bracket(struct json_scan *scan, uint8_t c, uint8_t before)
{
    bool is_object = c == '{' || c == '}';
    if (c == '[' || c == '{') {
        if (scan->depth > 0 && before != '[' && before != ',' && before != ':')
            return JSON_BROKEN;
        if (scan->depth < 64) {
            scan->objects &= ~((uint64_t)1 << scan->depth);
            scan->objects |= (uint64_t)is_object << scan->depth;
        }
        scan->depth++;
        return JSON_UNFINISHED;
    }
    if (scan->depth == 0 ||
        (scan->depth <= 64 && (scan->objects >> (scan->depth - 1) & 1) != is_object))
        return JSON_BROKEN;
    return --scan->depth > 0 ? JSON_UNFINISHED : JSON_WHOLE;
}

enum json_scanned tai_json_scan(struct json_scan *state, const uint8_t *bytes, size_t size)
{
    struct json_scan scan = *state;
    enum json_scanned result = JSON_UNFINISHED;
    while (result == JSON_UNFINISHED && scan.size < size) {
        if (scan.in_string) {
            if (!scan.escaped)
                scan.size += json_unescaped_run(bytes + scan.size, size - scan.size);
            if (scan.size < size)
                result = in_string(&scan, bytes[scan.size++]);
            continue;
        }
        uint8_t c = bytes[scan.size];
        if (unlikely(scan.depth == 0) && scan.size > 0 && (json_is_space(c) || is_punctuation(c))) {
            result = JSON_WHOLE;
            break;
        }
        scan.size++;
        if (c <= ' ') {
            scan.has_lines |= c == '\n';
            continue;
        }
        if ((c | 0x20) == '{' || (c | 0x20) == '}')
            result = at_bracket(&scan, c, scan.last);
        scan.in_string = c == '"';
        scan.last = c;
    }
    *state = scan;
    return result;
}

size_t tai_json_recover(const uint8_t *in, const struct json_scan *scan, enum json_scanned scanned,
                        bool *skips_line)
{
    const uint8_t *last = in + scan->size - 1;
    if (scanned == JSON_WHOLE && (*in | 0x20) == '{')
        return scan->size;
    if (!scan->has_lines) {
        *skips_line = *last != '\n';
        return scan->size;
    }
    if (last[-1] != '\n')
        return 0;
    return *last == *in + 2 ? scan->size : *last == *in ? scan->size - 1 : 0;
}
