/*
 * A tunnel: a byte pipe between two reply inboxes.
 *
 * - Each message carries its offset in the stream. A gap breaks the tunnel, and the connection on
 *   top of it resumes.
 * - A lost last message is noticed when a probe follows it.
 * - The server's status 503 shows that the peer has gone. A third party's wildcard subscription
 *   suppresses that status. A *canary* message detects this, and then a short silence breaks the
 *   tunnel.
 * - Nothing is sent without credit: see window.h.
 * - An accepted tunnel is *half open* until the caller's first message arrives.
 */
#ifndef CLUSTER_TUNNEL_H
#define CLUSTER_TUNNEL_H

#include "cluster/broker.h"
#include "cluster/tunnel_header.h"

struct tunnel;

/* The instance or dialer that has opened tunnels. Its callbacks may be NULL. */
struct tunnel_owner {
    struct list tunnels;
    struct list half_open; /* the half-open tunnels, oldest first */
    size_t count;          /* of both lists */
    size_t half_open_count;

    /* An accepted tunnel has had its first message. This takes its pipe. */
    void (*begin)(struct tunnel_owner *owner, struct pipe *pipe);
    void (*peer_leaves)(struct tunnel_owner *owner);
    bool (*expects_input)(struct tunnel_owner *owner); /* while true, a silent peer is probed */

    bool resumes;                 /* its tunnels break as soon as the NATS connection is lost */
    bool has_wildcard_subscriber; /* its last tunnel broke for lack of answers to canaries */
};

static inline void tunnel_owner_init(struct tunnel_owner *owner)
{
    list_init(&owner->tunnels);
    list_init(&owner->half_open);
}

/* Answers an OPEN with a new tunnel. If too many are half open, the oldest is closed. */
void tai_tunnel_accept(struct broker *broker, struct tunnel_owner *owner, struct span caller,
                       uint64_t instance);

/* Opens the caller's end after an ACCEPT. Returns NULL if memory runs out. */
struct pipe *tai_tunnel_connect(struct broker *broker, struct tunnel_owner *owner, struct span peer,
                                uint64_t instance);

/* Closes the half-open tunnels, and sends FLAG_LEAVING on the others. */
void tai_tunnel_announce_leaving(struct tunnel_owner *owner);

/* Closes the half-open tunnels. The others go on without an owner. */
void tai_tunnel_release_all(struct tunnel_owner *owner);

/* For a broker's `stray`: answers a message for an unknown tunnel with a RESET. */
void tai_tunnel_reset_stray(struct broker *broker, const struct operation *message);

#endif
