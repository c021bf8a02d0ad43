/*
 * A gateway: a listener whose callers each get a connection of their own to a service, so that no
 * two share a login. A native caller is spliced. A plain one's calls are relayed, by name.
 */
#include "cluster/cluster.h"
#include "cluster/splice.h"
#include "server/listener.h"
#include "server/state.h"

#include <tellask/nats.h>
#include <tellask/tellask.h>

static const char *misfit(const char *text, const struct url *service,
                          const ta_listen_options *options)
{
    static const ta_guest_limits unlimited;
    if (url_is_nats(span_of(text)))
        return "a gateway cannot listen on NATS";
    if (!tai_url_is_name(service->place, false))
        return "a gateway needs a service's name, without dots, as in nats://localhost/orders";
    if (tai_url_setting(service, "route", 0))
        return "a gateway gives each caller one instance, so it takes no route";
    if (options->intercept || options->hide_interface || options->filter.allow ||
        options->filter.deny || options->filter.types ||
        memcmp(&options->guests, &unlimited, sizeof unlimited) != 0)
        return "calls pass through a gateway unread; set intercept, filter, guests and "
               "hide_interface on the instances";
    return NULL;
}

static int check(ta_ctx *cx, const char *text, const char *service, const char *token,
                 const ta_listen_options *options)
{
    struct url url;
    int status = tai_cluster_parse(cx, &url, service);
    if (status != TA_OK)
        return status;
    const char *problem = misfit(text, &url, options);
    tai_url_free(&url);
    return problem ? loop_fail(cx, TA_EINVAL, "%s", problem) : tai_token_check(token, &cx->error);
}

/* A sentry tells the health route whether the gateway has a NATS server. */
struct sentry {
    struct patron patron;
    struct listener *listener;
};

static struct listener *listener_of(struct patron *patron)
{
    return container_of(patron, struct sentry, patron)->listener;
}

static void look(struct patron *patron)
{
    tai_listener_set_reachable(listener_of(patron), broker_is_open(patron->broker));
}

static void dismiss(struct patron *patron)
{
    tai_listener_release(patron_cx(patron), listener_of(patron));
    tai_broker_leave(patron);
    ta_free(container_of(patron, struct sentry, patron));
}

static void tick(struct patron *patron)
{
    (listener_of(patron)->has_stopped ? dismiss : look)(patron);
}

static int post_sentry(ta_ctx *cx, struct listener *listener, const char *service)
{
    static const struct patron_ops ops = {.opened = look, .tick = tick, .end = dismiss};
    struct url url;
    int status = tai_cluster_parse(cx, &url, service);
    if (status != TA_OK)
        return status;
    struct broker *broker = tai_cluster_broker(cx, &url, false);
    struct sentry *sentry = broker ? tai_alloc_zeroed(sizeof *sentry) : NULL;
    tai_url_free(&url);
    if (!sentry)
        return tai_error_no_memory(&cx->error);
    sentry->listener = listener;
    listener->users++;
    tai_broker_join(broker, &sentry->patron, &ops);
    look(&sentry->patron);
    return TA_OK;
}

/* So that a wrong login or token shows before the first caller comes. */
TA_STEP(report, void, void)
{
    if (error && (error->code == TA_ENOTSENT || error->code == TA_EDENIED))
        ta_log(cx, "the gateway is not ready: %s", error->message);
    return TA_OK;
}

int ta_raw_nats_gateway(ta_ctx *cx, const char *url, const char *service, const char *service_token,
                        const ta_listen_options *given)
{
    cx = loop_of(cx);
    ta_listen_options options = given ? *given : (ta_listen_options){0};
    int status = check(cx, url, service, service_token, &options);

    /* This one keeps the connection to NATS open between callers. */
    ta_handle own = status == TA_OK ? ta_raw_connect(cx, ta_typeof(ta_ref(void)), service,
                                                     &(ta_connect_options){.token = service_token})
                                    : 0;
    if (!own) {
        status = status == TA_OK ? tai_error_no_memory(&cx->error) : status;
        server_loop(cx)->listen_failed = true;
        ta_log(cx, "%s", cx->error.view.message);
    } else if ((status = ta_raw_listen(cx, url, own, &options)) != TA_OK) {
        ta_raw_disconnect(cx, own);
    }
    if (status != TA_OK)
        return status;
    struct listener *listener = tai_listener_newest(cx);
    listener->owner.is_gateway = true;
    listener->owner.passes_metadata = true;
    listener->owner.pass_on = tai_splice_open;
    if ((status = post_sentry(cx, listener, service)) == TA_OK)
        ta_then(NULL, cx, ta_ready(cx, (ta_ref(void)){own}), report);
    else
        tai_listener_fail(listener, &cx->error.view);
    return status;
}
