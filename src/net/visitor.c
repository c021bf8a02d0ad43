#include "net/visitor.h"

#include "actor/state.h"
#include "loop/bridge.h"
#include "net/net.h"
#include "rpc/quota.h"

#include <tellask/heap.h>

enum {
    PATIENCE = 6,          /* times request_ms, between requests and for a slow reader */
    LEAST_PROGRESS = 4096, /* of a body, in each request_ms */
    STEPS_AN_EVENT = 64,
};

/* Leaving. */

static void end_visit(struct visitor *visitor, bool is_abandoned)
{
    struct visit *visit = &visitor->visit;
    if (is_abandoned && visit->service && visit->service->abandon)
        visit->service->abandon(visitor);
    if (visit->listener)
        tai_listener_release(visitor->io.cx, visit->listener);
    tai_quota_leave(visitor->io.cx, visit->admission.quota);
    tai_buffer_free(&visit->bytes);
    *visit = (struct visit){0};
}

void tai_visitor_destroy(struct visitor *visitor)
{
    end_visit(visitor, true);
    list_remove(&visitor->in_net);
    list_remove(&visitor->leave.link);
    tai_account_reweigh(&visitor->account, 0);
    tai_layer_close(&visitor->io, visitor->lingers);
    tai_http_free(&visitor->request);
    tai_gate_release(visitor->gate);
    ta_free(visitor);
}

static void on_arrived(ta_ctx *cx, const struct loop_message *message)
{
    struct visitor *visitor = (struct visitor *)message->pointer;
    visitor->account.pool = &hub_of(cx)->pool;
    if (!tai_layer_move(&visitor->io.pipe, cx->host) || actor_loop(cx)->spawning.is_refused) {
        tai_visitor_destroy(visitor);
        return;
    }
    list_append(&net_of(cx)->visitors, &visitor->in_net);
    visitor->is_leaving = false;
    visitor->waiting = FOR_NOTHING;
    visitor->visit.service->run(visitor);
    tai_visitor_settle(visitor);
}

static void leave(ta_ctx *cx, struct task *task)
{
    struct visitor *visitor = container_of(task, struct visitor, leave);
    if (visitor->next_loop == 0) {
        tai_visitor_destroy(visitor);
        return;
    }
    struct loop_message message = {
        .handle = on_arrived, .target = loop_as_target(visitor->next_loop - 1), .pointer = visitor};
    list_remove(&visitor->in_net);
    tai_account_reweigh(&visitor->account, 0);
    tai_layer_move(&visitor->io.pipe, NULL);
    if (tai_bridge_send(cx, message))
        return;
    tai_layer_move(&visitor->io.pipe, cx->host);
    tai_visitor_destroy(visitor);
}

void tai_visitor_move(struct visitor *visitor, unsigned loop)
{
    visitor->is_leaving = true;
    visitor->next_loop = loop + 1;
    task_queue(&visitor->io.cx->tasks, &visitor->leave);
}

void tai_visitor_close(struct visitor *visitor)
{
    visitor->is_leaving = true;
    visitor->next_loop = 0;
    visitor->io.wanted = 0;
    task_queue(&visitor->io.cx->tasks, &visitor->leave);
}

void tai_visitor_dismiss_all(ta_ctx *cx, const struct gate *gate)
{
    list_each (node, &net_of(cx)->visitors) {
        struct visitor *visitor = container_of(node, struct visitor, in_net);
        if (visitor->gate == gate && !visitor->request.has_head && !visitor->has_polled)
            tai_visitor_close(visitor);
    }
}

void tai_visitor_close_all(ta_ctx *cx)
{
    for (struct list *node; (node = list_take(&net_of(cx)->visitors));)
        tai_visitor_destroy(container_of(node, struct visitor, in_net));
}

/* Waiting. */

static void refuse(struct visitor *visitor, unsigned status, const char *problem)
{
    struct visit *visit = &visitor->visit;
    if (visit->service && visit->service->abandon)
        visit->service->abandon(visitor);
    visit->service = NULL;
    visitor->request.is_complete = false;
    tai_response_refuse(visitor, status, "%s", problem);
}

static void on_timeout(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    struct visitor *visitor = container_of(timer, struct visitor, io.timer);
    enum waiting waiting = visitor->waiting;
    visitor->waiting = FOR_NOTHING;
    if (visitor->is_leaving)
        return;
    if (waiting == FOR_BODY && visitor->visit.progress >= LEAST_PROGRESS)
        tai_visitor_settle(visitor);
    else if (waiting == FOR_BODY || (waiting == FOR_HEAD && visitor->request.head.size > 0))
        refuse(visitor, 408, "the request came too slowly (option request_ms)");
    else
        tai_visitor_close(visitor);
}

