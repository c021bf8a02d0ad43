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
    struct queue backlog; /* native calls that wait, encoded */
    struct stall stall;   /* a call waits, in the backlog or at the front of the input */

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
    size_t stalled;     /* how many exports are stalled, besides the published one */
    size_t streams;     /* how many exports are streams */

    /* Serials of calls, for relogin.h. */
    uint64_t named_since; /* the login that named the peer; 0 if it came with its name */
    uint64_t renamed_at;  /* the latest call when its name last changed; or 0 */
};

/* Exports, in exports.c. */

/* Finds or creates the export of a handle. Returns NULL on failure. */
struct export *tai_export_open(struct endpoint *endpoint, const ta_type *type, ta_handle handle,
                               struct error *error);

/* As export_find, but an HTTP request also finds the references of its session. */
struct export *tai_export_look_up(struct endpoint *endpoint, uint32_t number);

/* Frees the export if nothing needs it any more. */
void tai_export_collect(struct endpoint *endpoint, struct export *export);

/* The peer releases a number `count` times. Returns false if it was not sent that often. */
bool tai_export_release(struct endpoint *endpoint, uint32_t number, size_t count);

/* Whether an exported stream has unsent items; or, with `or_end`, an end that is not taken yet. */
bool tai_exports_have_unsent(const struct endpoint *endpoint, bool or_end);

/* Detaches the export from its actor. Its number stays in use until the peer releases it. */
void tai_export_revoke(struct endpoint *endpoint, struct export *export);
void tai_exports_free(struct endpoint *endpoint);

/* Imports, in imports.c. */

/* Counts one more arrival of the number, and pins its import. Returns false if there is no room. */
bool tai_import_pin(struct endpoint *endpoint, uint32_t number);

void tai_import_unpin(struct import *import);

/* Releases the import to the peer, even if it is still in use. It must not be pinned. */
void tai_import_release(struct import *import);

/* Returns NULL unless the handle is an import of this endpoint. */
struct import *tai_import_of_handle(struct endpoint *endpoint, ta_handle handle);
void tai_imports_free(struct endpoint *endpoint);

/*
 * Lets the asks in flight outlast their reference, as those to an import do: their cancels and
 * credit then go through the endpoint's proxy. Returns false if memory runs out.
 */
bool tai_imports_take_signals(struct endpoint *endpoint);

#endif
