/*
 * A topic whose values travel through a plugin.
 *
 * The core provides the user's handle, ends it with the actor that opened it, and serves this
 * loop's subscribers. The plugin carries the values. The topic keeps the loop alive until it is
 * freed.
 */
#ifndef PLUGIN_TOPIC_H
#define PLUGIN_TOPIC_H

#include "plugin/loop.h"

struct plugin_topic;

/* None may run user code. Those that can fail set ta_last_error. */
struct plugin_topic_ops {
    /* Works as ta_publish. The type has been checked. */
    int (*publish)(void *owner, const ta_type *type, const void *value);

    /* Returns TA_OK if a value would be taken now. With TA_LATER, it queues `task` at a change. */
    int (*readiness)(void *owner, struct task *task);

    /* A subscriber is about to be added. The plugin begins to receive values, if it has not yet. */
    int (*subscribe)(void *owner);

    /* The handle has become stale, and the subscriptions have ended. */
    void (*closed)(void *owner);
};

/* The pointers must outlive the topic. */
struct plugin_topic_options {
    const ta_type *type;
    const char *name; /* for log lines and counters */
    int when_slow;    /* this and `backlog` are as in ta_topic_open */
    size_t backlog;
    const struct plugin_topic_ops *ops;
    void *owner;
};

/* Sets `*handle` to the user's handle. Returns NULL if memory runs out. */
SHARED struct plugin_topic *tai_plugin_topic_open(ta_ctx *cx, struct plugin_topic_options options,
                                                  ta_handle *handle);

/* Closes the handle if it is still open, and frees the topic. */
SHARED void tai_plugin_topic_free(struct plugin_topic *topic);

/*
 * Copies a received value to the subscribers. With an `error`, logs and counts a dropped message.
 */
SHARED void tai_plugin_topic_deliver(struct plugin_topic *topic, const ta_error *error,
                                     const void *value);

SHARED bool tai_plugin_topic_has_subscribers(const struct plugin_topic *topic);

/* Ends the present subscriptions after the values that they have. Later ones are still possible. */
SHARED void tai_plugin_topic_end_subscriptions(struct plugin_topic *topic, const ta_error *why);

/* Logs that published values were lost. ta_flush and ta_close report it too. */
SHARED COLD void tai_plugin_topic_report_loss(struct plugin_topic *topic, int code,
                                              const char *format, ...) PRINTF(3, 4);

#endif
