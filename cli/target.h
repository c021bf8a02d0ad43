/*
 * The actor that a command calls, and its description.
 */
#ifndef CLI_TARGET_H
#define CLI_TARGET_H

#include "access.h"

/* How long a command tries to connect. */
enum { CONNECT_MS = 5000 };

struct target {
    ta_ctx *cx;
    ta_ref(void) actor;
    FILE *out;             /* for results: standard output, unless the connection uses it */
    ta_value *description; /* NULL if the actor gives none */
    ta_value *arguments;
    const ta_value *method; /* its entry in the description, or NULL */
    const char *name;       /* by which to call it */
    bool names_arguments;   /* the URL's ?by= needs arguments by name */
    char full_name[320];
    struct access access;
};

/* Connects, and asks for the description. These return an exit status. */
int target_open(struct target *target, const struct invocation *invocation);

/* Like target_open, for URL METHOD ARG.... It also parses the arguments. */
int target_open_for_call(struct target *target, const struct invocation *invocation);

/* Prints why a call failed, and returns the matching exit status. */
int report_error(const ta_error *error);

/* Call it after a failed open too. It takes the exit status so far, and returns the final one. */
int target_close(struct target *target, int status);

/* Whether a value, which may be NULL, is this string. */
bool is_string(const ta_value *value, const char *text);

/* Returns the list under a key, or an empty list if there is none. */
ta_list(ta_value) list_under(const ta_value *dict, const char *key);

#endif
