/*
 * Reading, copying and repairing a store from outside the program that serves it. The command
 * `tellask store` is built on these functions. Link tellask-store to use them.
 *
 * They need no runtime, and they block. Each one opens the store, does its work, and closes the
 * store. It returns TA_OK, or it returns an error code and fills in the task's `message`.
 *
 * ta_store_import and ta_store_retry fail while a program serves the store. The other functions
 * work at any time. They see the store as it was at one instant, and they never create or change
 * it.
 */
#ifndef TELLASK_STORE_ADMIN_H
#define TELLASK_STORE_ADMIN_H

#include <tellask/types.h>

TA_BEGIN_

/* Names the store that a function works on, and receives its error. */
typedef struct ta_store_task {
    /* The store, as `sqlite:FILE`. */
    const char *url;

    /* It is passed to every callback. */
    void *user;

    /*
     * If it is not NULL, an export, an import or a backup calls it often. `done` counts records, or
     * pages for a backup. `total` is 0 if it is not known.
     */
    void (*progress)(void *user, uint64_t done, uint64_t total);

    /* After a failure, it says what went wrong. */
    char message[640];
} ta_store_task;

/* A tell or a timer that was set aside. Its names may hold any bytes but NUL. */
typedef struct ta_store_message {
    int64_t id;            /* Identifies the message to ta_store_retry. */
    const char *kind;      /* The receiver's kind. */
    const char *key;       /* The receiver's key. */
    const char *from_kind; /* The sender's kind, or NULL for a timer. */
    const char *from_key;  /* The sender's key, or NULL for a timer. */
    const char *timer;     /* The timer's name, or NULL for a tell. */
    int64_t due_ms;        /* The timer's due time, in milliseconds since 1970. */
    const char *method;    /* The method that it calls. */
    ta_bytes arguments;    /* One MessagePack value. */
    int attempts;          /* How often it was begun without an outcome. */
    const char *reason;    /* Why it was set aside. */
} ta_store_message;

/*
 * Callbacks that receive results. What they get is valid until they return. If one returns false,
 * the function that called it fails with TA_ECANCELED.
 */
typedef bool ta_store_name_fn(void *user, const char *kind, const char *key);
typedef bool ta_store_bytes_fn(void *user, ta_bytes bytes);
typedef bool ta_store_message_fn(void *user, const ta_store_message *message);

/*
 * Supplies the next piece of input, which must stay valid until the next call. An empty piece ends
 * the input. If it returns false, the import fails with TA_ECANCELED.
 */
typedef bool ta_store_input_fn(void *user, ta_bytes *piece);

/*
 * Calls `each` for every stored actor of a kind whose key begins with `prefix`. A NULL `kind` or
 * `prefix` matches all. The actors come in byte order, by kind and then by key.
 */
TA_API int ta_store_list(ta_store_task *task, const char *kind, const char *prefix,
                         ta_store_name_fn *each);

/*
 * Calls `take` with an actor's state, which is one MessagePack value. It fails with TA_ENOACTOR if
 * the actor has no stored state.
 */
TA_API int ta_store_get(ta_store_task *task, const char *kind, const char *key,
                        ta_store_bytes_fn *take);

/* Calls `each` for every message that was set aside, in the order of their ids. */
TA_API int ta_store_aside(ta_store_task *task, ta_store_message_fn *each);

/*
 * Queues messages that were set aside again, with new ids and no attempts. If `ids` is NULL, it
 * takes all of them. They keep their order, and go behind the messages that are waiting. An id that
 * is not set aside fails with TA_EINVAL, and then nothing changes.
 *
 * A timer stays aside if its actor has another timer of the same name. `*retried` becomes the
 * number of messages that were queued, and `*kept` the number of such timers.
 */
TA_API int ta_store_retry(ta_store_task *task, const int64_t *ids, size_t count, uint64_t *retried,
                          uint64_t *kept);

/* Passes the whole store to `write` as text, in pieces. docs/formats.md specifies the text. */
TA_API int ta_store_export(ta_store_task *task, ta_store_bytes_fn *write);

/*
 * Fills a store from an export. The store must be empty, and it is created if it is missing. After
 * a failure it is still empty, unless the code is TA_ELOST. That code means that the disk failed
 * during the commit, so the store is either empty or complete.
 */
TA_API int ta_store_import(ta_store_task *task, ta_store_input_fn *read);

/*
 * Copies the store to a new file, which only its owner can read. It never replaces a file. The file
 * gets its name only when it is complete and on disk.
 */
TA_API int ta_store_backup(ta_store_task *task, const char *file);

TA_END_

#endif
