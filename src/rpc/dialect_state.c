#include "rpc/dialect_state.h"

#include <tellask/heap.h>

bool tai_dialect_switch(struct endpoint *endpoint, const struct dialect *dialect)
{
    void *state = dialect->state_size > 0 ? tai_alloc_zeroed(dialect->state_size) : NULL;
    if ((dialect->state_size > 0 && !state) || (dialect->open && !dialect->open(endpoint, state))) {
        ta_free(state);
        return false;
    }
    endpoint->dialect = dialect;
    endpoint->dialect_state = state;
    endpoint_caller(endpoint)->reply = dialect->reply;
    account_charge(&endpoint->account, dialect->state_size);
    rpc_unbind_codec(rpc_loop(endpoint->cx));
    return true;
}

bool tai_dialect_replace(struct endpoint *endpoint, const struct dialect *dialect)
{
    const struct dialect *old = endpoint->dialect;
    void *state = endpoint->dialect_state;
    if (dialect == old)
        return true;
    if (!tai_dialect_switch(endpoint, dialect))
        return false;
    tai_dialect_free_state(endpoint, old, state);
    return true;
}

void tai_dialect_free_state(struct endpoint *endpoint, const struct dialect *dialect, void *state)
{
    if (dialect->close)
        dialect->close(endpoint, state);
    account_refund(&endpoint->account, dialect->state_size);
    ta_free(state);
}
