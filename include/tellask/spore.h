/*
 * Spores: functions that are sent to the data. docs/spores.md is their manual.
 *
 * Declaring and sending one needs only the core. Running one needs the library tellask-spore.
 */
#ifndef TELLASK_SPORE_H
#define TELLASK_SPORE_H

#include <tellask/value.h>

/*
 * It has a `source`, a chunk of Lua 5.4; or the `name` of a ta_spore_native. `captures` is a
 * dictionary with strings for keys, or nil. A peer may also send the source alone, as a string.
 */
TA_STRUCT(ta_spore, (ta_str, source), (ta_value, captures), (ta_str, name), TA_NAME("spore"),
          TA_STRICT, (ta_option_flag, TA_FLAG_SPORE));

#ifndef __cplusplus
/* ta_captures(ta_capture("least", ta_int(30)), ...) is a dictionary, to the block's end. */
#define ta_capture(name, value) ((ta_pair){ta_string(name), value})
#define ta_captures(...)                    \
    ta_dict((const ta_pair[]){__VA_ARGS__}, \
            sizeof((const ta_pair[]){__VA_ARGS__}) / sizeof(ta_pair))
#endif

/*
 * TA_RECORDS(in_city, registry, person, (ta_str, city)) { ... }
 *
 * Defines which values a spore runs on: a name, the type of `self`, the type of a record, and
 * captures. The body sees `self`, `size_t *at` and the captures. It returns the first record at
 * position `*at` or beyond, having moved `*at` there; or NULL if there is none.
 *
 * The actor serves other calls while a spore pauses, so no pointer is kept over a pause or a
 * ta_spore_function: the body is asked again. It must change nothing.
 */
#define TA_RECORDS(name, self_type, ...) \
    TA_RECORDS_(name, self_type, TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/*
 * int ta_spore_run(self, ta_ctx *cx, ta_sink(ta_value) out, ta_spore spore,
 *                  const ta_spore_options *options, records, captures...);
 *
 * Runs the spore on each of the TA_RECORDS, and then ends the sink, with the spore's error if it
 * has one. It begins at once and goes on in later turns, until the actor stops or the reader goes.
 * `options` may be NULL. Returns TA_OK or TA_LATER, for a handler to return.
 */
#define ta_spore_run(self, cx, out, spore, options, ...) \
    TA_GEN_(sow, TA_FIRST_(__VA_ARGS__))(self, cx, out, spore, options, __VA_ARGS__)

TA_BEGIN_

/* A spore under way, as the C functions that serve it see it. They run in the actor's turns. */
typedef struct ta_spore_job {
    ta_ctx *cx;
    void *self;
    const void *record; /* NULL before the first and after the last, or if it has gone */
    size_t at;          /* its position */
    ta_value captures;  /* for a native; they last as long as the job */
    void *state;        /* for a native: `state_size` bytes, zero at first */
} ta_spore_job;

/*
 * A function that Lua can call by its name. The arguments are a stranger's, and valid until the
 * turn ends. `result` starts as nil, and is copied. Returning ta_raise raises a Lua error.
 */
typedef struct ta_spore_function {
    const char *name;
    int (*call)(ta_spore_job *job, ta_list(ta_value) arguments, ta_value *result);
} ta_spore_function;

/*
 * C that stands in for source. Each function returns TA_OK; or TA_END, to go on to `done`; or an
 * error, which goes to the caller. `begin` and `done` may be NULL. No budget holds it but that for
 * output, and nothing runs if the job is cut short, so `state` must own nothing.
 */
typedef struct ta_spore_native {
    const char *name;
    size_t state_size;
    int (*begin)(ta_spore_job *job);
    int (*each)(ta_spore_job *job);
    int (*done)(ta_spore_job *job);
} ta_spore_native;

/* Sends a copy of the value to the caller. After an error the job is over. */
TA_API int ta_spore_emit(ta_spore_job *job, ta_value value);

/* Zero means the default. It is copied, but the two lists must outlive the job. */
typedef struct ta_spore_options {
    const ta_spore_function *functions; /* ended by one without a name; or NULL */
    const ta_spore_native *natives;     /* likewise */
    bool refuse_source;                 /* run only natives */

    uint32_t max_record_ms;           /* of running, for one record: 1,000 */
    uint64_t max_record_instructions; /* library functions count by their work: 100,000,000 */
    size_t max_memory_bytes;          /* a sixteenth of the limit max_spore_bytes: 16 MiB */
    size_t max_string_bytes;          /* a sixteenth of max_memory_bytes: 1 MiB */
    size_t max_source_bytes;          /* 64 KiB */
    size_t max_output_bytes;          /* all results, at 16 bytes a value and its text: 256 MiB */
} ta_spore_options;

/* What TA_RECORDS declares. */
typedef struct ta_records {
    const char *name;
    const ta_type *type;
    const ta_type *captures;
    const void *(*find)(void *self, size_t *at, const void *captures);
} ta_records;

TA_API int ta_raw_spore_run(void *self, ta_ctx *cx, ta_handle sink, const ta_spore *spore,
                            const ta_spore_options *options, const ta_records *records,
                            const void *captures);

TA_END_

#endif
