/*
 * Tickets: secrets that a page's script exchanges for a session cookie, so that it never sees the
 * session's id. A ticket can be used once, within 30 s. A session has at most one.
 */
#ifndef SESSION_TICKET_H
#define SESSION_TICKET_H

#include "session/state.h"

/* Replaces the session's ticket. Returns false if memory runs out, or the session has ended. */
bool tai_session_issue_ticket(ta_ctx *cx, struct session *session, struct secret *issued);

/* Uses up the ticket, and sets its session's id. Returns false if it is unknown or has expired. */
bool tai_session_redeem_ticket(ta_ctx *cx, struct span text, struct secret *id);

/* The runtime must be locked. */
void tai_session_drop_ticket(ta_ctx *cx, struct session *session);

#endif
