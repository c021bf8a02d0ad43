#include "session/ticket.h"

#include "session/registry.h"

#include <tellask/heap.h>

enum { TICKET_SECONDS = 30 };

struct ticket {
    struct secret secret;
    struct session *session;
    uint64_t expires_at;
};

void tai_session_drop_ticket(ta_ctx *cx, struct session *session)
{
    if (session->ticket)
        tai_secret_table_remove(cx, &registry_of(cx->runtime)->tickets, &session->ticket->secret);
    ta_free(session->ticket);
    session->ticket = NULL;
}

bool tai_session_issue_ticket(ta_ctx *cx, struct session *session, struct secret *issued)
{
    struct ticket *ticket = ta_alloc(sizeof *ticket);
    tai_runtime_lock(cx, true);
    bool is_issued =
        ticket && !session->has_ended &&
        tai_secret_table_issue(cx, &registry_of(cx->runtime)->tickets, &ticket->secret);
    if (is_issued) {
        tai_session_drop_ticket(cx, session);
        ticket->session = session;
        ticket->expires_at = loop_now(cx) + TICKET_SECONDS * SECOND;
        session->ticket = ticket;
        *issued = ticket->secret;
    }
    tai_runtime_lock(cx, false);
    if (!is_issued)
        ta_free(ticket);
    return is_issued;
}

bool tai_session_redeem_ticket(ta_ctx *cx, struct span text, struct secret *id)
{
    tai_runtime_lock(cx, true);
    struct registry *registry = registry_of(cx->runtime);
    struct secret *found = registry ? tai_secret_table_find(cx, &registry->tickets, text) : NULL;
    const struct ticket *ticket = found ? container_of(found, struct ticket, secret) : NULL;
    bool is_good = ticket && loop_now(cx) < ticket->expires_at;
    if (ticket) {
        *id = ticket->session->id;
        tai_session_drop_ticket(cx, ticket->session);
    }
    tai_runtime_lock(cx, false);
    return is_good;
}
