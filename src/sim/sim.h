/*
 * The simulator, as hosts.
 */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "base/host.h"

#include <tellask/sim.h>

/* The first loop of a new machine. NULL, with errno set, on failure. */
struct host *tai_sim_open_host(ta_sim *sim, const char *name);

#endif
