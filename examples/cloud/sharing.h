/*
 * How several instances come to show one cloud, over a topic that may lose any message.
 *
 * - They send each other a name's whole ballot, never a vote, so no vote can count twice. The
 *   highest version wins. Of two changes that one name makes at two instances at once, one is lost.
 * - A ballot is sent when it changes, and again in turn by every instance that has it. That mends
 *   losses, fills in a newcomer, and lets a vote outlive the instance that took it.
 * - Each instance stores the ballots that it has. Hearing one again changes nothing, so instances
 *   that agree write nothing.
 * - A name is online while some instance keeps saying so.
 * - If instances together overfill the cloud, the votes that find no room go back to their voters.
 */
#ifndef SHARING_H
#define SHARING_H

#include "tally.h"

enum { TICK_MS = 250 };

struct sharing {
    ta_topic(news) others;
    struct tally *tally; /* NULL if there are no others */
    size_t last_sent;    /* the index of the voter whose ballot was last sent again */
};

/* After a vote of this name's has been cast or taken back here. */
void sharing_tell_change(struct sharing *sharing, ta_ctx *cx, ta_str name);

/* These say whether the view has changed. */
bool sharing_tick(struct sharing *sharing, ta_ctx *cx);
bool sharing_hear(struct sharing *sharing, ta_ctx *cx, news heard);

#endif
