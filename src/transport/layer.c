#include "transport/layer.h"

#include "http/zip.h"
#include "rpc/state.h"
#include "session/quota.h"
#include "transport/state.h"

#include <tellask/heap.h>

enum { LINGER_MS = 1000 };

struct deflater *tai_scratch_deflater(struct scratch *scratch)
{
    if (!scratch->deflater)
        scratch->deflater = tai_deflater_open();
    return scratch->deflater;
}

void tai_pipe_buffer_drop(struct pipe_buffer *backlog, size_t size)
{
    backlog->start += size;
    if (backlog->start < backlog->buffer.size)
        return;
    tai_buffer_free(&backlog->buffer);
    backlog->start = 0;
}

size_t tai_pipe_buffer_take(struct pipe_buffer *backlog, void *out, size_t room)
{
    struct span held = pipe_buffer_bytes(backlog);
    size_t size = tai_spans_gather(&held, 1, 0, out, room);
    tai_pipe_buffer_drop(backlog, size);
    return size;
}

size_t tai_spans_size(const struct span *spans, size_t count, size_t most)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size = size_min(size + spans[i].size, most);
    return size;
}

size_t tai_spans_gather(const struct span *spans, size_t count, size_t skipped, uint8_t *out,
                        size_t room)
{
    size_t size = 0;
    for (size_t i = 0; i < count && size < room; i++) {
        size_t start = size_min(skipped, spans[i].size);
        size_t part = size_min(spans[i].size - start, room - size);
        if (part > 0)
            memcpy(out + size, (const char *)spans[i].bytes + start, part);
        skipped -= start;
        size += part;
    }
    return size;
}

/* Events. */

static unsigned own_events(const struct layer *layer)
{
    unsigned broken = layer->is_broken && !layer->told_broken ? PIPE_BROKEN : 0;
    if (layer->open_more)
        return broken;
    bool has_input = layer->has_input || pipe_buffer_size(&layer->unread) > 0;
    bool has_room = !layer_is_congested(layer) && !layer->is_broken;
    return broken | (((has_input ? PIPE_READ : 0U) | (has_room ? PIPE_WRITE : 0U)) & layer->wanted);
}

static void ask_below(struct layer *layer)
{
    unsigned wanted = (layer->open_more ? PIPE_READ : layer->wanted & PIPE_READ) |
                      (pipe_buffer_size(&layer->unwritten) > 0 ? PIPE_WRITE : 0U);
    struct error error;
    if (!layer->below || wanted == layer->asked)
        return;
    layer->asked = (uint8_t)wanted;
    if (layer->below->ops->want(layer->below, wanted, &error) == TA_OK)
        return;
    layer->has_input = true;
    tai_layer_break(layer, &error.view);
}

void tai_layer_update(struct layer *layer)
{
    ask_below(layer);
    if (own_events(layer))
        task_queue(&layer->cx->tasks, &layer->nudge);
}

void tai_layer_break(struct layer *layer, const ta_error *why)
{
    if (why && !layer->failure)
        layer->failure = tai_error_copy(why);
    layer->is_broken = true;
    tai_pipe_buffer_drop(&layer->unwritten, pipe_buffer_size(&layer->unwritten));
    task_queue(&layer->cx->tasks, &layer->nudge);
}

ptrdiff_t tai_layer_failure(const struct layer *layer, struct error *error)
{
    const ta_error *why = layer->failure;
    tai_error_set(error, why ? why->code : TA_ELOST, "%s",
                  why ? why->message : "the peer has gone");
    return PIPE_FAILED;
}

ptrdiff_t tai_layer_stalled(const struct layer *layer, bool has_ended, struct error *error)
{
    if (layer->is_broken)
        return tai_layer_failure(layer, error);
    return has_ended ? 0 : PIPE_AGAIN;
}

