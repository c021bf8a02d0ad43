#include "client.h"

#define helper_METHODS                        \
    TA_ASK(ta_value, echo, (ta_value, value)) \
    TA_TELL(note, (ta_value, value))          \
    TA_ASK(ta_value, noted)                   \
    TA_ASK(void, fail, (ta_str, message))     \
    TA_ASK(void, hang)                        \
    TA_ASK(ta_value, lookup, (ta_str, key))   \
    TA_STREAM(int64_t, count, (int64_t, n))
TA_INTERFACE(helper);

/* The methods that pass references. All others are called by name. */
#define peer_METHODS                             \
    TA_ASK(ta_ref(helper), open)                 \
    TA_ASK(ta_value, give, (ta_ref(helper), to)) \
    TA_ASK(ta_value, upload, (ta_stream(int64_t), numbers))
TA_INTERFACE(peer);

typedef struct {
    ta_value *noted;
} assistant;
TA_ACTOR(assistant, helper, TA_ON_STOP(assistant_stop));

static void assistant_stop(assistant *self, ta_ctx *cx)
{
    ta_drop(cx, self->noted);
}

static int assistant_echo(assistant *self, ta_ctx *cx, ta_promise(ta_value) reply, ta_value value)
{
    (void)self;
    return ta_reply(cx, ta_value, reply, value);
}

static int assistant_note(assistant *self, ta_ctx *cx, ta_value value)
{
    ta_drop(cx, self->noted);
    self->noted = ta_keep(cx, ta_value, value);
    return TA_OK;
}

static int assistant_noted(assistant *self, ta_ctx *cx, ta_promise(ta_value) reply)
{
    return ta_reply(cx, ta_value, reply, self->noted ? *self->noted : ta_nil());
}

static int assistant_fail(assistant *self, ta_ctx *cx, ta_promise(void) reply, ta_str message)
{
    (void)self;
    return ta_fail(cx, reply, "helper.failed", "%s", message);
}

TA_STEP(give_up, assistant, void, (ta_promise(void), reply))
{
    ta_fail(cx, reply, "helper.failed", "nobody waits");
    return TA_OK;
}

static int assistant_hang(assistant *self, ta_ctx *cx, ta_promise(void) reply)
{
    return ta_then(self, cx, ta_canceled(cx, reply), give_up, reply);
}

static int assistant_lookup(assistant *self, ta_ctx *cx, ta_promise(ta_value) reply, ta_str key)
{
    (void)self;
    ta_str value = ta_metadata(cx, key);
    return ta_reply(cx, ta_value, reply, value ? ta_string(value) : ta_nil());
}

TA_STEP(count_on, assistant, void, (ta_sink(int64_t), out), (int64_t, next), (int64_t, n))
{
    int status = error ? error->code : TA_OK;
    while (status == TA_OK && next < n && (status = ta_push(cx, int64_t, out, next)) == TA_OK)
        next++;
    return status == TA_EFULL ? ta_then(self, cx, ta_ready(cx, out), count_on, out, next, n)
                              : TA_OK;
}

static int assistant_count(assistant *self, ta_ctx *cx, ta_sink(int64_t) out, int64_t n)
{
    return count_on(self, cx, NULL, out, 0, n);
}

/* A call that finds no room stays unsent, and is tried again after each turn. */
struct call {
    const ta_value *step;
    ta_value arguments;
    bool is_sent;
    ta_future(ta_value) answer;
    ta_future(ta_ref(helper)) opening;
    ta_stream(ta_value) items;
    ta_ref(helper) held;
};

static struct {
    ta_ctx *cx;
    ta_ref(peer) server;
    ta_ref(helper) helper;
    struct call calls[16];
    size_t count;
} client;

void client_open(uint16_t port, ta_format format)
{
    memset(&client, 0, sizeof client);
    ta_ctx *cx = client.cx = open_runtime(&(ta_options){.hog_ms = 60000});
    const char *encoding = format == TA_JSON ? "json" : "msgpack";
    client.server =
        ta_connect(cx, peer, ta_fmt(cx, "tcp://127.0.0.1:%u?encoding=%s", port, encoding));
    client.helper = ta_spawn(cx, assistant, NULL);
}

void client_await_channel(void)
{
    assert_ok(ta_wait(client.cx, ta_ready(ta_within(client.cx, 20000), client.server), NULL));
}

void client_close(void)
{
    ta_close(client.cx);
}

uint64_t client_now(void)
{
    return ta_now(client.cx);
}

static struct call *call_named(const char *label)
{
    size_t i = 0;
    while (i < client.count && !says(client.calls[i].step, "as", label))
        i++;
    check(i < client.count, "no call has the label \"%s\"", label);
    return &client.calls[i];
}

