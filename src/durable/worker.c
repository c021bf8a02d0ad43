#include "durable/worker.h"

#include "durable/answer.h"
#include "durable/changes.h"

#include <tellask/heap.h>

enum { FETCHED_MESSAGES = 256, FETCHED_BYTES = 256 * 1024, SWEPT_MESSAGES = 1024 };

/* Requests. */

struct request *tai_request_new(enum request_kind kind, struct actor_name name, const char *after)
{
    const char *texts[] = {name.kind, name.key, after};
    size_t sizes[] = {strlen(name.kind) + 1, strlen(name.key) + 1, strlen(after) + 1};
    struct request *request = ta_alloc(sizeof *request + sizes[0] + sizes[1] + sizes[2]);
    if (!request)
        return NULL;
    *request = (struct request){.kind = kind};
    list_init(&request->found);
    char *out = request->texts;
    for (size_t i = 0; i < count_of(texts); out += sizes[i++])
        texts[i] = memcpy(out, texts[i], sizes[i]);
    request->name = (struct actor_name){texts[0], texts[1]};
    request->after = texts[2];
    return request;
}

void tai_request_free(struct request *request)
{
    tai_changes_free(&request->found);
    tai_buffer_free(&request->keys);
    tai_error_free(request->error);
    ta_free(request);
}

void tai_requests_free(struct list *requests)
{
    for (struct list *link; (link = list_take(requests));)
        tai_request_free(container_of(link, struct request, link));
}

/* Reading. */

struct reading {
    struct request *request;
    size_t count;
    size_t bytes;
    bool lacks_memory;
    bool is_corrupt;
};

static bool keep(struct reading *reading, const struct change *change)
{
    struct pending_change *copy = tai_change_new(change);
    reading->lacks_memory = !copy;
    if (!copy)
        return false;
    list_append(&reading->request->found, &copy->link);
    reading->bytes += copy->size;
    return true;
}

static bool read_state(void *reading, struct span state)
{
    return keep(reading, &(struct change){.state = state});
}

/* A finished completion replaces the one that says that its call has begun. */
static bool read_completions(void *user, struct span completions)
{
    struct reading *reading = user;
    struct request *request = reading->request;
    struct span found;
    answer_record record;
    int status = tai_completion_find(completions, request->tag.sequence, &found, &record);
    reading->is_corrupt = status < 0;
    if (status != TA_OK)
        return !reading->is_corrupt;
    tai_changes_free(&request->found);
    request->is_completion = true;
    return read_state(reading, found) && !record.is_finished;
}

static int look_up(const struct exchange *exchange, struct reading *reading, struct error *error)
{
    struct backend *backend = exchange->store->backend;
    const struct request *request = reading->request;
    int status = backend->ops->find_answer(backend, request->name, request->after, exchange->now_ms,
                                           read_state, reading, error);
    if (status != TA_OK || request->tag.sequence == 0 || !list_is_empty(&request->found) ||
        reading->lacks_memory)
        return status;
    status = backend->ops->find_completions(backend, request->tag.client, request->tag.sequence,
                                            read_completions, reading, error);
    return status == TA_OK && reading->is_corrupt
               ? tai_error_set(error, TA_EFORMAT, "a row of the store's completions is corrupt")
               : status;
}

static bool read_message(void *user, const struct stored_message *message)
{
    struct reading *reading = user;
    reading->request->is_cut =
        reading->count++ == FETCHED_MESSAGES || reading->bytes >= FETCHED_BYTES;
    return !reading->request->is_cut && keep(reading, &(struct change){.message = *message});
}

static bool read_key(void *user, struct actor_name name)
{
    struct reading *reading = user;
    reading->lacks_memory =
        !tai_buffer_append(&reading->request->keys, name.key, strlen(name.key) + 1);
    reading->bytes = reading->request->keys.size;
    return !reading->lacks_memory && --reading->request->count > 0;
}

static int ask_backend(const struct exchange *exchange, struct reading *reading,
                       struct error *error)
{
    struct backend *backend = exchange->store->backend;
    const struct backend_ops *ops = backend->ops;
    struct request *request = reading->request;
    struct actor_name name = request->name;
    if (request->kind == REQUEST_FETCH)
        return ops->fetch(backend, name, exchange->now_ms, read_message, reading, error);
    if (request->kind == REQUEST_ANSWER)
        return look_up(exchange, reading, error);
    if (request->kind == REQUEST_LIST)
        return ops->list(backend, name.kind, name.key, request->after, read_key, reading, error);
    int status = ops->count_outbox(backend, name, &request->count, error);
    return status == TA_OK && request->kind == REQUEST_LOAD
               ? ops->load(backend, name, read_state, reading, error)
               : status;
}

static void run_request(struct exchange *exchange, struct request *request)
{
    struct reading reading = {.request = request};
    struct error error;
    if (ask_backend(exchange, &reading, &error) != TA_OK)
        request->error = tai_error_copy(&error.view);
    else if (reading.lacks_memory)
        request->error = tai_error_copy(&tai_out_of_memory);
    request->was_run = true;
    exchange->readable -= size_min(exchange->readable, reading.bytes);
}

static bool read_receiver(void *user, struct actor_name name)
{
    struct exchange *exchange = user;
    if (!tai_buffer_append(&exchange->receivers, name.kind, strlen(name.kind) + 1) ||
        !tai_buffer_append(&exchange->receivers, name.key, strlen(name.key) + 1))
        tai_error_no_memory(&exchange->sweep_failure);
    return true;
}

/* The job. */

static void commit(struct exchange *exchange)
{
    struct buffer changes = {0};
    bool has_memory = true;
    list_each (link, &exchange->changes)
        has_memory = has_memory &&
                     tai_buffer_append(&changes, &change_at(link)->change, sizeof(struct change));
    struct backend *backend = exchange->store->backend;
    struct error error;
    if (!has_memory)
        tai_error_set(&exchange->failure, TA_ENOTSENT, "out of memory for a commit");
    else if (changes.size > 0 &&
             backend->ops->commit(backend, buffer_items(&changes, struct change),
                                  buffer_count(&changes, struct change), &error) != TA_OK)
        tai_error_set(&exchange->failure, error.view.code, "%s", error.view.message);
    tai_buffer_free(&changes);
}

void tai_worker_run(struct pool_job *job)
{
    struct exchange *exchange = container_of(job, struct exchange, offload.job);
    struct backend *backend = exchange->store->backend;
    backend->ops->enter(backend);
    if (exchange->failure.view.code == TA_OK)
        commit(exchange);
    list_each (link, &exchange->requests) {
        run_request(exchange, container_of(link, struct request, link));
        if (exchange->readable == 0)
            break;
    }
    if (exchange->sweeps)
        backend->ops->sweep(backend, &exchange->cursor, exchange->now_ms, SWEPT_MESSAGES,
                            read_receiver, exchange, &exchange->next_ms, &exchange->sweep_failure);
    backend->ops->leave(backend);
    atomic_store(&exchange->offload.has_ended, true);
}

void tai_store_release(struct store *store)
{
    if (atomic_fetch_sub(&store->users, 1) > 1)
        return;
    store->backend->ops->close(store->backend);
    tai_table_free(&store->clients);
    ta_free(store);
}

void tai_worker_free(struct pool_job *job)
{
    struct exchange *exchange = container_of(job, struct exchange, offload.job);
    tai_changes_free(&exchange->changes);
    tai_requests_free(&exchange->requests);
    tai_buffer_free(&exchange->receivers);
    tai_store_release(exchange->store);
    ta_free(exchange);
}