static enum waiting waiting_of(const struct visitor *visitor)
{
    if (layer_is_congested(&visitor->io))
        return FOR_READER;
    if (visitor->visit.is_running)
        return FOR_NOTHING;
    if (visitor->request.has_head)
        return FOR_BODY;
    return visitor->request.framing > 0 || visitor->waiting == FOR_HEAD ? FOR_HEAD : FOR_REQUEST;
}

static void wait_for(struct visitor *visitor, enum waiting waiting)
{
    ta_ctx *cx = visitor->io.cx;
    uint64_t times = waiting == FOR_REQUEST || waiting == FOR_READER ? PATIENCE : 1;
    if (waiting == visitor->waiting)
        return;
    visitor->waiting = waiting;
    visitor->visit.progress = 0;
    if (waiting == FOR_NOTHING)
        tai_timers_clear(&cx->timers, &visitor->io.timer);
    else
        tai_timers_set(&cx->timers, &visitor->io.timer,
                       tai_loop_later(cx, times * cx->options.request_ms), on_timeout);
}

static void weigh(struct visitor *visitor)
{
    const struct http_reader *request = &visitor->request;
    size_t weight = sizeof *visitor + request->head.capacity + inflater_weight(request->inflater) +
                    visitor->visit.bytes.capacity + tai_layer_weight(&visitor->io);
    if (weight != visitor->account.weight)
        tai_account_reweigh(&visitor->account, weight);
}

/* While a request runs, reading only shows whether the peer has hung up. */
void tai_visitor_settle(struct visitor *visitor)
{
    struct layer *io = &visitor->io;
    weigh(visitor);
    if (visitor->is_leaving)
        return;
    wait_for(visitor, waiting_of(visitor));
    bool reads = visitor->visit.is_running ? backlog_size(&io->unread) == 0 && !visitor->has_ended
                                           : !layer_is_congested(io);
    io->has_input =
        !visitor->visit.is_running && (visitor->has_ended || visitor->request.is_complete);
    tai_layer_want(&io->pipe, (reads ? PIPE_READ : 0U) | (layer_is_congested(io) ? PIPE_WRITE : 0U),
                   NULL);
}

void tai_visitor_finish(struct visitor *visitor)
{
    if (visitor->visit.closes) {
        visitor->lingers = !visitor->request.is_complete || backlog_size(&visitor->io.unread) > 0 ||
                           visitor->request.keeps_alive || !visitor->visit.is_running;
        tai_visitor_close(visitor);
    }
    end_visit(visitor, false);
    tai_http_reset(&visitor->request);
    if (visitor->waiting != FOR_READER)
        visitor->waiting = FOR_NOTHING;
    tai_visitor_settle(visitor);
}

/* Reading. */

static bool take_body(struct http_reader *request, struct span piece)
{
    struct visitor *visitor = container_of(request, struct visitor, request);
    visitor->visit.progress += piece.size;
    return visitor->visit.service->take_body(visitor, piece);
}

void tai_visitor_serve(struct visitor *visitor, const struct service *service, size_t max_body)
{
    struct http_reader *request = &visitor->request;
    visitor->visit.service = service;
    if (!tai_http_allow_body(request, max_body, visitor->visit.listener->url.compresses))
        refuse(visitor, request->fault, request->problem);
    else if (http_field(request, FIELD_EXPECT).bytes && !request->is_complete && !request->is_old)
        tai_layer_send(&visitor->io, span_of("HTTP/1.1 100 Continue\r\n\r\n"), false);
}

/* False if there is none now. */
static bool get_input(struct visitor *visitor, struct span *in)
{
    struct error error;
    ptrdiff_t size = tai_layer_peek(&visitor->io, in, &error);
    visitor->has_ended |= size == 0;
    if (size == PIPE_FAILED && error.view.code != TA_ELOST)
        ta_log(visitor->io.cx, "%s: %s; closing", visitor->peer.address, error.view.message);
    if (size == PIPE_FAILED)
        tai_visitor_close(visitor);
    return size > 0;
}

/* Some clients send a line's end after a body. Kept, it would hide their hanging up. */
static void keep_ahead(struct visitor *visitor, struct span in)
{
    while (in.size > 0 && (*span_text(in) == '\r' || *span_text(in) == '\n'))
        in = span_from(in, 1);
    tai_layer_keep(&visitor->io, in);
}

