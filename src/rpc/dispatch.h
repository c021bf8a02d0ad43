/*
 * Dispatch: what incoming calls and answers do, in every dialect.
 *
 * A call runs only while its target has room, the peer keeps up with our output, and it has no more
 * than max_asks unanswered. Otherwise it waits, encoded, and so do the calls behind it in its lane:
 * in the native dialect each target has one, and otherwise all share the published one's.
 */
#ifndef RPC_DISPATCH_H
#define RPC_DISPATCH_H

#include "actor/promise.h"
#include "rpc/channel.h"

struct call {
    const ta_method *method; /* of the published actor, if the dialect already knows which */
    struct span name;
    struct span handles; /* its numbers, which are pinned */
    struct body body;
    void *arguments;   /* instead of a body, if there is nothing to decode */
    uint64_t token;    /* 0 for a tell */
    uint64_t deadline; /* 0 for none */
    uint32_t target;
    uint32_t cost;
    bool wants_items;
    bool takes_lines;  /* wants items if the method has them */
    bool is_published; /* dispatch has found it to be for a method of the published actor */
};

#define NO_TARGET UINT32_MAX

/* Arguments are passed by value, so the usual ones need no lasting place. */
enum { ARGUMENTS_ON_STACK = 512 };

static inline bool dispatch_has_room(const struct channel *channel)
{
    const ta_limits *limits = channel->limits;
    return likely(queue_size(&channel->out.queue) < limits->max_unacked_bytes &&
                  channel->in.owed < limits->max_asks) ||
           channel->out.lost;
}

/* Runs or refuses the call. False if it must wait: the lane is then stalled until it can. */
bool tai_dispatch_call(struct channel *channel, struct export *lane, struct call *call);

/* Puts a call behind those that wait. */
void tai_dispatch_postpone(struct channel *channel, struct export *lane, const struct call *call);
void tai_dispatch_backlog(struct channel *channel, struct export *lane);

/* Answers a call with an error, where it wants an answer, and otherwise logs and counts it. */
COLD void tai_dispatch_refuse(struct channel *channel, const struct call *call,
                              const ta_error *error);

/* In answers.c: the answer to one of our asks, and an item of one of our streams. */
void tai_dispatch_reply(struct channel *channel, ta_handle handle, const struct body *body);
void tai_dispatch_item(struct channel *channel, ta_handle handle, const struct body *body,
                       size_t cost);

#endif
