#include "rpc/hello.h"

#include "actor/future/future.h"
#include "base/text.h"
#include "rpc/login.h"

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
          (uint32_t, max_metadata_bytes), (uint32_t, source));

/* No stranger keeps the pool or the loop busy with one. */
static int decode_greeting(struct channel *channel, const struct body *body, const ta_type *type,
                           void *value)
{
    if (body->bytes.size <= LARGE_BODY)
        return channel_decode(channel, body, type, value);
    tai_error_set(&hub_of(channel->cx)->error, TA_ELIMIT, "a greeting is over %s",
                  tai_size_phrase(LARGE_BODY).text);
    return TA_ELIMIT;
}

static terms our_terms(const struct channel *channel)
{
    const ta_ctx *cx = channel->cx;
    const ta_limits *limits = &cx->options.limits;
    return (terms){.tellask = VERSION,
                   .max_message_bytes = limits->max_message_bytes,
                   .target_credit_bytes = (uint32_t)limits->target_credit_bytes,
                   .channel_credit_bytes = (uint32_t)limits->channel_credit_bytes,
                   .max_unacked_bytes = limits->max_unacked_bytes,
                   .max_asks = limits->max_asks,
                   .max_references = limits->max_references,
                   .max_metadata_bytes = (uint32_t)limits->max_metadata_bytes,
                   .steady = !channel->options.dials || loop_is_steady(cx),
                   .resume_ms = channel->options.may_resume ? cx->options.resume_ms : 0,
                   .source = channel->options.dials ? 0 : channel->resume.source,
                   .channel = "",
                   .lost = "",
                   .token = "",
                   .session = "",
                   .in_session = channel->membership.session != NULL};
}

static void go_native(struct channel *channel, const terms *theirs)
{
    if (!tai_native_start(channel)) {
        tai_channel_doom(channel, &tai_out_of_memory);
        return;
    }
    struct native *native = &channel->native;
    channel->in.skips_line = channel_is_text(channel);
    native->window = theirs->target_credit_bytes;
    native->published.credit = credit_of(native->window);
    channel_caller(channel)->window = native->window;
    channel->references.most_exports =
        size_min(channel->references.most_exports, theirs->max_references);
    native->max_metadata_bytes = theirs->max_metadata_bytes;
    native->channel_credit = credit_of(theirs->channel_credit_bytes);
    native->max_asks = (uint32_t)size_min(theirs->max_asks, channel->cx->options.limits.max_asks);
    native->ack_bytes = (uint32_t)size_min(theirs->max_unacked_bytes / 2, 64 * KIB);
    channel->out.max_message_bytes =
        size_min(channel->out.max_message_bytes, size_max(theirs->max_message_bytes, KIB));
    hub_unbind(hub_of(channel->cx));
    channel->resume.peer_is_steady = theirs->steady;
    tai_resume_start_heartbeat(channel);
    tai_channel_opened(channel);
}

/* The client's side. Until the answer, the name of its channel is that of the one to resume. */

static void ask(struct channel *channel, const char *name, const ta_type *type, const void *list)
{
    struct future awaited;
    memset(&awaited, 0, sizeof awaited);
    struct outgoing_call request = {.name = name,
                                    .name_size = strlen(name),
                                    .type = type,
                                    .arguments = list,
                                    .future = &awaited};
    channel->asks.next_id = HELLO_ID + 1;
    if (channel->dialect->write_call(channel, NULL, &request, HELLO_ID) != TA_OK)
        tai_channel_doom(channel, &channel->cx->error.view);
}

void tai_hello_send(struct channel *channel, struct channel *old)
{
    const struct channel_owner *owner = channel->owner;
    bool shows_token = owner->token && !channel->options.is_framed;
    const char *token = shows_token ? owner->token : "";
    if (channel->options.dialect == DIALECT_PLAIN) {
        if (old)
            tai_resume_give_up(old, "the next URL has only the plain dialects");
        if (shows_token)
            ask(channel, "rpc.auth", ta_typeof(ta_list(ta_str)), &(ta_list(ta_str)){&token, 1});
        else
            tai_channel_opened(channel);
        return;
    }
    terms ours = our_terms(channel);
    struct resume_key key;
    ours.token = token;
    ours.session = owner->session.text;
    if (old) {
        key = tai_resume_key(old);
        ours.channel = key.text;
        ours.attempt = channel->resume.attempt = ++old->resume.attempt;
        ours.received = old->native.received;
        channel->resume.name = old->caller;
    }
    ask(channel, "rpc.hello", ta_typeof(ta_list(terms)), &(ta_list(terms)){&ours, 1});
}

