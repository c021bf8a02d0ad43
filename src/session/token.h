/*
 * Tokens: the shared secret that a listener may require of its clients.
 */
#ifndef SESSION_TOKEN_H
#define SESSION_TOKEN_H

#include "base/error.h"

enum { MAX_TOKEN_BYTES = 256 };

/* Checks that the token could travel in an HTTP header. NULL, for no token, is fine. */
int tai_token_check(const char *token, struct error *error);

#endif
