#include "client/connect.h"

#include "client/client.h"
#include "client/connect_spec.h"

#include <stdio.h>
#include <tellask/heap.h>

enum { DEFAULT_TIMEOUT_MS = 10000 };

static int check_service(struct client *client, const struct url *url, bool has_more)
{
    struct error *last_error = &client->remote.last_error;
    if (!tai_url_is_name(url->place, false))
        return tai_error_set(
            last_error, TA_EINVAL,
            "bad URL: it needs a service's name, without dots, as in nats://localhost/orders");
    if (has_more || client_url_count(client) > 1)
        return tai_error_set(last_error, TA_EINVAL,
                             "bad URL: nats:// cannot be in a list with other schemes");
    client->plugin = tai_plugin_find(last_error);
    return client->plugin ? TA_OK : TA_EINVAL;
}

static int parse_urls(struct client *client, const char *list)
{
    struct error *last_error = &client->remote.last_error;
    for (;;) {
        struct url url;
        size_t size = tai_url_first(list);
        int status = tai_url_parse(&url, (struct span){list, size}, URL_TO_DIAL, last_error);
        if (status != TA_OK)
            return status;
        if (!tai_buffer_append(&client->urls, &url, sizeof url)) {
            tai_url_free(&url);
            return tai_error_no_memory(last_error);
        }
        const struct url *first = buffer_items(&client->urls, struct url);
        client->remote.coding = (struct coding){first->format, first->expands, &client->filter};
        if (url.format != first->format || url.expands != first->expands)
            return tai_error_set(last_error, TA_EINVAL,
                                 "bad URL %s: it differs from the first in encoding or refs",
                                 tai_quote(url.text, strlen(url.text)).text);
        if (url.scheme == SCHEME_NATS &&
            (status = check_service(client, &url, list[size])) != TA_OK)
            return status;
        if (url.scheme == SCHEME_FD && (list[size] || client_url_count(client) > 1))
            return tai_error_set(last_error, TA_EINVAL, "bad URL: fd: cannot be in a list");
        if (!list[size])
            return TA_OK;
        list += size + 1 + strspn(list + size + 1, " ");
    }
}

static bool open_remote(struct client *client, ta_ctx *cx)
{
    if (!tai_timers_reserve(&cx->timers, CLIENT_TIMERS))
        return false;
    if (tai_remote_open(&client->remote, cx, client->text, client->options.timeout_ms))
        return true;
    tai_timers_unreserve(&cx->timers, CLIENT_TIMERS);
    return false;
}

static int keep_credentials(struct client *client, const ta_connect_options *options)
{
    struct secret id;
    int status = tai_token_check(options->token, &client->remote.last_error);
    if (status != TA_OK)
        return status;
    if (options->session && !secret_read(&id, span_of(options->session)))
        return tai_error_set(&client->remote.last_error, TA_EINVAL,
                             "a session's id is 64 hexadecimal digits in lower case");
    snprintf(client->token, sizeof client->token, "%s", options->token ? options->token : "");
    client->owner.token = options->token ? client->token : NULL;
    if (options->session)
        client->owner.session = tai_secret_text(&id);
    return TA_OK;
}

static struct client *client_new(ta_ctx *cx, const ta_interface *interface, const char *urls,
                                 const ta_connect_options *options)
{
    struct client *client = tai_alloc_zeroed(sizeof *client);
    if (!client)
        return NULL;
    client->options = *options;
    client->remote.proxy.interface = interface;
    client->text = tai_text_copy(urls, strlen(urls));
    client->remote.proxy.connect_spec = client->spec = tai_connect_spec_copy(urls, options);
    int status = client->text && client->spec ? parse_urls(client, urls) : TA_ENOMEM;
    if (client->plugin) {
        const struct url *url = buffer_items(&client->urls, struct url);
        snprintf(client->text, strlen(urls) + 1, "%.*s", url_size_to_report(url), url->text);
    }
    if (status == TA_OK)
        status = keep_credentials(client, options);
    if (status == TA_OK)
        status =
            tai_filter_open_for(&client->filter, &options->filter,
                                &(ta_behavior){.interface = interface}, &client->remote.last_error);
    if (status != TA_ENOMEM && open_remote(client, cx))
        return client;
    tai_client_free_memory(client);
    return NULL;
}

ta_handle tai_connect_pinned(ta_ctx *cx, const ta_interface *interface, const char *text,
                             const ta_connect_options *options, uint64_t instance,
                             ta_handle failover_target)
{
    struct client *client = client_new(cx, interface, text, options);
    if (!client) {
        tai_error_no_memory(&cx->error);
        return 0;
    }
    client->failover = (struct failover){
        .retry_log.is_disabled = !failover_target, .is_pinned = true, .target = failover_target};
    client->dialer.instance = instance;
    tai_client_start(client);
    return client->remote.handle;
}

ta_handle ta_raw_connect(ta_ctx *cx, const ta_type *reference, const char *urls,
                         const ta_connect_options *given)
{
    cx = loop_of(cx);
    ta_connect_options options = given ? *given : (ta_connect_options){0};
    if (options.timeout_ms == 0)
        options.timeout_ms = DEFAULT_TIMEOUT_MS;
    struct client *client = client_new(cx, reference->interface, urls ? urls : "", &options);
    if (!client) {
        tai_error_no_memory(&cx->error);
        return 0;
    }
    const struct url *first = buffer_items(&client->urls, struct url);
    if (client->remote.last_error.view.code != TA_OK || !tai_url_setting(first, "route", 0)) {
        tai_client_start(client);
        return client->remote.handle;
    }

    /* A URL with a route gets a load balancer. The client served only to check the arguments. */
    const struct transport_plugin *plugin = client->plugin;
    tai_remote_close(&client->remote);
    tai_timers_unreserve(&cx->timers, CLIENT_TIMERS);
    tai_client_free_memory(client);
    return plugin->connect(cx, reference->interface, urls, &options);
}
