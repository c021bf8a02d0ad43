/*
 * The simulator's implementation of host.h, with a virtual clock and network.
 */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "base/host.h"

#include <tellask/sim.h>

/* Opens the host for the first loop of a new machine. Returns NULL and sets errno on failure. */
struct host *tai_sim_open_host(ta_sim *sim, const char *name);

/*
 * Returns the host of the machine's first loop, or NULL if the machine is not up. `*is_running`
 * tells whether one of its loops is on the call stack.
 */
struct host *tai_sim_find_host(ta_sim *sim, const char *name, bool *is_running);

/*
 * Cuts the host's machine off for good. Each of its pool jobs runs now or never, by the seed. The
 * caller must then close the machine's hosts without waiting on them.
 */
void tai_sim_kill_host(struct host *host);

#endif
