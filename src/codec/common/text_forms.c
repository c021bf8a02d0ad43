/*
 * Base64 and RFC 3339 timestamps.
 */
#include "codec/common/text_forms.h"

#include <inttypes.h>
#include <stdio.h>

enum { DAY = 86400, DAYS_IN_400_YEARS = 146097, DAYS_BEFORE_1970 = 719528 };

uint8_t *tai_base64_put(uint8_t *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = size_min(size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < count ? bytes[at + i] : 0U);
        for (size_t i = 0; i < 4; i++)
            *out++ = i <= count ? (uint8_t)digits[group >> (18 - 6 * i) & 63] : '=';
    }
    return out;
}

static int base64_digit(int c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A';
    if (c >= 'a' && c <= 'z')
        return c - 'a' + 26;
    if (c >= '0' && c <= '9')
        return c - '0' + 52;
    if (c == '+' || c == '-')
        return 62;
    return c == '/' || c == '_' ? 63 : -1;
}

uint8_t *tai_base64_get(uint8_t *out, const uint8_t *text, size_t size)
{
    if (size % 4 == 0 && size > 0 && text[size - 1] == '=')
        size -= text[size - 2] == '=' ? 2 : 1;

    uint32_t pending = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < size; i++) {
        int digit = base64_digit(text[i]);
        if (digit < 0)
            return NULL;
        pending = pending << 6 | (uint32_t)digit;
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            *out++ = (uint8_t)(pending >> bits);
        }
    }
    return bits == 6 ? NULL : out;
}

static int64_t floor_divide(int64_t number, int64_t by)
{
    return number / by - (number % by < 0);
}

static int days_in_month(int64_t year, int64_t month)
{
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

/* Days from 1970-01-01 to the first of January of `year`. */
static int64_t days_to(int64_t year)
{
    int64_t leap_days =
        floor_divide(year + 3, 4) - floor_divide(year + 99, 100) + floor_divide(year + 399, 400);
    return year * 365 + leap_days - DAYS_BEFORE_1970;
}

uint8_t *tai_time_put(uint8_t *out, ta_time time)
{
    int64_t day = floor_divide(time.seconds, DAY);
    int second = (int)((time.seconds % DAY + DAY) % DAY);
    int64_t year = floor_divide((day + DAYS_BEFORE_1970) * 400, DAYS_IN_400_YEARS) + 1;
    while (days_to(year) > day)
        year--;
    day -= days_to(year);
    int month = 1;
    for (; day >= days_in_month(year, month); month++)
        day -= days_in_month(year, month);

    char text[96];
    int size = year >= 0 && year <= 9999 ? snprintf(text, 24, "%04" PRId64, year)
                                         : snprintf(text, 24, "%+07" PRId64, year);
    size += snprintf(text + size, 72, "-%02d-%02dT%02d:%02d:%02d.%09" PRIu32, month, (int)day + 1,
                     second / 3600, second / 60 % 60, second % 60, time.nanoseconds);
    for (uint32_t unit = 1000; unit <= 1000000 && time.nanoseconds % unit == 0; unit *= 1000)
        size -= 3;
    size -= time.nanoseconds == 0 ? 4 : 0;
    text[size++] = 'Z';
    memcpy(out, text, (size_t)size);
    return out + size;
}

/* Errors are sticky: after one the readers return 0, and the caller checks once. */
struct time_parser {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static int64_t read_digits(struct time_parser *reading, ptrdiff_t min, ptrdiff_t max)
{
    const uint8_t *first = reading->at;
    int64_t number = 0;
    while (reading->at < reading->end && reading->at - first < max && *reading->at - 48U < 10)
        number = number * 10 + (*reading->at++ - '0');
    reading->failed |= reading->at - first < min;
    return number;
}

/* Consumes and returns the next character if it is in `choices`. Otherwise it returns 0. */
static int read_one_of(struct time_parser *reading, const char *choices)
{
    if (reading->at == reading->end || !*reading->at || !strchr(choices, *reading->at))
        return 0;
    return *reading->at++;
}

/* Reads one of `marks`, and then a two-digit number of at most `highest`. */
static int64_t read_part(struct time_parser *reading, const char *marks, int64_t highest)
{
    reading->failed |= *marks && !read_one_of(reading, marks);
    int64_t number = read_digits(reading, 2, 2);
    reading->failed |= number > highest;
    return number;
}

static int64_t read_day(struct time_parser *reading)
{
    int sign = read_one_of(reading, "+-");
    int64_t year = read_digits(reading, 4, sign ? 12 : 4) * (sign == '-' ? -1 : 1);
    int64_t month = read_part(reading, "-", 12);
    int64_t day = read_part(reading, "-", 31);
    reading->failed |= reading->failed || month < 1 || day < 1 || day > days_in_month(year, month);
    for (; !reading->failed && month > 1; month--)
        day += days_in_month(year, month - 1);
    return days_to(year) + day - 1;
}

bool tai_time_get(const uint8_t *text, size_t size, ta_time *time)
{
    struct time_parser reading = {text, text + size, false};
    int64_t day = read_day(&reading);
    int64_t second = read_part(&reading, "Tt ", 23) * 3600;
    second += read_part(&reading, ":", 59) * 60;
    second += read_part(&reading, ":", 60);

    time->nanoseconds = 0;
    if (read_one_of(&reading, ".")) {
        const uint8_t *first = reading.at;
        time->nanoseconds = (uint32_t)read_digits(&reading, 1, 9);
        for (ptrdiff_t count = reading.at - first; count < 9; count++)
            time->nanoseconds *= 10;
    }
    int zone = read_one_of(&reading, "Zz+-");
    if (zone == '+' || zone == '-') {
        int64_t offset = read_part(&reading, "", 23) * 3600;
        offset += read_part(&reading, ":", 59) * 60;
        second -= zone == '+' ? offset : -offset;
    }
    /* The earliest day begins before the earliest second, so count back from its end. */
    int64_t shift = day < 0;
    return zone && !reading.failed && reading.at == reading.end &&
           !__builtin_mul_overflow(day + shift, DAY, &day) &&
           !__builtin_add_overflow(day, second - shift * DAY, &time->seconds);
}
