/*
 * Reading JSON tokens, and skipping values without recursion.
 */
#include "codec/json/token.h"

#include "codec/common/number.h"

const uint8_t *tai_json_pass_space(const struct decoder *decoder, const uint8_t *in)
{
    if (likely(in < decoder->safe) && *in == ' ' && in[1] > ' ')
        return in + 1;
    for (unsigned run = sizeof(lanes); run == sizeof(lanes) && in < decoder->safe; in += run) {
        lanes block = lanes_load(in);
        run = count_low_ones(lanes_bits((block == ' ') | (block == '\n')));
    }
    while (in < decoder->end && *in <= ' ' && json_is_space(*in))
        in++;
    return in < decoder->end ? in : decoder->end;
}

const uint8_t *tai_json_unclosed(struct decoder *decoder, const uint8_t *at, unsigned closer)
{
    return tai_json_malformed(decoder, at,
                              closer == '}' ? "expected a comma or }" : "expected a comma or ]");
}

bool tai_json_check_end(struct decoder *decoder, const uint8_t *in)
{
    json_peek(decoder, &in);
    return in == decoder->end || tai_json_malformed(decoder, in, "expected the end of the text");
}

/* Tokens. */

static NOINLINE const uint8_t *pass_any_string(struct decoder *decoder, const uint8_t *quote)
{
    const uint8_t *end = tai_json_closing_quote(decoder, quote + 1);
    if (!end)
        return NULL;
    struct unescaped done = tai_json_unescape(NULL, quote + 1, end);
    return done.problem ? tai_json_malformed(decoder, done.at, done.problem) : end + 1;
}

static ALWAYS_INLINE const uint8_t *pass_string(struct decoder *decoder, const uint8_t *quote)
{
    const uint8_t *end = json_plain_end(quote, decoder->safe);
    return likely(end) ? end + 1 : pass_any_string(decoder, quote);
}

static NOINLINE const uint8_t *get_any_string(struct decoder *decoder, const uint8_t *in,
                                              ta_value *token)
{
    const uint8_t *end = tai_json_closing_quote(decoder, in);
    if (!end)
        return NULL;
    uint8_t *copy = NULL;
    if (memchr(in, '\\', (size_t)(end - in))) {
        if (!tai_buffer_reserve(&decoder->json.text, (size_t)(end - in)))
            return tai_decoder_no_memory(decoder, 0);
        copy = decoder->json.text.bytes;
    }
    struct unescaped done = tai_json_unescape(copy, in, end);
    if (done.problem)
        return tai_json_malformed(decoder, done.at, done.problem);
    *token = ta_text((const char *)(copy ? copy : in), done.size);
    return end + 1;
}

static ALWAYS_INLINE const uint8_t *get_string(struct decoder *decoder, const uint8_t *quote,
                                               ta_value *token)
{
    const uint8_t *end = json_plain_end(quote, decoder->safe);
    if (unlikely(!end || (size_t)(end - quote) >= UINT32_MAX))
        return get_any_string(decoder, quote + 1, token);
    value_set(token, TA_STRING, (size_t)(end - quote) - 1, (uintptr_t)(quote + 1));
    return end + 1;
}

const uint8_t *tai_json_token(struct decoder *decoder, const uint8_t *in, ta_value *token)
{
    if (in < decoder->end && *in == '"')
        return get_string(decoder, in, token);
    const uint8_t *next = in < decoder->safe ? number_get_short(in, token) : NULL;
    return next && next <= decoder->end ? next : tai_json_scalar(decoder, in, token);
}

/* If `key` is NULL, the key is only validated. */
static ALWAYS_INLINE const uint8_t *get_key(struct decoder *decoder, const uint8_t *in,
                                            ta_value *key)
{
    if (unlikely(json_peek(decoder, &in) != '"'))
        return tai_json_malformed(decoder, in, "expected a key in double quotes");
    if (unlikely(!(in = key ? get_string(decoder, in, key) : pass_string(decoder, in))))
        return NULL;
    if (unlikely(json_peek(decoder, &in) != ':'))
        return tai_json_malformed(decoder, in, "expected a colon");
    return in + 1;
}

