#include "rpc/ties.h"

#include "actor/send.h"
#include "rpc/login.h"

/* Values of the table `tied`. */
enum { CHANNELS, SESSIONS };

/* False if memory runs out. */
static bool share(struct channel *channel, ta_handle actor)
{
    struct table *tied = &channel->references.tied;
    const size_t *whose = table_find(tied, table_key(actor));
    return channel->options.is_exchange || (whose && *whose == SESSIONS) ||
           !tai_session_share_tie(channel->cx, channel->membership.session, actor, 1) ||
           tai_table_set(tied, table_key(actor), SESSIONS);
}

int tai_ties_add(void *owner, const struct login *tie)
{
    struct channel *channel = owner;
    struct references *references = &channel->references;
    ta_ctx *cx = channel->cx;
    if (references->renamed_at && tie->serial < references->named_since)
        return loop_fail(cx, TA_EDENIED, "the caller has logged in as another user since");
    if (references->tied.count >= channel->limits->max_references)
        return loop_fail(cx, TA_ELIMIT,
                         "too many actors are tied to the channel (limit max_references)");
    if (channel->options.is_exchange && !tai_login_need_session(channel, &cx->error))
        return cx->error.view.code;
    struct session *session = channel->membership.session;
    struct holding holding = {.handle = tie->actor};
    if (session && tai_session_hold(cx, session, &holding, false, &cx->error) != TA_OK)
        return cx->error.view.code;
    bool is_handed = table_find(&references->handles, table_key(tie->actor));
    bool is_noted = session ? !is_handed || share(channel, tie->actor)
                            : tai_table_set(&references->tied, table_key(tie->actor), CHANNELS);
    return is_noted ? TA_OK : tai_error_no_memory(&cx->error);
}

/* If memory runs out, the actor stays until the session ends. */
void tai_ties_share(struct channel *channel, ta_handle handle)
{
    if (channel->membership.session)
        share(channel, handle);
}

static void untie(struct channel *channel, ta_handle actor, size_t whose)
{
    ta_ctx *cx = channel->cx;
    struct session *session = channel->membership.session;
    if (whose == CHANNELS || (tai_session_share_tie(cx, session, actor, -1) &&
                              tai_session_let_go(cx, session, actor, 0)))
        tai_send_stop(cx, actor);
}

void tai_ties_release(struct channel *channel, const struct export *export)
{
    struct references *references = &channel->references;
    struct session *session = channel->membership.session;
    const void *key = table_key(export->handle);
    if (channel->options.is_exchange && session &&
        tai_session_let_go(channel->cx, session, export->handle, export->number))
        tai_send_stop(channel->cx, export->handle);
    const size_t *whose = table_find(&references->tied, key);
    if (!whose || table_find(&references->handles, key))
        return;
    untie(channel, export->handle, *whose);
    tai_table_remove(&references->tied, key);
}

void tai_ties_inherit(struct channel *channel)
{
    ta_ctx *cx = channel->cx;
    struct session *session = channel->membership.session;
    size_t index = SIZE_MAX;
    for (ta_handle actor;
         (actor = tai_session_next_orphan(cx, session, &channel->references.tied, &index));)
        if (tai_session_let_go(cx, session, actor, 0))
            tai_send_stop(cx, actor);
}

void tai_ties_forget_session(struct channel *channel)
{
    struct table own = {0};
    table_each(entry, &channel->references.tied)
    {
        if (entry->value == CHANNELS && !tai_table_set(&own, entry->key, CHANNELS)) {
            tai_send_stop(channel->cx, (uintptr_t)entry->key);
            tai_channel_doom(channel, &tai_out_of_memory);
        }
    }
    tai_table_free(&channel->references.tied);
    channel->references.tied = own;
}

void tai_ties_end(struct channel *channel)
{
    struct references *references = &channel->references;
    table_each(entry, &references->tied) untie(channel, (uintptr_t)entry->key, entry->value);
    tai_table_free(&references->tied);
}
