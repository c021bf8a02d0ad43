#include "rpc/large.h"

#include "rpc/coding.h"
#include "rpc/late_handles.h"

#include <tellask/heap.h>

struct large_job {
    struct pool_job job;
    struct rpc_loop *rpc;
    struct block *block; /* that holds the bytes */
    struct list reader;  /* the task that waits for this job */
    struct task end;

    /* The work. */
    struct span bytes;
    large_fn *work; /* NULL to decode */
    const ta_type *type;
    ta_type list; /* a copy of a list type, which may be on the caller's stack */
    struct excerpt excerpt;
    char root[64];

    /* The job's own decoder. */
    struct decoder decoder;
    struct filter filter;
    struct known_shapes shapes;

    /* The outcome. */
    int status;
    struct error error;
    void *result;
    struct arena arena;
    struct late_handles handles;
};

/* On the thread pool. */

static void run(struct pool_job *job)
{
    struct large_job *self = container_of(job, struct large_job, job);
    struct decoder *decoder = &self->decoder;
    struct span bytes = self->bytes;
    tai_arena_free(&self->arena);
    if (self->work)
        self->status = (self->result = self->work(decoder, bytes)) ? TA_OK : self->error.view.code;
    else if (self->excerpt.text)
        self->status = tai_decode_excerpt(decoder, bytes.bytes, bytes.size, &self->excerpt,
                                          self->type, self->result);
    else
        self->status = tai_decode(decoder, bytes.bytes, bytes.size, self->type, self->result);
    if (self->status != TA_OK || late_handles_need_lookup(&self->handles))
        tai_arena_free(&self->arena);
}

/* Starting and ending a job. */

static void free_job(struct pool_job *job)
{
    struct large_job *self = container_of(job, struct large_job, job);
    tai_decoder_free(&self->decoder);
    tai_filter_close(&self->filter);
    tai_shapes_free(&(struct sent_shapes){0}, &self->shapes);
    tai_arena_free(&self->arena);
    tai_late_handles_free(&self->handles);
    ta_free(self->result);
    ta_free(self->block);
    ta_free(self);
}

static void end_job(ta_ctx *cx, struct task *task)
{
    struct large_job *self = container_of(task, struct large_job, end);
    struct rpc_loop *rpc = self->rpc;
    self->block = rpc->pool.in_job ? NULL : self->block;
    rpc->pool.in_job = NULL;
    rpc->large_job = NULL;
    rpc->large_job_is_done = false;
    list_remove(&self->end.link);
    free_job(&self->job);
    tai_loop_wake_all(cx, &rpc->large_readers);
}

static void on_done(struct pool_job *job)
{
    struct large_job *self = container_of(job, struct large_job, job);
    ta_ctx *cx = self->rpc->pool.cx;
    self->rpc->large_job_is_done = true;
    tai_loop_wake_all(cx, &self->reader);
    task_queue(&cx->tasks, &self->end);
}

/* The thread pool abandons an unfinished job itself, and may have freed it already. */
void tai_large_body_close(struct rpc_loop *rpc)
{
    if (rpc->large_job_is_done)
        end_job(rpc->pool.cx, &rpc->large_job->end);
}

/* These two return false if memory runs out. */

static bool copy_shapes(struct large_job *self, const struct known_shapes *shapes)
{
    for (size_t i = 0; shapes_find(shapes, i); i++)
        if (tai_shapes_learn(&self->shapes, i, shapes_find(shapes, i)->names, &self->error) !=
            TA_OK)
            return false;
    self->decoder.shapes = &self->shapes;
    return true;
}

static bool prepare_decoding(struct large_job *self, const struct endpoint *endpoint,
                             const struct body *body, const ta_type *type)
{
    self->list = *type;
    self->type = type->kind == TA_KIND_LIST ? &self->list : type;
    if (body->excerpt) {
        snprintf(self->root, sizeof self->root, "%s", body->excerpt->root);
        self->excerpt = (struct excerpt){body->excerpt->text, self->root};
    }
    self->result = ta_alloc(size_max(type->size, 1));
    tai_late_handles_init(&self->handles, (struct span){self->result, type->size},
                          self->rpc->secret,
                          size_multiply(endpoint->cx->options.limits.max_references, 2));
    self->decoder.handle_codec = &self->handles.handle_codec;
    return self->result && tai_filter_copy(&self->filter, endpoint->options.coding.filter) &&
           (!body->has_marks || copy_shapes(self, endpoint->known_shapes));
}

