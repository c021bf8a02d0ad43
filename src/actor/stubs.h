/*
 * What the generated stubs call: a user's tells, asks and streams.
 *
 * Each takes its options and its context from the turn. A tell returns its failure. The failure of
 * an ask or a stream goes to its future.
 */
#ifndef ACTOR_STUBS_H
#define ACTOR_STUBS_H

#include "actor/core/call.h"

/* The general forms of ta_raw_tell, ta_raw_ask and ta_raw_stream. `type` is the result's type. */
int tai_tell(ta_ctx *given, ta_handle to, struct outgoing_call *outgoing);
ta_handle tai_ask(ta_ctx *given, ta_handle to, struct outgoing_call *outgoing, const ta_type *type);
ta_handle tai_ask_stream(ta_ctx *given, ta_handle to, struct outgoing_call *outgoing,
                         const ta_type *type);

#endif
