/*
 * The interface from the transport plugin to the core begins here: what a plugin may use of a loop.
 * The other parts are pipe.h, listener.h, topic.h, future.h, routing.h and gateway.h.
 *
 * - A plugin includes only these headers, base/ and the public ones. It treats ta_ctx as opaque.
 * - Every function must be called on the loop's thread.
 * - Only a task, a timer or a pipe's event may call a function that runs user code.
 *
 * These core headers are part of the contract: loop/tasks.h, loop/timers.h, and transport/plugin.h
 * with the table that the plugin provides.
 */
#ifndef PLUGIN_LOOP_H
#define PLUGIN_LOOP_H

#include "base/host.h"
#include "loop/tasks.h"
#include "loop/timers.h"
#include "transport/plugin.h"

/* A view of one loop. Everything but `state` stays valid and constant until the loop closes. */
struct plugin_loop {
    ta_ctx *cx;           /* without any call options */
    struct host *host;    /* the clock, randomness and the thread pool */
    struct list *tasks;   /* the run queue */
    struct list *flushes; /* tasks that write output at the end of a pass */
    struct timers *timers;
    struct error *error; /* ta_last_error */
    const ta_limits *limits;
    uint64_t tick_ns;     /* the interval at which peers are checked */
    uint64_t drain_ns;    /* the option drain_ms */
    uint64_t hash_secret; /* for table_secret_key */
    void *state;          /* from tai_plugin_attach, or NULL */
};

/* `given` may carry call options, as a user's ta_ctx does. */
SHARED struct plugin_loop tai_plugin_loop(const ta_ctx *given);

/*
 * Stores the plugin's state for a loop. From then on, the core calls the plugin's `is_flushed`,
 * `wind_down` and `close` for that loop. The plugin owns the state, and detaches it with NULL.
 */
SHARED void tai_plugin_attach(ta_ctx *cx, void *state);

/*
 * Whether the program has been away from its loop for over a tick, so that peers may have gone. If
 * so, the loop polls for input before it runs more tasks.
 */
SHARED bool tai_plugin_was_away(ta_ctx *cx);

/* Copies an error, with its name, to ta_last_error. Returns its code. */
SHARED int tai_plugin_fail(ta_ctx *cx, const ta_error *error);

/*
 * Parses a user's text, which may be NULL, as one nats:// URL. The caller frees the URL with
 * tai_url_free. A failure sets ta_last_error, and leaves nothing to free.
 */
SHARED int tai_plugin_parse_url(ta_ctx *cx, struct url *url, const char *text);

#endif
