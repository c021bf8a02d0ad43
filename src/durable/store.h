/*
 * Giving a runtime its store. tellask-store calls this with its backend.
 */
#ifndef DURABLE_STORE_H
#define DURABLE_STORE_H

#include "durable/backend.h"

#include <tellask/types.h>

SHARED bool tai_store_is_open(ta_ctx *cx);

/* Runs under the runtime's lock, before anything else uses the store. It sets ta_last_error. */
struct store;
typedef int store_prepare_fn(ta_ctx *cx, struct store *store);

/* As ta_store_open, for a URL that is not NULL. With `is_optional`, an open store is no error. */
SHARED int tai_store_open(ta_ctx *cx, const char *url, bool is_optional, backend_open_fn *open,
                          store_prepare_fn *prepare);

#endif
