/*
 * ta_sim_host: opens a runtime on a simulated host.
 */
#include "lifecycle/open.h"
#include "loop/options.h"
#include "sim/sim.h"

ta_ctx *ta_sim_host(ta_sim *sim, const char *name, const ta_options *given)
{
    ta_options options = given ? *given : (ta_options){0};
    tai_options_complete(&options);
    struct host *host = tai_sim_open_host(sim, name);
    ta_ctx *cx = tai_runtime_open(host, &options);
    if (cx)
        host->start(host, &cx->runner);
    return cx;
}
