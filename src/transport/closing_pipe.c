#include "transport/closing_pipe.h"

#include "rpc/state.h"
#include "transport/state.h"

#include <tellask/heap.h>

enum { LINGER_MS = 1000 };

void tai_closing_pipe_free(struct closing_pipe *self)
{
    list_remove(&self->in_loop);
    tai_account_set_transport_bytes(&self->account, 0);
    tai_layer_close_now(&self->layer);
    ta_free(self);
}

static void on_timeout(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    tai_closing_pipe_free(container_of(timer, struct closing_pipe, layer.timer));
}

static void on_ready(void *owner, unsigned events)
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
        tai_closing_pipe_free(self);
        return;
    }
    if (events & PIPE_WRITE) {
        layer->wanted &= (uint8_t)~PIPE_WRITE;
        tai_layer_shut_down(layer);
        tai_timers_set(&layer->cx->timers, &layer->timer, tai_loop_later(layer->cx, LINGER_MS),
                       on_timeout);
    }
    tai_layer_update(layer);
}

static void open_closing_pipe(struct layer *layer, bool lingers)
{
    ta_ctx *cx = layer->cx;
    struct closing_pipe *self = tai_alloc_zeroed(sizeof *self);
    if (!self || !tai_layer_open(&self->layer, cx, NULL)) {
        ta_free(self);
        return;
    }
    tai_layer_transfer(layer, &self->layer);
    self->layer.pipe = (struct pipe){.ready = on_ready, .owner = self};
    self->layer.timer.is_weak = layer->timer.is_weak;
    self->lingers = lingers;
    self->account = (struct account){.pool = &rpc_loop(cx)->pool, .counted = true};
    tai_account_set_transport_bytes(&self->account, sizeof *self + tai_layer_memory(&self->layer));
    list_append(&transport_loop(cx)->closing_pipes, &self->in_loop);
    tai_timers_set(&cx->timers, &self->layer.timer, tai_loop_later(cx, cx->options.request_ms),
                   on_timeout);
    tai_layer_want(&self->layer.pipe, PIPE_READ | PIPE_WRITE, NULL);
}

void tai_layer_close(struct layer *layer, bool lingers)
{
    layer->is_corked = false;
    if (layer->below && layer->has_timer && !layer->is_broken &&
        (lingers || pipe_buffer_size(&layer->unwritten) > 0))
        open_closing_pipe(layer, lingers);
    tai_layer_close_now(layer);
}

bool tai_closing_pipe_all_flushed(ta_ctx *cx)
{
    list_each (node, &transport_loop(cx)->closing_pipes)
        if (layer_is_congested(&container_of(node, struct closing_pipe, in_loop)->layer))
            return false;
    return true;
}

void tai_closing_pipe_free_all(ta_ctx *cx)
{
    for (struct list *node; (node = list_take(&transport_loop(cx)->closing_pipes));)
        tai_closing_pipe_free(container_of(node, struct closing_pipe, in_loop));
}
