/*
 * SHA-256, for stored sessions, which must also work in a build without OpenSSL.
 */
#ifndef BASE_SHA256_H
#define BASE_SHA256_H

#include "base/secret.h"

/* Returns the digest of the parts, one after another. */
struct secret tai_sha256(const struct span *parts, size_t count);

#endif
