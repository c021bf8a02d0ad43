/*
 * Exports: our references and streams that the peer holds. references.h has the rules.
 */
#ifndef RPC_EXPORTS_H
#define RPC_EXPORTS_H

#include "rpc/endpoint.h"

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

#endif
