#include "cluster/discovery.h"

#include <stdio.h>

enum { UNANSWERED_TICKS = 8 };

static struct discovery *discovery_of(struct broker_user *user)
{
    return container_of(user, struct discovery, user);
}

static void on_answer_timeout(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    struct discovery *discovery = container_of(timer, struct discovery, answer_timer);
    discovery->has_prompt_instances = true;
    discovery->ops->progressed(discovery);
}

static void await_answers(struct discovery *discovery, uint64_t nanoseconds)
{
    const struct plugin_loop *loop = broker_user_loop(&discovery->user);
    if (!discovery->has_prompt_instances && !timer_is_set(&discovery->answer_timer))
        tai_timers_set(loop->timers, &discovery->answer_timer, ta_now(loop->cx) + nanoseconds,
                       on_answer_timeout);
}

static void handle_description(struct discovery *discovery, const struct operation *message)
{
    ta_codec *json = discovery->user.broker->connection.json;
    ta_instance instance;
    uint8_t id[sizeof(uint64_t)];
    if (ta_decode(json, ta_instance, ((ta_bytes){message->body.bytes, message->body.size}),
                  &instance) == TA_OK &&
        tai_hex_read(span_of(instance.id), id, sizeof id) && load_be64(id) != 0 &&
        tai_url_is_name(instance.service, false)) {
        tai_sampler_add_known(&discovery->sampler, load_be64(id));
        discovery->ops->found(discovery, &instance, load_be64(id));
    }
}

/* After the first answer, the others get as long again as that took, plus the margin. */
static void on_answer(struct reply_inbox *inbox, const struct operation *message)
{
    struct discovery *discovery = container_of(inbox, struct discovery, inbox);
    uint64_t took =
        u64_min(ta_now(broker_user_loop(&discovery->user)->cx) - discovery->asked_at, SECOND);
    await_answers(discovery, took + discovery->margin_ms * MILLISECOND);
    handle_description(discovery, message);
}

static void on_announcement(struct subscription *subscription, const struct operation *message)
{
    handle_description(discovery_of(subscription->user), message);
}

void tai_discovery_ask(struct discovery *discovery)
{
    discovery->asked_at = ta_now(broker_user_loop(&discovery->user)->cx);
    tai_broker_publish(discovery->user.broker, span_of(discovery->request_subject),
                       &discovery->inbox, 0);
}

static void on_opened(struct broker_user *user)
{
    tai_discovery_ask(discovery_of(user));
    tai_sampler_begin_round(&discovery_of(user)->sampler);
}

static void complete(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct discovery *discovery = container_of(task, struct discovery, completion);
    discovery->has_all_instances = true;
    discovery->ops->progressed(discovery);
}

static void on_sampled(struct sampler *sampler)
{
    struct discovery *discovery = container_of(sampler, struct discovery, sampler);
    task_queue(broker_user_loop(&discovery->user)->tasks, &discovery->completion);
}

void tai_discovery_find_all(struct discovery *discovery, const char *service, unsigned ticks)
{
    tai_sampler_start(&discovery->sampler, service, ticks);
    tai_sampler_begin_round(&discovery->sampler);
}

static void on_failed(struct broker_user *user, const ta_error *why)
{
    discovery_of(user)->ops->failed(discovery_of(user), why);
}

static void tick(struct broker_user *user)
{
    struct discovery *discovery = discovery_of(user);
    if (broker_is_open(user->broker) && ++discovery->silent_ticks == UNANSWERED_TICKS)
        await_answers(discovery, 0);
    if (broker_is_open(user->broker) && tai_sampler_tick(&discovery->sampler))
        on_opened(user);
    if (discovery->ops->tick)
        discovery->ops->tick(discovery);
}

static bool is_flushed(struct broker_user *user)
{
    return !discovery_of(user)->ops->is_flushed ||
           discovery_of(user)->ops->is_flushed(discovery_of(user));
}

static void end(struct broker_user *user)
{
    discovery_of(user)->ops->end(discovery_of(user));
}

bool tai_discovery_open(struct discovery *discovery, ta_ctx *cx, const struct url *url,
                        const struct discovery_ops *ops, uint32_t margin_ms)
{
    static const struct broker_user_ops broker_user_ops = {.opened = on_opened,
                                                           .failed = on_failed,
                                                           .tick = tick,
                                                           .is_flushed = is_flushed,
                                                           .end = end};
    struct plugin_loop loop = tai_plugin_loop(cx);
    struct broker *broker = tai_cluster_broker(cx, url, false);
    if (!broker || !tai_timers_reserve(loop.timers, 1))
        return !tai_error_no_memory(loop.error);
    snprintf(discovery->request_subject, SUBJECT_ROOM, DISCOVERY_SUBJECT "%s%s",
             *url->place ? "." : "", url->place);
    snprintf(discovery->announcement_subject, SUBJECT_ROOM, ANNOUNCEMENT_SUBJECT, url->place);
    discovery->ops = ops;
    discovery->margin_ms = margin_ms;
    discovery->user.subject = discovery->request_subject;
    discovery->inbox.receive = on_answer;
    discovery->sampler = (struct sampler){.broker = broker, .done = on_sampled};
    discovery->completion.run = complete;
    discovery->announcements = (struct subscription){.user = &discovery->user,
                                                     .subject = discovery->announcement_subject,
                                                     .receive = on_announcement};
    tai_broker_join(broker, &discovery->user, &broker_user_ops);
    if (!tai_broker_open_inbox(broker, &discovery->inbox) ||
        (*url->place && !tai_broker_subscribe(&discovery->announcements))) {
        tai_discovery_close(discovery);
        return !tai_error_no_memory(loop.error);
    }
    tai_discovery_ask(discovery);
    return true;
}

void tai_discovery_close(struct discovery *discovery)
{
    struct timers *timers = broker_user_loop(&discovery->user)->timers;
    tai_timers_clear(timers, &discovery->answer_timer);
    tai_timers_unreserve(timers, 1);
    tai_sampler_stop(&discovery->sampler);
    list_remove(&discovery->completion.link);
    tai_broker_unsubscribe(&discovery->announcements);
    tai_broker_close_inbox(discovery->user.broker, &discovery->inbox);
    tai_broker_leave(&discovery->user);
}
