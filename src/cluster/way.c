/*
 * A way: how one caller reaches an instance. It asks for a tunnel each tick, until one is accepted.
 *
 * A given instance that does not answer may only be moving to another server, so it has a while
 * before it counts as gone; less if NATS says that nobody is there, than if it says nothing. Where
 * a wildcard subscriber keeps NATS from saying so, silence counts for more.
 */
#include "cluster/cluster.h"
#include "cluster/tunnel.h"

#include <stdio.h>
#include <tellask/heap.h>

enum { SILENCE_WEIGHT = 1, OVERHEARD_WEIGHT = 2, ABSENCE_WEIGHT = 4, GONE_WEIGHT = 20 };

struct way {
    struct patron patron;
    struct keeper keeper;
    struct pigeonhole hole; /* while it dials */
    struct service_dialer *dialer;
    char service[SUBJECT_ROOM];
    char subject[2 * SUBJECT_ROOM];
    unsigned suspicion;
    bool was_answered; /* since the last tick */

    struct task report;
    struct pipe *pipe; /* the outcome; or else */
    ta_error *error;
};

static struct way *way_of(struct patron *patron)
{
    return container_of(patron, struct way, patron);
}

/* Outcomes. */

static void report(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct way *way = container_of(task, struct way, report);
    struct pipe *pipe = way->pipe;
    ta_error *error = way->error;
    way->pipe = NULL;
    way->error = NULL;
    way->dialer->done(way->dialer, pipe, error);
    if (error)
        tai_error_free(error);
}

static void conclude(struct way *way, const ta_error *error)
{
    tai_broker_close_hole(way->patron.broker, &way->hole);
    way->keeper.is_overheard = false;
    way->error = error ? tai_error_copy(error) : NULL;
    task_queue(&way->dialer->cx->tasks, &way->report);
}

static void suspect(struct way *way, unsigned weight)
{
    uint64_t instance = way->dialer->instance;
    struct error error;
    way->suspicion += weight;
    if (!instance && weight == ABSENCE_WEIGHT)
        tai_error_set(&error, TA_ENOTSENT, "the service %s has no instance", way->service);
    else if (way->suspicion < GONE_WEIGHT)
        return;
    else if (!instance)
        tai_error_set(&error, TA_EDEADLINE, "no instance of %s answers", way->service);
    else
        tai_error_set(&error, TA_ENOACTOR, "the instance %016" PRIx64 " of %s has gone", instance,
                      way->service);
    conclude(way, &error.view);
}

static void on_answer(struct pigeonhole *hole, const struct operation *message)
{
    struct way *way = container_of(hole, struct way, hole);
    struct service_dialer *dialer = way->dialer;
    struct header header;
    if (message->status == STATUS_NO_RESPONDERS) {
        way->was_answered = true;
        suspect(way, ABSENCE_WEIGHT);
    } else if (tai_header_read(message, &header) && header.kind == KIND_ACCEPT && header.offset &&
               message->reply.size > 0) {
        dialer->instance = header.offset;
        way->pipe =
            tai_tunnel_enter(way->patron.broker, &way->keeper, message->reply, header.offset);
        conclude(way, way->pipe ? NULL : &tai_out_of_memory);
    }
}

/* Dialing. */

static void knock(struct patron *patron)
{
    struct way *way = way_of(patron);
    if (way->hole.is_open)
        tai_header_write(
            tai_broker_publish(patron->broker, span_of(way->subject), &way->hole, HEADER_BYTES),
            (struct header){.kind = KIND_OPEN, .offset = TUNNEL_VERSION});
}

static void tick(struct patron *patron)
{
    struct way *way = way_of(patron);
    if (!way->hole.is_open || !broker_is_open(patron->broker))
        return;
    if (!way->was_answered)
        suspect(way, way->keeper.is_overheard ? OVERHEARD_WEIGHT : SILENCE_WEIGHT);
    way->was_answered = false;
    knock(patron);
}

static void on_lost(struct patron *patron)
{
    way_of(patron)->suspicion = 0;
}

static void on_failed(struct patron *patron, const ta_error *why)
{
    if (way_of(patron)->hole.is_open)
        conclude(way_of(patron), why);
}

static void peer_leaves(struct keeper *keeper)
{
    struct service_dialer *dialer = container_of(keeper, struct way, keeper)->dialer;
    dialer->instance_leaves(dialer);
}

static bool awaits(struct keeper *keeper)
{
    struct service_dialer *dialer = container_of(keeper, struct way, keeper)->dialer;
    return dialer->awaits(dialer);
}

static struct way *open_way(struct service_dialer *dialer, const struct url *url)
{
    static const struct patron_ops ops = {
        .opened = knock, .lost = on_lost, .failed = on_failed, .tick = tick};
    struct broker *broker = tai_cluster_broker(dialer->cx, url, false);
    struct way *way = broker ? tai_alloc_zeroed(sizeof *way) : NULL;
    if (!way)
        return NULL;
    way->dialer = dialer;
    way->hole.receive = on_answer;
    way->report.run = report;
    way->keeper.peer_leaves = peer_leaves;
    way->keeper.awaits = awaits;
    way->keeper.resumes = url->may_resume && url->dialect != DIALECT_PLAIN;
    keeper_init(&way->keeper);
    snprintf(way->service, sizeof way->service, "%s", url->place);
    way->patron.subject = way->subject;
    tai_broker_join(broker, &way->patron, &ops);
    return way;
}

static void forget_dial(struct way *way)
{
    list_remove(&way->report.link);
    tai_broker_close_hole(way->patron.broker, &way->hole);
    if (way->pipe)
        way->pipe->ops->close(way->pipe);
    if (way->error)
        tai_error_free(way->error);
    way->pipe = NULL;
    way->error = NULL;
    tai_tunnel_release_all(&way->keeper);
}

void tai_way_dial(struct service_dialer *dialer, const struct url *url)
{
    if (!dialer->way && !(dialer->way = open_way(dialer, url))) {
        dialer->done(dialer, NULL, &tai_out_of_memory);
        return;
    }
    struct way *way = dialer->way;
    struct broker *broker = way->patron.broker;
    forget_dial(way);
    if (dialer->instance)
        snprintf(way->subject, sizeof way->subject, INSTANCE_SUBJECT, way->service,
                 dialer->instance);
    else
        snprintf(way->subject, sizeof way->subject, SERVICE_SUBJECT, way->service);
    way->suspicion = 0;
    way->was_answered = true;
    if (broker->is_inbox_forbidden && broker_is_open(broker))
        conclude(way, &broker->connection.trouble.view);
    else if (tai_broker_open_hole(broker, &way->hole))
        knock(&way->patron);
    else
        conclude(way, &tai_out_of_memory);
}

void tai_way_hang_up(struct service_dialer *dialer)
{
    struct way *way = dialer->way;
    forget_dial(way);
    tai_broker_leave(&way->patron);
    ta_free(way);
    dialer->way = NULL;
}
