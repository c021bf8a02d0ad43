#include "cluster/sampler.h"

#include "cluster/tunnel_header.h"

#include <stdio.h>

enum {
    SAMPLES_EACH = 14,
    MOST_UNANSWERED = 256,
    MOST_KNOWN = 1024, /* above this, an answer from any instance counts */
    FIRST_ROUND_TICKS = 2,
    LONGEST_ROUND_TICKS = 8,
};

static uint64_t key_of(const struct sampler *sampler, uint64_t id)
{
    return table_secret_key(id, sampler->broker->connection.loop->hash_secret);
}

static void finish(struct sampler *sampler)
{
    tai_sampler_stop(sampler);
    sampler->done(sampler);
}

static void send_samples(struct sampler *sampler)
{
    size_t wanted =
        size_min(SAMPLES_EACH * (sampler->known.count + 1), sampler->answered + MOST_UNANSWERED);
    for (; sampler->inbox.is_open && sampler->sent < wanted; sampler->sent++)
        tai_tunnel_header_write(tai_broker_publish(sampler->broker, span_of(sampler->subject),
                                                   &sampler->inbox, HEADER_BYTES),
                                (struct tunnel_header){.kind = KIND_OPEN,
                                                       .flags = FLAG_SAMPLE,
                                                       .offset = TUNNEL_VERSION});
}

static bool is_from_known(const struct sampler *sampler, const struct operation *message)
{
    struct tunnel_header header;
    return tai_tunnel_header_read(message, &header) && header.kind == KIND_ACCEPT &&
           (sampler->known.count == MOST_KNOWN ||
            table_find(&sampler->known, key_of(sampler, header.offset)));
}

static void on_answer(struct reply_inbox *inbox, const struct operation *message)
{
    struct sampler *sampler = container_of(inbox, struct sampler, inbox);
    if (message->status != STATUS_NO_RESPONDERS && !is_from_known(sampler, message))
        return;
    sampler->answered++;
    sampler->silent_ticks = 0;
    send_samples(sampler);
    if (sampler->answered >= sampler->sent)
        finish(sampler);
}

void tai_sampler_start(struct sampler *sampler, const char *service, unsigned ticks)
{
    snprintf(sampler->subject, sizeof sampler->subject, SERVICE_SUBJECT, service);
    sampler->inbox.receive = on_answer;
    sampler->is_running = true;
    sampler->ticks_left = ticks;
    sampler->round_ticks = FIRST_ROUND_TICKS;
}

void tai_sampler_stop(struct sampler *sampler)
{
    sampler->is_running = false;
    tai_broker_close_inbox(sampler->broker, &sampler->inbox);
    tai_table_free(&sampler->known);
}

void tai_sampler_begin_round(struct sampler *sampler)
{
    if (!sampler->is_running)
        return;
    tai_broker_close_inbox(sampler->broker, &sampler->inbox);
    tai_broker_open_inbox(sampler->broker, &sampler->inbox);
    sampler->sent = sampler->answered = 0;
    sampler->silent_ticks = 0;
    send_samples(sampler);
}

void tai_sampler_add_known(struct sampler *sampler, uint64_t id)
{
    if (sampler->is_running && sampler->known.count < MOST_KNOWN && key_of(sampler, id))
        tai_table_set(&sampler->known, key_of(sampler, id), 0);
}

bool tai_sampler_tick(struct sampler *sampler)
{
    if (sampler->is_running && --sampler->ticks_left == 0)
        finish(sampler);
    if (!sampler->is_running || ++sampler->silent_ticks <= sampler->round_ticks)
        return false;
    sampler->round_ticks =
        (unsigned)size_min((size_t)sampler->round_ticks * 2, LONGEST_ROUND_TICKS);
    return true;
}
