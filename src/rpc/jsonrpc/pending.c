#include "rpc/jsonrpc/pending.h"

#include "codec/json/text.h"
#include "rpc/output.h"

#include <tellask/heap.h>

/* Batches. */

bool tai_jsonrpc_begin_batch(struct endpoint *endpoint, size_t size, size_t count)
{
    struct batch *batch = ta_alloc(sizeof *batch);
    if (!batch)
        return false;
    *batch = (struct batch){.ref_count = 1, .size = size, .count = count};
    tai_queue_init(&batch->answers, &endpoint->account);
    account_charge(&endpoint->account, sizeof *batch);
    list_append(&jsonrpc_of(endpoint)->batches, &batch->link);
    jsonrpc_of(endpoint)->batch = batch;
    return true;
}

static void free_batch(struct endpoint *endpoint, struct batch *batch)
{
    list_remove(&batch->link);
    queue_clear(&batch->answers);
    account_refund(&endpoint->account, sizeof *batch);
    ta_free(batch);
}

/* Each answer has a comma after it. */
static void send_batch(struct endpoint *endpoint, struct queue *answers)
{
    uint8_t *out = queue_begin(&endpoint->out.queue, queue_size(answers) + 2);
    if (!out) {
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
        return;
    }
    *out++ = '[';
    for (struct span span; tai_queue_read(answers, answers->released, &span, 1) > 0;) {
        out = json_put_raw(out, span.bytes, span.size);
        tai_queue_release(answers, answers->released + span.size);
    }
    queue_commit(&endpoint->out.queue, json_put_literal(out - 1, "]\n"));
}

static void release_batch(struct endpoint *endpoint, struct batch *batch)
{
    if (--batch->ref_count > 0)
        return;
    if (batch->answer_count > 0 && endpoint_can_write(endpoint))
        send_batch(endpoint, &batch->answers);
    free_batch(endpoint, batch);
}

void tai_jsonrpc_end_batch(struct endpoint *endpoint)
{
    release_batch(endpoint, jsonrpc_of(endpoint)->batch);
    jsonrpc_of(endpoint)->batch = NULL;
    endpoint_committed(endpoint);
}

/* Saved ids. */

uint64_t tai_jsonrpc_save_id(struct endpoint *endpoint, struct span id)
{
    struct saved_id *saved = ta_alloc(sizeof *saved + id.size);
    if (!saved)
        return 0;
    *saved = (struct saved_id){.batch = jsonrpc_of(endpoint)->batch, .id_size = id.size};
    memcpy(saved->id, id.bytes, id.size);
    if (saved->batch)
        saved->batch->ref_count++;
    list_append(&jsonrpc_of(endpoint)->saved_ids, &saved->link);
    account_charge(&endpoint->account, sizeof *saved + id.size);
    return (uintptr_t)saved;
}

void tai_jsonrpc_free_id(struct endpoint *endpoint, uint64_t token)
{
    struct saved_id *saved = saved_id_of(token);
    if (!saved)
        return;
    if (saved->batch)
        release_batch(endpoint, saved->batch);
    list_remove(&saved->link);
    account_refund(&endpoint->account, sizeof *saved + saved->id_size);
    ta_free(saved);
}

void tai_jsonrpc_free_pending(struct endpoint *endpoint, struct jsonrpc *state)
{
    for (struct list *node; (node = list_take(&state->saved_ids));)
        ta_free(container_of(node, struct saved_id, link));
    for (struct list *node; (node = list_take(&state->batches));)
        free_batch(endpoint, container_of(node, struct batch, link));
}
