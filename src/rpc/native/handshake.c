#include "rpc/native/handshake.h"

#include "base/text.h"
#include "rpc/dialect_state.h"
#include "rpc/dispatch.h"
#include "rpc/login.h"
#include "rpc/native/heartbeat.h"
#include "rpc/native/native.h"
#include "rpc/native/resume.h"
#include "rpc/retries.h"
#include "transport/states.h"

enum { VERSION = 1 };

/* The defaults are the protocol's, for a peer that leaves a term out. */
TA_STRUCT(terms, (uint32_t, tellask), (uint64_t, max_message_bytes, TA_DEFAULT(64 * MIB)),
          (uint32_t, target_credit_bytes, TA_DEFAULT(256 * KIB)),
          (uint32_t, channel_credit_bytes, TA_DEFAULT(16 * MIB)),
          (uint64_t, max_unacked_bytes, TA_DEFAULT(4 * MIB)),
          (uint64_t, max_asks, TA_DEFAULT(65536)), (uint64_t, max_references, TA_DEFAULT(65536)),
          (bool, steady), (uint32_t, resume_ms), (ta_str, channel, TA_DEFAULT("")),
          (uint32_t, attempt), (uint64_t, received), (ta_str, lost, TA_DEFAULT("")),
          (ta_str, token, TA_DEFAULT("")), (ta_str, session, TA_DEFAULT("")), (bool, in_session),
          (uint32_t, max_metadata_bytes), (uint32_t, source), (bool, retries),
          (ta_str, client_id, TA_DEFAULT("")));

/* A handshake may not be large, so that an unknown peer cannot keep the loop or a thread busy. */
static int decode_handshake(struct endpoint *endpoint, const struct body *body, const ta_type *type,
                            void *value)
{
    if (body->bytes.size <= LARGE_BODY)
        return endpoint_decode(endpoint, body, type, value);
    tai_error_set(&rpc_loop(endpoint->cx)->error, TA_ELIMIT, "a greeting is over %s",
                  tai_size_phrase(LARGE_BODY).text);
    return TA_ELIMIT;
}

static terms our_terms(const struct endpoint *endpoint)
{
    const ta_ctx *cx = endpoint->cx;
    const ta_limits *limits = &cx->options.limits;
    return (terms){.tellask = VERSION,
                   .max_message_bytes = limits->max_message_bytes,
                   .target_credit_bytes = (uint32_t)limits->target_credit_bytes,
                   .channel_credit_bytes = (uint32_t)limits->channel_credit_bytes,
                   .max_unacked_bytes = limits->max_unacked_bytes,
                   .max_asks = limits->max_asks,
                   .max_references = limits->max_references,
                   .max_metadata_bytes = (uint32_t)limits->max_metadata_bytes,
                   .steady = !endpoint->options.dials || loop_is_steady(cx),
                   .resume_ms = connection_of(endpoint)->may_resume ? cx->options.resume_ms : 0,
                   .source = endpoint->options.dials ? 0 : connection_of(endpoint)->source,
                   .channel = "",
                   .lost = "",
                   .token = "",
                   .session = "",
                   .client_id = "",
                   .in_session = endpoint->member.session != NULL};
}

static void take_terms(struct endpoint *endpoint, const terms *theirs)
{
    struct native *native = native_of(endpoint);
    struct endpoint_output *out = &endpoint->out;
    endpoint_caller(endpoint)->window = theirs->target_credit_bytes;
    out->peer_actor.credit = credit_of(theirs->target_credit_bytes);
    out->max_metadata_bytes = theirs->max_metadata_bytes;
    out->max_asks = size_min(size_up_to(theirs->max_asks, out->max_asks), UINT32_MAX);
    out->max_message_bytes =
        size_up_to(u64_max(theirs->max_message_bytes, KIB), out->max_message_bytes);
    endpoint->references.max_exports =
        size_up_to(theirs->max_references, endpoint->references.max_exports);
    native->connection_credit = credit_of(theirs->channel_credit_bytes);
    native->acks.interval = (uint32_t)size_up_to(theirs->max_unacked_bytes / 2, 64 * KIB);
    native->peer_is_steady = theirs->steady;
}

/* `key` is NULL if the connection cannot resume. */
static void switch_to_native(struct connection *connection, const terms *theirs,
                             const struct resume_key *key)
{
    struct endpoint *endpoint = &connection->endpoint;
    if (!tai_dialect_switch(endpoint, &tai_native_dialect)) {
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
        return;
    }
    take_terms(endpoint, theirs);
    connection->is_resumable = key != NULL;
    if (key)
        native_of(endpoint)->key = *key;

    /* A handshake in JSON ends with a line feed, which is not part of the first frame. */
    endpoint->in.skips_line = endpoint_is_text(endpoint);
    tai_heartbeat_start(connection);
    tai_connection_opened(connection);
}

