/*
 * The credentials with which we log in to a NATS server. No error message quotes them, and their
 * memory is wiped when they are freed.
 */
#ifndef CLUSTER_CREDENTIALS_H
#define CLUSTER_CREDENTIALS_H

#include "plugin/pipe.h"

enum { SEED_BYTES = 32, NKEY_LETTERS = 56, SIGNATURE_LETTERS = 86 };

/* All zeros means no credentials. Each string points into `memory`, or is NULL. */
struct credentials {
    const char *user;
    const char *password;
    const char *token;
    const char *jwt;
    bool has_seed;
    uint8_t seed[SEED_BYTES];
    struct buffer memory;
};

/*
 * Loads them from the URL's login, or from its `creds` file, which blocks. Free them even after a
 * failure.
 */
int tai_credentials_load(struct credentials *credentials, const struct url *url,
                         struct error *error);

/* Parses a file's text: a .creds file, an NKey seed, "user:password", or a token. */
int tai_credentials_read(struct credentials *credentials, struct span text, struct error *error);

struct proof {
    char nkey[NKEY_LETTERS + 1];
    char signature[SIGNATURE_LETTERS + 3];
};

/* Signs a server's nonce. The credentials must have a seed. */
int tai_credentials_sign(const struct credentials *credentials, const char *nonce,
                         struct proof *proof, struct error *error);

void tai_credentials_free(struct credentials *credentials);

#endif
