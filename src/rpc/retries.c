#include "rpc/retries.h"

#include "actor/core/durable.h"
#include "actor/future/bind.h"
#include "rpc/identity.h"

static struct durable_client *client_of(const struct endpoint *endpoint)
{
    return context_client((struct call_context){endpoint->calls.context, 1});
}

const char *tai_retries_accept(struct endpoint *endpoint)
{
    ta_ctx *cx = endpoint->cx;
    ta_handle published = endpoint->published.handle;
    if (!durable_hooks(cx) || !handle_is_keyed(published) || !tai_identity_renew_context(endpoint))
        return "";
    struct durable_client *client =
        durable_hooks(cx)->open_client(cx, published, endpoint->calls.serial + 1);
    endpoint->calls.context->identity->record->client = client;
    return client ? client->id : "";
}

bool tai_retries_settle(struct endpoint *endpoint, int64_t sequence)
{
    struct durable_client *client = client_of(endpoint);
    if (client && sequence > client->settled)
        client->settled = sequence;
    return client != NULL;
}

void tai_retries_end(struct endpoint *endpoint)
{
    struct durable_client *client = client_of(endpoint);
    if (client)
        durable_hooks(endpoint->cx)->leave_client(endpoint->cx, client);
}

static void fail_with_outcome(ta_ctx *cx, struct future *future, const char *text)
{
    char name[MAX_NAME_BYTES + 1] = "";
    const char *colon = strstr(text, ": ");
    size_t size = colon ? size_min((size_t)(colon - text), MAX_NAME_BYTES) : 0;
    memcpy(name, text, size);
    int code = tai_error_code(name, size);
    tai_future_fail(
        cx, future,
        &(ta_error){code, size > 0 ? name : ta_error_name(code), colon ? colon + 2 : text});
}

void tai_retries_fail_ask(ta_ctx *cx, ta_handle handle, const ta_error *error)
{
    struct future *future = future_pending(cx, handle);
    unsigned bits = future ? future->proxy_bits : 0;
    if ((bits & PROXY_IS_TAGGED) && strcmp(error->name, RETRY_OUTCOME_ERROR) == 0) {
        fail_with_outcome(cx, future, error->message);
    } else if ((bits & PROXY_MAY_HAVE_RUN) && error->code != TA_EDEADLINE) {
        struct error lost;
        tai_error_set(&lost, TA_ELOST, "the server went before it answered, and a retry failed: %s",
                      error->message);
        tai_future_fail(cx, future, &lost.view);
    } else {
        tai_future_fail_handle(cx, handle, error);
    }
}
