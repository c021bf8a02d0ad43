#include "cluster/roster.h"

#include <stdio.h>

enum { UNANSWERED_TICKS = 8 };

static struct roster *roster_of(struct patron *patron)
{
    return container_of(patron, struct roster, patron);
}

static void on_settled(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    struct roster *roster = container_of(timer, struct roster, settling);
    roster->is_settled = true;
    roster->ops->settled(roster);
}

static void settle_in(struct roster *roster, uint64_t nanoseconds)
{
    ta_ctx *cx = patron_cx(&roster->patron);
    if (!roster->is_settled && !timer_is_set(&roster->settling))
        tai_timers_set(&cx->timers, &roster->settling, loop_now(cx) + nanoseconds, on_settled);
}

static void hear(struct roster *roster, const struct operation *message)
{
    ta_codec *json = roster->patron.broker->connection.json;
    ta_instance instance;
    uint8_t id[sizeof(uint64_t)];
    if (ta_decode(json, ta_instance, ((ta_bytes){message->body.bytes, message->body.size}),
                  &instance) == TA_OK &&
        tai_hex_read(span_of(instance.id), id, sizeof id) && load_be64(id) != 0 &&
        tai_url_is_name(instance.service, false)) {
        tai_headcount_know(&roster->headcount, load_be64(id));
        roster->ops->heard(roster, &instance, load_be64(id));
    }
}

/* The others get as long again as the first answer took, and a margin. */
static void on_answer(struct pigeonhole *hole, const struct operation *message)
{
    struct roster *roster = container_of(hole, struct roster, hole);
    uint64_t took = size_min(loop_now(patron_cx(&roster->patron)) - roster->asked_at, SECOND);
    settle_in(roster, took + roster->settling_ms * MILLISECOND);
    hear(roster, message);
}

static void on_news(struct subscription *subscription, const struct operation *message)
{
    hear(roster_of(subscription->patron), message);
}

void tai_roster_ask(struct roster *roster)
{
    roster->asked_at = loop_now(patron_cx(&roster->patron));
    tai_broker_publish(roster->patron.broker, span_of(roster->census_subject), &roster->hole, 0);
}

static void on_opened(struct patron *patron)
{
    tai_roster_ask(roster_of(patron));
    tai_headcount_begin_round(&roster_of(patron)->headcount);
}

static void complete(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct roster *roster = container_of(task, struct roster, completion);
    roster->is_complete = true;
    roster->ops->settled(roster);
}

static void on_counted(struct headcount *count)
{
    struct roster *roster = container_of(count, struct roster, headcount);
    task_queue(&patron_cx(&roster->patron)->tasks, &roster->completion);
}

void tai_roster_count(struct roster *roster, const char *service, unsigned ticks)
{
    tai_headcount_start(&roster->headcount, service, ticks);
    tai_headcount_begin_round(&roster->headcount);
}

static void on_failed(struct patron *patron, const ta_error *why)
{
    roster_of(patron)->ops->failed(roster_of(patron), why);
}

static void tick(struct patron *patron)
{
    struct roster *roster = roster_of(patron);
    if (broker_is_open(patron->broker) && ++roster->silent_ticks == UNANSWERED_TICKS)
        settle_in(roster, 0);
    if (broker_is_open(patron->broker) && tai_headcount_tick(&roster->headcount))
        on_opened(patron);
    if (roster->ops->tick)
        roster->ops->tick(roster);
}

static bool is_flushed(struct patron *patron)
{
    return !roster_of(patron)->ops->is_flushed ||
           roster_of(patron)->ops->is_flushed(roster_of(patron));
}

static void end(struct patron *patron)
{
    roster_of(patron)->ops->end(roster_of(patron));
}

bool tai_roster_open(struct roster *roster, ta_ctx *cx, const struct url *url,
                     const struct roster_ops *ops, uint32_t settling_ms)
{
    static const struct patron_ops patron_ops = {.opened = on_opened,
                                                 .failed = on_failed,
                                                 .tick = tick,
                                                 .is_flushed = is_flushed,
                                                 .end = end};
    struct broker *broker = tai_cluster_broker(cx, url, false);
    if (!broker || !tai_timers_reserve(&cx->timers))
        return !tai_error_no_memory(&cx->error);
    snprintf(roster->census_subject, SUBJECT_ROOM, CENSUS_SUBJECT "%s%s", *url->place ? "." : "",
             url->place);
    snprintf(roster->news_subject, SUBJECT_ROOM, NEWS_SUBJECT, url->place);
    roster->ops = ops;
    roster->settling_ms = settling_ms;
    roster->patron.subject = roster->census_subject;
    roster->hole.receive = on_answer;
    roster->headcount = (struct headcount){.broker = broker, .done = on_counted};
    roster->completion.run = complete;
    roster->news = (struct subscription){
        .patron = &roster->patron, .subject = roster->news_subject, .receive = on_news};
    tai_broker_join(broker, &roster->patron, &patron_ops);
    if (!tai_broker_open_hole(broker, &roster->hole) ||
        (*url->place && !tai_broker_subscribe(&roster->news))) {
        tai_roster_close(roster);
        return !tai_error_no_memory(&cx->error);
    }
    tai_roster_ask(roster);
    return true;
}

void tai_roster_close(struct roster *roster)
{
    ta_ctx *cx = patron_cx(&roster->patron);
    tai_timers_clear(&cx->timers, &roster->settling);
    tai_timers_unreserve(&cx->timers);
    tai_headcount_stop(&roster->headcount);
    list_remove(&roster->completion.link);
    tai_broker_unsubscribe(&roster->news);
    tai_broker_close_hole(roster->patron.broker, &roster->hole);
    tai_broker_leave(&roster->patron);
}
