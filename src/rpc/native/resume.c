#include "rpc/native/resume.h"

#include "rpc/input.h"
#include "rpc/native/heartbeat.h"
#include "rpc/output.h"
#include "transport/closing.h"
#include "transport/states.h"

#include <tellask/heap.h>

enum { NAME_DIGITS = 2 * sizeof(ta_handle) };

struct resume_text tai_resume_write_key(const struct resume_key *key)
{
    struct resume_text hex = {""};
    tai_hex_write(hex.text, &key->name, sizeof key->name);
    tai_hex_write(hex.text + NAME_DIGITS, &key->secret, sizeof key->secret);
    return hex;
}

bool tai_resume_read_key(struct resume_key *key, const char *text)
{
    return strlen(text) > NAME_DIGITS &&
           tai_hex_read((struct span){text, NAME_DIGITS}, &key->name, sizeof key->name) &&
           secret_read(&key->secret, span_of(text + NAME_DIGITS));
}

const char *tai_resume_obstacle(const struct connection *old, uint64_t received)
{
    const struct endpoint_output *out = &old->endpoint.out;
    if (!connection_can_resume(old))
        return "it is closing";
    if (received < out->confirmed - out->dialect_start ||
        received > u64_max(out->written, out->dialect_start) - out->dialect_start)
        return "the two sides disagree on what has arrived";
    return NULL;
}

uint64_t tai_resume_progress(const struct connection *connection)
{
    return native_of(&connection->endpoint)->acks.received + connection->endpoint.out.confirmed;
}

bool tai_resume_was_attempted(const struct connection *connection)
{
    return native_of(&connection->endpoint)->attempt > 0;
}

/* Handing a link over, from the new connection to the old. */

static void take_peer(struct endpoint *old, const struct endpoint *new)
{
    memcpy(old->address, new->address, sizeof old->address);
    old->peer.uid = new->peer.uid;
    old->peer.pid = new->peer.pid;
    old->member.quota = new->member.quota;
    old->calls.context_is_current = false;
}

/* The first frames may have come with the handshake. */
static void take_input(struct endpoint *old, const struct endpoint *new)
{
    struct span rest = input_bytes(&new->in.bytes);
    if (rest.size > 0)
        tai_endpoint_store(old, rest);
    old->in.skips_line = endpoint_is_text(old) && !new->options.pipe_has_messages;
    old->options.pipe_has_messages = new->options.pipe_has_messages;
}

static void rewind_output(struct endpoint *endpoint, uint64_t received)
{
    struct endpoint_output *out = &endpoint->out;
    struct acks *acks = &native_of(endpoint)->acks;
    out->written = out->confirmed = out->dialect_start + received;
    tai_queue_release(&out->queue, out->written);
    acks->reported = acks->received;
    acks->requested = 0;
    endpoint_flush_soon(endpoint);
}

static void take_link(struct connection *old, struct connection *new)
{
    ta_free(old->endpoint.cause);
    old->endpoint.cause = NULL;
    old->is_direct = new->is_direct;
    old->link = new->link;
    old->link->connection = old;
    new->link = &tai_no_link;
    tai_connection_transition(old, ON_NEW_LINK);
    take_peer(&old->endpoint, &new->endpoint);
    take_input(&old->endpoint, &new->endpoint);
    rewind_output(&old->endpoint, new->handover.received);
    tai_heartbeat_start(old);
}

/* Returns the connection that the link is for, if that still waits for it; otherwise NULL. */
static struct connection *find_waiting(const struct connection *new)
{
    struct connection *old = connection_find(new->endpoint.cx, new->handover.to);
    if (!old || !connection_is_interrupted(old))
        return NULL;
    tai_connection_drop_link(old);
    bool waits = connection_is_interrupted(old) && connection_can_resume(old) &&
                 native_of(&old->endpoint)->attempt == new->handover.attempt;
    return waits ? old : NULL;
}

static void finish_hand_over(struct connection *connection)
{
    struct endpoint *endpoint = &connection->endpoint;
    ta_handle to = connection->handover.to;
    bool has_link = !endpoint->output_lost && !endpoint->input_ended;
    if (has_link && endpoint_unwritten(endpoint) > 0)
        return;

    bool is_elsewhere = endpoint->owner->is_gateway || !loop_owns(endpoint->cx, to);
    if (has_link && is_elsewhere)
        endpoint->owner->pass_on(endpoint->owner, endpoint, handle_loop(to));
    struct connection *old = has_link && !is_elsewhere ? find_waiting(connection) : NULL;
    if (old)
        take_link(old, connection);
    tai_endpoint_destroy(endpoint, NULL);
    if (!old)
        return;
    old->endpoint.owner->notice(old->endpoint.owner, &old->endpoint, TA_EVENT_RESUMED, NULL);
    tai_connection_received(old, 0);
}

void tai_resume_hand_over(struct connection *connection)
{
    connection->handover.finish = finish_hand_over;
    connection->endpoint.in.stall->is_active = true;
    if (!tai_connection_transition(connection, ON_HAND_OVER))
        tai_connection_transition(connection, ON_FAILURE);
}
