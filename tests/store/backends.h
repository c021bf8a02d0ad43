/*
 * What the backend's tests share: a store in a folder of its own, and its contents as text.
 */
#ifndef TESTS_STORE_BACKENDS_H
#define TESTS_STORE_BACKENDS_H

#include "io/files.h"
#include "store/open.h"
#include "store/sqlite_backend.h"
#include "support.h"
#include "vfs.h"

static char folder[PATH_BYTES];
static char url[PATH_BYTES + 32];
static const char *const path = url + sizeof "sqlite:" - 1;
static struct backend *store;
static struct error problem;
static char seen[4096];

static inline void make_folder(void)
{
    vfs_install();
    assert_int_equal(tai_folder_make_temporary(folder), 0);
    snprintf(url, sizeof url, "sqlite:%s/store", folder);
}

static inline void open_store(void)
{
    store = tai_store_open_backend(url, &problem);
    if (!store)
        fail_msg("%s", problem.view.message);
}

static inline void close_store(void)
{
    if (store)
        store->ops->close(store);
    store = NULL;
}

static inline void begin(void)
{
    make_folder();
    open_store();
}

static inline void end(void)
{
    close_store();
    vfs_remove();
    tai_folder_remove(folder);
}

static inline struct store_database *database(void)
{
    return &container_of(store, struct sqlite_backend, backend)->database;
}

static inline struct actor_name named(const char *key)
{
    return (struct actor_name){"bank", key};
}

static inline struct change put(const char *key, const char *state)
{
    return (struct change){CHANGE_PUT_STATE, {.to = named(key)}, .state = span_of(state)};
}

static inline struct change tell(const char *from, const char *to, const char *method)
{
    struct stored_message message = {.to = named(to), .from = named(from), .method = method};
    return (struct change){.kind = CHANGE_ADD_MESSAGE, .message = message};
}

static inline struct change timer(const char *key, const char *name, int64_t due_ms)
{
    struct stored_message message = {.to = named(key), .timer = name, .method = name};
    message.due_ms = due_ms;
    return (struct change){.kind = CHANGE_ADD_MESSAGE, .message = message};
}

static inline int commit_all(const struct change *changes, size_t count)
{
    store->ops->enter(store);
    int status = store->ops->commit(store, changes, count, &problem);
    store->ops->leave(store);
    return status;
}

#define apply(...) \
    commit_all((struct change[]){__VA_ARGS__}, COUNT(((struct change[]){__VA_ARGS__})))

#define note(...) snprintf(seen + strlen(seen), sizeof seen - strlen(seen), __VA_ARGS__)

static inline bool note_state(void *user, struct span state)
{
    (void)user;
    snprintf(seen, sizeof seen, "%.*s", (int)state.size, span_text(state));
    return true;
}

/* Returns the state, "none", or "failed". */
static inline const char *state_of(const char *key)
{
    snprintf(seen, sizeof seen, "none");
    store->ops->enter(store);
    int status = store->ops->load(store, named(key), note_state, NULL, &problem);
    store->ops->leave(store);
    return status == TA_OK ? seen : "failed";
}

/* Commits the states of keys from `first`, each with `size` bytes of one letter. */
static inline int put_many(size_t first, size_t count, size_t size, char letter)
{
    struct change *changes = calloc(count, sizeof *changes);
    char(*keys)[24] = calloc(count, sizeof *keys);
    char *state = memset(calloc(size + 1, 1), letter, size);
    for (size_t i = 0; i < count; i++) {
        snprintf(keys[i], sizeof keys[i], "%zu", first + i);
        changes[i] = put(keys[i], "");
        changes[i].state = (struct span){state, size};
    }
    int status = commit_all(changes, count);
    free(state);
    free(keys);
    free(changes);
    return status;
}

#endif
