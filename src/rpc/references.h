/*
 * An endpoint's references: exports, which the peer can call, and imports, which we can.
 *
 * - A number is never given twice, and means nothing on any other endpoint.
 * - Each side counts how often a number has crossed, and a release says how many it has seen. So
 *   one that is sent again while its release is on the way stays.
 */
#ifndef RPC_REFERENCES_H
#define RPC_REFERENCES_H

#include "actor/core/actor.h"
#include "actor/core/proxy.h"
#include "buffers/queue.h"
#include "rpc/dialect.h"

/* Something has to wait. `resume` runs when it may be able to go on. */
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
    uint64_t serial;  /* of the last call that had come when it was made */

    /* What may be called. If neither is known, calls are passed on by name. */
    const ta_interface *interface;
    const ta_behavior *behavior;
    const ta_type *item; /* for a stream */

    struct credit allowance;
    struct queue backlog; /* native calls that wait, encoded */
    struct stall stall;   /* a call waits, in the backlog or at the front of the input */

    struct export *sibling; /* the same handle, as another interface */
    size_t count;
    size_t pins;
};

struct import {
    struct proxy proxy;
    struct endpoint *endpoint;
    struct target target;
    ta_handle name;
    uint32_t count;
    uint32_t pins;
    uint64_t serial;     /* of the last call that had come when it was last pinned */
    struct list waiting; /* for its credit */
    struct task waking;  /* of those, a few at a time */
    bool is_proposed;
};

struct references {
    struct table exports; /* by number */
    struct table handles; /* exports, by handle */
    struct table tied;    /* handles; 1 for those that are the session's */
    struct table imports; /* by number */
    struct proxy signaler;
    ta_handle signals; /* its reference, once there has been an import */
    uint32_t last_number;
    size_t most_exports; /* our limit or the peer's, whichever is less */
    size_t stalled;      /* exports, besides the published one */
    size_t streams;      /* exports that are */

    /* Serials of calls, for forfeit.h. */
    uint64_t named_since; /* the login that gave the peer its name; 0 if it came with that */
    uint64_t renamed_at;  /* the last that had come when its name last changed; or 0 */
};

/* Finds or makes one. NULL on failure. */
struct export *tai_export_open(struct endpoint *endpoint, const ta_type *type, ta_handle handle,
                               struct error *error);

/* As export_find; but an exchange also has what its session was given. */
struct export *tai_export_look_up(struct endpoint *endpoint, uint32_t number);

/* Frees it if nothing needs it. */
void tai_export_collect(struct endpoint *endpoint, struct export *export);

/* The peer lets go of a number that it has had so often. False if it has not. */
bool tai_export_release(struct endpoint *endpoint, uint32_t number, size_t count);

/* Whether a stream that was passed has items still to go; or, with `or_end`, an end not yet taken.
 */
bool tai_exports_have_unsent(const struct endpoint *endpoint, bool or_end);

/* Its number stays until the peer releases it, but stands for nothing. */
void tai_export_revoke(struct endpoint *endpoint, struct export *export);
void tai_exports_free(struct endpoint *endpoint);

/* The number has come once more. It is held until it is unpinned. False if there is no room. */
bool tai_import_pin(struct endpoint *endpoint, uint32_t number);

void tai_import_unpin(struct import *import);

/* Gives it back to the peer, whoever holds it. It must not be pinned. */
void tai_import_release(struct import *import);

/* NULL unless the handle is an import of this endpoint. */
struct import *tai_import_named(struct endpoint *endpoint, ta_handle handle);
void tai_imports_free(struct endpoint *endpoint);

/* Lets the asks in flight outlast their reference, as an import's do. False if memory runs out. */
bool tai_imports_take_signals(struct endpoint *endpoint);

#endif
