/*
 * Readiness: whether a target has room for a call or an item now.
 *
 * These functions return TA_OK, TA_LATER, or an error with ta_last_error set. With TA_LATER, the
 * task is queued when the answer may have changed. The task may be NULL.
 */
#ifndef ACTOR_READINESS_H
#define ACTOR_READINESS_H

#include "actor/core/actor.h"

/* The target is a reference, a group, a sink or a topic. */
int tai_readiness(ta_ctx *cx, ta_handle to, struct task *task);

#endif
