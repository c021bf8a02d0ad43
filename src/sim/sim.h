/*
 * The simulator's implementation of host.h, with a virtual clock and network.
 */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "base/host.h"

#include <tellask/sim.h>

/* Opens the host for the first loop of a new machine. Returns NULL and sets errno on failure. */
struct host *tai_sim_open_host(ta_sim *sim, const char *name);

#endif
