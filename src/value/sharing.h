/*
 * The census: what a value shares, and what it would come to if nothing were shared.
 */
#ifndef VALUE_SHARING_H
#define VALUE_SHARING_H

#include "base/error.h"
#include "value/arena.h"
#include "value/identity.h"

/*
 * Adds all that has identity to `identities`, a struct at the top included, and says whether any of
 * it is `repeated`. Some of the addresses may be in `scratch`.
 */
int tai_sharing_analyze(const ta_type *type, const void *value, struct identities *identities,
                        bool *shares, struct arena *scratch, struct error *error);

/*
 * Fails, with the path, if the value has a cycle; and if writing out what it shares would add more
 * than `limit` bytes. It takes time for the value's own size, not for that.
 */
int tai_sharing_check_expansion(const ta_type *type, const void *value, size_t limit,
                                const char *limit_name, struct error *error);

#endif
