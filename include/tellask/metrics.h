/*
 * Serving metrics for Prometheus, and a health check. docs/metrics.md lists the metrics.
 *
 * Most programs need not call these functions. If the environment variable TELLASK_METRICS holds a
 * URL, ta_run serves the metrics there.
 *
 * Call each function on the thread of its `cx`.
 */
#ifndef TELLASK_METRICS_H
#define TELLASK_METRICS_H

#include <tellask/types.h>

TA_BEGIN_

/*
 * Starts collecting metrics on every loop of the runtime. This loop then serves /metrics and
 * /health under `url`, which is an http:// or https:// URL with a port of its own. They are served
 * until ta_run or ta_close has finished draining. They never keep the program alive.
 *
 * If you pass a `token`, or the URL has the option token_file, a client must present that bearer
 * token. The token is copied. Without a token, only programs on this machine are answered. Requests
 * through a proxy or from a web page are then refused.
 *
 * Returns TA_OK or one of the errors of ta_listen. It fails with TA_EINVAL if this loop already
 * serves metrics. A failure sets ta_last_error, and is logged.
 */
TA_API int ta_serve_metrics(ta_ctx *cx, const char *url, const char *token);

/*
 * Returns the URL under which this loop serves metrics, with the actual port in place of port 0.
 * Returns NULL if this loop does not serve them. The runtime owns the string.
 */
TA_API const char *ta_metrics_url(ta_ctx *cx);

TA_END_

#endif