static void go_on(struct channel *channel, const terms *theirs)
{
    struct channel *old = channel_find(channel->cx, channel->resume.name);
    const char *obstacle = old ? tai_resume_obstacle(old, theirs->received) : "it has ended here";
    if (!obstacle) {
        tai_resume_hold(channel, old->caller, theirs->received);
        return;
    }
    if (old)
        tai_resume_give_up(old, obstacle);
    tai_channel_violation(channel, "the server resumed a channel, but %s", obstacle);
}

/* The terms are in the arena, and last only until a turn ends. */
static void begin_anew(struct channel *channel, const terms *theirs)
{
    struct channel_owner *owner = channel->owner;
    struct channel *old = channel_find(channel->cx, channel->resume.name);
    char why[128];
    tai_text_escape(why, sizeof why, theirs->lost, strlen(theirs->lost), false);
    channel->resume.attempt = 0;
    channel->resume.is_agreed =
        channel->options.may_resume && tai_resume_read_key(&channel->resume, theirs->channel);
    if (old)
        tai_resume_give_up(old, *why ? why : "the server does not know it");
    if (*owner->session.text && !theirs->in_session)
        owner->keep_session(owner, span_of(""));
    go_native(channel, theirs);
}

static void stay_plain(struct channel *channel)
{
    struct channel *old = channel_find(channel->cx, channel->resume.name);
    if (old)
        tai_resume_give_up(old, "the server does not speak the native dialect");
    if (channel->options.dialect == DIALECT_NATIVE)
        tai_channel_violation(channel, "the server does not speak the native dialect");
    else
        tai_channel_opened(channel);
}

void tai_hello_refused(struct channel *channel, const ta_error *error)
{
    if (error->code == TA_EDENIED)
        tai_channel_doom(channel, error);
    else
        stay_plain(channel);
}

void tai_hello_answered(struct channel *channel, const struct body *result)
{
    terms theirs;
    int status = channel->options.dialect == DIALECT_PLAIN
                     ? TA_EFAILED
                     : decode_greeting(channel, result, ta_typeof(terms), &theirs);
    channel->resume.is_direct =
        status == TA_OK && theirs.source > 0 && theirs.source == channel->resume.source;
    if (status == TA_ENOMEM)
        tai_channel_doom(channel, &tai_out_of_memory);
    else if (status == TA_OK && theirs.tellask == VERSION)
        (theirs.attempt > 0 ? go_on : begin_anew)(channel, &theirs);
    else if (status == TA_OK && theirs.tellask > VERSION)
        tai_channel_violation(channel, "the server chose version %u, which was not offered",
                              theirs.tellask);
    else
        stay_plain(channel);
    arena_sweep(&channel->cx->arena);
}

/* The server's side. */

static bool answer(struct channel *channel, const struct call *call, const ta_type *type,
                   const void *value)
{
    if (call->token && channel->dialect->write_reply(channel, call->token, type, value) != TA_OK)
        tai_channel_doom(channel, &channel->cx->error.view);
    channel_queued(channel);
    return !channel->doomed;
}

/* With the hub's error. */
static void turn_away(struct channel *channel, const struct call *call)
{
    const ta_error *error = &hub_of(channel->cx)->error.view;
    bool is_final = channel->options.is_locked || channel->options.dialect == DIALECT_NATIVE ||
                    error->code == TA_ENOMEM;
    tai_dispatch_refuse(channel, call, error);
    if (is_final)
        tai_channel_reject(channel, error);
    else
        tai_channel_opened(channel);
}

static int unlock(struct channel *channel, const char *token)
{
    if (tai_login_unlock(channel, span_of(token)))
        return TA_OK;
    return tai_error_set(&hub_of(channel->cx)->error, TA_EDENIED, "%s",
                         *token ? "the token is wrong" : "this listener requires a token");
}

static int read_offer(struct channel *channel, const struct call *call, terms *theirs)
{
    struct hub *hub = hub_of(channel->cx);
    ta_list(terms) arguments;
    int status = decode_greeting(channel, &call->body, ta_typeof(ta_list(terms)), &arguments);
    if (status != TA_OK)
        return tai_error_set(&hub->error, status, "rpc.hello: the terms are malformed");
    if (arguments.count == 0 || arguments.items[0].tellask < VERSION)
        return tai_error_set(&hub->error, TA_ETYPE, "rpc.hello takes [{\"tellask\": %d}]", VERSION);
    *theirs = arguments.items[0];
    return unlock(channel, theirs->token);
}