/* The owner may close the layer, so the next look at its input is queued first. */
static void tell_owner(struct layer *layer, unsigned events)
{
    events |= own_events(layer);
    layer->told_broken = layer->is_broken;
    ask_below(layer);
    if (own_events(layer) & PIPE_READ)
        task_queue(&layer->cx->tasks, &layer->nudge);
    if (events)
        layer->pipe.ready(layer->pipe.owner, events);
}

static void nudge(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct layer *layer = container_of(task, struct layer, nudge);
    if (layer->open_more && !layer->is_broken)
        layer->open_more(layer);
    tell_owner(layer, 0);
}

/* Gives how much was taken. */
static size_t write_below(struct layer *layer, struct span bytes)
{
    struct error error;
    ptrdiff_t written =
        layer->below ? layer->below->ops->write(layer->below, &bytes, 1, &error) : PIPE_AGAIN;
    if (written == PIPE_FAILED)
        tai_layer_break(layer, &error.view);
    return written > 0 ? (size_t)written : 0;
}

static void flush(struct layer *layer)
{
    layer->holds_back = false;
    if (pipe_buffer_size(&layer->unwritten) > 0)
        tai_pipe_buffer_drop(&layer->unwritten,
                             write_below(layer, pipe_buffer_bytes(&layer->unwritten)));
    if (layer->shuts && layer->below && pipe_buffer_size(&layer->unwritten) == 0) {
        layer->shuts = false;
        layer->below->ops->shutdown(layer->below, NULL);
    }
}

static void on_below(void *owner, unsigned events)
{
    struct layer *layer = owner;
    if (events & PIPE_WRITE)
        flush(layer);
    unsigned passed = layer->open_more ? 0 : events & layer->wanted & PIPE_READ;
    if (layer->open_more && !layer->is_broken)
        layer->open_more(layer);
    if (events & PIPE_BROKEN)
        tai_layer_break(layer, NULL);
    tell_owner(layer, passed);
}

/* Bytes. */

ptrdiff_t tai_layer_peek(struct layer *layer, struct span *in, struct error *error)
{
    *in = pipe_buffer_bytes(&layer->unread);
    if (in->size > 0)
        return (ptrdiff_t)in->size;
    if (!layer->below)
        return tai_layer_failure(layer, error);
    uint8_t *room = transport_loop(layer->cx)->scratch->in;
    ptrdiff_t size = layer->below->ops->read(layer->below, room, PIECE_BYTES, error);
    *in = (struct span){room, size > 0 ? (size_t)size : 0};
    return size;
}

void tai_layer_keep(struct layer *layer, struct span rest)
{
    size_t held = pipe_buffer_size(&layer->unread);
    if (held > 0) {
        tai_pipe_buffer_drop(&layer->unread, held - rest.size);
    } else if (!tai_buffer_append(&layer->unread.buffer, rest.bytes, rest.size)) {
        /* With a gap in it, nothing more of this input may be read. */
        layer->below->ops->close(layer->below);
        layer->below = NULL;
        layer->has_input = true;
        tai_layer_break(layer, &tai_out_of_memory);
    }
}

void tai_layer_send(struct layer *layer, struct span bytes, bool holds_back)
{
    bool was_holding = layer->holds_back;
    if (!layer->is_broken && !holds_back && pipe_buffer_size(&layer->unwritten) == 0)
        bytes = span_from(bytes, write_below(layer, bytes));
    if (!layer->is_broken && !tai_buffer_append(&layer->unwritten.buffer, bytes.bytes, bytes.size))
        tai_layer_break(layer, &tai_out_of_memory);
    layer->holds_back = holds_back;
    if (was_holding && !holds_back)
        flush(layer);
}

void tai_layer_send_all(struct layer *layer, const struct span *spans, size_t count)
{
    struct error error;
    bool is_clear = layer->below && !layer->is_broken && pipe_buffer_size(&layer->unwritten) == 0;
    ptrdiff_t written =
        is_clear ? layer->below->ops->write(layer->below, spans, count, &error) : PIPE_AGAIN;
    if (written == PIPE_FAILED)
        tai_layer_break(layer, &error.view);
    size_t taken = written > 0 ? (size_t)written : 0;
    for (size_t i = 0; i < count; i++) {
        if (taken < spans[i].size)
            tai_layer_send(layer, span_from(spans[i], taken), false);
        taken -= size_min(taken, spans[i].size);
    }
}

