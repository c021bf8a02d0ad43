/*
 * Tells a service manager such as systemd that the service is ready, alive, or stopping.
 *
 * - Only loop 0 notifies. Before READY and before each WATCHDOG, every loop of the runtime's own
 *   must have answered a probe. Attached loops are not asked, since they may be left idle.
 * - STOPPING is sent only by a runtime that has begun to notify.
 * - The notifier never keeps a loop alive.
 */
#ifndef OBSERVE_NOTIFIER_H
#define OBSERVE_NOTIFIER_H

#include "loop/loop.h"

struct notifier {
    enum { NOTIFIER_OFF, NOTIFIER_STARTING, NOTIFIER_READY } state;
    struct timer timer;
    uint64_t delay;         /* between checks while it is starting */
    atomic_uint unanswered; /* probes; each loop subtracts its own */
    bool has_lost_probe;
    bool has_failed; /* the last send, which was logged */
};

/* For ta_run. It does nothing if the options forbid it, or if the process serves its parent. */
void tai_notifier_start_if_allowed(ta_ctx *cx);

/* It sends STOPPING unless `is_quiet`. It does nothing the second time. */
void tai_notifier_stop(ta_ctx *cx, bool is_quiet);

#endif
