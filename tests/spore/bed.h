/*
 * What the spores' tests share: an archive, and a stream's outcome as text.
 */
#ifndef TESTS_SPORE_BED_H
#define TESTS_SPORE_BED_H

#include "spore/archive.h"
#include "support.h"

static ta_ctx *cx;
static ta_ref(archive) the;

/* The time is long, so that a busy machine fails no test that is about something else. */
static inline void open_bed(const ta_options *runtime, ta_spore_options options)
{
    cx = open_runtime(runtime);
    options.max_record_ms = options.max_record_ms ? options.max_record_ms : 100000;
    the = archive_open(cx, options);
}

#define OPEN(...) open_bed(NULL, (ta_spore_options){__VA_ARGS__})
#define LUA(text) ((ta_spore){.source = (text)})

/* The items as JSON, with a space between them; and then "!name: message" if the stream failed. */
static inline const char *outcome(ta_stream(ta_value) stream)
{
    static char text[8192];
    size_t size = 0;
    int status;
    text[0] = '\0';
    for (ta_value item; (status = ta_wait(cx, ta_next(cx, stream), &item)) == TA_OK;)
        if (size < sizeof text / 2)
            size += (size_t)snprintf(text + size, sizeof text / 4, "%s%.2000s", size ? " " : "",
                                     json_of(ta_value, item));
    if (status != TA_END)
        snprintf(text + size, sizeof text - size, "%s!%s: %s", size ? " " : "",
                 ta_last_error(cx)->name, ta_last_error(cx)->message);
    return text;
}

#define on_specimen(text) outcome(archive_on_specimen(cx, the, LUA(text)))
#define on_accounts(text) outcome(archive_on_accounts(cx, the, LUA(text)))
#define on_numbers(n, text) outcome(archive_on_numbers(cx, the, n, LUA(text)))
#define assert_gives assert_string_equal

#endif