static ta_stream(int64_t) source_of(const ta_value *numbers)
{
    ta_sink(int64_t) sink;
    ta_stream(int64_t) stream = ta_stream_open(client.cx, int64_t, &sink);
    for (size_t i = 0; i < numbers->count; i++)
        assert_ok(ta_push(client.cx, int64_t, sink, numbers->as.items[i].as.integer));
    assert_ok(ta_end(client.cx, sink));
    return stream;
}

static ta_ctx *with_metadata(const ta_value *step)
{
    ta_ctx *cx = client.cx;
    const ta_value *entries = ta_find(step, "metadata");
    for (size_t i = 0; entries && i < entries->count; i++) {
        const ta_pair *entry = &entries->as.pairs[i];
        cx = ta_with_metadata(cx, entry->key.as.string, value_of(&entry->value).as.string);
    }
    return cx;
}

static int ask(struct call *call, ta_ref(peer) to)
{
    ta_ctx *cx = ta_within(with_metadata(call->step), number_at(call->step, "timeout"));
    const char *method = text_at(call->step, "ask");
    const ta_value *first = call->arguments.count > 0 ? call->arguments.as.items : NULL;
    if (strcmp(method, "open") == 0) {
        call->opening = peer_open(cx, to);
        return ta_status(cx, call->opening);
    }
    if (ta_find(first, "$helper"))
        call->answer = peer_give(cx, to, client.helper);
    else if (ta_find(first, "$held"))
        call->answer = peer_give(cx, to, call_named(text_at(first, "$held"))->held);
    else if (ta_find(first, "$source"))
        call->answer = peer_upload(cx, to, source_of(ta_find(first, "$source")));
    else
        call->answer = ta_ask_by_name(cx, to, method, call->arguments);
    return ta_status(cx, call->answer);
}

static int try_call(struct call *call)
{
    const ta_value *step = call->step;
    ta_ref(peer) to =
        ta_find(step, "on") ? ta_cast(peer, call_named(text_at(step, "on"))->held) : client.server;
    if (ta_find(step, "ask"))
        return ask(call, to);
    if (ta_find(step, "tell"))
        return ta_tell_by_name(with_metadata(step), to, text_at(step, "tell"), call->arguments);
    call->items =
        ta_stream_by_name(with_metadata(step), to, text_at(step, "stream"), call->arguments);
    return TA_OK;
}

static void send_calls(void)
{
    for (struct call *call = client.calls; call < client.calls + client.count; call++)
        call->is_sent = call->is_sent || try_call(call) != TA_EFULL;
}

void client_turn(int timeout_ms)
{
    send_calls();
    ta_poll(client.cx, timeout_ms);
}

static void check_outcome(const ta_value *step, int status, const ta_value *value)
{
    const ta_error *error = ta_last_error(client.cx);
    if (!ta_find(step, "error")) {
        check(status == (ta_find(step, "end") ? TA_END : TA_OK), "got %d: %s", status,
              error->message);
        if (ta_find(step, "value"))
            check_value(value, ta_find(step, "value"));
        return;
    }
    check(status < 0, "it has not failed");
    check((says(step, "error", "*") || says(step, "error", error->name)) &&
              (!ta_find(step, "code") || (int)number_at(step, "code") == error->code) &&
              (!ta_find(step, "message") || says(step, "message", error->message)),
          "got %d, %s: %s", error->code, error->name, error->message);
}

static void take_result(const ta_value *step, struct call *call)
{
    ta_ctx *cx = client.cx;
    ta_value value = ta_nil();
    if (ta_find(step, "next"))
        call->answer = ta_next(cx, call->items);
    client_until(call->is_sent && (call->opening.id ? ta_status(cx, call->opening)
                                                    : ta_status(cx, call->answer)) != TA_LATER);
    int status = call->opening.id ? ta_wait(cx, call->opening, &call->held)
                                  : ta_wait(cx, call->answer, &value);
    check_outcome(step, status, &value);
    if (call->held.id)
        assert_ok(ta_retain(cx, call->held));
}

void client_step(const ta_value *step)
{
    ta_ctx *cx = client.cx;
    const ta_value *label = &step->as.pairs[0].value;
    if (ta_find(step, "result") || ta_find(step, "next")) {
        take_result(step, call_named(label->as.string));
    } else if (ta_find(step, "cancel")) {
        const struct call *call = call_named(label->as.string);
        assert_ok(ta_raw_cancel(cx, call->answer.id | call->opening.id | call->items.id));
    } else if (ta_find(step, "release")) {
        assert_ok(ta_release(cx, call_named(label->as.string)->held));
    } else if (ta_find(step, "close")) {
        assert_ok(ta_disconnect(cx, client.server));
    } else {
        check(client.count < COUNT(client.calls), "the vector has too many calls");
        const ta_value *arguments = ta_find(step, "args");
        client.calls[client.count++] =
            (struct call){.step = step, .arguments = arguments ? value_of(arguments) : ta_nil()};
    }
    client_turn(0);
}
