#include "rpc/jsonrpc/envelope.h"

#include "codec/json/token.h"

#include <tellask/heap.h>
#include <tellask/value.h>

/* Keys. */

static const struct member_name {
    char text[16];
    unsigned size;
} keys[MEMBER_OTHER] = {{"\"jsonrpc\":", 10}, {"\"id\":", 5},     {"\"method\":", 9},
                        {"\"params\":", 9},   {"\"result\":", 9}, {"\"error\":", 8}};

static NOINLINE const uint8_t *get_any_key(struct decoder *decoder, const uint8_t *in,
                                           enum member *member)
{
    ta_value key;
    in = tai_json_key(decoder, in, &key);
    for (*member = 0; in && *member < MEMBER_OTHER; ++*member)
        if (key.count == keys[*member].size - strlen("\"\":") &&
            memcmp(key.as.string, keys[*member].text + 1, key.count) == 0)
            break;
    return in;
}

/* Reads a key, and returns the start of its value. */
static ALWAYS_INLINE const uint8_t *get_key(struct decoder *decoder, const uint8_t *in,
                                            enum member *member)
{
    static const uint8_t by_initial[256] = {['i'] = MEMBER_ID,
                                            ['m'] = MEMBER_METHOD,
                                            ['p'] = MEMBER_PARAMS,
                                            ['r'] = MEMBER_RESULT,
                                            ['e'] = MEMBER_ERROR};
    *member = by_initial[in[1]];
    const struct member_name *key = &keys[*member];
    if (unlikely(count_low_ones(lanes_bits(lanes_load(in) == lanes_load(key->text))) < key->size ||
                 in + key->size > decoder->end))
        return get_any_key(decoder, in, member);
    in += key->size;
    json_peek(decoder, &in);
    return in;
}

/* Values. */

static const uint8_t *get_token(struct decoder *decoder, const uint8_t *in, ta_value *token)
{
    if (likely(!json_is_opener(*in)))
        return tai_json_token(decoder, in, token);
    *token = ta_array(NULL, 0);
    return tai_json_skip(decoder, in);
}

static const uint8_t *get_version(struct decoder *decoder, const uint8_t *in,
                                  struct envelope *message)
{
    message->has_version = memcmp(in, "\"2.0\"", 5) == 0 && in + 5 <= decoder->end;
    if (likely(message->has_version))
        return in + 5;
    ta_value version;
    in = get_token(decoder, in, &version);
    message->has_version =
        in && version.kind == TA_STRING && text_is(version.as.string, version.count, "2.0");
    return in;
}

static const uint8_t *get_method(struct decoder *decoder, const uint8_t *in,
                                 struct envelope *message)
{
    ta_value *name = &message->method;
    const uint8_t *end = get_token(decoder, in, name);
    if (end && name->kind == TA_STRING && unlikely(name->as.bytes != in + 1)) {
        size_t size = size_min(name->count, sizeof message->name);
        *name = ta_text(memcpy(message->name, name->as.string, size), size);
    }
    return end;
}

/* These return NULL if the type is not known yet, or if the value may not be needed. */

static const ta_type *type_of_params(struct endpoint *endpoint, struct envelope *message)
{
    if (message->method.kind != TA_STRING || endpoint_expects_handshake(endpoint) ||
        !endpoint_takes_calls(endpoint))
        return NULL;
    struct span name = {message->method.as.string, message->method.count};
    dispatch_find_named(endpoint, name, &message->to);
    const ta_method *method = message->to.method;
    return method && method_is_users(method) ? method->arguments : NULL;
}

static const ta_type *type_of_result(const struct endpoint *endpoint,
                                     const struct envelope *message)
{
    int64_t id = envelope_ask_id(message);
    const struct ask *ask = id >= 0 ? asks_find(&endpoint->asks, (uint32_t)id) : NULL;
    const struct future *future = ask ? ask_pending(ask) : NULL;
    return future && !(future->flags & FUTURE_STREAM) ? future->type : NULL;
}