/* The client's side. */

static void ask(struct endpoint *endpoint, const char *name, const ta_type *type, const void *list)
{
    struct future placeholder;
    memset(&placeholder, 0, sizeof placeholder);
    struct outgoing_call call = {.name = name,
                                 .name_size = strlen(name),
                                 .type = type,
                                 .arguments = list,
                                 .future = &placeholder};
    endpoint->asks.next_id = HANDSHAKE_ID + 1;
    if (endpoint->dialect->write_call(endpoint, NULL, &call, HANDSHAKE_ID) != TA_OK)
        tai_endpoint_fail(endpoint, &endpoint->cx->error.view);
}

void tai_handshake_send(struct connection *connection, struct connection *old)
{
    struct endpoint *endpoint = &connection->endpoint;
    const struct endpoint_owner *owner = endpoint->owner;
    bool shows_token = owner->token && !endpoint->options.pipe_has_messages;
    const char *token = shows_token ? owner->token : "";
    if (connection->dialect_choice == DIALECT_PLAIN) {
        if (old)
            tai_connection_abandon(old, "the next URL has only the plain dialects");
        if (shows_token)
            ask(endpoint, "rpc.auth", ta_typeof(ta_list(ta_str)), &(ta_list(ta_str)){&token, 1});
        else
            tai_connection_opened(connection);
        return;
    }

    terms ours = our_terms(endpoint);
    struct resume_text key;
    ours.token = token;
    ours.session = owner->session.text;
    ours.retries = connection->may_resume && owner->settled;
    if (old) {
        struct native *native = native_of(&old->endpoint);
        key = tai_resume_write_key(&native->key);
        ours.channel = key.text;
        ours.attempt = connection->handover.attempt = ++native->attempt;
        ours.received = native->acks.received;
        connection->handover.to = old->endpoint.caller;
    }
    ask(endpoint, "rpc.hello", ta_typeof(ta_list(terms)), &(ta_list(terms)){&ours, 1});
}

/* Ends the connection that this one was to resume, if there is one. */
static void abandon_old(const struct connection *connection, const char *why)
{
    struct connection *old = connection_find(connection->endpoint.cx, connection->handover.to);
    if (old)
        tai_connection_abandon(old, why);
}

static void resume_old(struct connection *connection, const terms *theirs)
{
    const struct connection *old =
        connection_find(connection->endpoint.cx, connection->handover.to);
    const char *obstacle = old ? tai_resume_obstacle(old, theirs->received) : "it has ended here";
    if (!obstacle) {
        connection->handover.received = theirs->received;
        tai_resume_hand_over(connection);
        return;
    }
    abandon_old(connection, obstacle);
    tai_endpoint_protocol_error(&connection->endpoint, "the server resumed a channel, but %s",
                                obstacle);
}

/* The texts of the terms are in the arena, so they are read before anything runs a turn. */
static void begin_new(struct connection *connection, const terms *theirs)
{
    struct endpoint_owner *owner = connection->endpoint.owner;
    struct resume_key key;
    char why[128];
    tai_text_escape(why, sizeof why, theirs->lost, strlen(theirs->lost), false);
    bool is_resumable = connection->may_resume && tai_resume_read_key(&key, theirs->channel);

    if (connection->may_resume && owner->settled && theirs->max_metadata_bytes > 0 &&
        tai_client_id_is_valid(span_of(theirs->client_id)))
        memcpy(connection->endpoint.retries.client_id, theirs->client_id, CLIENT_ID_DIGITS);

    abandon_old(connection, *why ? why : "the server does not know it");
    if (*owner->session.text && !theirs->in_session)
        owner->keep_session(owner, span_of(""));
    switch_to_native(connection, theirs, is_resumable ? &key : NULL);
}

static void stay_plain(struct connection *connection)
{
    abandon_old(connection, "the server does not speak the native dialect");
    if (connection->dialect_choice == DIALECT_NATIVE)
        tai_endpoint_protocol_error(&connection->endpoint,
                                    "the server does not speak the native dialect");
    else
        tai_connection_opened(connection);
}

static void on_refused(struct endpoint *endpoint, const ta_error *error)
{
    if (error->code == TA_EDENIED)
        tai_endpoint_fail(endpoint, error);
    else
        stay_plain(connection_of(endpoint));
}

