/*
 * A headcount: learning that every instance of a service has been heard of.
 *
 * NATS does not say how many subscribers a subject has, so a census cannot show who has yet to
 * answer. But it gives a message for the service's queue group to one instance at random, also to
 * one that is paused. So we send such samples, and are done when instances that we know have
 * answered them all. With 14 for each instance and 14 more, an unknown one gets none less than once
 * in a million times.
 */
#ifndef CLUSTER_HEADCOUNT_H
#define CLUSTER_HEADCOUNT_H

#include "cluster/cluster.h"

struct headcount {
    struct broker *broker;
    void (*done)(struct headcount *count); /* called once; it runs no turn, and does not close it */
    char subject[SUBJECT_ROOM];
    struct table known;
    bool is_running;
    unsigned ticks_left;

    /* A round begins again if a sample seems lost. */
    struct pigeonhole hole;
    size_t sent;
    size_t answered;
    unsigned silent_ticks;
    unsigned round_ticks;
};

/* Set the first two, and zero the rest. After so many ticks, silent instances count as gone. */
void tai_headcount_start(struct headcount *count, const char *service, unsigned ticks);
void tai_headcount_stop(struct headcount *count);

/* These do nothing unless it is running. A round should follow a census. */
void tai_headcount_begin_round(struct headcount *count);
void tai_headcount_know(struct headcount *count, uint64_t id);

/* While the broker is open. True if another round is due. */
bool tai_headcount_tick(struct headcount *count);

#endif
