#include "cluster/headcount.h"

#include "cluster/tunnel.h"

#include <stdio.h>

enum {
    SAMPLES_EACH = 14,
    MOST_UNANSWERED = 256,
    MOST_KNOWN = 1024, /* past this, any instance's answer counts */
    FIRST_ROUND_TICKS = 2,
    LONGEST_ROUND_TICKS = 8,
};

static const void *key_of(const struct headcount *count, uint64_t id)
{
    return table_secret_key(id, rpc_loop(count->broker->connection.cx)->secret);
}

static void finish(struct headcount *count)
{
    tai_headcount_stop(count);
    count->done(count);
}

static void send_samples(struct headcount *count)
{
    size_t wanted =
        size_min(SAMPLES_EACH * (count->known.count + 1), count->answered + MOST_UNANSWERED);
    for (; count->hole.is_open && count->sent < wanted; count->sent++)
        tai_header_write(
            tai_broker_publish(count->broker, span_of(count->subject), &count->hole, HEADER_BYTES),
            (struct header){.kind = KIND_OPEN, .flags = FLAG_SAMPLE, .offset = TUNNEL_VERSION});
}

static bool is_from_known(const struct headcount *count, const struct operation *message)
{
    struct header header;
    return tai_header_read(message, &header) && header.kind == KIND_ACCEPT &&
           (count->known.count == MOST_KNOWN ||
            table_find(&count->known, key_of(count, header.offset)));
}

static void on_answer(struct pigeonhole *hole, const struct operation *message)
{
    struct headcount *count = container_of(hole, struct headcount, hole);
    if (message->status != STATUS_NO_RESPONDERS && !is_from_known(count, message))
        return;
    count->answered++;
    count->silent_ticks = 0;
    send_samples(count);
    if (count->answered >= count->sent)
        finish(count);
}

void tai_headcount_start(struct headcount *count, const char *service, unsigned ticks)
{
    snprintf(count->subject, sizeof count->subject, SERVICE_SUBJECT, service);
    count->hole.receive = on_answer;
    count->is_running = true;
    count->ticks_left = ticks;
    count->round_ticks = FIRST_ROUND_TICKS;
}

void tai_headcount_stop(struct headcount *count)
{
    count->is_running = false;
    tai_broker_close_hole(count->broker, &count->hole);
    tai_table_free(&count->known);
}

void tai_headcount_begin_round(struct headcount *count)
{
    if (!count->is_running)
        return;
    tai_broker_close_hole(count->broker, &count->hole);
    tai_broker_open_hole(count->broker, &count->hole);
    count->sent = count->answered = 0;
    count->silent_ticks = 0;
    send_samples(count);
}

void tai_headcount_know(struct headcount *count, uint64_t id)
{
    if (count->is_running && count->known.count < MOST_KNOWN && key_of(count, id))
        tai_table_set(&count->known, key_of(count, id), 0);
}

bool tai_headcount_tick(struct headcount *count)
{
    if (count->is_running && --count->ticks_left == 0)
        finish(count);
    if (!count->is_running || ++count->silent_ticks <= count->round_ticks)
        return false;
    count->round_ticks = (unsigned)size_min((size_t)count->round_ticks * 2, LONGEST_ROUND_TICKS);
    return true;
}
