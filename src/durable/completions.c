#include "durable/completions.h"

#include "durable/changes.h"

#include <tellask/heap.h>

/* Completions of one client. */
struct run {
    struct list link;
    struct context *context; /* retained, so that the client lasts */
    struct durable_client *client;
    int64_t last_sequence;
    struct buffer completions;
};

static struct run *run_at(const struct list *link)
{
    return container_of(link, struct run, link);
}

static void free_run(struct run *run)
{
    context_release(run->context);
    tai_buffer_free(&run->completions);
    ta_free(run);
}

static struct run *run_for(struct durable *self, struct call_context context)
{
    struct durable_client *client = context_client(context);
    if (!list_is_empty(&self->completions) && run_at(self->completions.previous)->client == client)
        return run_at(self->completions.previous);
    struct run *run = ta_alloc(sizeof *run);
    if (!run)
        return NULL;
    *run = (struct run){.context = context_retain(context_first(context.shared)), .client = client};
    list_append(&self->completions, &run->link);
    return run;
}

int tai_completions_add(ta_ctx *cx, struct durable *self, struct call_context context,
                        const answer_record *record)
{
    int64_t sequence = context_sequence(context);
    struct run *run = run_for(self, context);
    size_t before = run ? run->completions.size : 0;
    if (unlikely(!run || !tai_completion_append(&run->completions, sequence, record)))
        return tai_error_no_memory(&cx->error);
    if (sequence > run->last_sequence)
        run->last_sequence = sequence;
    self->change_bytes += run->completions.size - before;
    count_held_bytes(cx, run->completions.size - before);
    return TA_OK;
}

void tai_completions_discard(struct durable *self)
{
    for (struct list *link; (link = list_take(&self->completions));)
        free_run(run_at(link));
}

/* Sealing. */

/* A run that cannot be joined to its client's becomes a row of its own. */
void tai_completions_seal(ta_ctx *cx, struct durable *self)
{
    struct durable_loop *state = durable_loop(cx);
    for (struct list *link; (link = list_take(&self->completions));) {
        struct run *run = run_at(link);
        struct run *joint = table_get(&state->runs_by_client, (uintptr_t)run->client);
        if (joint &&
            tai_buffer_append(&joint->completions, run->completions.bytes, run->completions.size)) {
            if (run->last_sequence > joint->last_sequence)
                joint->last_sequence = run->last_sequence;
            free_run(run);
        } else {
            tai_table_set(&state->runs_by_client, (uintptr_t)run->client, (uintptr_t)run);
            list_append(&state->runs, link);
        }
    }
}

static struct change change_for(const struct durable_client *client, enum change_kind kind)
{
    return (struct change){kind, .answer = {.name = client->id, .settled = client->settled}};
}

/* The actors' changes must not be stored without their completions. */
void tai_completions_end_seal(ta_ctx *cx, struct exchange *exchange)
{
    struct durable_loop *state = durable_loop(cx);
    state->drops = 0;
    tai_table_clear(&state->runs_by_client);
    for (struct list *link; (link = list_take(&state->runs));) {
        struct run *run = run_at(link);
        struct change change = change_for(run->client, CHANGE_ADD_COMPLETIONS);
        change.state = (struct span){run->completions.bytes, run->completions.size};
        change.answer.last_sequence = run->last_sequence;
        change.answer.made_ms = exchange->now_ms;
        change.answer.expires_ms = exchange->now_ms + COMPLETION_KEPT_MS;
        run->client->has_completions = true;
        struct pending_change *pending = tai_change_new(&change);
        if (pending)
            list_append(&exchange->changes, &pending->link);
        else
            tai_error_set(&exchange->failure, TA_ENOTSENT, "out of memory for a commit");
        free_run(run);
    }
}

void tai_completions_drop_settled(ta_ctx *cx, const struct durable_client *client)
{
    struct durable_loop *state = durable_loop(cx);
    struct change change = change_for(client, CHANGE_DROP_COMPLETIONS);
    struct pending_change *pending = tai_change_new(&change);
    if (!pending)
        return;
    list_append(&state->attempts, &pending->link);
    state->drops++;
    if (completions_want_commit(state))
        exchange_plan(cx);
}
