/*
 * Sets an endpoint's dialect. The dialect's state is charged to the endpoint's account.
 */
#ifndef RPC_DIALECT_STATE_H
#define RPC_DIALECT_STATE_H

#include "rpc/endpoint.h"

/*
 * Makes this the endpoint's dialect, with a new state. Returns false, and changes nothing, if
 * memory runs out. The old dialect's state is not freed, since it may be in the middle of a read.
 */
bool tai_dialect_switch(struct endpoint *endpoint, const struct dialect *dialect);

/* As tai_dialect_switch, but it frees the old state. Do not call it during a read. */
bool tai_dialect_replace(struct endpoint *endpoint, const struct dialect *dialect);

void tai_dialect_free_state(struct endpoint *endpoint, const struct dialect *dialect, void *state);

#endif
