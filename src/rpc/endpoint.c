#include "rpc/endpoint.h"

#include "rpc/backlog.h"
#include "rpc/loss.h"

#include <tellask/heap.h>

const ta_error tai_drain_overdue = {TA_EDEADLINE, "",
                                    "it did not finish in time for closing (option drain_ms)"};

void tai_endpoint_set_cause(struct endpoint *endpoint, const ta_error *error)
{
    if (!error || endpoint->cause)
        return;
    size_t size = strnlen(error->message, sizeof((struct error *)NULL)->text);
    endpoint->cause = ta_alloc(sizeof(ta_error) + size + 1);
    if (!endpoint->cause)
        return;
    char *message = memcpy(endpoint->cause + 1, error->message, size);
    message[size] = '\0';
    *endpoint->cause = (ta_error){error->code, ta_error_name(error->code), message};
}

void tai_endpoint_fail(struct endpoint *endpoint, const ta_error *error)
{
    tai_endpoint_set_cause(endpoint, error);
    endpoint->driver->fail(endpoint);
}

void tai_endpoint_destroy(struct endpoint *endpoint, const ta_error *error)
{
    tai_endpoint_set_cause(endpoint, error);
    endpoint->driver->destroy(endpoint);
}

void tai_endpoint_reject(struct endpoint *endpoint, const ta_error *error)
{
    if (!endpoint_is_reading(endpoint))
        return;
    tai_endpoint_set_cause(endpoint, error);
    if (!endpoint->options.dials)
        ta_log(endpoint->cx, "%s: %s; closing", endpoint->peer.address, error->message);
    endpoint->input_ignored = true;
    if (!endpoint->input_ended) {
        tai_backlog_clear(&endpoint->published.backlog);
        endpoint->published.stall.is_active = false;
    }
    endpoint_drain(endpoint);
}

void tai_endpoint_protocol_error(struct endpoint *endpoint, const char *format, ...)
{
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(&error, TA_EPROTOCOL, format, arguments);
    va_end(arguments);
    tai_endpoint_reject(endpoint, &error.view);
}

void tai_endpoint_report_loss(struct endpoint *endpoint, int code, const char *format, ...)
{
    struct error loss;
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(&loss, code, format, arguments);
    va_end(arguments);
    if (endpoint->options.dials)
        tai_loss_report(endpoint->cx, code, "%s", loss.view.message);
    else
        ta_log(endpoint->cx, "%s", loss.view.message);
}

void tai_endpoint_share_peer(struct endpoint *endpoint, bool is_shared)
{
    if (is_shared == endpoint->login.shares_peer)
        return;

    struct table *peers = &core_runtime(endpoint->cx)->peers;
    tai_runtime_lock(endpoint->cx, true);
    endpoint->login.shares_peer =
        is_shared && tai_table_set(peers, endpoint->caller, (uintptr_t)&endpoint->peer);
    if (!is_shared)
        tai_table_remove(peers, endpoint->caller);
    tai_runtime_lock(endpoint->cx, false);
}
