/*
 * The error type: a ta_error with room for its message, so that reporting never allocates.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/compiler.h"

#include <stdarg.h>
#include <tellask/error.h>

struct error {
    ta_error view; /* its message points to `text` or is static, so do not copy the struct */
    char text[640];
};

/*
 * Both return the error's code, for `return tai_error_set(...)`. No argument may point into `text`.
 */
SHARED COLD int tai_error_set(struct error *error, int code, const char *format, ...) PRINTF(3, 4);
COLD int tai_error_vset(struct error *error, int code, const char *format, va_list arguments)
    PRINTF(3, 0);

/* Adds context. The message becomes "<context>: <message>". */
SHARED COLD int tai_error_prefix(struct error *error, const char *format, ...) PRINTF(2, 3);

SHARED COLD int tai_error_no_memory(struct error *error);
extern SHARED const ta_error tai_out_of_memory;

/* Makes one of tellask's own errors. `message` must be static. */
static inline ta_error error_of(int code, const char *message)
{
    return (ta_error){code, ta_error_name(code), message};
}

/* Whether the code promises that a call did not run. */
static inline bool code_means_not_run(int code)
{
    return code == TA_ENOTSENT || code == TA_EFULL;
}

/*
 * The copy lasts until tai_error_free. If memory runs out, the result is the out-of-memory error.
 */
SHARED ta_error *tai_error_copy(const ta_error *error);
SHARED void tai_error_free(ta_error *copy);

/* Copies an error, with its texts, into a block of tai_error_size bytes. Returns that block. */
size_t tai_error_size(const ta_error *error);
ta_error *tai_error_copy_to(void *block, const ta_error *error);

/* Returns the code for an error's name, or TA_EFAILED for a name that an application defined. */
int tai_error_code(const char *name, size_t size);

/* Short texts for messages, returned by value: tai_quote(name, size).text. */
struct phrase {
    char text[96];
};

/* Quotes, escapes and truncates untrusted bytes. */
SHARED struct phrase tai_quote(const void *bytes, size_t size);

/* Formats a size, as in "64 MiB" or "1000 bytes". */
SHARED struct phrase tai_size_phrase(size_t bytes);

#endif
