/*
 * A command's credentials: tokens, certificates, and a login that is kept in a file.
 */
#ifndef CLI_ACCESS_H
#define CLI_ACCESS_H

#include "cli.h"

/* clang-format off */
#define ACCESS_OPTIONS                                                                   \
    {"session", "FILE", "keep a login in this file, from one command to the next"},     \
    {"token", "TEXT|@FILE", "the server's token (default: $TELLASK_TOKEN, sent only "   \
                            "to the URLs in $TELLASK_TOKEN_ORIGINS or, if that is "     \
                            "not set, to this machine)"},                               \
    CERTIFICATE_OPTIONS
#define CERTIFICATE_OPTIONS                                                              \
    {"ca", "FILE", "trust these certificates instead of the system's"},                 \
    {"pin", "SHA256", "trust only the certificate with this fingerprint"},              \
    {"cert", "FILE", "present this client certificate"},                                \
    {"key", "FILE", "the certificate's key, if it is in a separate file"}
/* clang-format on */

struct access {
    const char *urls;
    const char *session_file; /* or NULL */
    bool has_session;
    bool has_failed;      /* the session file could not be written */
    bool withholds_token; /* $TELLASK_TOKEN is set, but not meant for these URLs */
};

/*
 * Returns the token for an option's TEXT or @FILE. On failure it prints an error and returns NULL.
 */
const char *access_token(ta_ctx *cx, const char *given);

/* Returns the first operand, with the CERTIFICATE_OPTIONS added to each URL. */
const char *access_urls(ta_ctx *cx, const struct invocation *invocation);

/* Connects to the first operand, using the command's options. Returns an exit status. */
int access_connect(struct access *access, ta_ctx *cx, const struct invocation *invocation,
                   uint32_t timeout_ms, ta_ref(void) *actor);

/* Call it when access was denied. It prints a hint if $TELLASK_TOKEN was withheld. */
void access_explain_refusal(const struct access *access, ta_ctx *cx);

#endif
