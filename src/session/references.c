/*
 * What a session holds: the actors tied to it, and the references that its POSTs were given.
 */
#include "actor/send.h"
#include "session/session.h"

#include <tellask/heap.h>

static void remove_at(struct session *session, size_t index)
{
    session->holdings[index] = session->holdings[--session->holding_count];
}

/* Only of this loop's can we tell. */
static void forget_the_stopped(const ta_ctx *cx, struct session *session)
{
    for (size_t i = session->holding_count; i-- > 0;) {
        ta_handle handle = session->holdings[i].handle;
        if (handle_kind(handle) == HANDLE_REFERENCE && loop_owns(cx, handle) &&
            !reference_find(cx, handle))
            remove_at(session, i);
    }
}

/* There is room for a power of two. */
static bool make_room(struct session *session)
{
    size_t count = session->holding_count;
    if (count & (count - 1))
        return true;
    struct session_reference *larger = ta_alloc(size_max(2 * count, 1) * sizeof *larger);
    if (!larger)
        return false;
    if (count > 0)
        memcpy(larger, session->holdings, count * sizeof *larger);
    ta_free(session->holdings);
    session->holdings = larger;
    return true;
}

static bool is_alike(const struct session_reference *known, const struct session_reference *wanted,
                     bool is_lent)
{
    if (known->handle != wanted->handle || known->guard != wanted->guard ||
        (known->number > 0) != is_lent)
        return false;
    return known->interface && wanted->interface ? strcmp(known->interface->name,
                                                          wanted->interface->name) == 0
                                                 : known->interface == wanted->interface;
}

/* TA_END if it was there already. */
static int add(const ta_ctx *cx, struct session *session, struct session_reference *holding,
               bool is_lent, struct error *error)
{
    size_t most = cx->options.limits.max_session_actors;
    if (session->has_ended)
        return tai_error_set(error, TA_EDENIED, "the session has ended");
    for (size_t i = 0; i < session->holding_count; i++) {
        if (is_alike(&session->holdings[i], holding, is_lent)) {
            *holding = session->holdings[i];
            return TA_END;
        }
    }
    if (session->holding_count >= most)
        forget_the_stopped(cx, session);
    if (session->holding_count >= most || session->last_number >= UINT32_MAX - 4)
        return tai_error_set(error, TA_ELIMIT,
                             "the session holds too many actors (limit max_session_actors)");
    if (!make_room(session))
        return tai_error_no_memory(error);
    holding->number = is_lent ? session->last_number += 2 : 0;
    session->holdings[session->holding_count++] = *holding;
    return TA_OK;
}

int tai_session_keep(ta_ctx *cx, struct session *session, struct session_reference *holding,
                     bool is_lent, struct error *error)
{
    tai_reference_retain(cx, holding->handle);
    tai_runtime_lock(cx, true);
    int status = add(cx, session, holding, is_lent, error);
    tai_runtime_lock(cx, false);
    if (status != TA_OK)
        tai_reference_release(cx, holding->handle);
    return status < 0 ? status : TA_OK;
}

bool tai_session_find(ta_ctx *cx, struct session *session, uint32_t number,
                      struct session_reference *found)
{
    bool is_found = false;
    tai_runtime_lock(cx, true);
    for (size_t i = 0; !is_found && !session->has_ended && i < session->holding_count; i++) {
        *found = session->holdings[i];
        is_found = found->number == number;
    }
    tai_runtime_lock(cx, false);
    return is_found;
}

static bool take(struct session *session, ta_handle handle, uint32_t number)
{
    for (size_t i = 0; !session->has_ended && i < session->holding_count; i++) {
        if (session->holdings[i].handle == handle && session->holdings[i].number == number) {
            remove_at(session, i);
            return true;
        }
    }
    return false;
}

bool tai_session_share_tie(ta_ctx *cx, struct session *session, ta_handle handle, int change)
{
    bool is_tied = false;
    tai_runtime_lock(cx, true);
    for (size_t i = 0; !is_tied && !session->has_ended && i < session->holding_count; i++) {
        struct session_reference *holding = &session->holdings[i];
        is_tied = holding->handle == handle && holding->number == 0;
        holding->channels += is_tied ? (uint32_t)change : 0;
    }
    tai_runtime_lock(cx, false);
    return is_tied;
}

ta_handle tai_session_next_orphan(ta_ctx *cx, struct session *session, const struct table *kept,
                                  size_t *index)
{
    ta_handle orphan = 0;
    tai_runtime_lock(cx, true);
    *index = session->has_ended ? 0 : size_min(*index, session->holding_count);
    while (!orphan && *index > 0) {
        struct session_reference *holding = &session->holdings[--*index];
        if (holding->channels == 0)
            continue;
        holding->channels = table_find(kept, table_key(holding->handle)) != NULL;
        orphan = holding->channels == 0 ? holding->handle : 0;
    }
    tai_runtime_lock(cx, false);
    return orphan;
}

bool tai_session_release(ta_ctx *cx, struct session *session, ta_handle handle, uint32_t number)
{
    tai_runtime_lock(cx, true);
    bool was_lent = number > 0 && take(session, handle, number);
    bool is_held = false;
    for (size_t i = 0; !session->has_ended && i < session->holding_count; i++) {
        const struct session_reference *holding = &session->holdings[i];
        is_held |= holding->handle == handle && (holding->number > 0 || holding->channels > 0);
    }
    bool has_stop_queued = !is_held && take(session, handle, 0) && handle != session->actor;
    tai_runtime_lock(cx, false);
    if (was_lent)
        tai_reference_release(cx, handle);
    return has_stop_queued;
}

void tai_session_drop_references(ta_ctx *cx, struct session *session)
{
    for (size_t i = 0; i < session->holding_count; i++) {
        if (session->holdings[i].number == 0)
            tai_send_stop(cx, session->holdings[i].handle);
        tai_reference_release(cx, session->holdings[i].handle);
    }
    ta_free(session->holdings);
}
