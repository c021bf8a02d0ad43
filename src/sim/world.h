/*
 * The state that the files of src/sim share. A simulation has machines, and a machine has one node
 * for each loop.
 *
 * - All randomness comes from one seeded generator, and nothing depends on a memory address.
 * - The node that is waiting runs the simulation. It runs the other nodes and advances the clock.
 */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include "sim/sim.h"

enum { MAX_MACHINES = 64, NAME_BYTES = 64 };

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define NEVER UINT64_MAX

struct sim_machine {
    char name[NAME_BYTES];
    bool is_up;
    bool is_killed; /* its runtime is being freed, and must not reach the network */
    struct host_disk disk;
    uint16_t last_port;
    uint64_t cut_since[MAX_MACHINES]; /* for each other machine; NEVER if reachable */
};

struct node {
    struct host host;
    struct list link;
    ta_sim *sim;
    unsigned machine;
    uint64_t id;
    bool is_first;
    struct runner *runner; /* NULL until it is started, and once it has ended */
    bool is_waiting;       /* it is in `wait`, or another node is running it */
    bool is_woken;
    struct list jobs;
    uint64_t job_due;
    struct list ends;
    struct list acceptors;
};

struct ta_sim {
    ta_sim_options options;
    uint64_t rng;
    uint64_t now;
    uint64_t trace;
    uint64_t last_id;
    struct list nodes;
    struct sim_machine machines[MAX_MACHINES];
    unsigned machine_count;

    /* The current or next random partition. */
    uint64_t partition_due;
    unsigned partitioned[2];
    bool is_partitioned;
};

static inline struct node *node_of(struct host *host)
{
    return container_of(host, struct node, host);
}

static inline bool node_is_killed(const struct node *node)
{
    return node->sim->machines[node->machine].is_killed;
}

void tai_sim_seed(ta_sim *sim, uint64_t seed);

/* Returns a random number from 0 to `max`, inclusive. */
uint64_t tai_sim_random_up_to(ta_sim *sim, uint64_t max);

/* Returns the arrival time of something sent now, including jitter. */
uint64_t tai_sim_arrival_time(ta_sim *sim, uint32_t least_us);

void tai_sim_record(ta_sim *sim, uint64_t what);
uint64_t tai_sim_digest(uint64_t digest, const void *bytes, size_t size);

/* In network.c. */

host_resolve tai_sim_resolve;
int tai_sim_listen(struct host *host, const struct address *address, struct acceptor **acceptor,
                   struct error *error);
int tai_sim_connect(struct host *host, const struct address *address, struct pipe **pipe,
                    struct error *error);

/* The first returns the time of the node's next network event. The second fires those now due. */
uint64_t tai_sim_network_due(struct node *node);
void tai_sim_network_fire(struct node *node);

#endif
