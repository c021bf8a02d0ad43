/*
 * How the loop calls the code above it. It does so only through these two tables.
 *
 * - The actor folders register `loop_hooks` when they open a loop.
 * - Each higher folder has one extension slot in the loop and one in the runtime, for its state.
 *   Reading a slot is one load. A loop's slot also takes `extension_hooks`.
 */
#ifndef LOOP_HOOKS_H
#define LOOP_HOOKS_H

#include "base/compiler.h"

#include <tellask/types.h>

struct bridge;

/* All of these are required. */
struct loop_hooks {
    size_t loop_size;   /* of the struct that begins with the ta_ctx */
    size_t bridge_size; /* of the struct that begins with each struct bridge */
    void (*init_bridge)(ta_ctx *cx, struct bridge *bridge);

    /* These change the counts of the references that are listed at the end of a value's copy. */
    void (*retain_references)(ta_ctx *cx, const void *end);
    void (*release_references)(ta_ctx *cx, const void *end);

    /* Another loop ran out of memory for a message to this one. */
    void (*on_lost_message)(ta_ctx *cx);

    /* As in extension_hooks. They run after those of all extensions. */
    void (*drain)(ta_ctx *cx);
    void (*close)(ta_ctx *cx);
};

/* From the lowest folder to the highest. */
enum extension_slot {
    EXTENSION_OWNED,
    EXTENSION_DURABLE,
    EXTENSION_SESSION,
    EXTENSION_RPC,
    EXTENSION_TRANSPORT,
    EXTENSION_CLIENT,
    EXTENSION_SERVER,
    EXTENSION_OBSERVE,
    EXTENSION_SPORE,
    EXTENSION_SLOTS,
};

/* Any of these may be NULL. */
struct extension_hooks {
    /* A graceful shutdown has begun: take no new work. The lowest slot is called first. */
    void (*drain)(ta_ctx *cx);

    /* Buffers are over max_buffer_bytes: free some. Returns true to be called again. */
    bool (*shed_load)(ta_ctx *cx);

    /* The process is idle: free a little of what is kept for reuse. Returns true if more is left.
     */
    bool (*trim)(ta_ctx *cx);

    /* The loop is being freed: free the state. The highest slot is called first. */
    void (*close)(ta_ctx *cx);
};

struct extension {
    void *state;
    const struct extension_hooks *hooks; /* or NULL */
};

#endif
