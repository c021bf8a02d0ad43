#include "rpc/hello.h"

#include "actor/future.h"
#include "base/text.h"

enum { VERSION = 1 };

/* The defaults are the protocol's, for a peer that leaves a term out. */
TA_STRUCT(terms, (uint32_t, tellask), (uint64_t, max_message_bytes, TA_DEFAULT(64 * MIB)),
          (uint32_t, target_credit_bytes, TA_DEFAULT(256 * KIB)),
          (uint32_t, channel_credit_bytes, TA_DEFAULT(16 * MIB)),
          (uint64_t, max_unacked_bytes, TA_DEFAULT(4 * MIB)),
          (uint64_t, max_asks, TA_DEFAULT(65536)), (uint64_t, max_references, TA_DEFAULT(65536)));

static terms our_terms(const struct channel *channel)
{
    const ta_limits *limits = &channel->cx->options.limits;
    return (terms){VERSION,
                   limits->max_message_bytes,
                   (uint32_t)limits->target_credit_bytes,
                   (uint32_t)limits->channel_credit_bytes,
                   limits->max_unacked_bytes,
                   limits->max_asks,
                   limits->max_references};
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
    native->published.credit = native->window;
    channel_caller(channel)->window = native->window;
    channel->references.most_exports =
        size_min(channel->references.most_exports, theirs->max_references);
    native->channel_credit = theirs->channel_credit_bytes;
    native->max_asks = (uint32_t)size_min(theirs->max_asks, channel->cx->options.limits.max_asks);
    native->ack_bytes = (uint32_t)size_min(theirs->max_unacked_bytes / 2, 64 * KIB);
    channel->out.max_message_bytes =
        size_min(channel->out.max_message_bytes, size_max(theirs->max_message_bytes, KIB));
    tai_channel_opened(channel);
}

void tai_hello_send(struct channel *channel)
{
    terms ours = our_terms(channel);
    ta_list(terms) arguments = {&ours, 1};
    struct future awaited;
    memset(&awaited, 0, sizeof awaited);
    struct request request = {.name = "rpc.hello",
                              .name_size = strlen("rpc.hello"),
                              .type = ta_typeof(ta_list(terms)),
                              .arguments = &arguments,
                              .future = &awaited};
    channel->asks.next_id = HELLO_ID + 1;
    if (channel->dialect->write_call(channel, NULL, &request, HELLO_ID) != TA_OK)
        tai_channel_doom(channel, &channel->cx->error.view);
}

void tai_hello_answered(struct channel *channel, const struct body *result)
{
    terms theirs;
    int status = result ? channel_decode(channel, result, ta_typeof(terms), &theirs) : TA_EFAILED;
    arena_sweep(&channel->cx->arena);
    if (status == TA_ENOMEM)
        tai_channel_doom(channel, &tai_out_of_memory);
    else if (status == TA_OK && theirs.tellask == VERSION)
        go_native(channel, &theirs);
    else if (status == TA_OK && theirs.tellask > VERSION)
        tai_channel_violation(channel, "the server chose version %u, which was not offered",
                              theirs.tellask);
    else if (channel->options.dialect == DIALECT_NATIVE)
        tai_channel_violation(channel, "the server does not speak the native dialect");
    else
        tai_channel_opened(channel);
}

static int read_offer(struct channel *channel, const struct call *call, terms *theirs)
{
    struct hub *hub = channel->cx->hub;
    ta_list(terms) arguments;
    int status = channel_decode(channel, &call->body, ta_typeof(ta_list(terms)), &arguments);
    if (status != TA_OK)
        return tai_error_prefix(&hub->error, "rpc.hello");
    if (arguments.count == 0 || arguments.items[0].tellask < VERSION)
        return tai_error_set(&hub->error, TA_ETYPE, "rpc.hello takes [{\"tellask\": %d}]", VERSION);
    *theirs = arguments.items[0];
    return TA_OK;
}

bool tai_hello_serve(struct channel *channel, const struct call *call)
{
    struct hub *hub = channel->cx->hub;
    enum dialect_choice choice = channel->options.dialect;
    terms theirs = {0};
    int status;
    if (choice != DIALECT_PLAIN && call->token &&
        text_is(call->name.bytes, call->name.size, "rpc.hello")) {
        status = read_offer(channel, call, &theirs);
        arena_sweep(&channel->cx->arena);
    } else if (choice == DIALECT_NATIVE) {
        status =
            tai_error_set(&hub->error, TA_EPROTOCOL,
                          "this listener speaks only the native dialect; begin with rpc.hello");
    } else {
        tai_channel_opened(channel);
        return false;
    }

    terms ours = our_terms(channel);
    if (status != TA_OK) {
        tai_dispatch_refuse(channel, call, &hub->error.view);
        if (choice == DIALECT_NATIVE || status == TA_ENOMEM)
            tai_channel_reject(channel, &hub->error.view);
        tai_channel_opened(channel);
    } else if (channel->dialect->write_reply(channel, call->token, ta_typeof(terms), &ours) !=
               TA_OK) {
        tai_channel_doom(channel, &channel->cx->error.view);
    } else {
        channel_queued(channel);
        go_native(channel, &theirs);
    }
    return true;
}
