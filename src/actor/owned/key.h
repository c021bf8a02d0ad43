/*
 * Keys: hashing them, comparing them, and finding them in a container.
 *
 * - A number or a string is taken as it is. Any other key is first written as canonical bytes,
 * which are the same only for keys with the same content. So the hash covers all that is compared.
 * - The hash is keyed with the store's secret.
 */
#ifndef ACTOR_OWNED_KEY_H
#define ACTOR_OWNED_KEY_H

#include "actor/owned/state.h"

#define KEY_ABSENT SIZE_MAX

struct key_search {
    int status;    /* after a failure, ta_last_error is set */
    uint32_t hash; /* for inserting the key */
    size_t index;  /* of the item, or KEY_ABSENT */
};

struct key_search tai_key_find(ta_ctx *cx, const struct owned_container *container,
                               const void *key);

/* Searches a map or a set that has no index, and gives no hash. */
struct key_search tai_key_scan(ta_ctx *cx, const ta_type *type, struct sequence all,
                               const void *key);

#endif
