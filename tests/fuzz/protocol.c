/*
 * A stranger's bytes into an endpoint. The first byte picks the side, the dialect, the encoding,
 * the actor and the size of the reads. The link is a stand-in that takes all output, or none.
 */
#include "actor/stream/stream.h"
#include "fuzz.h"
#include "lab.h"
#include "rpc/input.h"
#include "rpc/native/handshake.h"
#include "rpc/output.h"

enum { DIALS = 1, NATIVE = 2, NEVER_READS = 4, IN_JSON = 8, TO_LAB = 16 };

struct stranger {
    struct link link;
    struct endpoint_owner owner;
    struct endpoint *endpoint;
    unsigned choices;
};

static void update(struct link *link)
{
    struct stranger *self = container_of(link, struct stranger, link);
    if (!(self->choices & NEVER_READS) && !self->endpoint->output_lost)
        tai_endpoint_wrote(self->endpoint, endpoint_unwritten(self->endpoint));
}

static void close_link(struct link *link)
{
    container_of(link, struct stranger, link)->endpoint = NULL;
}

static void send_call(struct endpoint *endpoint, const struct outgoing_call *request)
{
    endpoint->dialect->call(endpoint, &endpoint->out.peer_actor, request);
}

static void send_ask(struct endpoint *endpoint, const ta_type *result)
{
    ta_value none = ta_array(NULL, 0);
    ta_ctx *cx = endpoint->cx;
    struct future *future = future_new(cx, result);
    struct outgoing_call request = {.name = "m",
                                    .name_size = 1,
                                    .type = ta_typeof(ta_value),
                                    .arguments = &none,
                                    .future = future};
    send_call(endpoint, &request);
}

static void open_stream(struct endpoint *endpoint, const ta_type *item)
{
    ta_value none = ta_array(NULL, 0);
    struct outgoing_call request = {
        .name = "m", .name_size = 1, .type = ta_typeof(ta_value), .arguments = &none};
    tai_stream_open(endpoint->cx, item, false, &request);
    send_call(endpoint, &request);
}

static void opened(struct endpoint *endpoint)
{
    const ta_type *results[] = {ta_typeof(int64_t), ta_typeof(int64_t), ta_typeof(scalars),
                                ta_typeof(scalars), ta_typeof(order),   ta_typeof(ta_value),
                                ta_typeof(ta_str),  ta_typeof(void),    ta_typeof(ta_ref(lab))};
    for (size_t i = 0; i < count_of(results); i++)
        send_ask(endpoint, results[i]);
    open_stream(endpoint, ta_typeof(int64_t));
}

static void has_room(struct endpoint_owner *owner)
{
    (void)owner;
}

static void keep_session(struct endpoint_owner *owner, struct span id)
{
    (void)owner;
    require(id.bytes || id.size == 0);
}

static void notice(struct endpoint_owner *owner, struct endpoint *endpoint, ta_event_kind kind,
                   const ta_error *error)
{
    (void)owner;
    require(!error || *error->message);
    if (kind == TA_EVENT_CONNECTED && endpoint->options.dials)
        opened(endpoint);
}

static void feed(ta_ctx *cx, struct stranger *self, const uint8_t *bytes, size_t length,
                 size_t step)
{
    for (size_t at = 0; at < length && self->endpoint && endpoint_wants_input(self->endpoint);) {
        size_t room;
        uint8_t *space = endpoint_input_space(self->endpoint, &room);
        size_t piece = size_min(size_min(room, step), length - at);
        memcpy(space, bytes + at, piece);
        at += piece;
        tai_connection_received(self->link.connection, piece);
        tai_loop_run_tasks(cx);
    }
}

static void check_log(void *user, const char *text)
{
    (void)user;
    require(!strpbrk(text, "\n\r\033"));
}

static const char *greeting(unsigned choices, size_t *size)
{
    static const char hello[] = "\x94\x00\x00\xa9rpc.hello\x91\x82\xa7tellask\x01"
                                "\xb2max_metadata_bytes\x7f";
    static const char welcome[] = "\x94\x01\x00\xc0\x82\xa7tellask\x01\xb2max_metadata_bytes\x7f";
    const char *text = choices & DIALS
                           ? "{\"id\":0,\"result\":{\"tellask\":1,\"max_metadata_bytes\":127}}\n"
                           : "{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"rpc.hello\","
                             "\"params\":[{\"tellask\":1,\"max_metadata_bytes\":127}]}\n";
    *size =
        choices & IN_JSON ? strlen(text) : (choices & DIALS ? sizeof welcome : sizeof hello) - 1;
    return choices & IN_JSON ? text : choices & DIALS ? welcome : hello;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    static const struct pipe_peer peer = {.address = "stranger"};
    if (length == 0)
        return 0;
    ta_ctx *cx = ta_open(&(ta_options){.memory_budget = 1 << 20, .drain_ms = 1, .log = check_log});
    keeper_state keeper = {0};
    lab_notes notes = {.most_items = 2000};
    struct stranger self = {{.update = update, .close = close_link},
                            {.notice = notice, .has_room = has_room, .keep_session = keep_session},
                            NULL,
                            data[0]};
    bool dials = self.choices & DIALS;
    struct filter filter = {0};
    struct endpoint_options options = {
        .dials = dials,
        .handshake = &tai_handshake,
        .coding = {self.choices & IN_JSON ? TA_JSON : TA_MSGPACK, false, &filter},
        .published = dials ? 0 : open_shop(cx, &keeper).id};
    if (!dials && (self.choices & TO_LAB))
        options.published = open_lab(cx, &notes, NULL).id;
    if (!dials)
        options.behavior = actor_find(cx, options.published)->behavior;
    struct connection *connection = tai_connection_open(
        cx, &self.link, &peer, &self.owner,
        (struct connection_options){.endpoint = options, .takes_either_encoding = !dials});
    self.endpoint = &connection->endpoint;
    if (dials)
        tai_handshake_send(connection, NULL);
    tai_loop_flush(cx);

    size_t greeting_size;
    const char *first = greeting(self.choices, &greeting_size);
    if (self.choices & NATIVE)
        feed(cx, &self, (const uint8_t *)first, greeting_size, SIZE_MAX);
    feed(cx, &self, data + 1, length - 1, data[0] >> 5 ? data[0] >> 5 : SIZE_MAX);
    if (self.endpoint)
        tai_connection_input_ended(connection, NULL);
    tai_loop_run_tasks(cx);
    if (self.endpoint)
        tai_endpoint_destroy(self.endpoint, NULL);
    ta_close(cx);
    return 0;
}
