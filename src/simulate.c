/*
 * ta_sim_host and ta_sim_kill: open a runtime on a simulated host, and end it without a shutdown.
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

int ta_sim_kill(ta_sim *sim, const char *name)
{
    bool is_running;
    struct host *host = tai_sim_find_host(sim, name, &is_running);
    if (!host || is_running || !tai_runtime_may_abort(host->loop))
        return TA_EINVAL;
    tai_sim_kill_host(host);
    tai_runtime_abort(host->loop);
    return TA_OK;
}
