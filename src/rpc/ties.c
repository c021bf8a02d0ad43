#include "rpc/ties.h"

#include "actor/send.h"
#include "rpc/identity.h"
#include "session/references.h"

/* Values of the table `tied`. */
enum { OWNED_BY_ENDPOINT, OWNED_BY_SESSION };

/* Returns false if memory runs out. */
static bool share(struct endpoint *endpoint, ta_handle actor)
{
    struct table *tied = &endpoint->references.tied;
    const size_t *tie_owner = table_find(tied, actor);
    return endpoint->options.is_per_request || (tie_owner && *tie_owner == OWNED_BY_SESSION) ||
           !tai_session_share_tie(endpoint->cx, endpoint->member.session, actor, 1) ||
           tai_table_set(tied, actor, OWNED_BY_SESSION);
}

int tai_ties_add(void *owner, const struct login *tie)
{
    struct endpoint *endpoint = owner;
    struct references *references = &endpoint->references;
    ta_ctx *cx = endpoint->cx;
    if (references->renamed_at && tie->serial < references->named_since)
        return loop_fail(cx, TA_EDENIED, "the caller has logged in as another user since");
    if (references->tied.count >= endpoint->limits->max_references)
        return loop_fail(cx, TA_ELIMIT,
                         "too many actors are tied to the channel (limit max_references)");
    if (endpoint->options.is_per_request && !tai_identity_need_session(endpoint, &cx->error))
        return cx->error.view.code;
    struct session *session = endpoint->member.session;
    struct session_reference reference = {.handle = tie->actor};
    if (session && tai_session_add_reference(cx, session, &reference, false, &cx->error) != TA_OK)
        return cx->error.view.code;
    bool is_exported = table_find(&references->handles, tie->actor);
    bool is_recorded = session ? !is_exported || share(endpoint, tie->actor)
                               : tai_table_set(&references->tied, tie->actor, OWNED_BY_ENDPOINT);
    return is_recorded ? TA_OK : tai_error_no_memory(&cx->error);
}

/* If memory runs out, the actor stays until the session ends. */
void tai_ties_share(struct endpoint *endpoint, ta_handle handle)
{
    if (endpoint->member.session)
        share(endpoint, handle);
}

static void untie(struct endpoint *endpoint, ta_handle actor, size_t tie_owner)
{
    ta_ctx *cx = endpoint->cx;
    struct session *session = endpoint->member.session;
    if (tie_owner == OWNED_BY_ENDPOINT || (tai_session_share_tie(cx, session, actor, -1) &&
                                           tai_session_remove_reference(cx, session, actor, 0)))
        tai_send_stop(cx, actor);
}

void tai_ties_remove_export(struct endpoint *endpoint, const struct export *export)
{
    struct references *references = &endpoint->references;
    struct session *session = endpoint->member.session;
    uint64_t key = export->handle;
    if (endpoint->options.is_per_request && session &&
        tai_session_remove_reference(endpoint->cx, session, export->handle, export->number))
        tai_send_stop(endpoint->cx, export->handle);
    const size_t *tie_owner = table_find(&references->tied, key);
    if (!tie_owner || table_find(&references->handles, key))
        return;
    untie(endpoint, export->handle, *tie_owner);
    tai_table_remove(&references->tied, key);
}

void tai_ties_inherit(struct endpoint *endpoint)
{
    ta_ctx *cx = endpoint->cx;
    struct session *session = endpoint->member.session;
    size_t index = SIZE_MAX;
    for (ta_handle actor;
         (actor = tai_session_next_unshared_tie(cx, session, &endpoint->references.tied, &index));)
        if (tai_session_remove_reference(cx, session, actor, 0))
            tai_send_stop(cx, actor);
}

void tai_ties_forget_session(struct endpoint *endpoint)
{
    struct table own = {0};
    table_each(entry, &endpoint->references.tied)
    {
        if (entry->value == OWNED_BY_ENDPOINT &&
            !tai_table_set(&own, entry->key, OWNED_BY_ENDPOINT)) {
            tai_send_stop(endpoint->cx, entry->key);
            tai_endpoint_fail(endpoint, &tai_out_of_memory);
        }
    }
    tai_table_free(&endpoint->references.tied);
    endpoint->references.tied = own;
}

void tai_ties_end(struct endpoint *endpoint)
{
    struct references *references = &endpoint->references;
    table_each(entry, &references->tied) untie(endpoint, entry->key, entry->value);
    tai_table_free(&references->tied);
}
