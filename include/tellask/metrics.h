/*
 * Metrics for Prometheus, and a health route. docs/metrics.md lists what is exposed.
 *
 * A program needs none of this: ta_run serves them at the URL in TELLASK_METRICS, if that is set.
 * Each function belongs to the thread of its `cx`.
 */
#ifndef TELLASK_METRICS_H
#define TELLASK_METRICS_H

#include <tellask/types.h>

TA_BEGIN_

/*
 * Begins to count on every loop of the runtime, and has this loop serve /metrics and /health under
 * an http:// or https:// URL, which needs a port of its own. They are served until the end of the
 * drain of ta_run or ta_close, and never keep the program alive.
 *
 * With a `token`, which is copied, or a token_file in the URL, its bearers are answered. With
 * neither, only a program on this machine is: no proxy and no web page.
 *
 * It fails as ta_listen does, or with TA_EINVAL if this loop serves them already. A failure sets
 * ta_last_error, and is logged.
 */
TA_API int ta_serve_metrics(ta_ctx *cx, const char *url, const char *token);

/* The URL under which this loop serves them, with port 0 resolved; NULL if it does not. */
TA_API const char *ta_metrics_url(ta_ctx *cx);

TA_END_

#endif
