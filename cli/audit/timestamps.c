/*
 * Detects timestamps: characters that decode to nearly the same recent time in every id.
 *
 * A fixed prefix before random digits can look the same. So the time must also advance through the
 * sample, or be the present, or occur in ids that have a counter. Digits often decode as a time in
 * several ways, so only the likeliest reading is tested.
 */
#include "checks.h"
#include "memory.h"
#include "statistics.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { MAX_ROWS = 1000, MAX_OFFSET = 256, DAY = 86400, EARLIEST = 1262304000 /* 2010 */ };

#define DECIMAL "0123456789"
#define HEX DECIMAL "abcdef"
#define BASE36 HEX "ghijklmnopqrstuvwxyz"

/* If several formats fit equally well, the first wins. */
static const struct format {
    const char *name;
    const char *digits;
    size_t size;
    double per_second; /* 0 for a date in the calendar */
} formats[] = {
    {"a date and time", DECIMAL, 14, 0},
    {"Unix time in milliseconds", DECIMAL, 13, 1e3},
    {"Unix time in seconds", DECIMAL, 10, 1},
    {"Unix time in milliseconds, in hex", HEX, 11, 1e3},
    {"Unix time in milliseconds, in base32", HEX "ghjkmnpqrstvwxyz", 9, 1e3},
    {"Unix time in milliseconds, in base36", BASE36, 8, 1e3},
    {"Unix time in seconds, in hex", HEX, 8, 1},
    {"Unix time in microseconds, in hex", HEX, 13, 1e6},
    {"Unix time in nanoseconds, in hex", HEX, 16, 1e9},
    {"Unix time in seconds, in base36", BASE36, 6, 1},
};

struct place {
    const struct format *format;
    size_t offset;
    bool from_end;
};

struct reading {
    struct place place;
    enum { FITS_NOTHING, FITS_THE_PAST, FITS_THE_PRESENT } fit;
    double p_value;
    double time;
};

static size_t start_of(struct span id, struct place place)
{
    return place.from_end ? id.size - 1 - place.offset : place.offset;
}

static double from_calendar(uint64_t number)
{
    int parts[5]; /* from the seconds up to the month */
    for (size_t i = 0; i < 5; i++, number /= 100)
        parts[i] = (int)(number % 100);
    if (parts[0] > 60 || parts[1] > 59 || parts[2] > 23 || parts[3] > 31 || parts[4] > 12)
        return 0;
    return (double)timegm(&(struct tm){.tm_sec = parts[0],
                                       .tm_min = parts[1],
                                       .tm_hour = parts[2],
                                       .tm_mday = parts[3],
                                       .tm_mon = parts[4] - 1,
                                       .tm_year = (int)number - 1900});
}

/* Returns the time in seconds, or 0. It skips hyphens, which a UUID has inside its time. */
static double time_at(struct span id, struct place place)
{
    const struct format *format = place.format;
    if (place.offset >= id.size)
        return 0;
    size_t radix = strlen(format->digits);
    size_t at = start_of(id, place);
    uint64_t number = 0;
    for (size_t taken = 0; taken < format->size; at++) {
        if (at == id.size)
            return 0;
        if (taken > 0 && id.bytes[at] == '-' && radix == 16)
            continue;
        const char *digit = memchr(format->digits, tolower(id.bytes[at]), radix);
        if (!digit)
            return 0;
        number = number * radix + (uint64_t)(digit - format->digits);
        taken++;
    }
    return format->per_second > 0 ? (double)number / format->per_second : from_calendar(number);
}

/*
 * Reads evenly spaced ids. Returns false unless all have a recent time within a year of the first.
 */
static bool read_times(const struct sample *sample, struct place place, double now, double *times,
                       size_t rows)
{
    for (size_t i = 0; i < rows; i++) {
        times[i] = time_at(sample->ids[i * sample->count / rows], place);
        if (times[i] < EARLIEST || times[i] > now + 365.0 * DAY ||
            fabs(times[i] - times[0]) > 365.0 * DAY)
            return false;
    }
    return true;
}

/* Whether only zeros lie between this position and the start or some punctuation. */
static bool begins_word(struct span id, struct place place)
{
    size_t at = start_of(id, place);
    while (at > 0 && id.bytes[at - 1] == '0')
        at--;
    return at == 0 || !isalnum(id.bytes[at - 1]);
}

static struct reading read_place(const struct sample *sample, struct place place, double now,
                                 double *times)
{
    const struct format *format = place.format;
    size_t rows = sample->count < MAX_ROWS ? sample->count : MAX_ROWS;
    if (!read_times(sample, place, now, times, rows))
        return (struct reading){0};
    bool varies = false;
    bool is_present = true;
    for (size_t i = 0; i < rows; i++) {
        varies |= times[i] != times[0];
        is_present &= fabs(times[i] - now) < DAY;
    }
    size_t radix = strlen(format->digits);
    if (!varies || !(is_present || radix == 10 || begins_word(sample->ids[0], place)))
        return (struct reading){0};

    double correlation;
    struct reading reading = {place, FITS_THE_PAST, trend_p_value(times, rows, &correlation),
                              times[0]};
    if (is_present) {
        double share =
            2 * DAY * fmax(format->per_second, 1) / pow((double)radix, (double)format->size);
        reading.p_value = fmin(reading.p_value, pow(share, (double)rows));
        reading.fit = FITS_THE_PRESENT;
    }
    return reading;
}

static void test_reading(struct audit *audit, struct reading reading)
{
    if (check_failed(audit, CHECK_COUNTERS))
        reading.p_value = fmin(reading.p_value, audit->checks[CHECK_COUNTERS].least_p_value);
    char day[16];
    struct tm parts;
    strftime(day, sizeof day, "%F", gmtime_r(&(time_t){(time_t)reading.time}, &parts));
    record_test(audit, (struct test){.kind = CHECK_TIMESTAMPS, .p_value = reading.p_value},
                "the characters from position %zu%s can be read as %s, on %s",
                reading.place.offset + 1, reading.place.from_end ? " from the end" : "",
                reading.place.format->name, day);
}

void check_timestamps(struct audit *audit, time_t now)
{
    double *times = allocate(MAX_ROWS, sizeof *times);
    size_t offsets = audit->shortest < MAX_OFFSET ? audit->shortest : MAX_OFFSET;
    size_t ends = audit->shortest < audit->longest ? 2 : 1;
    struct reading best = {0};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        for (size_t j = 0; j < offsets * ends; j++) {
            struct place place = {&formats[i], j < offsets ? j : j - offsets, j >= offsets};
            struct reading reading = read_place(audit->sample, place, (double)now, times);
            best = reading.fit > best.fit ? reading : best;
            audit->checks[CHECK_TIMESTAMPS].tests++;
        }
    }
    free(times);
    if (best.fit != FITS_NOTHING)
        test_reading(audit, best);
}