static void on_answered(struct endpoint *endpoint, const struct body *result)
{
    struct connection *connection = connection_of(endpoint);
    terms theirs;
    int status = connection->dialect_choice == DIALECT_PLAIN
                     ? TA_EFAILED
                     : decode_handshake(endpoint, result, ta_typeof(terms), &theirs);
    connection->is_direct =
        status == TA_OK && theirs.source > 0 && theirs.source == connection->source;
    if (status == TA_ENOMEM)
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
    else if (status == TA_OK && theirs.tellask == VERSION)
        (theirs.attempt > 0 ? resume_old : begin_new)(connection, &theirs);
    else if (status == TA_OK && theirs.tellask > VERSION)
        tai_endpoint_protocol_error(endpoint, "the server chose version %u, which was not offered",
                                    theirs.tellask);
    else
        stay_plain(connection);
    arena_sweep(&endpoint->cx->arena);
}

/* The server's side. */

static bool answer(struct endpoint *endpoint, const struct call *call, const ta_type *type,
                   const void *value)
{
    if (call->token && endpoint->dialect->write_reply(endpoint, call->token, type, value) != TA_OK)
        tai_endpoint_fail(endpoint, &endpoint->cx->error.view);
    endpoint_committed(endpoint);
    return !endpoint_has_failed(endpoint);
}

/* Refuses the call with rpc_loop's error. */
static void refuse_handshake(struct endpoint *endpoint, const struct call *call)
{
    const ta_error *error = &rpc_loop(endpoint->cx)->error.view;
    bool is_final = endpoint->login.is_locked ||
                    connection_of(endpoint)->dialect_choice == DIALECT_NATIVE ||
                    error->code == TA_ENOMEM;
    tai_dispatch_refuse(endpoint, call, error);
    if (is_final)
        tai_endpoint_reject(endpoint, error);
    else
        tai_connection_opened(connection_of(endpoint));
}

static int unlock(struct endpoint *endpoint, const char *token)
{
    if (tai_login_unlock(endpoint, span_of(token)))
        return TA_OK;
    return tai_error_set(&rpc_loop(endpoint->cx)->error, TA_EDENIED, "%s",
                         *token ? "the token is wrong" : "this listener requires a token");
}

static int read_offer(struct endpoint *endpoint, const struct call *call, terms *theirs)
{
    struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    ta_list(terms) arguments;
    int status = decode_handshake(endpoint, &call->body, ta_typeof(ta_list(terms)), &arguments);
    if (status == TA_ELIMIT)
        return tai_error_prefix(&rpc->error, "rpc.hello");
    if (status != TA_OK)
        return tai_error_set(&rpc->error, status, "rpc.hello: the terms are malformed");
    if (arguments.count == 0 || arguments.items[0].tellask < VERSION)
        return tai_error_set(&rpc->error, TA_ETYPE, "rpc.hello takes [{\"tellask\": %d}]", VERSION);
    *theirs = arguments.items[0];
    return unlock(endpoint, theirs->token);
}

