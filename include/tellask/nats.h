/*
 * Services on the NATS message broker: finding instances, calling all of them, shared topics and
 * gateways. Link the library tellask-nats. docs/cluster.md is its manual.
 *
 * Once that library is linked, ta_listen and ta_connect accept nats://host:port/service. You need
 * this header only for the functions below. An instance is one listener of a service.
 *
 * Call each function on the thread of its `cx`. A failure also sets ta_last_error.
 */
#ifndef TELLASK_NATS_H
#define TELLASK_NATS_H

#include <tellask/net.h>
#include <tellask/stream.h>

/*
 * What an instance reports about itself.
 *
 * - `service` is the name of its service.
 * - `id` selects the instance in the URL option `?instance=`. It is new each time that the instance
 *   listens.
 * - `interface` is the name of its actor's interface.
 * - `host` is the name of its machine.
 * - `started` is when it began to listen.
 * - `channels` is the number of its open connections.
 */
TA_STRUCT(ta_instance, (ta_str, service), (ta_str, id), (ta_str, interface), (ta_str, host),
          (ta_time, started), (uint64_t, channels), TA_NAME("instance"));

/*
 * ta_future(ta_list(ta_instance)) ta_nats_instances(ta_ctx *cx, const char *url);
 *
 * Returns a future of the instances of the URL's service. If the URL names no service, the list has
 * the instances of all services. The list is sorted by service, and then oldest first.
 *
 * The search takes about a quarter of a second. If the URL names a service, it waits up to 5 s for
 * an instance that is slow to answer. The future fails with TA_ENOTSENT if no NATS server can be
 * reached.
 */
#define ta_nats_instances(cx, url) \
    TA_GEN_(future, ta_list(ta_instance))(ta_raw_nats_instances(cx, url))

/*
 * ta_future(ta_list(T)) ta_every_answer(ta_ctx *cx, T, ta_future(T) future);
 *
 * Collects the answers of all instances to one ask. `future` must be an ask that you have just made
 * through a reference of this loop whose URL has `?route=all`. That future is consumed.
 *
 * Returns a future of all answers, with the oldest instance's answer first. If any instance fails,
 * the future fails with the first error.
 */
#define ta_every_answer(cx, T, asked) \
    TA_GEN_(future, ta_list(T))       \
    (ta_raw_every_answer(             \
        cx, ta_typeof(ta_list(T)),    \
        TA_ID_OF_(ta_future(T), asked, "ta_every_answer: " #asked " is not a ta_future(" #T ")")))

/*
 * ta_topic(T) ta_nats_topic(ta_ctx *cx, T, const char *url, ta_when_slow when_slow,
 *                           size_t backlog);
 *
 * Opens a topic that is shared by all programs that open the same subject, at nats://host/subject.
 * Returns the topic, whose `id` is zero on failure. It works like a topic from ta_topic_open, with
 * these differences:
 *
 * - A value reaches a subscriber at most once. Nothing is stored, acknowledged or sent again.
 * - `when_slow` cannot be TA_SLOW_BLOCKS.
 * - ta_publish gives TA_EFULL while the NATS server is behind or unreachable.
 * - ta_ready ends when the server has room, and has registered the subscriptions made so far.
 * - When the server is lost, the subscribers of a TA_SLOW_FAILS topic fail with TA_ELOST. They may
 *   subscribe again.
 * - ta_end closes only this handle. The subject stays open for other programs.
 */
#define ta_nats_topic(cx, T, url, when_slow, backlog) \
    TA_WRAPPED_(ta_topic(T), ta_raw_nats_topic(cx, ta_typeof(T), url, (int)(when_slow), backlog))

/*
 * int ta_nats_gateway(ta_ctx *cx, const char *url, const char *service,
 *                     const ta_listen_options *options, const char *service_token);
 *
 * Lets clients that do not use NATS call a service. The gateway listens at `url` like ta_listen. It
 * gives each caller its own connection to an instance of the service, whose nats:// URL is
 * `service`. `service_token` is the token that the instances require. `options` and `service_token`
 * may be NULL. Returns TA_OK or an error.
 *
 * The gateway passes calls on without reading them. So `options` cannot have `intercept`, `filter`,
 * `guests` or `hide_interface`. Set those on the instances.
 */
#define ta_nats_gateway(cx, url, service, options, service_token) \
    ta_raw_nats_gateway(cx, url, service, service_token, options)

TA_BEGIN_

/* For the macros above. */
TA_API ta_handle ta_raw_nats_instances(ta_ctx *cx, const char *url);
TA_API ta_handle ta_raw_every_answer(ta_ctx *cx, const ta_type *list, ta_handle future);
TA_API ta_handle ta_raw_nats_topic(ta_ctx *cx, const ta_type *type, const char *url, int when_slow,
                                   size_t backlog);
TA_API int ta_raw_nats_gateway(ta_ctx *cx, const char *url, const char *service,
                               const char *service_token, const ta_listen_options *options);

/* The core finds this library through this function. Link with -Wl,-u,ta_raw_nats to keep it. */
TA_API const void *ta_raw_nats(void);

TA_END_

#endif
