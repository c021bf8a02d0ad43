/*
 * What this folder keeps for each loop.
 */
#ifndef ACTOR_STATE_H
#define ACTOR_STATE_H

#include "actor/blocked.h"
#include "actor/group.h"
#include "actor/stream/state.h"
#include "actor/undelivered.h"

/* A method in a caller's copy of an interface, and the actor's own table of that method. */
struct method_match {
    const ta_method *method;
    const ta_behavior *behavior;
    const ta_method *own;
};

enum { METHOD_MATCHES = 32 };

/* supervision.c writes this. */
struct supervisor {
    struct slots children;
    struct list restart_set; /* as in an actor's extras, for children that have no parent */
};

struct spawning {
    bool is_refused;    /* all actors are being stopped */
    unsigned next_loop; /* for the next actor that is spawned outside an actor */
};

struct actor_loop {
    struct stream_loop stream;
    struct method_match matches[METHOD_MATCHES];
    struct group_table groups;
    struct supervisor supervisor;
    struct spawning spawning;
    struct blocked_actors blocked;
    struct lost_tells lost_tells;
};

static ALWAYS_INLINE struct actor_loop *actor_loop(const ta_ctx *cx)
{
    return (struct actor_loop *)cx;
}

#endif
