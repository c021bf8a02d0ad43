/*
 * Services on NATS, in the library tellask-nats. docs/cluster.md is their manual.
 *
 * Once that is linked, ta_listen and ta_connect take nats://host:port/service. This header is for
 * what goes beyond them. Each function belongs to the thread of its `cx`, and a failure also sets
 * ta_last_error.
 */
#ifndef TELLASK_NATS_H
#define TELLASK_NATS_H

#include <tellask/net.h>
#include <tellask/stream.h>

/* What an instance says of itself. `id` is for ?instance=, and is new each time that it listens. */
TA_STRUCT(ta_instance, (ta_str, service), (ta_str, id), (ta_str, interface), (ta_str, host),
          (ta_time, started), (uint64_t, channels), TA_NAME("instance"));

/*
 * ta_future(ta_list(ta_instance)) ta_nats_instances(ta_ctx *cx, const char *url);
 *
 * The instances of the URL's service or, if it names none, of all; by service, and oldest first.
 * It takes about a quarter of a second, and fails with TA_ENOTSENT if no server can be reached. If
 * the URL names a service, it waits up to 5 s for an instance that is slow to answer.
 */
#define ta_nats_instances(cx, url) \
    TA_GEN_(future, ta_list(ta_instance))(ta_raw_nats_instances(cx, url))

/*
 * ta_future(ta_list(T)) ta_every_answer(ta_ctx *cx, T, ta_future(T) future);
 *
 * For an ask that has just been made through a ?route=all of this loop: the answers of all the
 * instances, oldest instance first, or the first error. It consumes the future.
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
 * As ta_topic_open, but shared by all who open the subject at nats://host/subject. A value reaches
 * a subscriber at most once: nothing is stored, acknowledged or sent again. `when_slow` cannot be
 * TA_SLOW_BLOCKS. ta_publish gives TA_EFULL while the server is behind or away; ta_ready tells when
 * it has room, and has the subscriptions made so far. When the server is lost, TA_SLOW_FAILS
 * subscribers fail with TA_ELOST, and may subscribe again. ta_end closes it here alone. On failure
 * it is zero.
 */
#define ta_nats_topic(cx, T, url, when_slow, backlog) \
    TA_WRAPPED_(ta_topic(T), ta_raw_nats_topic(cx, ta_typeof(T), url, (int)(when_slow), backlog))

/*
 * int ta_nats_gateway(ta_ctx *cx, const char *url, const char *service,
 *                     const ta_listen_options *options, const char *service_token);
 *
 * Listens at `url` as ta_listen does, and gives each caller a channel of its own to an instance of
 * the `service`. The last two may be NULL. Calls pass through unread, so `options` can have no
 * `intercept`, `filter`, `guests` or `hide_interface`: set those on the instances.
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

/* How the core finds this library. Linking with -Wl,-u,ta_raw_nats brings it in. */
TA_API const void *ta_raw_nats(void);

TA_END_

#endif
