/*
 * The mailbox: calls waiting for one actor, each a deep copy of its arguments. All zeros is empty.
 *
 * - Messages lie one after another in segments, and never move.
 * - A segment that a handler could have pointed into is freed, never reused.
 * - An empty mailbox owns no memory.
 */
#ifndef ACTOR_MAILBOX_H
#define ACTOR_MAILBOX_H

#include "actor/loop.h"

/* The arguments follow it. */
struct message {
    size_t size; /* with them */
    const ta_method *method;
    struct origin origin;
};

struct segment {
    struct segment *next;
    size_t capacity;
    size_t read;
    size_t written;
    bool lent;
};

struct mailbox {
    struct segment *first;
    struct segment *last;
    size_t bytes;
};

enum mailbox_end { MAILBOX_BACK, MAILBOX_FRONT };

/* Takes the call whatever the mailbox holds. On failure, ta_last_error is set. */
int tai_mailbox_put(ta_ctx *cx, struct mailbox *mailbox, enum mailbox_end end,
                    const ta_method *method, struct origin origin, const void *arguments);

static inline struct message *mailbox_first(const struct mailbox *mailbox)
{
    struct segment *segment = mailbox->first;
    return segment ? (struct message *)(void *)((char *)(segment + 1) + segment->read) : NULL;
}

void tai_mailbox_remove_first(ta_ctx *cx, struct mailbox *mailbox);
void tai_mailbox_free_spares(ta_ctx *cx);

#endif
