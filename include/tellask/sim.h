/*
 * The simulator: several hosts in one thread, on a virtual clock, over a network drawn from a seed.
 *
 * A host is an ordinary runtime, and listens and connects at tcp:// or http://its-name:port.
 * Waiting on any of them runs them all, and so ends the turn of the driving code on all. Time
 * passes only when none has anything to do. The same program with the same seed does just the same.
 * Heartbeats never cease, so bound with ta_within a wait for a peer that may never answer.
 */
#ifndef TELLASK_SIM_H
#define TELLASK_SIM_H

#include <tellask/runtime.h>

TA_BEGIN_

typedef struct ta_sim ta_sim;

/* All zeros is a perfect network. */
typedef struct ta_sim_options {
    uint64_t seed;
    uint32_t delay_us;    /* of each write, one way */
    uint32_t jitter_us;   /* at most so much more; also the time that a task of the pool takes */
    uint32_t drop_one_in; /* so many writes, on average, break their connection */
    bool splits_reads;    /* a read gives any part of what has arrived */

    /* Every partition_ms, on average, two hosts are cut off from each other for about as long. */
    uint32_t partition_ms;
} ta_sim_options;

/* `options` may be NULL. Returns NULL when memory runs out. */
TA_API ta_sim *ta_sim_open(const ta_sim_options *options);

/*
 * As ta_open, for one of at most 64 hosts; end it with ta_close, after which the name may be used
 * again. Its `threads` are simulated too. It has no descriptors, signals or standard input.
 */
TA_API ta_ctx *ta_sim_host(ta_sim *sim, const char *name, const ta_options *options);

/*
 * Cuts two hosts off from each other, or joins them again. Bytes between them wait meanwhile, and
 * after 30 s their connections break. TA_EINVAL if there is no such host.
 */
TA_API int ta_sim_partition(ta_sim *sim, const char *one, const char *other, bool is_cut);

/* The next number from the seed, for the program's own choices. */
TA_API uint64_t ta_sim_random(ta_sim *sim);

/* A digest of all that has happened: each pass of each loop, and each byte, with their times. */
TA_API uint64_t ta_sim_trace(const ta_sim *sim);

/* Its hosts must have been closed: otherwise this gives TA_EINVAL. NULL is ignored. */
TA_API int ta_sim_close(ta_sim *sim);

TA_END_

#endif
