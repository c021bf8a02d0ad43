/*
 * Presents a connected socket as an acceptor with one peer. So the server treats that peer like any
 * other, with TLS, HTTP and all its checks.
 *
 * - Once the pipe has closed or left the loop, accepting returns TA_ELOST.
 * - The pipe and the acceptor may be closed in either order.
 */
#include "base/buffer.h"
#include "io/socket.h"

#include <tellask/heap.h>

struct single_acceptor {
    struct acceptor acceptor;
    struct watch watch; /* it has no descriptor, and is only ever eager */
    struct pipe_observer observer;
    struct pipe *pipe; /* NULL once it has gone */
    bool is_accepted;
    bool is_wanted;
};

static struct single_acceptor *single_of(struct acceptor *acceptor)
{
    return container_of(acceptor, struct single_acceptor, acceptor);
}

static void update(struct single_acceptor *self)
{
    tai_watch_set_eager(&self->watch, self->is_wanted && (!self->is_accepted || !self->pipe));
}

static int accept_peer(struct acceptor *acceptor, struct pipe **pipe, struct error *error)
{
    struct single_acceptor *self = single_of(acceptor);
    *pipe = self->is_accepted ? NULL : self->pipe;
    self->is_accepted = true;
    self->is_wanted &= self->pipe != NULL;
    update(self);
    return self->pipe ? TA_OK : tai_error_set(error, TA_ELOST, "the connection has ended");
}

static int want(struct acceptor *acceptor, bool wanted, struct error *error)
{
    (void)error;
    single_of(acceptor)->is_wanted = wanted;
    update(single_of(acceptor));
    return TA_OK;
}

static void fire(struct watch *watch, uint32_t events)
{
    (void)events;
    struct acceptor *acceptor = &container_of(watch, struct single_acceptor, watch)->acceptor;
    acceptor->ready(acceptor->owner);
}

static void on_pipe_gone(struct pipe_observer *observer)
{
    struct single_acceptor *self = container_of(observer, struct single_acceptor, observer);
    self->pipe = NULL;
    self->acceptor.descriptor = -1;
    update(self);
}

static void close_acceptor(struct acceptor *acceptor)
{
    struct single_acceptor *self = single_of(acceptor);
    if (self->pipe)
        tai_socket_observe(self->pipe, NULL);
    if (self->pipe && !self->is_accepted)
        self->pipe->ops->close(self->pipe);
    tai_watch_stop(&self->watch);
    ta_free(self);
}

int tai_single_acceptor_open(struct system *system, int descriptor, const struct inherited *socket,
                             struct acceptor **acceptor, struct error *error)
{
    static const struct acceptor_ops ops = {accept_peer, want, close_acceptor};
    struct single_acceptor *self = ta_alloc(sizeof *self);
    if (!self)
        return tai_error_no_memory(error);
    *self = (struct single_acceptor){
        .acceptor = {.ops = &ops, .name = "", .descriptor = descriptor, .is_single = true},
        .watch = {.system = system, .fire = fire, .descriptor = -1},
        .observer = {on_pipe_gone}};
    int status = tai_socket_take(system, descriptor, socket, false, &self->pipe, error);
    if (status != TA_OK) {
        ta_free(self);
        return status;
    }
    tai_socket_observe(self->pipe, &self->observer);
    *acceptor = &self->acceptor;
    return TA_OK;
}
