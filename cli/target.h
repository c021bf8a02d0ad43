/*
 * The actor that a command talks to, and what it says of itself.
 */
#ifndef CLI_TARGET_H
#define CLI_TARGET_H

#include "access.h"

/* How long a command tries to connect. */
enum { CONNECT_MS = 5000 };

struct target {
    ta_ctx *cx;
    ta_ref(void) actor;
    FILE *out;             /* for results: standard output, unless that is the link */
    ta_value *description; /* NULL if the actor gives none */
    ta_value *arguments;
    const ta_value *method; /* its entry in the description, or NULL */
    const char *name;       /* by which to call it */
    bool names_arguments;   /* because the URL's ?by= looks for one by its name */
    char full_name[320];
    struct access access;
};

/* Connects, and asks for the description. These return an exit status. */
int target_open(struct target *target, const struct invocation *invocation);

/* The same, for URL METHOD ARG...; it also reads the arguments. */
int target_open_for_call(struct target *target, const struct invocation *invocation);

/* Says why a call failed, and gives the exit status for that. */
int report_error(const ta_error *error);

/* Also after a failed open. Gives the command's exit status, which was this so far. */
int target_close(struct target *target, int status);

/* Whether a value, which may be NULL, is this string. */
bool is_string(const ta_value *value, const char *text);

/* The items of the list under a key; none if there is no such list. */
ta_list(ta_value) list_under(const ta_value *dict, const char *key);

#endif
