/*
 * Heartbeats and resuming, in the native dialect.
 *
 * - A channel whose link ends without a goodbye is cut. It reads nothing more from that link, so
 *   the count of what it has received is final, and it keeps all that is not acknowledged.
 * - Every link begins with a new channel on each side, for the greeting. If that names a channel to
 *   resume, the new one is held, hands its link over and goes.
 * - Each attempt has a higher number than the last, so a greeting that comes late changes nothing.
 */
#ifndef RPC_RESUME_H
#define RPC_RESUME_H

#include "base/secret.h"

#include <tellask/types.h>

struct resumption {
    struct secret secret;
    ta_handle name; /* the server's for the channel; in one that is held, that of its heir here */
    uint64_t heard_at;
    uint32_t attempt;
    uint32_t source;      /* of its first link, as in a pipe_peer */
    uint8_t silent_beats; /* since the probe, and counting it */
    bool is_agreed;
    bool is_direct;      /* on a client: no proxy was between it and the server on the last link */
    bool peer_is_steady; /* it would answer a probe */
};

/* A channel's name and its secret, for the greeting. */
struct resume_key {
    char text[2 * sizeof(ta_handle) + SECRET_DIGITS + 1];
};

struct channel;

struct resume_key tai_resume_key(const struct channel *channel);
bool tai_resume_read_key(struct resumption *resumption, const char *key);

void tai_resume_start_heartbeat(struct channel *channel);

void tai_resume_cut(struct channel *channel, const ta_error *why);

/* Closes the link of one that is cut, unless that is done. It may run a turn. */
void tai_resume_detach(struct channel *channel);

/* These end one that is cut: from a task, and now. */
void tai_resume_doom(struct channel *channel, const char *why);
void tai_resume_give_up(struct channel *channel, const char *why);

/* Why the old channel cannot go on from where the peer is; NULL if it can. */
const char *tai_resume_obstacle(const struct channel *old, uint64_t received);

/* Holds a channel for its heir, whose output the peer has received so far. */
void tai_resume_hold(struct channel *channel, ta_handle heir, uint64_t received);

/* The review of one that is held. */
void tai_resume_hand_over(struct channel *channel);

#endif