static const uint8_t *get_body(struct endpoint *endpoint, const uint8_t *in,
                               struct envelope *message, enum member member)
{
    ta_ctx *cx = endpoint->cx;
    struct decoder *decoder = &rpc_loop(cx)->decoder;
    bool is_call = member == MEMBER_PARAMS;
    const ta_type *type = !endpoint_is_open(endpoint) || envelope_has(message, member) ? NULL
                          : is_call ? type_of_params(endpoint, message)
                                    : type_of_result(endpoint, message);
    if (!type || type->size > sizeof message->value)
        return tai_json_skip(decoder, in);
    endpoint_set_decoder(endpoint, rpc_loop(cx), is_call, false);
    message->serial = cx->arena.serial;
    const uint8_t *end = tai_json_read_by_plan(decoder, in, type, message->value);
    message->decoded = end ? member : MEMBER_OTHER;
    if (likely(end))
        return end;
    arena_sweep(&cx->arena);
    return tai_json_skip(decoder, in);
}

static ALWAYS_INLINE const uint8_t *get_value(struct decoder *decoder, struct endpoint *endpoint,
                                              const uint8_t *in, struct envelope *message,
                                              enum member member)
{
    if (member == MEMBER_VERSION)
        return get_version(decoder, in, message);
    if (member == MEMBER_ID)
        return get_token(decoder, in, &message->id);
    if (member == MEMBER_METHOD)
        return get_method(decoder, in, message);
    if (endpoint && (member == MEMBER_PARAMS || member == MEMBER_RESULT))
        return get_body(endpoint, in, message, member);
    return tai_json_skip(decoder, in);
}

/* Messages. */

static const uint8_t *get_members(struct decoder *decoder, struct endpoint *endpoint,
                                  const uint8_t *first, struct envelope *message)
{
    const uint8_t *in = first;
    while (json_next_member(decoder, &in, '}', in == first)) {
        enum member member;
        const uint8_t *value = get_key(decoder, in, &member);
        if (unlikely(!value || !(in = get_value(decoder, endpoint, value, message, member))))
            return NULL;
        if (unlikely(member == MEMBER_OTHER))
            continue;

        /* After a repeated key, the value may have been decoded for another method or ask. */
        if (unlikely(envelope_has(message, member)))
            message->decoded = MEMBER_OTHER;
        message->members |= 1U << member;
        message->values[member] = (struct span){value, (size_t)(in - value)};
    }
    return in;
}

/* If `endpoint` is NULL, no body is decoded. */
static bool parse(struct decoder *decoder, struct endpoint *endpoint, struct span text,
                  bool is_whole, struct envelope *message)
{
    decoder_begin_json(decoder, text.bytes, text.size);
    const uint8_t *in = json_text_start(decoder);
    message->initial = (uint8_t)json_peek(decoder, &in);
    message->members = 0;
    message->has_version = false;
    message->id = message->method = ta_nil();
    message->decoded = MEMBER_OTHER;
    in = message->initial == '{'   ? get_members(decoder, endpoint, in + 1, message)
         : message->initial == '[' ? tai_json_count(decoder, in, &message->count)
                                   : tai_json_skip(decoder, in);
    bool is_read = in && (!is_whole || tai_json_check_end(decoder, in));
    if (is_read)
        message->text =
            (struct span){text.bytes, is_whole ? text.size : (size_t)(in - decoder->start)};
    decoder_end_json(decoder);
    return is_read;
}

bool tai_jsonrpc_parse(struct endpoint *endpoint, struct span text, bool is_whole,
                       struct envelope *message)
{
    return parse(&rpc_loop(endpoint->cx)->decoder, endpoint, text, is_whole, message);
}

/* Large messages. */

static void *parse_to_heap(struct decoder *decoder, struct span text, bool is_whole)
{
    struct envelope *message = ta_alloc(sizeof *message);
    if (!message)
        tai_error_no_memory(decoder->walk.error);
    if (message && parse(decoder, NULL, text, is_whole, message))
        return message;
    ta_free(message);
    return NULL;
}

static void *parse_whole(struct decoder *decoder, struct span text)
{
    return parse_to_heap(decoder, text, true);
}

static void *parse_front(struct decoder *decoder, struct span text)
{
    return parse_to_heap(decoder, text, false);
}

int tai_jsonrpc_parse_large(struct endpoint *endpoint, struct span text, bool is_whole)
{
    struct jsonrpc *state = jsonrpc_of(endpoint);
    if (state->large && state->large->text.bytes == text.bytes)
        return TA_OK;
    ta_free(state->large);
    void *message = NULL;
    int status = tai_large_body_run(endpoint, text, is_whole ? parse_whole : parse_front, &message);
    state->large = message;
    return status;
}
