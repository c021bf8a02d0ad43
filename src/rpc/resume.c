#include "rpc/channel.h"

#include <tellask/heap.h>

/* The part of max_buffer_bytes that one waiting channel stands for. */
#define CUT_CHANNEL_BYTES (16 * KIB)

enum { NAME_DIGITS = 2 * sizeof(ta_handle) };

struct resume_key tai_resume_key(const struct channel *channel)
{
    struct resume_key key = {""};
    tai_hex_write(key.text, &channel->resume.name, sizeof(ta_handle));
    tai_hex_write(key.text + NAME_DIGITS, &channel->resume.secret, sizeof(struct secret));
    return key;
}

bool tai_resume_read_key(struct resumption *resumption, const char *key)
{
    return strlen(key) > NAME_DIGITS &&
           tai_hex_read((struct span){key, NAME_DIGITS}, &resumption->name, sizeof(ta_handle)) &&
           secret_read(&resumption->secret, span_of(key + NAME_DIGITS));
}

/* Heartbeats. */

static void on_beat(ta_ctx *cx, struct timer *timer);

static void beat_at(struct channel *channel, uint64_t due)
{
    if (!channel->is_ending && channel->options.crosses_network)
        tai_timers_set(&channel->cx->timers, &channel->timer, due, on_beat);
}

void tai_resume_start_heartbeat(struct channel *channel)
{
    channel->resume.silent_beats = 0;
    beat_at(channel, tai_loop_later(channel->cx, channel->cx->options.heartbeat_ms));
}

/* The time of death runs from the probe, since we may have been away from the loop before it. */
static void on_beat(ta_ctx *cx, struct timer *timer)
{
    struct channel *channel = container_of(timer, struct channel, timer);
    struct resumption *resume = &channel->resume;
    uint64_t beat = cx->options.heartbeat_ms * MILLISECOND;
    uint64_t now = loop_now(cx);
    if (channel->input_ended)
        return;
    if (channel->in.is_paused)
        resume->heard_at = now;
    if (resume->heard_at > 0 && (resume->silent_beats > 0 || resume->heard_at + beat > now)) {
        /* While a long frame comes in, the peer's probe is behind it. */
        if (input_size(&channel->in.bytes) > 0)
            tai_native_beat(channel, false);
        resume->silent_beats = 0;
        beat_at(channel, resume->heard_at + beat);
        return;
    }
    if (resume->silent_beats == 2 && resume->peer_is_steady) {
        ta_error dead = {TA_ELOST, "", "the peer has fallen silent (option heartbeat_ms)"};
        (channel_can_resume(channel) ? tai_resume_cut : tai_channel_doom)(channel, &dead);
        return;
    }
    if (resume->silent_beats == 0)
        tai_native_beat(channel, true);
    resume->silent_beats = resume->silent_beats == 0 ? 1 : 2;
    resume->heard_at = 0;
    beat_at(channel, now + beat);
}

/* Losing a link. */

void tai_resume_doom(struct channel *channel, const char *why)
{
    struct error lost;
    tai_error_set(&lost, TA_ELOST, "%s, and the channel cannot resume: %s",
                  channel->cause ? channel->cause->message : "the link has closed", why);
    ta_free(channel->cause);
    channel->cause = NULL;
    tai_channel_doom(channel, &lost.view);
}

void tai_resume_give_up(struct channel *channel, const char *why)
{
    tai_resume_doom(channel, why);
    tai_channel_destroy(channel, NULL);
}

static void on_waited(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    tai_resume_doom(container_of(timer, struct channel, timer),
                    "no new link in time (option resume_ms)");
}

void tai_resume_cut(struct channel *channel, const ta_error *why)
{
    ta_ctx *cx = channel->cx;
    if (channel->is_cut)
        return;
    channel->is_cut = true;
    tai_channel_remember(channel, why);
    channel_review(channel);
    if (!channel->is_ending)
        tai_timers_set(&cx->timers, &channel->timer, tai_loop_later(cx, cx->options.resume_ms),
                       on_waited);
    if (++hub_of(cx)->cut_count > cx->options.limits.max_buffer_bytes / CUT_CHANNEL_BYTES)
        tai_resume_doom(channel, "too many channels wait for a link (limit max_buffer_bytes)");
}

