/*
 * An endpoint's references: exports, which the peer can call, and imports, which we can call.
 *
 * - A number is never reused, and means nothing on any other endpoint.
 * - Each side counts how often a number has crossed, and a release says how often the peer has
 *   received it. So a reference survives if it is sent again while its release is on the way.
 */
#ifndef RPC_REFERENCES_H
#define RPC_REFERENCES_H

#include "actor/core/actor.h"
#include "actor/core/proxy.h"
#include "buffers/queue.h"
#include "rpc/dialect.h"

/* Marks work that has to wait. `resume` runs when the work may be able to go on. */
struct stall {
    bool is_active;
    struct task resume;
};

struct export
{
    struct endpoint *endpoint;
    uint32_t number;

    bool is_proposed;
    bool was_sent;
    ta_handle handle; /* 0 once it has been revoked */
    uint64_t serial;  /* of the latest call when the export was created */

    /* What the peer may call. With no interface or behavior, calls are passed on by name. */
    const ta_interface *interface;
    const ta_behavior *behavior;
    const ta_type *item; /* for a stream */

    struct credit allowance;
    struct queue backlog;       /* native calls that wait, encoded */
    struct stall stall;         /* a call waits, in the backlog or at the front of the input */
    struct parked_call *parked; /* see keyed_calls.h; or NULL */

    struct export *sibling; /* the same handle, as another interface */
    size_t count;           /* how often it was sent, less the releases */
    size_t pins;
};

struct import {
    struct proxy proxy;
    struct endpoint *endpoint;
    struct target target;

    ta_handle name;
    uint32_t count;
    uint32_t pins;
    uint64_t serial; /* of the latest call when the import was last pinned */

    struct list waiting; /* tasks that wait for its credit */
    struct task waking;  /* wakes those, a few at a time */
    bool is_proposed;
};

struct references {
    struct table exports; /* by number */
    struct table handles; /* exports, by handle */
    struct table tied;    /* tied actors, by handle; the value says who owns the tie */
    struct table imports; /* by number */

    struct proxy signal_proxy;
    ta_handle signal_handle; /* of that proxy; 0 until it is needed */

    uint32_t last_number;
    size_t max_exports; /* our limit or the peer's, whichever is less */
    size_t stalled;     /* the parked calls, and the stalled exports besides the published one */
    size_t streams;     /* how many exports are streams */

    /* Serials of calls, for relogin.h. */
    uint64_t named_since; /* the login that named the peer; 0 if it came with its name */
    uint64_t renamed_at;  /* the latest call when its name last changed; or 0 */
};

#endif
