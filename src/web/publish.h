/*
 * Start-up code that folder sites and packed sites share.
 */
#ifndef WEB_PUBLISH_H
#define WEB_PUBLISH_H

#include "http/fields.h"

#include <tellask/tellask.h>
#include <tellask/web.h>

/* Logs the message, and makes it the error "web.refused". */
static inline int tai_site_refuse(ta_ctx *cx, const char *message)
{
    ta_log(cx, "%s", message);
    return ta_raise(cx, "web.refused", "%s", message);
}

/* Listens at the URL. If that fails, it stops the actor. */
static inline int tai_site_publish(ta_ctx *cx, const char *url, ta_ref(ta_http) actor,
                                   const ta_listen_options *listen)
{
    bool is_web =
        tai_span_begins(span_of(url), "http://") || tai_span_begins(span_of(url), "https://");
    int status = is_web ? ta_raw_listen(cx, url, actor.id, listen)
                        : tai_site_refuse(cx, "a site is served at an http:// or https:// URL");
    if (status != TA_OK)
        ta_stop(cx, actor);
    return status;
}

#endif