static bool is_same_certificate(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

/* Gives why the channel of the key that `channel` has read cannot resume; or NULL. */
static const char *claim(struct channel *channel, const terms *theirs, terms *ours)
{
    struct channel *old = channel_find(channel->cx, channel->resume.name);
    if (!old || !old->resume.is_agreed || old->options.dials ||
        !secret_equal(&old->resume.secret, &channel->resume.secret))
        return "the server does not know it: it has restarted, or has waited long enough";
    if (theirs->attempt <= old->resume.attempt)
        return "a later attempt has come first";
    if (channel_is_text(old) != channel_is_text(channel) ||
        !is_same_certificate(old->peer.certificate, channel->peer.certificate))
        return "the encoding or the client's certificate has changed";
    const char *obstacle = tai_resume_obstacle(old, theirs->received);
    if (obstacle)
        return obstacle;
    ours->attempt = old->resume.attempt = channel->resume.attempt = theirs->attempt;
    ours->received = old->native.received;
    tai_resume_cut(old, &(ta_error){TA_ELOST, "", "the peer has come on another link"});
    tai_resume_hold(channel, old->caller, theirs->received);
    return NULL;
}

static bool serve_hello(struct channel *channel, const struct call *call)
{
    ta_ctx *cx = channel->cx;
    struct resumption *resume = &channel->resume;
    terms theirs = {0};
    if (read_offer(channel, call, &theirs) != TA_OK) {
        turn_away(channel, call);
        return true;
    }
    bool has_key = channel->options.may_resume && tai_resume_read_key(resume, theirs.channel);
    uint64_t instance = channel->owner->instance;
    if (channel->owner->passes_all_on || (has_key && !instance && !loop_owns(cx, resume->name) &&
                                          handle_loop(resume->name) < cx->options.threads)) {
        tai_resume_hold(channel, resume->name, 0);
        return false;
    }
    tai_login_present(channel, span_of(theirs.session));
    terms ours = our_terms(channel);
    const char *lost = has_key ? claim(channel, &theirs, &ours) : "";
    if (!lost) {
        answer(channel, call, ta_typeof(terms), &ours);
        return true;
    }
    resume->name = channel->caller;
    resume->is_agreed = channel->options.may_resume && theirs.resume_ms > 0 &&
                        secret_draw(&resume->secret, cx->host);
    if (instance)
        store_be64(resume->secret.bytes, instance);
    struct resume_key key = tai_resume_key(channel);
    ours.channel = resume->is_agreed ? key.text : "";
    ours.lost = lost;
    if (answer(channel, call, ta_typeof(terms), &ours))
        go_native(channel, &theirs);
    return true;
}

/* The greeting goes on after it. */
static void serve_auth(struct channel *channel, const struct call *call)
{
    ta_list(ta_str) arguments;
    bool is_read =
        decode_greeting(channel, &call->body, ta_typeof(ta_list(ta_str)), &arguments) == TA_OK;
    if (unlock(channel, is_read && arguments.count == 1 ? arguments.items[0] : "") == TA_OK)
        answer(channel, call, ta_typeof(void), NULL);
    else
        turn_away(channel, call);
}

/* Any other message waits for a task, in which the owner hears of the channel. */
bool tai_hello_serve(struct channel *channel, const struct call *call)
{
    enum dialect_choice choice = channel->options.dialect;
    bool is_read = true;
    if (choice != DIALECT_PLAIN && call->token && channel->phase == PHASE_GREETING &&
        text_is(call->name.bytes, call->name.size, "rpc.hello")) {
        is_read = serve_hello(channel, call);
    } else if (text_is(call->name.bytes, call->name.size, "rpc.auth")) {
        serve_auth(channel, call);
    } else if (unlock(channel, "") != TA_OK) {
        turn_away(channel, call);
    } else if (choice == DIALECT_NATIVE) {
        tai_error_set(&hub_of(channel->cx)->error, TA_EPROTOCOL,
                      "this listener speaks only the native dialect; begin with rpc.hello");
        turn_away(channel, call);
    } else {
        channel->export.stalled = true;
        is_read = false;
    }
    arena_sweep(&channel->cx->arena);
    return is_read;
}
