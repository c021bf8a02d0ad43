/*
 * Spores: small functions that a caller sends to an actor, to run next to the actor's data.
 * docs/spores.md is their manual.
 *
 * Declaring and sending a spore needs only the core library. Running one needs the library
 * tellask-spore.
 */
#ifndef TELLASK_SPORE_H
#define TELLASK_SPORE_H

#include <tellask/value.h>

/*
 * A spore, which you can use as the type of a parameter. Set either `source` or `name`, but not
 * both.
 *
 * - `source` is a chunk of Lua 5.4.
 * - `name` is the name of a ta_spore_native that the receiver has.
 * - `captures` holds the values that the spore uses. It is a dictionary with string keys, or nil.
 *
 * A peer may also send just the source, as a string.
 */
TA_STRUCT(ta_spore, (ta_str, source), (ta_value, captures), (ta_str, name), TA_NAME("spore"),
          TA_STRICT, (ta_option_flag, TA_FLAG_SPORE));

#ifndef __cplusplus
/*
 * ta_captures(ta_capture("least", ta_int(30)), ta_capture("city", ta_string("Oslo")));
 *
 * These build the `captures` of a spore. ta_capture makes one pair of a name and a ta_value.
 * ta_captures makes a dictionary of such pairs, which is valid to the end of the enclosing block.
 * These macros are for C only.
 */
#define ta_capture(name, value) ((ta_pair){ta_string(name), value})
#define ta_captures(...)                    \
    ta_dict((const ta_pair[]){__VA_ARGS__}, \
            sizeof((const ta_pair[]){__VA_ARGS__}) / sizeof(ta_pair))
#endif

/*
 * TA_RECORDS(in_city, registry, person, (ta_str, city)) { ... }
 *
 * Defines an iterator over records, which are the values that a spore runs on. The arguments are
 * the iterator's name, the type of `self`, the type of a record, and any captures.
 *
 * The body sees `self`, `size_t *at` and the captures. It finds the first record at position `*at`
 * or later, sets `*at` to that position, and returns a pointer to the record. It returns NULL if
 * there is no such record. It must change nothing else.
 *
 * The actor serves other calls while a spore pauses. So the runtime does not keep a record's
 * pointer across a pause or a call to a ta_spore_function. It runs the body again instead.
 */
#define TA_RECORDS(name, self_type, ...) \
    TA_RECORDS_(name, self_type, TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/*
 * int ta_spore_run(self, ta_ctx *cx, ta_sink(ta_value) out, ta_spore spore,
 *                  const ta_spore_options *options, records, captures...);
 *
 * Runs a spore on each record of a TA_RECORDS, and sends the results to the sink `out`. Then it
 * ends the sink, with the spore's error if there is one. Call it on the thread of `cx`. `options`
 * may be NULL. Returns TA_OK or TA_LATER, for a handler to return.
 *
 * The spore begins at once, and continues in later turns. It ends early if the actor stops or the
 * reader leaves.
 */
#define ta_spore_run(self, cx, out, spore, options, ...) \
    TA_GEN_(sow, TA_FIRST_(__VA_ARGS__))(self, cx, out, spore, options, __VA_ARGS__)

TA_BEGIN_

/*
 * A running spore, as a ta_spore_function or a ta_spore_native sees it. Those functions run in the
 * actor's turns. The runtime owns the job.
 */
typedef struct ta_spore_job {
    /* The actor's loop. */
    ta_ctx *cx;

    /* The `self` that was given to ta_spore_run. */
    void *self;

    /*
     * The current record. It is NULL before the first record, after the last, and if the record has
     * been removed.
     */
    const void *record;

    /* The position of the current record. */
    size_t at;

    /* For a native, the spore's captures. They are valid for as long as the job. */
    ta_value captures;

    /* For a native, `state_size` bytes of its own. They are zero at first. */
    void *state;
} ta_spore_job;

/*
 * A C function that a spore's Lua code can call by `name`.
 *
 * The arguments come from the spore's sender, so do not trust them. They are valid until the turn
 * ends. `*result` starts as nil, and is copied afterwards. Return TA_OK, or return the result of
 * ta_raise to raise a Lua error.
 */
typedef struct ta_spore_function {
    const char *name;
    int (*call)(ta_spore_job *job, ta_list(ta_value) arguments, ta_value *result);
} ta_spore_function;

/*
 * A native, which is a spore written in C. A caller selects it by name instead of sending source.
 *
 * Each function returns TA_OK to continue, TA_END to skip to `done`, or an error. An error goes to
 * the caller.
 *
 * The only budget that applies to a native is max_output_bytes. If the job is cut short, none of
 * the functions runs again. So the job's `state` must not own anything that needs freeing.
 */
typedef struct ta_spore_native {
    const char *name;                /* The name that a ta_spore gives. */
    size_t state_size;               /* The size of the job's `state`. */
    int (*begin)(ta_spore_job *job); /* Runs before the first record. It may be NULL. */
    int (*each)(ta_spore_job *job);  /* Runs for each record. */
    int (*done)(ta_spore_job *job);  /* Runs after the last record. It may be NULL. */
} ta_spore_native;

/*
 * Sends a copy of the value to the caller, as one result. Call it from a function that was given
 * the job. Returns TA_OK or an error, such as TA_ELIMIT past max_output_bytes. After an error, the
 * job is over.
 */
TA_API int ta_spore_emit(ta_spore_job *job, ta_value value);

/*
 * The options of ta_spore_run. A field that is zero takes its default. The struct is copied, but
 * the arrays `functions` and `natives` must outlive the job.
 */
typedef struct ta_spore_options {
    /* The C functions that Lua may call. An entry without a name ends the array. Default: none. */
    const ta_spore_function *functions;

    /* The natives that callers may select. A nameless entry ends the array. Default: none. */
    const ta_spore_native *natives;

    /* If true, only natives run, and Lua source is refused. Default: false. */
    bool refuse_source;

    /* The running time for one record, not counting pauses. Default: 1,000 ms. */
    uint32_t max_record_ms;

    /*
     * The Lua instructions for one record. Library functions count by the work that they do.
     * Default: 100,000,000.
     */
    uint64_t max_record_instructions;

    /* The spore's memory. Default: a sixteenth of the limit max_spore_bytes, so 16 MiB. */
    size_t max_memory_bytes;

    /* The size of one string. Default: a sixteenth of max_memory_bytes, so 1 MiB. */
    size_t max_string_bytes;

    /* The size of the source. Default: 64 KiB. */
    size_t max_source_bytes;

    /* The size of all results. Each value counts as 16 bytes plus its text. Default: 256 MiB. */
    size_t max_output_bytes;
} ta_spore_options;

/* The table that TA_RECORDS writes. Programs do not fill it in. */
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