static struct large_job *job_new(const struct endpoint *endpoint, const struct body *body)
{
    struct large_job *self = tai_alloc_zeroed(sizeof *self);
    if (!self)
        return NULL;
    self->job =
        (struct pool_job){.run = run, .done = on_done, .abandon = free_job, .is_urgent = true};
    self->rpc = rpc_loop(endpoint->cx);
    self->end.run = end_job;
    self->bytes = body->bytes;
    list_init(&self->reader);
    struct decoder *decoder = &self->decoder;
    walk_init(&decoder->walk, endpoint->cx->options.limits.max_depth, &self->error);
    decoder->walk.unseen = body->is_call;
    decoder->arena = &self->arena;
    decoder->owns_arena = true;
    decoder->max_decoded = endpoint->limits->max_decoded_bytes;
    decoder->format = endpoint->options.coding.format;
    decoder->filter = &self->filter;
    decoder->root = rpc_path_root(body->is_call);
    return self;
}

/* Returns false if the job cannot start. It is then freed, and the loop must do the work. */
static bool submit(struct large_job *self, struct block *block, struct task *reader)
{
    struct rpc_loop *rpc = self->rpc;
    struct host *host = rpc->pool.cx->host;
    self->block = block;
    if (host->submit(host, &self->job, &rpc->error) != TA_OK) {
        self->block = NULL;
        free_job(&self->job);
        return false;
    }
    rpc->large_job = self;
    rpc->pool.in_job = block;
    wait_in(&self->reader, reader);
    return true;
}

/* Waiting. */

bool tai_large_body_is_ready(const struct rpc_loop *rpc, struct span bytes)
{
    const struct large_job *job = rpc->large_job;
    return rpc->large_job_is_done && job->bytes.bytes == bytes.bytes &&
           job->bytes.size == bytes.size;
}

static bool is_ready_as(const struct rpc_loop *rpc, struct span bytes, const ta_type *type)
{
    const struct large_job *job = rpc->large_job;
    return tai_large_body_is_ready(rpc, bytes) && !job->work &&
           (job->type == type || (job->type == &job->list && type->kind == TA_KIND_LIST &&
                                  type->item == job->list.item));
}

static bool block_contains(const struct block *block, struct span bytes)
{
    return block && (uintptr_t)bytes.bytes - (uintptr_t)block->bytes < block->capacity;
}

/* Waits for the running job, which may be for these bytes or for others. */
static void wait_for_job(struct rpc_loop *rpc, struct span bytes, struct task *reader)
{
    struct large_job *job = rpc->large_job;
    bool is_own = !rpc->large_job_is_done && job->bytes.bytes == bytes.bytes;
    wait_in(is_own ? &job->reader : &rpc->large_readers, reader);
}

/*
 * Decodes a call a second time, if the first pass only collected its reference numbers. That does
 * not work for an answer, whose numbers mean nothing until it is read.
 */
static bool decode_again(struct endpoint *endpoint, const struct body *body, struct task *reader)
{
    struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    struct large_job *self = rpc->large_job;
    if (self->status != TA_OK || !body->is_call || !late_handles_need_lookup(&self->handles))
        return false;
    endpoint_set_decoder(endpoint, rpc, body->is_call, body->has_marks);
    struct host *host = endpoint->cx->host;
    if (!tai_late_handles_look_up(&self->handles, &rpc->handles.handle_codec, &self->error) ||
        host->submit(host, &self->job, &self->error) != TA_OK) {
        self->status = self->error.view.code;
        return false;
    }
    rpc->large_job_is_done = false;
    list_remove(&self->end.link);
    wait_in(&self->reader, reader);
    return true;
}