void tai_layer_shut_down(struct layer *layer)
{
    layer->shuts = layer->below != NULL;
    flush(layer);
    tai_layer_update(layer);
}

/* As a pipe. */

int tai_layer_want(struct pipe *pipe, unsigned events, struct error *error)
{
    (void)error;
    layer_of(pipe)->wanted = (uint8_t)events;
    tai_layer_update(layer_of(pipe));
    return TA_OK;
}

int tai_layer_connected(struct pipe *pipe, struct error *error)
{
    if (!layer_of(pipe)->is_broken)
        return TA_OK;
    tai_layer_failure(layer_of(pipe), error);
    return error->view.code;
}

void tai_layer_peer(struct pipe *pipe, struct pipe_peer *peer)
{
    struct pipe *below = layer_of(pipe)->below;
    *peer = (struct pipe_peer){.address = "gone", .uid = -1, .pid = -1};
    if (below)
        below->ops->peer(below, peer);
}

bool tai_layer_has_hung_up(struct pipe *pipe)
{
    return pipe_has_hung_up(layer_of(pipe)->below);
}

bool tai_layer_is_sending(struct pipe *pipe)
{
    return pipe_buffer_size(&layer_of(pipe)->unwritten) > 0 ||
           pipe_is_sending(layer_of(pipe)->below);
}

size_t tai_layer_memory(const struct layer *layer)
{
    return layer->unread.buffer.capacity + layer->unwritten.buffer.capacity +
           pipe_memory(layer->below);
}

static bool join_loop(struct layer *layer, ta_ctx *cx)
{
    layer->cx = cx;
    layer->nudge.run = nudge;
    layer->asked = UINT8_MAX;
    if (!transport_loop(cx)->scratch &&
        (transport_loop(cx)->scratch = ta_alloc(sizeof(struct scratch)))) {
        transport_loop(cx)->scratch->deflater = NULL;
        transport_loop(cx)->scratch->date_of = -1;
    }
    layer->has_timer = transport_loop(cx)->scratch && tai_timers_reserve(&cx->timers);
    return layer->has_timer;
}

static void leave_loop(struct layer *layer)
{
    list_remove(&layer->nudge.link);
    if (!layer->has_timer)
        return;
    tai_timers_clear(&layer->cx->timers, &layer->timer);
    tai_timers_unreserve(&layer->cx->timers);
    layer->has_timer = false;
}

bool tai_layer_move(struct pipe *pipe, struct host *host)
{
    struct layer *layer = layer_of(pipe);
    bool has_moved = !layer->below || layer->below->ops->move(layer->below, host);
    layer->wanted = 0;
    layer->told_broken = false;
    if (host)
        return join_loop(layer, host->loop) && has_moved;
    leave_loop(layer);
    return has_moved;
}

static void put_over(struct layer *layer, struct pipe *below)
{
    layer->below = below;
    if (below) {
        below->ready = on_below;
        below->owner = layer;
    }
}

bool tai_layer_open(struct layer *layer, ta_ctx *cx, struct pipe *below)
{
    if (!join_loop(layer, cx))
        return false;
    put_over(layer, below);
    return true;
}

void tai_layer_restart(struct layer *layer, struct pipe *below)
{
    tai_pipe_buffer_drop(&layer->unread, pipe_buffer_size(&layer->unread));
    tai_pipe_buffer_drop(&layer->unwritten, pipe_buffer_size(&layer->unwritten));
    if (layer->failure)
        tai_error_free(layer->failure);
    layer->failure = NULL;
    layer->asked = UINT8_MAX;
    layer->has_input = layer->is_broken = layer->told_broken = false;
    put_over(layer, below);
}

