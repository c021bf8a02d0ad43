/*
 * Places: whose a field is, by its address. Also the store and the owners, which are made here.
 *
 * - An actor's owner is made in its own turn, so the actor's record no longer moves.
 * - An owner ends when its actor stops or restarts, after TA_ON_STOP. It does not touch the fields.
 */
#ifndef ACTOR_OWNED_PLACE_H
#define ACTOR_OWNED_PLACE_H

#include "actor/owned/state.h"

/* It is valid until a container changes. */
struct place {
    void *field;
    enum place_kind kind;
    struct state_owner *owner; /* the running actor's; NULL until it is needed */
    struct owned_part **parts; /* of the item; or of the state, if `owner` is set */
    size_t offset;             /* in that item or state */
};

/* These set ta_last_error. They fail for a field that the running actor may not change. */
int tai_place_find(ta_ctx *cx, void *field, struct place *place);

/* Also makes the store and the owner, so that the place can take a part. */
int tai_place_prepare(ta_ctx *cx, void *field, struct place *place);

/* Returns the container whose block holds the address, or NULL. */
struct owned_container *tai_container_at(ta_ctx *cx, const void *address);

/* Sets ta_last_error for a container or a field of another owner. */
COLD int tai_place_refuse(ta_ctx *cx, const struct actor *owner);

#endif
