#include "cluster/dialer.h"

#include "cluster/cluster.h"
#include "cluster/tunnel.h"

#include <stdio.h>
#include <tellask/heap.h>

enum { SILENCE_WEIGHT = 1, WILDCARD_WEIGHT = 2, ABSENCE_WEIGHT = 4, GONE_WEIGHT = 20 };

struct nats_dialer {
    struct broker_user user;
    struct tunnel_owner owner;
    struct reply_inbox inbox; /* open while it dials */
    struct service_dialer *dialer;
    char service[SUBJECT_ROOM];
    char subject[2 * SUBJECT_ROOM];
    unsigned score;
    bool was_answered; /* since the last tick */

    struct task report;
    struct pipe *pipe; /* the outcome is this or `error` */
    ta_error *error;
};

static struct nats_dialer *dialer_of(struct broker_user *user)
{
    return container_of(user, struct nats_dialer, user);
}

/* Outcomes. */

static void report(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct nats_dialer *self = container_of(task, struct nats_dialer, report);
    struct pipe *pipe = self->pipe;
    ta_error *error = self->error;
    self->pipe = NULL;
    self->error = NULL;
    self->dialer->done(self->dialer, pipe, error);
    if (error)
        tai_error_free(error);
}

static void finish(struct nats_dialer *self, const ta_error *error)
{
    tai_broker_close_inbox(self->user.broker, &self->inbox);
    self->owner.has_wildcard_subscriber = false;
    self->error = error ? tai_error_copy(error) : NULL;
    task_queue(broker_user_loop(&self->user)->tasks, &self->report);
}

static void count_failure(struct nats_dialer *self, unsigned weight)
{
    uint64_t instance = self->dialer->instance;
    struct error error;
    self->score += weight;
    if (!instance && weight == ABSENCE_WEIGHT)
        tai_error_set(&error, TA_ENOTSENT, "the service %s has no instance", self->service);
    else if (self->score < GONE_WEIGHT)
        return;
    else if (!instance)
        tai_error_set(&error, TA_EDEADLINE, "no instance of %s answers", self->service);
    else
        tai_error_set(&error, TA_ENOACTOR, "the instance %016" PRIx64 " of %s has gone", instance,
                      self->service);
    finish(self, &error.view);
}

static void on_answer(struct reply_inbox *inbox, const struct operation *message)
{
    struct nats_dialer *self = container_of(inbox, struct nats_dialer, inbox);
    struct service_dialer *dialer = self->dialer;
    struct tunnel_header header;
    if (message->status == STATUS_NO_RESPONDERS) {
        self->was_answered = true;
        count_failure(self, ABSENCE_WEIGHT);
    } else if (tai_tunnel_header_read(message, &header) && header.kind == KIND_ACCEPT &&
               header.offset && message->reply.size > 0) {
        dialer->instance = header.offset;
        self->pipe =
            tai_tunnel_connect(self->user.broker, &self->owner, message->reply, header.offset);
        finish(self, self->pipe ? NULL : &tai_out_of_memory);
    }
}

/* Dialing. */

static void send_open(struct broker_user *user)
{
    struct nats_dialer *self = dialer_of(user);
    if (self->inbox.is_open)
        tai_tunnel_header_write(
            tai_broker_publish(user->broker, span_of(self->subject), &self->inbox, HEADER_BYTES),
            (struct tunnel_header){.kind = KIND_OPEN, .offset = TUNNEL_VERSION});
}

static void tick(struct broker_user *user)
{
    struct nats_dialer *self = dialer_of(user);
    if (!self->inbox.is_open || !broker_is_open(user->broker))
        return;
    if (!self->was_answered)
        count_failure(self, self->owner.has_wildcard_subscriber ? WILDCARD_WEIGHT : SILENCE_WEIGHT);
    self->was_answered = false;
    send_open(user);
}

static void on_lost(struct broker_user *user)
{
    dialer_of(user)->score = 0;
}

static void on_failed(struct broker_user *user, const ta_error *why)
{
    if (dialer_of(user)->inbox.is_open)
        finish(dialer_of(user), why);
}

static void peer_leaves(struct tunnel_owner *owner)
{
    struct service_dialer *dialer = container_of(owner, struct nats_dialer, owner)->dialer;
    dialer->instance_leaves(dialer);
}

static bool expects_input(struct tunnel_owner *owner)
{
    struct service_dialer *dialer = container_of(owner, struct nats_dialer, owner)->dialer;
    return dialer->expects_input(dialer);
}

static struct nats_dialer *open_dialer(struct service_dialer *dialer, const struct url *url)
{
    static const struct broker_user_ops ops = {
        .opened = send_open, .lost = on_lost, .failed = on_failed, .tick = tick};
    struct broker *broker = tai_cluster_broker(dialer->cx, url, false);
    struct nats_dialer *self = broker ? tai_alloc_zeroed(sizeof *self) : NULL;
    if (!self)
        return NULL;
    self->dialer = dialer;
    self->inbox.receive = on_answer;
    self->report.run = report;
    self->owner.peer_leaves = peer_leaves;
    self->owner.expects_input = expects_input;
    self->owner.resumes = url->may_resume && url->dialect_choice != DIALECT_PLAIN;
    tunnel_owner_init(&self->owner);
    snprintf(self->service, sizeof self->service, "%s", url->place);
    self->user.subject = self->subject;
    tai_broker_join(broker, &self->user, &ops);
    return self;
}

static void forget_dial(struct nats_dialer *self)
{
    list_remove(&self->report.link);
    tai_broker_close_inbox(self->user.broker, &self->inbox);
    if (self->pipe)
        self->pipe->ops->close(self->pipe);
    if (self->error)
        tai_error_free(self->error);
    self->pipe = NULL;
    self->error = NULL;
    tai_tunnel_release_all(&self->owner);
}

void tai_dialer_dial(struct service_dialer *dialer, const struct url *url)
{
    if (!dialer->state && !(dialer->state = open_dialer(dialer, url))) {
        dialer->done(dialer, NULL, &tai_out_of_memory);
        return;
    }
    struct nats_dialer *self = dialer->state;
    struct broker *broker = self->user.broker;
    forget_dial(self);
    if (dialer->instance)
        snprintf(self->subject, sizeof self->subject, INSTANCE_SUBJECT, self->service,
                 dialer->instance);
    else
        snprintf(self->subject, sizeof self->subject, SERVICE_SUBJECT, self->service);
    self->score = 0;
    self->was_answered = true;
    if (broker->is_inbox_forbidden && broker_is_open(broker))
        finish(self, &broker->connection.last_error.view);
    else if (tai_broker_open_inbox(broker, &self->inbox))
        send_open(&self->user);
    else
        finish(self, &tai_out_of_memory);
}

void tai_dialer_hang_up(struct service_dialer *dialer)
{
    struct nats_dialer *self = dialer->state;
    forget_dial(self);
    tai_broker_leave(&self->user);
    ta_free(self);
    dialer->state = NULL;
}
