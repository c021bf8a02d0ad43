/*
 * Session references: the actors that are tied to a session, and the references that were returned
 * to its HTTP requests. A reference has a number, and a tie has the number 0.
 *
 * These functions take the runtime's lock themselves.
 */
#ifndef SESSION_REFERENCES_H
#define SESSION_REFERENCES_H

#include "session/state.h"

/* Adds a reference, and sets its number, if `is_numbered`. Otherwise adds a tie. */
int tai_session_add_reference(ta_ctx *cx, struct session *session,
                              struct session_reference *reference, bool is_numbered,
                              struct error *error);
bool tai_session_find_reference(ta_ctx *cx, struct session *session, uint32_t number,
                                struct session_reference *found);

/* Adds `change` to the endpoints that share an actor's tie. Returns false if it is not tied. */
bool tai_session_share_tie(ta_ctx *cx, struct session *session, ta_handle handle, int change);

/*
 * Recounts the sharers when only one endpoint remains, whose ties are in `kept`. It goes down from
 * `*index`, and returns the next actor that has lost its last sharer; or 0 at the end.
 */
ta_handle tai_session_next_unshared_tie(ta_ctx *cx, struct session *session,
                                        const struct table *kept, size_t *index);

/*
 * Removes a number, unless that is 0. Returns true if the actor was tied, and now has neither a
 * number nor a sharer. The tie is then removed too, and the caller must stop the actor.
 */
bool tai_session_remove_reference(ta_ctx *cx, struct session *session, ta_handle handle,
                                  uint32_t number);

/* Stops the tied actors of a session that has ended, and releases all its references. */
void tai_session_drop_references(ta_ctx *cx, struct session *session);

#endif
