/*
 * A backend: the database behind a store. It holds four things, and knows nothing of their types.
 *
 * - The state of each durable actor, as bytes.
 * - *Messages*: the durable tells and timers that have not run yet. A sender's commit adds a
 *   message, and its receiver's commit removes it. That alone makes it run exactly once.
 * - *Answers*: the outcomes of calls that had an idempotency key, each until it expires.
 * - *Completions*: the outcomes of other calls, until their clients have them. A row has many.
 *
 * Every function may block, so the loops call them on worker threads. Any thread may call, and
 * several may do so at once. A function that returns an int gives TA_OK, or sets `error` and
 * returns its code. The error's message names the store and the cause.
 */
#ifndef DURABLE_BACKEND_H
#define DURABLE_BACKEND_H

#include "base/error.h"
#include "base/retry_tag.h"

struct actor_name {
    const char *kind;
    const char *key;
};

struct stored_message {
    int64_t id; /* a later commit's messages have greater ids, and no id is used twice */
    struct actor_name to;
    struct actor_name from; /* for a tell; both are NULL for a timer */
    const char *timer;      /* a timer's name; NULL for a tell */
    int64_t due_ms;         /* since 1970, and at least 1; 0 for a tell */
    const char *method;
    struct span arguments;
    int attempts; /* how often it was begun without an outcome */
};

struct stored_answer {
    const char *name; /* of the idempotency key and its user; for completions, the client's id */
    int64_t made_ms;  /* since 1970; it is not stored */
    int64_t expires_ms;

    /* For completions. */
    int64_t last_sequence; /* the greatest among them */
    int64_t settled;       /* the client needs none with a lower sequence number */
};

enum change_kind {
    CHANGE_PUT_STATE,    /* `message.to` gets `state` */
    CHANGE_DELETE_ACTOR, /* the state and the timers of `message.to`; tells from and to it stay */
    CHANGE_ADD_MESSAGE,  /* without `id` and `attempts`; a timer replaces the one of its name */
    CHANGE_CANCEL_TIMER, /* `message.timer` of `message.to`, if there is one */
    CHANGE_END_MESSAGE,  /* removes `message.id`, if it is still there */
    CHANGE_SET_ASIDE,    /* keeps `message.id` with `reason`; no fetch or sweep finds it again */
    CHANGE_ADD_ATTEMPTS, /* adds `message.attempts`, which may be negative, to `message.id` */
    CHANGE_PUT_ANSWER,   /* `answer` of `message.to` becomes `state`; a few expired ones are removed
                          */
    CHANGE_DROP_COMPLETIONS, /* removes the client's rows whose completions are all settled */
    CHANGE_ADD_COMPLETIONS,  /* does that, and adds `state` as a row; expired rows may be removed */
};

struct change {
    enum change_kind kind;
    struct stored_message message;
    struct span state;
    const char *reason;
    struct stored_answer answer;
};

/* Where a sweep has got to. All zeros is the beginning. */
struct sweep_cursor {
    int64_t tell_id;  /* the last tell seen */
    int64_t timer_ms; /* the due time and the id of the last timer seen */
    int64_t timer_id;
};

/* What these functions get is valid until they return. They return false to get no more. */
typedef bool state_reader(void *user, struct span state);
typedef bool message_reader(void *user, const struct stored_message *message);
typedef bool name_reader(void *user, struct actor_name name);

struct backend;

struct backend_ops {
    /* These two keep other threads out. Only opening and closing happen outside them. */
    void (*enter)(struct backend *backend);
    void (*leave)(struct backend *backend);

    /*
     * Applies the changes in order, all or none, and returns once they are on disk. It fails with
     * TA_ENOTSENT if none of them can ever appear, and with TA_ELOST if that is not known.
     */
    int (*commit)(struct backend *backend, const struct change *changes, size_t count,
                  struct error *error);

    /* Calls `read` once, if the actor has a state. */
    int (*load)(struct backend *backend, struct actor_name actor, state_reader *read, void *user,
                struct error *error);

    /* Counts the tells from this actor that have not run, without those that are set aside. */
    int (*count_outbox)(struct backend *backend, struct actor_name actor, size_t *count,
                        struct error *error);

    /* Gives the actor's timers that are due, by their due time, and then its tells, by their id. */
    int (*fetch)(struct backend *backend, struct actor_name actor, int64_t now_ms,
                 message_reader *read, void *user, struct error *error);

    /*
     * Gives the receivers of the messages after the cursor: at most `most` of the timers that are
     * due, and at most `most` of the tells. It moves the cursor past them, and ignores what `read`
     * returns. `*next_ms` becomes the due time of the first message after the cursor: 0 if that is
     * a tell, and INT64_MAX if there is none.
     */
    int (*sweep)(struct backend *backend, struct sweep_cursor *cursor, int64_t now_ms, size_t most,
                 name_reader *read, void *user, int64_t *next_ms, struct error *error);

    /* Gives the actors of a kind whose keys have the prefix and come after `after`, in byte order.
     */
    int (*list)(struct backend *backend, const char *kind, const char *prefix, const char *after,
                name_reader *read, void *user, struct error *error);

    void (*close)(struct backend *backend);

    /*
     * Calls `read` once, if an actor of the kind has an answer of this name that has not expired.
     * This actor's own answer comes before any other's.
     */
    int (*find_answer)(struct backend *backend, struct actor_name actor, const char *name,
                       int64_t now_ms, state_reader *read, void *user, struct error *error);

    /* Gives each of the client's rows that may have a completion with this sequence number. */
    int (*find_completions)(struct backend *backend, const char *client, int64_t sequence,
                            state_reader *read, void *user, struct error *error);

    /* Another runtime takes the backend over. This sets `last_old_id` as opening does. */
    int (*reopen)(struct backend *backend, struct error *error);

    /* Bounds the memory in which the backend keeps copies of what is stored. */
    int (*limit_cache)(struct backend *backend, size_t bytes, struct error *error);
};

struct backend {
    const struct backend_ops *ops;
    int64_t last_old_id; /* no message that was there when it was opened has a greater id */
    char id[STORE_ID_DIGITS + 1]; /* drawn at random when the store was created */
};

/* Opens the store at a URL, and creates it if it is new. Returns NULL, and sets `error`, on
 * failure. */
typedef struct backend *backend_open_fn(const char *url, struct error *error);

#endif
