/*
 * Secrets: 256 bits from the system's generator, written as 64 hexadecimal digits.
 */
#ifndef BASE_SECRET_H
#define BASE_SECRET_H

#include "base/host.h"

struct secret {
    uint8_t bytes[32];
};

enum { SECRET_DIGITS = 2 * sizeof(struct secret) };

struct secret_text {
    char text[SECRET_DIGITS + 1];
};

static inline bool secret_draw(struct secret *secret, struct host *host)
{
    return host->random(host, secret->bytes, sizeof secret->bytes);
}

struct secret_text tai_secret_text(const struct secret *secret);

/* Returns false unless the text is exactly `size` bytes in lower-case hexadecimal. */
SHARED bool tai_hex_read(struct span text, void *bytes, size_t size);
SHARED void tai_hex_write(char *out, const void *bytes, size_t size);

static inline bool secret_read(struct secret *secret, struct span text)
{
    return tai_hex_read(text, secret->bytes, sizeof secret->bytes);
}

/* Its running time depends only on the size of `given`. `known` must not be empty. */
SHARED bool tai_secret_matches(struct span known, struct span given);

static inline bool secret_equal(const struct secret *known, const struct secret *given)
{
    return tai_secret_matches((struct span){known, sizeof *known},
                              (struct span){given, sizeof *given});
}

#endif