static void read_request(struct visitor *visitor)
{
    struct http_reader *request = &visitor->request;
    struct span in = backlog_bytes(&visitor->io.unread);
    if (!request->is_complete && !get_input(visitor, &in)) {
        if (visitor->has_ended && request->head.size > 0 && !visitor->is_leaving)
            refuse(visitor, 400, "the request is cut off");
        else if (visitor->has_ended)
            tai_visitor_close(visitor);
        return;
    }
    enum http_event event = tai_http_read(request, &in);

    /* The body usually comes with the head, and need not be put aside. */
    if (event == READ_HEAD && !request->upgrades) {
        tai_request_begin(visitor);
        event = visitor->visit.service ? tai_http_read(request, &in) : READ_MORE;
    }
    if (event == READ_END)
        keep_ahead(visitor, in);
    else
        tai_layer_keep(&visitor->io, in);
    if (event == READ_HEAD) {
        tai_request_begin(visitor);
    } else if (event == READ_END) {
        visitor->visit.is_running = true;
        visitor->visit.service->run(visitor);
    } else if (event == READ_FAULT) {
        refuse(visitor, request->fault, request->problem);
    }
}

static void look_for_hang_up(struct visitor *visitor)
{
    const struct service *service = visitor->visit.service;
    struct span in;
    if (get_input(visitor, &in))
        keep_ahead(visitor, in);
    else if (visitor->has_ended && service->hang_up)
        service->hang_up(visitor);
}

static bool takes_input(const struct visitor *visitor)
{
    return !visitor->is_leaving && !visitor->visit.is_running && !layer_is_congested(&visitor->io);
}

static void on_http(void *owner, unsigned events)
{
    struct visitor *visitor = owner;
    const struct visit *visit = &visitor->visit;
    ta_ctx *cx = visitor->io.cx;
    visitor->heard_at = cx->host->tick(cx->host);
    if (unlikely(cx->memory.is_overfull))
        events &= ~(unsigned)PIPE_READ;
    if ((events & PIPE_WRITE) && !visitor->is_leaving) {
        wait_for(visitor, FOR_NOTHING);
        if (visit->is_running && visit->service->write_more)
            visit->service->write_more(visitor);
    }
    if ((events & PIPE_READ) && visit->is_running && !visitor->is_leaving)
        look_for_hang_up(visitor);
    bool has_input = events & PIPE_READ;
    for (int i = 0; i < STEPS_AN_EVENT && has_input && takes_input(visitor); i++) {
        read_request(visitor);
        has_input = backlog_size(&visitor->io.unread) > 0 || visitor->request.is_complete;
    }
    if (visitor->io.is_broken)
        tai_visitor_close(visitor);
    tai_visitor_settle(visitor);
}

/* Without HTTP, it is here only for the handshake of TLS. */
static void on_handshake(void *owner, unsigned events)
{
    (void)events;
    struct visitor *visitor = owner;
    struct pipe *pipe = visitor->io.below;
    struct admission admission = {.quota = visitor->io.quota};
    struct error error;
    if (visitor->is_leaving)
        return;
    tai_visitor_close(visitor);
    if (pipe->ops->connected(pipe, &error) != TA_OK) {
        if (error.view.code != TA_ELOST)
            ta_log(visitor->io.cx, "%s: %s; closing", visitor->peer.address, error.view.message);
        return;
    }
    visitor->io.below = NULL;
    visitor->io.quota = 0;
    pipe->ops->peer(pipe, &admission.peer);
    tai_listener_admit_at(visitor->io.cx, visitor->gate, pipe, &admission);
}

void tai_visitor_open(ta_ctx *cx, struct gate *gate, struct pipe *pipe,
                      const struct admission *admission)
{
    struct visitor *visitor = gate->has_closed ? NULL : tai_alloc_zeroed(sizeof *visitor);
    if (!visitor || !tai_layer_open(&visitor->io, cx, pipe)) {
        ta_free(visitor);
        tai_quota_leave(cx, admission->quota);
        pipe->ops->close(pipe);
        return;
    }
    gate->users++;
    visitor->gate = gate;
    visitor->peer = admission->peer;
    visitor->io.quota = admission->quota;
    visitor->io.timer.is_weak = gate->is_monitors;
    visitor->io.pipe = (struct pipe){.ready = on_http, .owner = visitor};
    visitor->request.max_head = cx->options.limits.max_head_bytes;
    visitor->request.take_body = take_body;
    visitor->leave.run = leave;
    list_append(&net_of(cx)->visitors, &visitor->in_net);
    visitor->account = (struct account){.pool = &hub_of(cx)->pool, .counted = true};
    visitor->heard_at = cx->host->tick(cx->host);
    weigh(visitor);
    wait_for(visitor, FOR_HEAD);
    if (gate->url.scheme == SCHEME_HTTP) {
        tai_visitor_settle(visitor);
        return;
    }
    pipe->ready = on_handshake;
    pipe->owner = visitor;
    pipe->ops->want(pipe, PIPE_WRITE, &cx->error);
}