static bool is_same_certificate(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

/* Starts handing the link to the connection of this key. Returns why it cannot; or NULL. */
static const char *try_resume(struct connection *connection, const struct resume_key *key,
                              const terms *theirs, terms *ours)
{
    const struct endpoint *endpoint = &connection->endpoint;
    struct connection *old = connection_find(endpoint->cx, key->name);
    struct native *native =
        old && old->is_resumable && !old->endpoint.options.dials ? native_of(&old->endpoint) : NULL;
    if (!native || !secret_equal(&native->key.secret, &key->secret))
        return "the server does not know it: it has restarted, or has waited long enough";
    if (theirs->attempt <= native->attempt)
        return "a later attempt has come first";
    if (endpoint_is_text(&old->endpoint) != endpoint_is_text(endpoint) ||
        !is_same_certificate(old->endpoint.peer.certificate, endpoint->peer.certificate))
        return "the encoding or the client's certificate has changed";
    const char *obstacle = tai_resume_obstacle(old, theirs->received);
    if (obstacle)
        return obstacle;

    ours->attempt = native->attempt = theirs->attempt;
    ours->received = native->acks.received;
    tai_connection_interrupt(old, &(ta_error){TA_ELOST, "", "the peer has come on another link"});
    connection->handover = (struct handover){
        .to = key->name, .received = theirs->received, .attempt = theirs->attempt};
    tai_resume_hand_over(connection);
    return NULL;
}

/* Whether the hello is for another loop to read, or for a gateway to pass on. */
static bool is_for_another(const struct endpoint *endpoint, const struct resume_key *key)
{
    const ta_ctx *cx = endpoint->cx;
    return endpoint->owner->is_gateway ||
           (key && !endpoint->owner->instance && !loop_owns(cx, key->name) &&
            handle_loop(key->name) < cx->options.threads);
}

/* Answers with our terms and, if both sides can resume, a new key. */
static void accept_new(struct connection *connection, const struct call *call, const terms *theirs,
                       terms ours)
{
    struct endpoint *endpoint = &connection->endpoint;
    struct resume_key key = {.name = endpoint->caller};
    bool is_resumable = connection->may_resume && theirs->resume_ms > 0 &&
                        secret_draw(&key.secret, endpoint->cx->host);
    if (endpoint->owner->instance)
        store_be64(key.secret.bytes, endpoint->owner->instance);
    struct resume_text key_text = tai_resume_write_key(&key);
    ours.channel = is_resumable ? key_text.text : "";
    if (theirs->retries && theirs->max_metadata_bytes > 0 && connection->may_resume)
        ours.client_id = tai_retries_accept(endpoint);
    if (answer(endpoint, call, ta_typeof(terms), &ours))
        switch_to_native(connection, theirs, is_resumable ? &key : NULL);
}

/* Returns false if the hello stays in the input, for whoever takes the link. */
static bool serve_hello(struct connection *connection, const struct call *call)
{
    struct endpoint *endpoint = &connection->endpoint;
    terms theirs = {0};
    if (read_offer(endpoint, call, &theirs) != TA_OK) {
        refuse_handshake(endpoint, call);
        return true;
    }
    struct resume_key key = {0};
    bool has_key = connection->may_resume && tai_resume_read_key(&key, theirs.channel);
    if (is_for_another(endpoint, has_key ? &key : NULL)) {
        connection->handover =
            (struct handover){.to = key.name, .instance = load_be64(key.secret.bytes)};
        tai_resume_hand_over(connection);
        return false;
    }

    tai_login_join_session(endpoint, span_of(theirs.session));
    terms ours = our_terms(endpoint);
    const char *lost = has_key ? try_resume(connection, &key, &theirs, &ours) : "";
    if (lost) {
        ours.lost = lost;
        accept_new(connection, call, &theirs, ours);
    } else {
        answer(endpoint, call, ta_typeof(terms), &ours);
    }
    return true;
}

/* Serves rpc.auth. The connection stays in its handshake. */
static void serve_auth(struct endpoint *endpoint, const struct call *call)
{
    ta_list(ta_str) arguments;
    bool is_read =
        decode_handshake(endpoint, &call->body, ta_typeof(ta_list(ta_str)), &arguments) == TA_OK;
    if (unlock(endpoint, is_read && arguments.count == 1 ? arguments.items[0] : "") == TA_OK)
        answer(endpoint, call, ta_typeof(void), NULL);
    else
        refuse_handshake(endpoint, call);
}

/* Any call but a handshake waits for a task, which first announces the connection to the owner. */
static bool serve(struct endpoint *endpoint, const struct call *call)
{
    enum dialect_choice choice = connection_of(endpoint)->dialect_choice;
    bool is_read = true;
    if (choice != DIALECT_PLAIN && call->token && endpoint->state == ENDPOINT_HANDSHAKE &&
        text_is(call->name.bytes, call->name.size, "rpc.hello")) {
        is_read = serve_hello(connection_of(endpoint), call);
    } else if (text_is(call->name.bytes, call->name.size, "rpc.auth")) {
        serve_auth(endpoint, call);
    } else if (unlock(endpoint, "") != TA_OK) {
        refuse_handshake(endpoint, call);
    } else if (choice == DIALECT_NATIVE) {
        tai_error_set(&rpc_loop(endpoint->cx)->error, TA_EPROTOCOL,
                      "this listener speaks only the native dialect; begin with rpc.hello");
        refuse_handshake(endpoint, call);
    } else {
        endpoint->published.stall.is_active = true;
        is_read = false;
    }
    arena_sweep(&endpoint->cx->arena);
    return is_read;
}

static void skip(struct endpoint *endpoint)
{
    struct connection *connection = connection_of(endpoint);
    if (!endpoint->options.dials && !endpoint->login.is_locked &&
        connection->dialect_choice != DIALECT_NATIVE)
        tai_connection_opened(connection);
}

const struct handshake tai_handshake = {serve, skip, on_answered, on_refused};