static bool await(struct endpoint *endpoint, struct block *block, const struct body *body,
                  const ta_type *type, struct task *reader)
{
    struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    if (!block_contains(block, body->bytes))
        return true;
    if (is_ready_as(rpc, body->bytes, type))
        return !decode_again(endpoint, body, reader);
    if (rpc->large_job) {
        wait_for_job(rpc, body->bytes, reader);
        return false;
    }
    struct large_job *job = job_new(endpoint, body);
    if (job && prepare_decoding(job, endpoint, body, type))
        return !submit(job, block, reader);
    if (job)
        free_job(&job->job);
    return true;
}

/* If the lane has a backlog, the call first moves there. It stays put while reading goes on. */
bool tai_large_body_await_call(struct endpoint *endpoint, struct export *lane,
                               const struct body *body, const ta_type *type)
{
    struct block *input = endpoint->in.bytes.block;
    if (&lane->stall == endpoint->in.stall)
        return await(endpoint, input, body, type, &lane->stall.resume);
    if (block_contains(input, body->bytes))
        return !wait_in(&endpoint->cx->tasks, &lane->stall.resume);
    return await(endpoint, queue_first_block(&lane->backlog), body, type, &lane->stall.resume);
}

bool tai_large_body_await_answer(struct endpoint *endpoint, const struct body *body,
                                 const ta_type *type)
{
    struct stall *stall = endpoint->in.stall;
    if (body->bytes.size <= LARGE_BODY ||
        await(endpoint, endpoint->in.bytes.block, body, type, &stall->resume))
        return true;
    stall->is_active = true;
    return false;
}

/* Taking the result. */

static int status_of(const struct large_job *self)
{
    const ta_error *error = &self->error.view;
    return self->status == TA_OK
               ? TA_OK
               : tai_error_set(&self->rpc->error, error->code, "%s", error->message);
}

/* The arena is adopted first, since a stream that is created from a list needs its items there. */
static int take_value(struct large_job *self, const ta_type *type, void *value)
{
    struct rpc_loop *rpc = self->rpc;
    struct arena *arena = &rpc->pool.cx->arena;
    const struct buffer *made = &self->handles.made;
    if (status_of(self) != TA_OK)
        return self->status;
    if (!tai_arena_adopt(arena, &self->arena))
        return tai_error_no_memory(&rpc->error);
    if (!tai_late_handles_create(&self->handles, &rpc->handles.handle_codec, &rpc->error))
        return rpc->error.view.code;
    memcpy(value, self->result, type->size);
    tai_arena_offer(arena, value, type->size, made->bytes, made->size);
    return TA_OK;
}

int tai_large_body_decode(struct endpoint *endpoint, const struct body *body, const ta_type *type,
                          void *value)
{
    struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    struct large_job *job = is_ready_as(rpc, body->bytes, type) ? rpc->large_job : NULL;
    bool is_decoded = job && (job->status != TA_OK || !late_handles_need_lookup(&job->handles));
    int status = is_decoded ? take_value(job, type, value) : rpc_decode(rpc, body, type, value);
    if (job)
        end_job(endpoint->cx, &job->end);
    return status;
}

int tai_large_body_run(struct endpoint *endpoint, struct span text, large_fn *work, void **result)
{
    struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    struct large_job *job = rpc->large_job;
    if (tai_large_body_is_ready(rpc, text) && job->work == work) {
        int status = status_of(job);
        *result = job->result;
        job->result = NULL;
        end_job(endpoint->cx, &job->end);
        return status;
    }
    if (job) {
        wait_for_job(rpc, text, &endpoint->in.stall->resume);
    } else if ((job = job_new(endpoint, &(struct body){.bytes = text}))) {
        job->work = work;
        job = submit(job, endpoint->in.bytes.block, &endpoint->in.stall->resume) ? job : NULL;
    }
    endpoint->in.stall->is_active = job != NULL;
    if (job)
        return TA_LATER;
    *result = work(&rpc->decoder, text);
    return *result ? TA_OK : rpc->error.view.code;
}
