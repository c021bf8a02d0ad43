#include "plugin/gateway.h"

#include "plugin/splice.h"
#include "server/listener.h"
#include "server/state.h"

#include <tellask/actor.h>
#include <tellask/future.h>
#include <tellask/heap.h>
#include <tellask/net.h>

static const char *find_problem(const char *text, const struct url *service,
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
    int status = tai_plugin_parse_url(cx, &url, service);
    if (status != TA_OK)
        return status;
    const char *problem = find_problem(text, &url, options);
    tai_url_free(&url);
    return problem ? loop_fail(cx, TA_EINVAL, "%s", problem) : tai_token_check(token, &cx->error);
}

/* Tells the health route whether the plugin is connected. It is one of the listener's users. */
struct gateway_health {
    struct service_watch watch;
    const struct transport_plugin *plugin;
    struct listener *listener;
};

static struct gateway_health *health_of(struct service_watch *watch)
{
    return container_of(watch, struct gateway_health, watch);
}

static void update_health(struct service_watch *watch)
{
    tai_listener_set_reachable(health_of(watch)->listener, watch->is_connected);
}

static void end_health(struct service_watch *watch)
{
    struct gateway_health *health = health_of(watch);
    tai_listener_release(watch->cx, health->listener);
    health->plugin->unwatch(watch);
    ta_free(health);
}

static void tick(struct service_watch *watch)
{
    if (health_of(watch)->listener->has_stopped)
        end_health(watch);
    else
        update_health(watch);
}

static int watch_health(ta_ctx *cx, struct listener *listener, const char *service)
{
    static const struct service_watch_ops ops = {
        .connected = update_health, .tick = tick, .end = end_health};
    struct url url;
    int status = tai_plugin_parse_url(cx, &url, service);
    if (status != TA_OK)
        return status;
    struct gateway_health *health = ta_alloc(sizeof *health);
    if (health)
        *health = (struct gateway_health){.watch = {.cx = cx, .ops = &ops},
                                          .plugin = tai_plugin_find(&cx->error),
                                          .listener = listener};
    bool is_watching = health && health->plugin->watch(&health->watch, &url, WATCH_CONNECTION);
    tai_url_free(&url);
    if (!is_watching) {
        ta_free(health);
        return tai_error_no_memory(&cx->error);
    }
    listener->reference_count++;
    update_health(&health->watch);
    return TA_OK;
}

/* Logs a wrong login or token before the first caller comes. */
TA_STEP(report, void, void)
{
    if (error && (error->code == TA_ENOTSENT || error->code == TA_EDENIED))
        ta_log(cx, "the gateway is not ready: %s", error->message);
    return TA_OK;
}

int tai_plugin_gateway_open(ta_ctx *cx, const char *url, const char *service,
                            const char *service_token, const ta_listen_options *given)
{
    cx = loop_of(cx);
    ta_listen_options options = given ? *given : (ta_listen_options){0};
    int status = check(cx, url, service, service_token, &options);

    /* The gateway's own reference keeps the connection to NATS open between callers. */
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
    if ((status = watch_health(cx, listener, service)) == TA_OK)
        ta_then(NULL, cx, ta_ready(cx, (ta_ref(void)){own}), report);
    else
        tai_listener_fail(listener, &cx->error.view);
    return status;
}
