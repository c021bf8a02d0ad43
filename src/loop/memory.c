#include "loop/memory.h"

#include "loop/loop.h"

static void shed_load(ta_ctx *cx, struct task *task)
{
    bool goes_on = false;
    for (size_t i = 0; i < EXTENSION_SLOTS; i++) {
        const struct extension_hooks *hooks = cx->extensions[i].hooks;
        if (hooks && hooks->shed_load)
            goes_on |= hooks->shed_load(cx);
    }
    cx->memory.is_overfull = goes_on;
    if (goes_on)
        task_queue(&cx->tasks, task);
}

void tai_memory_overflow(ta_ctx *cx)
{
    if (cx->memory.is_overfull)
        return;
    cx->memory.is_overfull = true;
    cx->memory.shedding.run = shed_load;
    list_append(cx->tasks.next, &cx->memory.shedding.link);
}
