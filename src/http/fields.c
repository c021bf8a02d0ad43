/*
 * Parsing and formatting the values of HTTP fields.
 *
 * - Nothing here allocates.
 */
#include "http/fields.h"

#include <stdio.h>

static bool is_refused(struct span parameters)
{
    while (parameters.size > 0) {
        struct span value = tai_span_cut(&parameters, ';');
        bool is_zero = span_is(tai_span_cut(&value, '='), "q");
        for (size_t i = 0; i < value.size; i++)
            is_zero &= span_text(value)[i] == '0' || span_text(value)[i] == '.';
        if (is_zero)
            return true;
    }
    return false;
}

bool tai_http_lists(struct span list, const char *item)
{
    while (list.size > 0) {
        struct span entry = tai_span_cut(&list, ',');
        if (span_is(tai_span_cut(&entry, ';'), item))
            return !is_refused(entry);
    }
    return false;
}

bool tai_http_next_field(struct span *lines, struct span *name, struct span *value)
{
    struct span line = tai_span_cut(lines, '\n');
    if (line.size == 0)
        return false;
    *name = tai_span_cut(&line, ':');
    *value = tai_span_cut(&line, '\n');
    return true;
}

struct span tai_http_cookie(struct span cookies, const char *prefix, const char *name)
{
    size_t size = strlen(prefix);
    while (cookies.size > 0) {
        struct span value = tai_span_cut(&cookies, ';');
        struct span key = tai_span_cut(&value, '=');
        if (key.size == size + strlen(name) && memcmp(key.bytes, prefix, size) == 0 &&
            memcmp(span_text(key) + size, name, key.size - size) == 0)
            return value;
    }
    return (struct span){0};
}

bool tai_http_is_token(struct span span)
{
    for (size_t i = 0; i < span.size; i++) {
        char c = span_text(span)[i];
        bool is_usual = (unsigned)((c | 0x20) - 'a') < 26 || c == '-';
        if (!is_usual && (c <= ' ' || c > '~' || strchr("\"(),/:;<=>?@[\\]{}", c)))
            return false;
    }
    return span.size > 0;
}

const char *tai_http_reason(unsigned status)
{
    static const struct {
        unsigned status;
        const char *reason;
    } reasons[] = {
        {200, "OK"},
        {101, "Switching Protocols"},
        {201, "Created"},
        {204, "No Content"},
        {206, "Partial Content"},
        {301, "Moved Permanently"},
        {302, "Found"},
        {303, "See Other"},
        {304, "Not Modified"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {410, "Gone"},
        {413, "Content Too Large"},
        {414, "URI Too Long"},
        {415, "Unsupported Media Type"},
        {417, "Expectation Failed"},
        {426, "Upgrade Required"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {501, "Not Implemented"},
        {503, "Service Unavailable"},
        {505, "HTTP Version Not Supported"},
    };
    for (size_t i = 0; i < count_of(reasons); i++)
        if (reasons[i].status == status)
            return reasons[i].reason;
    return "";
}

/* Years are counted from March, so that the leap day comes last. */
struct phrase tai_http_date(int64_t seconds)
{
    uint64_t time = seconds > 0 ? (uint64_t)seconds : 0;
    uint64_t days = time / 86400 + 719468;
    unsigned of_era = (unsigned)(days % 146097);
    unsigned year = (of_era - of_era / 1460 + of_era / 36524 - of_era / 146096) / 365;
    unsigned of_year = of_era - (365 * year + year / 4 - year / 100);
    unsigned month = (5 * of_year + 2) / 153;
    unsigned of_day = (unsigned)(time % 86400);
    struct phrase date;
    snprintf(date.text, sizeof date.text, "%.3s, %02u %.3s %u %02u:%02u:%02u GMT",
             &"WedThuFriSatSunMonTue"[days % 7 * 3], of_year - (153 * month + 2) / 5 + 1,
             &"MarAprMayJunJulAugSepOctNovDecJanFeb"[(size_t)month * 3],
             year + (unsigned)(days / 146097) * 400 + (month >= 10), of_day / 3600,
             of_day / 60 % 60, of_day % 60);
    return date;
}
