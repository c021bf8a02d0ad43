/*
 * The sampler: finds out when every instance of a service has been discovered.
 *
 * NATS does not say how many subscribers a subject has, so discovery cannot show who has yet to
 * answer. But NATS gives each message for the service's queue group to a random instance, even a
 * paused one. So we send such messages as *samples*, and are done when known instances have
 * answered them all. We send 14 for each known instance, and 14 more. An unknown instance then gets
 * none in less than one case in a million.
 */
#ifndef CLUSTER_SAMPLER_H
#define CLUSTER_SAMPLER_H

#include "cluster/cluster.h"

struct sampler {
    struct broker *broker;
    void (*done)(struct sampler *sampler); /* called once; it must not run a turn or free this */
    char subject[SUBJECT_ROOM];
    struct table known;
    bool is_running;
    unsigned ticks_left;

    /* The present round of samples. A new round begins if a sample seems lost. */
    struct reply_inbox inbox;
    size_t sent;
    size_t answered;
    unsigned silent_ticks;
    unsigned round_ticks;
};

/* Set the first two fields, and zero the rest. After `ticks`, silent instances count as gone. */
void tai_sampler_start(struct sampler *sampler, const char *service, unsigned ticks);
void tai_sampler_stop(struct sampler *sampler);

/* These do nothing unless it is running. A round should follow a discovery request. */
void tai_sampler_begin_round(struct sampler *sampler);
void tai_sampler_add_known(struct sampler *sampler, uint64_t id);

/* Call it each tick while the broker is open. Returns true if another round is due. */
bool tai_sampler_tick(struct sampler *sampler);

#endif
