/*
 * A listener, as the plugin that serves it sees it.
 *
 * The plugin attaches to the listener in its `listen`, and detaches after its `unlisten`. The
 * listener stays in memory for that whole time. If `listen` fails after attaching, `unlisten` is
 * still called.
 */
#ifndef PLUGIN_LISTENER_H
#define PLUGIN_LISTENER_H

#include "plugin/loop.h"

/* The pointers are valid while the plugin is attached. */
struct listener_info {
    ta_ctx *cx;
    const struct url *url;
    const char *name;      /* the URL as log lines show it */
    const char *interface; /* the name of the published interface; empty if unknown or hidden */
    void *state;           /* from tai_plugin_listener_attach, or NULL */
};

SHARED struct listener_info tai_plugin_listener_info(const struct listener *listener);

/*
 * Stores the plugin's state, which it still owns, and the id of this instance, which is not 0. The
 * listener begins as unreachable.
 */
SHARED void tai_plugin_listener_attach(struct listener *listener, void *state, uint64_t instance);

/*
 * Call it once, when callers can first reach the listener. TA_EVENT_LISTENING follows from a task.
 */
SHARED void tai_plugin_listener_start(struct listener *listener);

/* Tells the health route whether callers can reach the listener now. */
SHARED void tai_plugin_listener_set_reachable(struct listener *listener, bool is_reachable);

/* Takes a caller's pipe, and opens a connection on it. On failure it closes the pipe. */
SHARED void tai_plugin_listener_accept(struct listener *listener, struct pipe *pipe);

/*
 * Whether the published actor has stopped. A reference from ta_connect has not, while it is valid,
 * because its server may come back. `*watch` begins as 0, and may be set to a future. Cancel that
 * with ta_raw_cancel before detaching.
 */
SHARED bool tai_plugin_listener_has_lost_actor(struct listener *listener, ta_handle *watch);

/* Logs the error, and stops the listener. It calls `unlisten`, so use it only from a task. */
SHARED void tai_plugin_listener_fail(struct listener *listener, const ta_error *why);

/* Tells the native callers that the listener is about to drain. It may be called repeatedly. */
SHARED void tai_plugin_listener_announce_leaving(struct listener *listener);

/* Drains the listener's connections. The plugin must not use the listener afterwards. */
SHARED void tai_plugin_listener_detach(struct listener *listener);

#endif
