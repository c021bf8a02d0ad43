#include "rpc/identity.h"

#include "session/index.h"

bool tai_identity_renew_context(struct endpoint *endpoint)
{
    struct context *old = endpoint->calls.context;
    struct context *context =
        tai_context_for_peer(&endpoint->peer, endpoint->caller, context_first(old));
    if (!context) {
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
        return false;
    }
    if (context == context_first(context) && endpoint->member.session)
        context->identity->record->session =
            tai_session_key(endpoint->cx, endpoint->member.session);
    context->identity->has_own_upstream = endpoint->owner->is_relay;
    endpoint->calls.context = context;
    endpoint->calls.context_is_current = true;
    context_release(old);
    return true;
}

bool tai_identity_set_metadata(struct endpoint *endpoint, struct span metadata)
{
    struct context *context =
        tai_context_for_metadata(metadata, endpoint->owner->passes_metadata ? metadata.size : 0,
                                 false, NULL, &core_loop(endpoint->cx)->recent_contexts.received);
    context_release(endpoint->calls.context);
    endpoint->calls.context = context;
    endpoint->calls.context_is_current = false;
    account_charge(&endpoint->account, metadata.size);
    if (!context)
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
    return context != NULL;
}

/* Returns NULL until the endpoint has had a call. */
static struct login_record *record_of(const struct endpoint *endpoint)
{
    const struct context *context = endpoint->calls.context;
    return context && context->identity ? context->identity->record : NULL;
}

bool tai_identity_join_session(struct endpoint *endpoint, struct span id)
{
    if (!tai_session_join(endpoint->cx, &endpoint->member, record_of(endpoint), id))
        return false;
    endpoint->calls.context_is_current = false;
    return true;
}

int tai_identity_begin_session(struct endpoint *endpoint, const struct login *login,
                               struct error *error)
{
    if (endpoint->login.is_final)
        return tai_error_set(
            error, TA_EINVAL,
            "the HTTP response has begun, so the caller could not be given a session");
    int status =
        tai_session_begin(endpoint->cx, &endpoint->member, record_of(endpoint), login, error);
    if (status != TA_OK)
        return status;
    endpoint->calls.context_is_current = false;
    endpoint->login.has_new_session = true;
    return TA_OK;
}

struct session *tai_identity_need_session(struct endpoint *endpoint, struct error *error)
{
    if (!endpoint->member.session)
        tai_identity_begin_session(endpoint, &(struct login){0}, error);
    return endpoint->member.session;
}
