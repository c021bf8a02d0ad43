/*
 * Reading MessagePack tokens, and resolving the definitions and references in an envelope.
 */
#include "codec/msgpack/token.h"

#include "codec/common/coerce.h"

#include <inttypes.h>
#include <tellask/value.h>

const uint8_t *tai_msgpack_malformed(struct decoder *decoder, const uint8_t *at, const char *what)
{
    return tai_decoder_refuse(decoder, TA_EFORMAT, "%s at byte %" PRIu64, what,
                              decoder->origin.byte + (size_t)(at - decoder->start));
}

bool tai_msgpack_unpack_time(ta_value *token)
{
    const uint8_t *bytes = token->as.bytes;
    if (token->count == 4)
        *token = ta_timestamp(load_be32(bytes), 0);
    else if (token->count == 8)
        *token = ta_timestamp((int64_t)(load_be64(bytes) << 30 >> 30), load_be32(bytes) >> 2);
    else if (token->count == 12)
        *token = ta_timestamp((int64_t)load_be64(bytes + 4), load_be32(bytes));
    else
        return false;
    return token->count < 1000000000;
}

static bool unpad_ext(ta_value *token)
{
    const uint8_t *bytes = token->as.bytes;
    if (token->count < MARK_PADDING || load_le64(bytes) != 0)
        return false;
    *token = ta_ext(MARK_EXT, bytes + MARK_PADDING, token->count - MARK_PADDING);
    return true;
}

/* After an array's header: if a shape's mark comes first, the array is a struct. */
static const uint8_t *get_mark(struct decoder *decoder, const uint8_t *in, ta_value *token)
{
    if (decoder->end - in < 4 || !shape_is_mark(in) || !decoder->shapes || token->count == 0)
        return in;
    const struct shape *shape = shapes_find(decoder->shapes, load_be16(in + 2));
    if (unlikely(!shape || shape->count != token->count - 1))
        return tai_msgpack_malformed(decoder, in,
                                     "a struct has an unknown shape, or too few or many values,");
    token->kind = TOKEN_SHAPED;
    token->as.bytes = shape;
    return in + 4;
}

const uint8_t *tai_msgpack_token(struct decoder *decoder, const uint8_t *in, ta_value *token)
{
    const uint8_t *next = tai_msgpack_get(in, decoder->end, token);
    decoder->token = in;
    if (unlikely(!next)) {
        bool unused = in < decoder->end && *in == MP_NEVER;
        return tai_msgpack_malformed(decoder, in,
                                     unused ? "0xc1, which is never MessagePack, stands"
                                            : "the message is cut off in the value");
    }
    if (token->kind == TA_LIST)
        return get_mark(decoder, next, token);
    if (token->kind != TA_EXT)
        return next;
    if (token->ext_type == MP_TIMESTAMP_EXT && !tai_msgpack_unpack_time(token))
        return tai_msgpack_malformed(decoder, in, "a malformed timestamp stands");
    bool has_marks = decoder->shapes || decoder->in_envelope;
    if (token->ext_type == MARK_EXT && has_marks && !unpad_ext(token))
        return tai_msgpack_malformed(decoder, in, "a mark stands out of place");
    return next;
}

/* Inside an envelope. The decoder's stack holds the address of each definition. */

#define STANDS_AT(decoder, in, marks)                        \
    ((size_t)((decoder)->end - (in)) >= sizeof(marks) - 1 && \
     memcmp(in, marks, sizeof(marks) - 1) == 0)

static const uint8_t *link_to(struct decoder *decoder, const uint8_t *at, const uint8_t *next,
                              uint64_t number, ta_value *value)
{
    ta_value **definitions = buffer_items(&decoder->stack, ta_value *);
    if (number >= buffer_count(&decoder->stack, ta_value *) || definitions[number] == value)
        return tai_msgpack_malformed(decoder, at, "a reference that leads nowhere stands");
    ta_value *target = (ta_value *)tree_follow(definitions[number]);
    target->is_shared = true;
    *value = (ta_value){.kind = TOKEN_LINK, .as.items = target};
    return next;
}

static const uint8_t *get_in_envelope(struct decoder *decoder, const uint8_t *in, ta_value *value)
{
    struct walk *walk = &decoder->walk;
    bool among_links = walk->depth > 0 && walk_top(walk)->form == FORM_LINKS;
    for (; STANDS_AT(decoder, in, MARKS_DEFINITION); in += sizeof MARKS_DEFINITION - 1) {
        among_links = false;
        if (!tai_buffer_append(&decoder->stack, (const void *)&value, sizeof(ta_value *)))
            return tai_decoder_no_memory(decoder, 0);
    }
    ta_value token;
    const uint8_t *next = tai_msgpack_get(in, decoder->end, &token);
    if (next && among_links && (token.kind == TA_INT || token.kind == TA_UINT))
        return link_to(decoder, in, next, token.as.uinteger, value);
    if (next && token.kind == TA_EXT && token.ext_type == MARK_EXT) {
        if (token.count == MARK_NEAR_REFERENCE)
            return link_to(decoder, in, next, next[-1], value);
        if (token.count == MARK_FAR_REFERENCE)
            return link_to(decoder, in, next, load_be32(token.as.bytes), value);
    }
    if (!(in = tai_msgpack_token(decoder, in, value)))
        return NULL;
    bool has_links =
        value->kind == TA_LIST && value->count > 0 && STANDS_AT(decoder, in, MARKS_LINKS);
    value->count -= has_links;
    if (!tai_coerce_dynamic(decoder, value))
        return NULL;
    if (has_links)
        walk_top(walk)->form = FORM_LINKS;
    return has_links ? in + sizeof MARKS_LINKS - 1 : in;
}

const uint8_t *tai_msgpack_dynamic(struct decoder *decoder, const uint8_t *in, ta_value *value)
{
    if (decoder->in_envelope)
        return get_in_envelope(decoder, in, value);
    in = tai_msgpack_token(decoder, in, value);
    return in && tai_coerce_dynamic(decoder, value) ? in : NULL;
}
