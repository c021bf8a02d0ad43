#include "transport/connection.h"

#include "codec/msgpack/format.h"
#include "rpc/dialect_state.h"
#include "rpc/input.h"
#include "rpc/lifetime.h"
#include "rpc/outgoing.h"
#include "transport/closing.h"
#include "transport/plain_dialect.h"
#include "transport/states.h"

#include <tellask/heap.h>

enum { CONNECTION_TIMERS = 2 };

/* As the endpoint's driver. */

static void flush(struct endpoint *endpoint)
{
    struct connection *connection = connection_of(endpoint);
    if (unlikely(endpoint->is_suspended) && connection->state != CONNECTION_HANDING_OVER)
        return;
    if (endpoint->dialect->before_flush && endpoint_unwritten(endpoint) > 0)
        endpoint->dialect->before_flush(endpoint);
    if (endpoint->output_lost)
        tai_endpoint_wrote(endpoint, 0);
    connection->link->update(connection->link);
}

static void drain(struct endpoint *endpoint)
{
    tai_connection_drain(connection_of(endpoint), false);
}

static void fail(struct endpoint *endpoint)
{
    tai_connection_transition(connection_of(endpoint), ON_FAILURE);
}

static void destroy(struct endpoint *endpoint)
{
    struct connection *connection = connection_of(endpoint);
    struct timers *timers = &endpoint->cx->timers;
    tai_endpoint_end(endpoint);
    tai_timers_clear(timers, &connection->drain_timer);
    tai_timers_unreserve(timers, CONNECTION_TIMERS);
    tai_endpoint_free(endpoint);

    /* The link closes last, since the dialect's table may be part of it. */
    connection->link->close(connection->link);
    ta_free(connection);
}

/* Opening. */

struct connection *tai_connection_open(ta_ctx *cx, struct link *link, const struct pipe_peer *peer,
                                       struct endpoint_owner *owner,
                                       struct connection_options options)
{
    static const struct endpoint_driver driver = {flush, tai_connection_review, drain, fail,
                                                  destroy};
    struct connection *connection = tai_alloc_zeroed(sizeof *connection);
    if (!connection || !tai_timers_reserve(&cx->timers, CONNECTION_TIMERS)) {
        ta_free(connection);
        return NULL;
    }
    struct endpoint_setup setup = {.peer = peer,
                                   .owner = owner,
                                   .driver = &driver,
                                   .dialect = plain_dialect(options.endpoint.coding.format),
                                   .options = options.endpoint,
                                   .size = sizeof *connection};
    if (!tai_endpoint_init(&connection->endpoint, cx, &setup)) {
        tai_timers_unreserve(&cx->timers, CONNECTION_TIMERS);
        ta_free(connection);
        return NULL;
    }
    connection->link = link;
    link->connection = connection;
    connection->dialect_choice = options.dialect_choice;
    connection->takes_either_encoding = options.takes_either_encoding;
    connection->may_resume = options.may_resume;
    connection->source = peer->source;
    tai_connection_await_token(connection);
    return connection;
}

void tai_connection_opened(struct connection *connection)
{
    tai_connection_transition(connection, ON_HANDSHAKE_DONE);
    tai_endpoint_announce(&connection->endpoint);
}

/* Input. */

static COLD void choose_encoding(struct connection *connection, size_t new_bytes)
{
    struct endpoint *endpoint = &connection->endpoint;
    const struct input *input = &endpoint->in.bytes;
    if (input_size(input) + new_bytes == 0)
        return;
    ta_format format = msgpack_is_array(input->block->bytes[input->start]) ? TA_MSGPACK : TA_JSON;
    connection->takes_either_encoding = false;
    if (tai_dialect_replace(endpoint, plain_dialect(format)))
        endpoint->options.coding.format = format;
    else
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
}

void tai_connection_received(struct connection *connection, size_t size)
{
    if (unlikely(connection->takes_either_encoding))
        choose_encoding(connection, size);
    tai_endpoint_received(&connection->endpoint, size);
}

void tai_connection_input_ended(struct connection *connection, const ta_error *error)
{
    struct endpoint *endpoint = &connection->endpoint;
    if (endpoint->input_ended || endpoint->is_suspended)
        return;
    if (connection_can_resume(connection)) {
        tai_connection_interrupt(connection,
                                 error ? error : &(ta_error){TA_ELOST, "", "the link has closed"});
        return;
    }
    tai_endpoint_set_cause(endpoint, error);
    tai_endpoint_end_input(endpoint);
}

/* Closing. */

void tai_connection_drain(struct connection *connection, bool awaits_answers)
{
    connection->awaits_answers = awaits_answers;
    if (awaits_answers)
        tai_outgoing_end_watches(&connection->endpoint);
    tai_connection_transition(connection, ON_DRAIN);
    endpoint_review(&connection->endpoint);
}
