/*
 * Chooses a store's database by its URL.
 */
#ifndef STORE_OPEN_H
#define STORE_OPEN_H

#include "durable/backend.h"

/* A backend_open_fn, for sqlite:FILE and memory:. Its errors never repeat a URL's password. */
struct backend *tai_store_open_backend(const char *url, struct error *error);

/* Sets `*file` to the FILE of sqlite:FILE, or to NULL for memory:. Any other URL is an error. */
int tai_store_parse_url(const char *url, const char **file, struct error *error);

#endif