const uint8_t *tai_json_key(struct decoder *decoder, const uint8_t *in, ta_value *key)
{
    assume(key);
    if (likely(in = get_key(decoder, in, key)))
        json_peek(decoder, &in);
    return in;
}

/* Skipping. */

/* The open containers: a bit for each, set for an object, with the innermost lowest. */
struct nesting {
    uint64_t objects;
    size_t depth;
};

enum { NESTING_BITS = 64 };

/* Saves the outermost bit, which no longer fits in the word. */
static COLD bool spill(struct decoder *decoder, const uint8_t *at, struct nesting nesting)
{
    if (nesting.depth >= decoder->walk.max_depth &&
        !tai_json_too_deep(decoder, at, nesting.depth + 1, &(struct tree){0}))
        return false;
    uint8_t bit = (uint8_t)(nesting.objects >> (NESTING_BITS - 1));
    decoder->json.nesting.size = nesting.depth - NESTING_BITS;
    return tai_buffer_append(&decoder->json.nesting, &bit, 1) || tai_decoder_no_memory(decoder, 0);
}

/* After a value: closes the containers that end here. Stops after a comma, or at the top. */
static ALWAYS_INLINE const uint8_t *pass_punctuation(struct decoder *decoder, const uint8_t *in,
                                                     struct nesting *nesting)
{
    for (; likely(nesting->depth > 0); in++) {
        unsigned next = json_peek(decoder, &in);
        if (likely(next == ','))
            return in + 1;
        unsigned closer = nesting->objects & 1 ? '}' : ']';
        if (unlikely(next != closer))
            return tai_json_unclosed(decoder, in, closer);
        nesting->objects >>= 1;
        if (unlikely(--nesting->depth >= NESTING_BITS))
            nesting->objects |= (uint64_t)decoder->json.nesting.bytes[nesting->depth - NESTING_BITS]
                                << (NESTING_BITS - 1);
    }
    return in;
}

/* Skips one member: its key, its value and the punctuation after it. A container is only opened. */
static ALWAYS_INLINE const uint8_t *pass_member(struct decoder *decoder, const uint8_t *in,
                                                struct nesting *nesting)
{
    if ((nesting->objects & 1) && unlikely(!(in = get_key(decoder, in, NULL))))
        return NULL;
    unsigned first = json_peek(decoder, &in);
    if (!json_is_opener(first)) {
        ta_value token;
        in = first == '"' ? pass_string(decoder, in) : tai_json_token(decoder, in, &token);
        return likely(in) ? pass_punctuation(decoder, in, nesting) : NULL;
    }
    if (unlikely(nesting->depth >= NESTING_BITS) && !spill(decoder, in, *nesting))
        return NULL;
    in++;
    if (json_peek(decoder, &in) == first + 2)
        return pass_punctuation(decoder, in + 1, nesting);
    nesting->objects = nesting->objects << 1 | (first == '{');
    nesting->depth++;
    return in;
}

const uint8_t *tai_json_skip(struct decoder *decoder, const uint8_t *in)
{
    struct nesting nesting = {0, 0};
    do
        in = pass_member(decoder, in, &nesting);
    while (likely(in) && nesting.depth > 0);
    return in;
}

const uint8_t *tai_json_count(struct decoder *decoder, const uint8_t *in, size_t *count)
{
    unsigned closer = *in++ + 2U;
    for (*count = 0; in && json_next_member(decoder, &in, closer, *count == 0); ++*count) {
        if (closer == '}')
            in = get_key(decoder, in, NULL);
        in = in ? tai_json_skip(decoder, in) : NULL;
    }
    return in;
}
