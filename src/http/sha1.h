/*
 * SHA-1, for the WebSocket handshake, which must also work in a build without OpenSSL. The
 * handshake does not rely on it for security, and nothing else may use it.
 */
#ifndef HTTP_SHA1_H
#define HTTP_SHA1_H

#include "base/span.h"

enum { SHA1_BYTES = 20 };

void tai_sha1(struct span message, uint8_t digest[SHA1_BYTES]);

#endif
