/*
 * Resuming: an interrupted native connection goes on over a new link, with nothing lost or
 * repeated.
 *
 * - Every link begins with a new connection on each side, for the handshake. If the handshake names
 *   an earlier connection, the new one hands its link over to that and ends.
 * - Each side says how many bytes it has received, and the other sends again from there.
 * - Each attempt has a higher number than the last, so a handshake that comes late changes nothing.
 */
#ifndef RPC_NATIVE_RESUME_H
#define RPC_NATIVE_RESUME_H

#include "rpc/native/state.h"
#include "transport/connection.h"

/* A resume key in hexadecimal, as in the handshake. */
struct resume_text {
    char text[2 * sizeof(ta_handle) + SECRET_DIGITS + 1];
};

struct resume_text tai_resume_write_key(const struct resume_key *key);
bool tai_resume_read_key(struct resume_key *key, const char *text);

/* Returns why `old` cannot resume if the peer has received so many bytes; or NULL if it can. */
const char *tai_resume_obstacle(const struct connection *old, uint64_t received);

/* Stops reading. Once the output has left, the link goes where `handover` says. */
void tai_resume_hand_over(struct connection *connection);

/* Returns the bytes confirmed in both directions. It shows whether new links make progress. */
uint64_t tai_resume_progress(const struct connection *connection);

/* Whether the client has tried to resume this connection before. */
bool tai_resume_was_attempted(const struct connection *connection);

#endif