void tai_layer_pass_on(struct layer *from, struct layer *to)
{
    put_over(to, from->below);
    to->unread = from->unread;
    to->unwritten = from->unwritten;
    to->quota = from->quota;
    to->shuts = from->shuts;
    to->is_broken = from->is_broken;
    from->below = NULL;
    from->unread = from->unwritten = (struct pipe_buffer){0};
    from->quota = 0;
}

/* Closing. */

void tai_layer_free_closing(struct closing_pipe *self)
{
    list_remove(&self->in_net);
    tai_account_set_transport_bytes(&self->account, 0);
    self->layer.is_broken = true;
    tai_layer_close(&self->layer, false);
    ta_free(self);
}

static void on_left_too_slowly(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    tai_layer_free_closing(container_of(timer, struct closing_pipe, layer.timer));
}

static void on_leaver(void *owner, unsigned events)
{
    struct closing_pipe *self = owner;
    struct layer *layer = &self->layer;
    struct span in = {0};
    struct error error;
    ptrdiff_t size = events & PIPE_READ ? tai_layer_peek(layer, &in, &error) : PIPE_AGAIN;
    tai_layer_keep(layer, span_from(in, in.size));
    if (size == 0 || size == PIPE_FAILED) {
        self->lingers = false;
        layer->wanted &= (uint8_t)~PIPE_READ;
    }
    if (layer->is_broken || (!self->lingers && !layer_is_congested(layer))) {
        tai_layer_free_closing(self);
        return;
    }
    if (events & PIPE_WRITE) {
        layer->wanted &= (uint8_t)~PIPE_WRITE;
        tai_layer_shut_down(layer);
        tai_timers_set(&layer->cx->timers, &layer->timer, tai_loop_later(layer->cx, LINGER_MS),
                       on_left_too_slowly);
    }
    tai_layer_update(layer);
}

static void leave_slowly(struct layer *layer, bool lingers)
{
    ta_ctx *cx = layer->cx;
    struct closing_pipe *self = tai_alloc_zeroed(sizeof *self);
    if (!self || !tai_layer_open(&self->layer, cx, NULL)) {
        ta_free(self);
        return;
    }
    tai_layer_pass_on(layer, &self->layer);
    self->layer.pipe = (struct pipe){.ready = on_leaver, .owner = self};
    self->layer.timer.is_weak = layer->timer.is_weak;
    self->lingers = lingers;
    self->account = (struct account){.pool = &rpc_loop(cx)->pool, .counted = true};
    tai_account_set_transport_bytes(&self->account, sizeof *self + tai_layer_memory(&self->layer));
    list_append(&transport_loop(cx)->closing_pipes, &self->in_net);
    tai_timers_set(&cx->timers, &self->layer.timer, tai_loop_later(cx, cx->options.request_ms),
                   on_left_too_slowly);
    tai_layer_want(&self->layer.pipe, PIPE_READ | PIPE_WRITE, NULL);
}

void tai_layer_close(struct layer *layer, bool lingers)
{
    layer->holds_back = false;
    if (layer->below && layer->has_timer && !layer->is_broken &&
        (lingers || pipe_buffer_size(&layer->unwritten) > 0))
        leave_slowly(layer, lingers);
    if (layer->below)
        layer->below->ops->close(layer->below);
    tai_quota_leave(layer->cx, layer->quota);
    leave_loop(layer);
    tai_buffer_free(&layer->unread.buffer);
    tai_buffer_free(&layer->unwritten.buffer);
    if (layer->failure)
        tai_error_free(layer->failure);
}

bool tai_layer_all_are_flushed(ta_ctx *cx)
{
    list_each (node, &transport_loop(cx)->closing_pipes)
        if (layer_is_congested(&container_of(node, struct closing_pipe, in_net)->layer))
            return false;
    return true;
}

void tai_layer_close_all(ta_ctx *cx)
{
    for (struct list *node; (node = list_take(&transport_loop(cx)->closing_pipes));)
        tai_layer_free_closing(container_of(node, struct closing_pipe, in_net));
}
