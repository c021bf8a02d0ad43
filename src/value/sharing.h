/*
 * Sharing analysis: finds the objects that a value reaches more than once, and the value's size if
 * they were expanded.
 */
#ifndef VALUE_SHARING_H
#define VALUE_SHARING_H

#include "base/error.h"
#include "value/arena.h"
#include "value/identity.h"

/*
 * Adds every object with identity to `identities`, including a struct at the top. It reports
 * whether any is `repeated`. Some of the addresses may be in `scratch`.
 */
int tai_sharing_analyze(const ta_type *type, const void *value, struct identities *identities,
                        bool *shares, struct arena *scratch, struct error *error);

/*
 * Fails, naming the path, if the value has a cycle. It also fails if expanding shared objects would
 * add more than `limit` bytes. Its time is linear in the value's size before expansion.
 */
int tai_sharing_check_expansion(const ta_type *type, const void *value, size_t limit,
                                const char *limit_name, struct error *error);

#endif
