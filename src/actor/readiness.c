#include "actor/readiness.h"

#include "actor/core/keyed.h"
#include "actor/group.h"
#include "actor/mailbox.h"
#include "actor/stream/sink.h"
#include "actor/stream/topic.h"

int tai_readiness(ta_ctx *cx, ta_handle to, struct task *task)
{
    if (handle_kind(to) == HANDLE_PROMISE)
        return tai_sink_readiness(cx, to, task);
    if (handle_kind(to) == HANDLE_TOPIC)
        return tai_topic_readiness(cx, to, task);
    if (keyed_hooks_for(cx, to))
        return keyed_hooks(cx)->readiness(cx, to, CALL_TELL, task);
    if (handle_is_name(to, NAME_GROUP) && !(to = tai_group_choose(cx, to, false)))
        return TA_ENOMEM;
    return tai_mailbox_readiness(cx, to, task);
}
