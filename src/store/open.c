/*
 * Reads the URL of a store.
 *
 * - A URL that is refused may hold a password anywhere, so an error repeats none of it.
 */
#include "store/open.h"

#include "store/sqlite_backend.h"

#define CHOICES "use sqlite:FILE or memory:"

int tai_store_parse_url(const char *url, const char **file, struct error *error)
{
    struct span text = span_of(url);
    *file = NULL;
    if (span_is(text, "memory:"))
        return TA_OK;
    if (tai_span_begins(text, "sqlite:")) {
        *file = url + strlen("sqlite:");
        return **file
                   ? TA_OK
                   : tai_error_set(error, TA_EINVAL, "the store sqlite: names no file; " CHOICES);
    }
    if (tai_span_begins(text, "memory:"))
        return tai_error_set(error, TA_EINVAL, "nothing may follow memory: in a store's URL");
    if (tai_span_begins(text, "postgres:") || tai_span_begins(text, "postgresql:"))
        return tai_error_set(error, TA_EINVAL,
                             "this release cannot keep a store in PostgreSQL; " CHOICES);
    return tai_error_set(error, TA_EINVAL, "the store's URL is of no known kind; " CHOICES);
}

struct backend *tai_store_open_backend(const char *url, struct error *error)
{
    const char *file;
    if (tai_store_parse_url(url, &file, error) != TA_OK)
        return NULL;
    return tai_store_open_sqlite(file, error);
}