void tai_resume_detach(struct channel *channel)
{
    struct link *link = channel->link;
    if (link == &tai_no_link)
        return;
    channel->link = &tai_no_link;
    link->close(link);
    tai_account_reweigh(&channel->account, 0);
    tai_input_consume(&channel->in.bytes, &channel->account, input_size(&channel->in.bytes));
    channel->owner->notice(channel->owner, channel, TA_EVENT_INTERRUPTED, channel->cause);
}

/* Going on. */

const char *tai_resume_obstacle(const struct channel *old, uint64_t received)
{
    const struct native *native = &old->native;
    if (!channel_can_resume(old))
        return "it is closing";
    if (received < native->confirmed - native->base ||
        received > size_max(old->out.written, native->base) - native->base)
        return "the two sides disagree on what has arrived";
    return NULL;
}

void tai_resume_hold(struct channel *channel, ta_handle heir, uint64_t received)
{
    channel->resume.name = heir;
    channel->native.received = received;
    channel->in.is_held = true;
    channel->export.stalled = true;
    channel_review(channel);
}

static void take_peer(struct channel *heir, const struct channel *channel)
{
    memcpy(heir->address, channel->address, sizeof heir->address);
    heir->peer.uid = channel->peer.uid;
    heir->peer.pid = channel->peer.pid;
    heir->quota = channel->quota;
    heir->in.context_is_current = false;
}

/* The first frames may have come with the greeting. */
static void take_link(struct channel *heir, struct channel *channel)
{
    const struct input *input = &channel->in.bytes;
    if (input_size(input) > 0)
        tai_channel_store(heir,
                          (struct span){input->block->bytes + input->start, input_size(input)});
    heir->in.skips_line = channel_is_text(heir) && !channel->options.is_framed;
    heir->options.is_framed = channel->options.is_framed;
    heir->resume.is_direct = channel->resume.is_direct;
    heir->link = channel->link;
    heir->link->channel = heir;
    channel->link = &tai_no_link;

    heir->out.written = heir->native.confirmed = heir->native.base + channel->native.received;
    heir->native.reported = heir->native.received;
    heir->native.prompted = 0;
    tai_queue_release(&heir->out.queue, heir->out.written);
    heir->is_cut = false;
    hub_of(heir->cx)->cut_count--;
    ta_free(heir->cause);
    heir->cause = NULL;
    tai_resume_start_heartbeat(heir);
    task_queue(&heir->cx->flushes, &heir->out.flush);
}

void tai_resume_hand_over(struct channel *channel)
{
    ta_ctx *cx = channel->cx;
    ta_handle name = channel->resume.name;
    bool is_sound = channel->phase == PHASE_GREETING && !channel->doomed && !channel->output_lost &&
                    !channel->input_ended;
    if (is_sound && channel_unwritten(channel) > 0)
        return;
    bool is_passed = channel->owner->passes_all_on || !loop_owns(cx, name);
    if (is_sound && is_passed)
        channel->owner->pass_on(channel->owner, channel, handle_loop(name));

    struct channel *heir = is_sound && !is_passed ? channel_find(cx, name) : NULL;
    if (heir && heir->is_cut)
        tai_resume_detach(heir);
    bool goes_on = heir && heir->is_cut && channel_can_resume(heir) &&
                   heir->resume.attempt == channel->resume.attempt;
    if (goes_on) {
        take_peer(heir, channel);
        take_link(heir, channel);
    }
    tai_channel_destroy(channel, NULL);
    if (!goes_on)
        return;
    heir->owner->notice(heir->owner, heir, TA_EVENT_RESUMED, NULL);
    tai_channel_received(heir, 0);
}
