#include "session/references.h"

#include "actor/send.h"

#include <tellask/heap.h>

static void remove_at(struct session *session, size_t index)
{
    session->references[index] = session->references[--session->reference_count];
}

/* Only this loop's actors can be checked. */
static void remove_stopped_actors(const ta_ctx *cx, struct session *session)
{
    for (size_t i = session->reference_count; i-- > 0;) {
        ta_handle handle = session->references[i].handle;
        if (handle_kind(handle) == HANDLE_REFERENCE && loop_owns(cx, handle) &&
            !reference_find(cx, handle))
            remove_at(session, i);
    }
}

/* The array's capacity is the count, rounded up to a power of two. */
static bool make_room(struct session *session)
{
    size_t count = session->reference_count;
    if (count & (count - 1))
        return true;
    struct session_reference *larger = ta_alloc(size_max(2 * count, 1) * sizeof *larger);
    if (!larger)
        return false;
    if (count > 0)
        memcpy(larger, session->references, count * sizeof *larger);
    ta_free(session->references);
    session->references = larger;
    return true;
}

static bool is_same(const struct session_reference *known, const struct session_reference *wanted,
                    bool is_numbered)
{
    if (known->handle != wanted->handle || known->access_hash != wanted->access_hash ||
        (known->number > 0) != is_numbered)
        return false;
    return known->interface && wanted->interface ? strcmp(known->interface->name,
                                                          wanted->interface->name) == 0
                                                 : known->interface == wanted->interface;
}

/* Returns TA_END if the session already has the reference. */
static int add(const ta_ctx *cx, struct session *session, struct session_reference *reference,
               bool is_numbered, struct error *error)
{
    size_t limit = cx->options.limits.max_session_actors;
    if (session->has_ended)
        return tai_error_set(error, TA_EDENIED, "the session has ended");
    for (size_t i = 0; i < session->reference_count; i++) {
        if (is_same(&session->references[i], reference, is_numbered)) {
            *reference = session->references[i];
            return TA_END;
        }
    }
    if (session->reference_count >= limit)
        remove_stopped_actors(cx, session);
    if (session->reference_count >= limit || session->last_number >= UINT32_MAX - 4)
        return tai_error_set(error, TA_ELIMIT,
                             "the session holds too many actors (limit max_session_actors)");
    if (!make_room(session))
        return tai_error_no_memory(error);
    reference->number = is_numbered ? session->last_number += 2 : 0;
    session->references[session->reference_count++] = *reference;
    return TA_OK;
}

int tai_session_add_reference(ta_ctx *cx, struct session *session,
                              struct session_reference *reference, bool is_numbered,
                              struct error *error)
{
    tai_reference_retain(cx, reference->handle);
    tai_runtime_lock(cx, true);
    int status = add(cx, session, reference, is_numbered, error);
    tai_runtime_lock(cx, false);
    if (status != TA_OK)
        tai_reference_release(cx, reference->handle);
    return status < 0 ? status : TA_OK;
}

bool tai_session_find_reference(ta_ctx *cx, struct session *session, uint32_t number,
                                struct session_reference *found)
{
    bool is_found = false;
    tai_runtime_lock(cx, true);
    for (size_t i = 0; !is_found && !session->has_ended && i < session->reference_count; i++) {
        *found = session->references[i];
        is_found = found->number == number;
    }
    tai_runtime_lock(cx, false);
    return is_found;
}

static bool take(struct session *session, ta_handle handle, uint32_t number)
{
    for (size_t i = 0; !session->has_ended && i < session->reference_count; i++) {
        if (session->references[i].handle == handle && session->references[i].number == number) {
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
    for (size_t i = 0; !is_tied && !session->has_ended && i < session->reference_count; i++) {
        struct session_reference *reference = &session->references[i];
        is_tied = reference->handle == handle && reference->number == 0;
        reference->sharers += is_tied ? (uint32_t)change : 0;
    }
    tai_runtime_lock(cx, false);
    return is_tied;
}

ta_handle tai_session_next_unshared_tie(ta_ctx *cx, struct session *session,
                                        const struct table *kept, size_t *index)
{
    ta_handle unshared = 0;
    tai_runtime_lock(cx, true);
    *index = session->has_ended ? 0 : size_min(*index, session->reference_count);
    while (!unshared && *index > 0) {
        struct session_reference *reference = &session->references[--*index];
        if (reference->sharers == 0)
            continue;
        reference->sharers = table_find(kept, reference->handle) != NULL;
        unshared = reference->sharers == 0 ? reference->handle : 0;
    }
    tai_runtime_lock(cx, false);
    return unshared;
}

bool tai_session_remove_reference(ta_ctx *cx, struct session *session, ta_handle handle,
                                  uint32_t number)
{
    tai_runtime_lock(cx, true);
    bool had_number = number > 0 && take(session, handle, number);
    bool is_in_use = false;
    for (size_t i = 0; !session->has_ended && i < session->reference_count; i++) {
        const struct session_reference *reference = &session->references[i];
        is_in_use |=
            reference->handle == handle && (reference->number > 0 || reference->sharers > 0);
    }
    bool must_stop = !is_in_use && take(session, handle, 0) && handle != session->actor;
    tai_runtime_lock(cx, false);
    if (had_number)
        tai_reference_release(cx, handle);
    return must_stop;
}

void tai_session_drop_references(ta_ctx *cx, struct session *session)
{
    for (size_t i = 0; i < session->reference_count; i++) {
        if (session->references[i].number == 0)
            tai_send_stop(cx, session->references[i].handle);
        tai_reference_release(cx, session->references[i].handle);
    }
    ta_free(session->references);
}
