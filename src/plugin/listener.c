#include "plugin/listener.h"

#include "actor/core/proxy.h"
#include "server/admission.h"
#include "server/listener.h"

struct listener_info tai_plugin_listener_info(const struct listener *listener)
{
    const ta_interface *interface =
        listener->behavior ? listener->behavior->interface : listener->interface;
    bool is_shown = interface && !listener->options.hide_interface;
    return (struct listener_info){.cx = listener->cx,
                                  .url = &listener->url,
                                  .name = listener->public_url,
                                  .interface = is_shown ? interface->name : "",
                                  .state = listener->plugin_state};
}

void tai_plugin_listener_attach(struct listener *listener, void *state, uint64_t instance)
{
    listener->plugin_state = state;
    listener->owner.instance = instance;
    tai_listener_set_reachable(listener, false);
}

void tai_plugin_listener_start(struct listener *listener)
{
    task_queue(&listener->cx->tasks, &listener->start);
}

void tai_plugin_listener_set_reachable(struct listener *listener, bool is_reachable)
{
    tai_listener_set_reachable(listener, is_reachable);
}

void tai_plugin_listener_accept(struct listener *listener, struct pipe *pipe)
{
    struct admission admission = {0};
    pipe->ops->peer(pipe, &admission.peer);
    tai_listener_admit(listener->cx, listener, pipe, &admission);
}

bool tai_plugin_listener_has_lost_actor(struct listener *listener, ta_handle *watch)
{
    ta_ctx *cx = listener->cx;
    if (!*watch && !proxy_find(cx, listener->actor))
        *watch = ta_raw_watch(cx, listener->actor);
    return *watch && ta_raw_status(cx, *watch) != TA_LATER;
}

void tai_plugin_listener_fail(struct listener *listener, const ta_error *why)
{
    tai_listener_fail(listener, why);
}

void tai_plugin_listener_announce_leaving(struct listener *listener)
{
    tai_listener_announce_leaving(listener);
}

void tai_plugin_listener_detach(struct listener *listener)
{
    listener->plugin_state = NULL;
    tai_listener_drain(listener);
}
