#include "transport/layer.h"

#include "session/quota.h"
#include "transport/state.h"

/* Events. */

static unsigned pending_events(const struct layer *layer)
{
    unsigned broken = layer->is_broken && !layer->has_reported_break ? PIPE_BROKEN : 0;
    if (layer->continue_handshake)
        return broken;
    bool has_input = layer->has_input || pipe_buffer_size(&layer->unread) > 0;
    bool has_room = !layer_is_congested(layer) && !layer->is_broken;
    return broken | (((has_input ? PIPE_READ : 0U) | (has_room ? PIPE_WRITE : 0U)) & layer->wanted);
}

static void watch_below(struct layer *layer)
{
    unsigned wanted = (layer->continue_handshake ? PIPE_READ : layer->wanted & PIPE_READ) |
                      (pipe_buffer_size(&layer->unwritten) > 0 ? PIPE_WRITE : 0U);
    struct error error;
    if (!layer->below || wanted == layer->wanted_below)
        return;
    layer->wanted_below = (uint8_t)wanted;
    if (layer->below->ops->want(layer->below, wanted, &error) == TA_OK)
        return;
    layer->has_input = true;
    tai_layer_break(layer, &error.view);
}

void tai_layer_update(struct layer *layer)
{
    watch_below(layer);
    if (pending_events(layer))
        task_queue(&layer->cx->tasks, &layer->notify);
}

void tai_layer_break(struct layer *layer, const ta_error *why)
{
    if (why && !layer->failure)
        layer->failure = tai_error_copy(why);
    layer->is_broken = true;
    tai_pipe_buffer_drop(&layer->unwritten, pipe_buffer_size(&layer->unwritten));
    task_queue(&layer->cx->tasks, &layer->notify);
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

/* The owner may close the layer, so the next check of its input is queued first. */
static void notify_owner(struct layer *layer, unsigned events)
{
    events |= pending_events(layer);
    layer->has_reported_break = layer->is_broken;
    watch_below(layer);
    if (pending_events(layer) & PIPE_READ)
        task_queue(&layer->cx->tasks, &layer->notify);
    if (events)
        layer->pipe.ready(layer->pipe.owner, events);
}

static void notify(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct layer *layer = container_of(task, struct layer, notify);
    if (layer->continue_handshake && !layer->is_broken)
        layer->continue_handshake(layer);
    notify_owner(layer, 0);
}

/* Returns how many bytes the pipe below has taken. */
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
    layer->is_corked = false;
    if (pipe_buffer_size(&layer->unwritten) > 0)
        tai_pipe_buffer_drop(&layer->unwritten,
                             write_below(layer, pipe_buffer_bytes(&layer->unwritten)));
    if (layer->shutdown_pending && layer->below && pipe_buffer_size(&layer->unwritten) == 0) {
        layer->shutdown_pending = false;
        layer->below->ops->shutdown(layer->below, NULL);
    }
}

static void on_below_ready(void *owner, unsigned events)
{
    struct layer *layer = owner;
    if (events & PIPE_WRITE)
        flush(layer);
    unsigned passed = layer->continue_handshake ? 0 : events & layer->wanted & PIPE_READ;
    if (layer->continue_handshake && !layer->is_broken)
        layer->continue_handshake(layer);
    if (events & PIPE_BROKEN)
        tai_layer_break(layer, NULL);
    notify_owner(layer, passed);
}

/* Reading and writing. */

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
        /* The input now has a gap, so nothing more of it may be read. */
        layer->below->ops->close(layer->below);
        layer->below = NULL;
        layer->has_input = true;
        tai_layer_break(layer, &tai_out_of_memory);
    }
}

void tai_layer_send(struct layer *layer, struct span bytes, bool is_corked)
{
    bool was_corked = layer->is_corked;
    if (!layer->is_broken && !is_corked && pipe_buffer_size(&layer->unwritten) == 0)
        bytes = span_from(bytes, write_below(layer, bytes));
    if (!layer->is_broken && !tai_buffer_append(&layer->unwritten.buffer, bytes.bytes, bytes.size))
        tai_layer_break(layer, &tai_out_of_memory);
    layer->is_corked = is_corked;
    if (was_corked && !is_corked)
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
    layer->shutdown_pending = layer->below != NULL;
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

/* Opening, moving and closing. */

static bool attach_to_loop(struct layer *layer, ta_ctx *cx)
{
    layer->cx = cx;
    layer->notify.run = notify;
    layer->wanted_below = UINT8_MAX;
    layer->has_timer = tai_scratch_open(cx) && tai_timers_reserve(&cx->timers, 1);
    return layer->has_timer;
}

static void detach_from_loop(struct layer *layer)
{
    list_remove(&layer->notify.link);
    if (!layer->has_timer)
        return;
    tai_timers_clear(&layer->cx->timers, &layer->timer);
    tai_timers_unreserve(&layer->cx->timers, 1);
    layer->has_timer = false;
}

bool tai_layer_move(struct pipe *pipe, struct host *host)
{
    struct layer *layer = layer_of(pipe);
    bool has_moved = !layer->below || layer->below->ops->move(layer->below, host);
    layer->wanted = 0;
    layer->has_reported_break = false;
    if (host)
        return attach_to_loop(layer, host->loop) && has_moved;
    detach_from_loop(layer);
    return has_moved;
}

static void set_below(struct layer *layer, struct pipe *below)
{
    layer->below = below;
    if (below) {
        below->ready = on_below_ready;
        below->owner = layer;
    }
}

bool tai_layer_open(struct layer *layer, ta_ctx *cx, struct pipe *below)
{
    if (!attach_to_loop(layer, cx))
        return false;
    set_below(layer, below);
    return true;
}

void tai_layer_restart(struct layer *layer, struct pipe *below)
{
    tai_pipe_buffer_drop(&layer->unread, pipe_buffer_size(&layer->unread));
    tai_pipe_buffer_drop(&layer->unwritten, pipe_buffer_size(&layer->unwritten));
    if (layer->failure)
        tai_error_free(layer->failure);
    layer->failure = NULL;
    layer->wanted_below = UINT8_MAX;
    layer->has_input = layer->is_broken = layer->has_reported_break = false;
    set_below(layer, below);
}

void tai_layer_transfer(struct layer *from, struct layer *to)
{
    set_below(to, from->below);
    to->unread = from->unread;
    to->unwritten = from->unwritten;
    to->quota = from->quota;
    to->shutdown_pending = from->shutdown_pending;
    to->is_broken = from->is_broken;
    from->below = NULL;
    from->unread = from->unwritten = (struct pipe_buffer){0};
    from->quota = 0;
}

void tai_layer_close_now(struct layer *layer)
{
    if (layer->below)
        layer->below->ops->close(layer->below);
    tai_quota_leave(layer->cx, layer->quota);
    detach_from_loop(layer);
    tai_buffer_free(&layer->unread.buffer);
    tai_buffer_free(&layer->unwritten.buffer);
    if (layer->failure)
        tai_error_free(layer->failure);
}
