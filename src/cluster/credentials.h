/*
 * What a client shows a NATS server. No error here ever quotes any of it.
 */
#ifndef CLUSTER_CREDENTIALS_H
#define CLUSTER_CREDENTIALS_H

#include "transport/url.h"

enum { SEED_BYTES = 32, NKEY_LETTERS = 56, SIGNATURE_LETTERS = 86 };

/* All zeros is none. Its texts lie in `memory`, or are NULL. */
struct credentials {
    const char *user;
    const char *password;
    const char *token;
    const char *jwt;
    bool has_seed;
    uint8_t seed[SEED_BYTES];
    struct buffer memory;
};

/* From the URL's login or its `creds` file; for that, it blocks. Free them after a failure too. */
int tai_credentials_load(struct credentials *credentials, const struct url *url,
                         struct error *error);

/* From a file's text: a .creds file, an NKey's seed, "user:password", or a token. */
int tai_credentials_read(struct credentials *credentials, struct span text, struct error *error);

struct proof {
    char nkey[NKEY_LETTERS + 1];
    char signature[SIGNATURE_LETTERS + 3];
};

/* For those that have a seed. */
int tai_credentials_sign(const struct credentials *credentials, const char *nonce,
                         struct proof *proof, struct error *error);

void tai_credentials_free(struct credentials *credentials);

#endif
