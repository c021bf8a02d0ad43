/*
 * An actor's task: it runs the calls in the mailbox, and wakes the senders that wait for room.
 */
#ifndef ACTOR_RUN_H
#define ACTOR_RUN_H

#include "loop/tasks.h"

/* The `run` function of an actor's task. */
void tai_actor_run(ta_ctx *cx, struct task *task);

#endif
