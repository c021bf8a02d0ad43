/*
 * Admission: opening a listener's endpoints, and reporting their events to the user.
 *
 * - Each admitted endpoint holds a reference to its listener.
 * - A link that resumes a connection of another loop is admitted again on that loop.
 */
#ifndef SERVER_ADMISSION_H
#define SERVER_ADMISSION_H

#include "server/listener.h"

/* As tai_listener_admit, for a socket without HTTP, which has only one listener. */
void tai_admission_admit_at(ta_ctx *cx, struct listening_socket *socket, struct pipe *pipe,
                            const struct admission *admission);

/* A driver that opens an endpoint itself uses these options, and then registers the endpoint. */
struct endpoint_options tai_admission_endpoint_options(ta_ctx *cx, struct listener *listener,
                                                       const struct admission *admission);
void tai_admission_register(struct listener *listener, struct endpoint *endpoint,
                            const struct admission *admission);

/* A listener's `notice` and `pass_on`. See struct endpoint_owner. */
void tai_admission_notice(struct endpoint_owner *owner, struct endpoint *endpoint,
                          ta_event_kind kind, const ta_error *error);
void tai_admission_pass_on(struct endpoint_owner *owner, struct endpoint *endpoint, unsigned loop);

/*
 * Opens a connection over the pipe. It takes the pipe and its place in the quota,
 * even if it returns NULL. The caller must hold a reference to the listener.
 */
struct connection *tai_listener_admit(ta_ctx *cx, struct listener *listener, struct pipe *pipe,
                                      const struct admission *admission);

#endif
