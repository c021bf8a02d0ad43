/*
 * The part of an exchange that runs on a worker thread: see exchange.h. It touches nothing but the
 * exchange and the backend.
 */
#ifndef DURABLE_WORKER_H
#define DURABLE_WORKER_H

#include "durable/state.h"
#include "loop/offload.h"

enum request_kind { REQUEST_LOAD, REQUEST_FETCH, REQUEST_COUNT, REQUEST_LIST, REQUEST_ANSWER };

/* One read. The worker thread writes its outcome, and never looks at `owner` or `future`. */
struct request {
    struct list link;
    enum request_kind kind;
    struct durable *owner;  /* NULL if the actor has gone */
    ta_handle future;       /* of a listing or a lookup */
    struct actor_name name; /* for a listing, the key is the prefix */
    const char *after;      /* for a lookup, the answer's name */
    struct retry_tag tag;   /* for the lookup of a retry; otherwise its sequence is 0 */

    bool was_run;       /* false if the exchange had read enough before it */
    bool is_completion; /* a lookup has found that, and no answer */
    bool is_cut;        /* a fetch has left some messages */
    ta_error *error;
    size_t count;       /* of the outbox; or how many more keys a listing takes */
    struct list found;  /* pending changes that carry a state, an answer or messages */
    struct buffer keys; /* each with its NUL */
    char texts[];
};

/* Returns NULL if memory runs out. */
struct request *tai_request_new(enum request_kind kind, struct actor_name name, const char *after);
void tai_request_free(struct request *request);
void tai_requests_free(struct list *requests);

static inline void request_disown(struct request **request)
{
    if (*request)
        (*request)->owner = NULL;
    *request = NULL;
}

struct exchange {
    struct offload offload;
    struct store *store;
    int64_t now_ms;

    struct list changes;
    struct list actors;   /* whose changes those are; only the loop touches this list */
    struct error failure; /* of the commit; its code is TA_OK if there is none */

    struct list requests;
    size_t readable; /* the bytes that the reads may still take; the first read is always made */

    bool sweeps;
    struct sweep_cursor cursor;
    struct buffer receivers;
    int64_t next_ms;
    struct error sweep_failure;
};

/* These two are the job's `run` and `abandon`. */
void tai_worker_run(struct pool_job *job);
void tai_worker_free(struct pool_job *job);

/* The last user closes the backend. */
void tai_store_release(struct store *store);

#endif
