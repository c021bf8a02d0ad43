/*
 * What the commands share: options, exit statuses and messages.
 */
#ifndef CLI_H
#define CLI_H

#include <stdio.h>
#include <tellask/tellask.h>

enum exit_status { EXIT_DONE, EXIT_FAILED, EXIT_USAGE, EXIT_NOT_SENT, EXIT_UNKNOWN };

enum { MAX_OPTIONS = 12 };

struct command_option {
    const char *name;  /* without its dashes */
    const char *value; /* the value's placeholder in the help; NULL for a flag */
    const char *help;
};

struct given_option {
    const struct command_option *option;
    const char *value;
};

/* A parsed command line. */
struct invocation {
    const struct command *command;
    char **operands;
    size_t count;
    struct given_option *given;
    size_t given_count;
};

struct command {
    const char *name;
    const char *operands;
    size_t min;
    size_t max;
    const char *summary;
    const char *details;
    struct command_option options[MAX_OPTIONS];
    int (*run)(const struct invocation *invocation);
};

extern const struct command call_command;
extern const struct command tell_command;
extern const struct command describe_command;
extern const struct command convert_command;
extern const struct command load_command;
extern const struct command new_command;
extern const struct command audit_command;
extern const struct command serve_command;
extern const struct command pack_command;
extern const struct command gateway_command;
extern const struct command services_command;
extern const struct command store_command;

/* Returns the option's last value, "" for a flag, or NULL if the option was not given. */
const char *option_value(const struct invocation *invocation, const char *name);

/* Returns the index-th value of a repeated option, or NULL after the last. */
const char *option_at(const struct invocation *invocation, const char *name, size_t index);

/* An absent option leaves `*number` unchanged. A bad value prints an error and returns false. */
bool option_number(const struct invocation *invocation, const char *name, double min, double max,
                   double *number);

/* Like option_number, for one of `words`, such as "text|json". They are numbered from 0. */
bool option_choice(const struct invocation *invocation, const char *name, const char *words,
                   int *choice);

/* Prints an error and returns false if standard output could not be written. */
bool flush_output(void);

/* Writes "tellask: ..." to standard error, without the login of a nats:// URL. Returns `status`. */
int print_error(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Writes untrusted text, with control characters escaped. */
void put_safely(FILE *out, const char *text, size_t size);

/* A listener's `on_event` that prints "listening on URL". */
void announce(void *user, ta_ctx *cx, const ta_event *event);

/* A runtime's `log` that discards lines, for a command that reports errors itself. */
void discard_log(void *user, const char *line);

/* Writes a value as one line of JSON, with no control character in it. Returns an exit status. */
int print_json(FILE *out, const ta_value *value);
int print_typed(FILE *out, const ta_type *type, const void *value);

#endif
