#include "rpc/plain.h"

#include "actor/send.h"
#include "rpc/outgoing.h"

#include <inttypes.h>
#include <tellask/value.h>

bool tai_plain_has_room(const struct endpoint *endpoint, const struct target *target)
{
    (void)target;
    return endpoint_unwritten(endpoint) < endpoint->cx->options.limits.target_credit_bytes &&
           endpoint->asks.count < endpoint->out.max_asks;
}

static int write_call(struct endpoint *endpoint, struct target *target,
                      const struct outgoing_call *call)
{
    return outgoing_call(endpoint, target, call, call->future, endpoint->dialect->write_call);
}

static NOINLINE int call_by_number(struct endpoint *endpoint, struct target *target,
                                   const struct outgoing_call *call)
{
    char name[MAX_NAME_BYTES + 16];
    struct outgoing_call numbered = *call;
    snprintf(name, sizeof name, "%" PRIu32 ".%s", target->number, call->name);
    numbered.name = name;
    numbered.name_size = strlen(name);
    return write_call(endpoint, target, &numbered);
}

int tai_plain_call(struct endpoint *endpoint, struct target *target,
                   const struct outgoing_call *call)
{
    if (unlikely(!tai_plain_has_room(endpoint, target)))
        return tai_outgoing_refuse(endpoint, target);
    return (target->number > 0 ? call_by_number : write_call)(endpoint, target, call);
}

void tai_plain_release(struct endpoint *endpoint, struct target *target, uint32_t count)
{
    ta_value numbers[] = {ta_int(target->number), ta_int(count)};
    struct named_call named = {"rpc.release", ta_array(numbers, count_of(numbers))};
    struct outgoing_call call = outgoing_call_of(&tai_builtin_ask_by_name, &named, NULL);
    if (endpoint_can_write(endpoint) && !endpoint->input_ended &&
        endpoint->dialect->write_call(endpoint, target, &call, 0) == TA_OK)
        endpoint_committed(endpoint);
}
