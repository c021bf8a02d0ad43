/*
 * A future that a plugin ends. It keeps the loop alive while it is pending.
 */
#ifndef PLUGIN_FUTURE_H
#define PLUGIN_FUTURE_H

#include "plugin/loop.h"

/* The core owns it, and frees it just after `release`. */
struct plugin_future {
    /* Called once: when the future ends, times out, or is canceled or discarded. */
    void (*release)(void *owner);
    void *owner;
};

/*
 * Begins the work, and sets both fields. If it fails, it sets ta_last_error, and gets no `release`.
 */
typedef int plugin_future_start(ta_ctx *cx, struct plugin_future *future, const void *argument);

/*
 * Makes a future with the call options that `given` carries. It calls `start`, unless the future
 * has failed already. Every failure is reported through the returned future.
 */
SHARED ta_handle tai_plugin_future_open(ta_ctx *given, const ta_type *type,
                                        plugin_future_start *start, const void *argument);

/* Ends the future with a copy of `error`; or of `value`, if that is NULL. This calls `release`. */
SHARED void tai_plugin_future_end(struct plugin_future *future, const ta_error *error,
                                  const void *value);

#endif
