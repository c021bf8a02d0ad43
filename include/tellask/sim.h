/*
 * The simulator, for testing a distributed program reproducibly. It runs several hosts in one
 * thread, with a virtual clock and a simulated network. A seed decides the network's delays and
 * faults. The same program with the same seed always does the same.
 *
 * A host is an ordinary runtime. It listens and connects at tcp://name:port or http://name:port,
 * where the name is that of a host.
 *
 * Waiting on any host runs all hosts. So a wait ends your test code's turn on every host, and
 * values borrowed from any of them become invalid. Virtual time passes only when no host has
 * anything to do. Heartbeats never stop, so use ta_within when you wait for a peer that may never
 * answer.
 *
 * Use a simulation and all its hosts from one thread.
 */
#ifndef TELLASK_SIM_H
#define TELLASK_SIM_H

#include <tellask/runtime.h>

TA_BEGIN_

/* A simulation: its hosts, its clock and its network. */
typedef struct ta_sim ta_sim;

/* The options of ta_sim_open. If all fields are zero, the network is perfect. */
typedef struct ta_sim_options {
    /* The seed of all random choices. Default: 0. */
    uint64_t seed;

    /* The one-way delay of each write, in microseconds. Default: 0. */
    uint32_t delay_us;

    /*
     * The most microseconds that are added to a delay at random. A task on the thread pool and a
     * commit to a store also take a random time of up to this length. Default: 0.
     */
    uint32_t jitter_us;

    /* On average, one in this many writes breaks its link. Default: no write does. */
    uint32_t drop_one_in;

    /* If true, a read may return any part of the bytes that have arrived. Default: false. */
    bool splits_reads;

    /*
     * The average time between partitions. A partition cuts two hosts off from each other for about
     * the same time. Default: no partitions.
     */
    uint32_t partition_ms;
} ta_sim_options;

/*
 * Creates a simulation, which you free with ta_sim_close. `options` may be NULL. Returns NULL if
 * memory runs out.
 */
TA_API ta_sim *ta_sim_open(const ta_sim_options *options);

/*
 * Adds a host with this name, and returns its runtime as ta_open does. Returns NULL on failure. A
 * simulation has at most 64 hosts. End a host with ta_close or ta_sim_kill, after which its name
 * may be used again.
 *
 * The loops of the option `threads` are simulated too. A host has no file descriptors, signals or
 * standard input.
 *
 * A host's store (see store.h) is never a file, whatever its URL says. The simulation keeps it in
 * memory under the host's name, and the next host of that name finds it again. Only the store
 * "memory:" is lost when its host ends.
 */
TA_API ta_ctx *ta_sim_host(ta_sim *sim, const char *name, const ta_options *options);

/*
 * Ends the host with this name at once, as kill -9 ends a process, and frees its runtime. No
 * virtual time passes. Nothing more leaves the host, and its links break after the bytes that it
 * has already written. The seed decides whether a commit or a task that is under way has happened.
 *
 * The host's stop functions still run and its waits still fail, so that your code can free its
 * memory. That code can neither send nor store anything, and the host logs nothing more.
 *
 * Call this from your test code, or from a handler or step of another host. Returns TA_OK. Returns
 * TA_EINVAL if no such host is open, if that host is running the caller or is being waited on, or
 * if it has a loop from ta_attach.
 */
TA_API int ta_sim_kill(ta_sim *sim, const char *name);

/*
 * Cuts two hosts off from each other if `is_cut` is true, or joins them again. While they are cut
 * off, the bytes between them wait. After 30 s, their links break. Returns TA_OK, or TA_EINVAL if
 * there is no such host.
 */
TA_API int ta_sim_partition(ta_sim *sim, const char *one, const char *other, bool is_cut);

/* Returns the next random number from the seed. Use it for your program's own random choices. */
TA_API uint64_t ta_sim_random(ta_sim *sim);

/*
 * Returns a hash of all that has happened so far: each pass of each loop and each byte sent, with
 * their times. Compare the hashes of two runs to check that they did the same.
 */
TA_API uint64_t ta_sim_trace(const ta_sim *sim);

/*
 * Frees the simulation and its stores. End its hosts first. Returns TA_OK, or TA_EINVAL if a host
 * is still open. NULL is ignored.
 */
TA_API int ta_sim_close(ta_sim *sim);

TA_END_

#endif
