/*
 * The JSON parser's slow paths and error messages.
 */
#include "codec/json/read.h"

#include "codec/common/number.h"
#include "codec/common/path.h"
#include "codec/json/text.h"

#include <inttypes.h>
#include <math.h>

/* Parsing continues this far past max_depth, so that the error has a path and a call has its id. */
enum { DEPTH_GRACE = 65536 };

static struct position position_of(const struct decoder *decoder, const uint8_t *at)
{
    struct position position = decoder->origin;
    const uint8_t *start = decoder->start;
    if (at - start >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0)
        start += 3;
    return tai_position_after(position, start, (size_t)(at - start));
}

struct phrase tai_json_place(const struct decoder *decoder, const uint8_t *at)
{
    struct position position = position_of(decoder, at);
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "line %" PRIu64 ", column %" PRIu64,
             position.line + 1, position.column + 1);
    return phrase;
}

const uint8_t *tai_json_malformed(struct decoder *decoder, const uint8_t *at, const char *what)
{
    size_t left = (size_t)(decoder->end - at);
    return tai_decoder_refuse(
        decoder, TA_EFORMAT, "%s at %s, got %s", what, tai_json_place(decoder, at).text,
        left ? tai_quote(at, size_min(left, 12)).text : "the end of the text");
}

const uint8_t *tai_json_closing_quote(struct decoder *decoder, const uint8_t *in)
{
    const uint8_t *end = tai_json_string_end(in, decoder->end);
    size_t size = (size_t)(end - in);
    if (end == decoder->end) {
        const uint8_t *line_end = memchr(in, '\n', size);
        return tai_json_malformed(decoder, line_end ? line_end : end, "expected a closing quote");
    }
    return size < UINT32_MAX ? end
                             : tai_decoder_refuse(decoder, TA_ELIMIT, "a string is 4 GiB or more");
}

static const uint8_t *get_string(struct decoder *decoder, const uint8_t *in, ta_value *value)
{
    const uint8_t *end = tai_json_closing_quote(decoder, in);
    uint8_t *text = end ? decoder_alloc(decoder, (size_t)(end - in) + 1) : NULL;
    if (!text)
        return NULL;
    struct unescaped done = tai_json_unescape(text, in, end);
    if (done.problem)
        return tai_json_malformed(decoder, done.at, done.problem);
    text[done.size] = '\0';
    *value = ta_text((const char *)text, done.size);
    return end + 1;
}

const uint8_t *tai_json_scalar(struct decoder *decoder, const uint8_t *in, ta_value *value)
{
    size_t room = (size_t)(decoder->end - in);
    if (room > 0 && *in == '"')
        return get_string(decoder, in + 1, value);
    if (room >= 4 && (memcmp(in, "true", 4) == 0 || memcmp(in, "null", 4) == 0)) {
        *value = *in == 't' ? ta_bool(true) : ta_nil();
        return in + 4;
    }
    if (room >= 5 && memcmp(in, "false", 5) == 0) {
        *value = ta_bool(false);
        return in + 5;
    }
    *value = ta_nil();
    const uint8_t *next = tai_number_get(in, decoder->end, value);
    if (next)
        return next;
    bool is_too_large = value->kind == TA_FLOAT && isinf(value->as.real);
    return tai_json_malformed(
        decoder, in, is_too_large ? "expected a number that fits a double" : "expected a value");
}

bool tai_json_grow_stack(struct decoder *decoder, size_t used)
{
    size_t size = used * sizeof(ta_value);
    if (used >= UINT32_MAX - 1)
        return tai_decoder_refuse(decoder, TA_ELIMIT, "a list or map has 2^32 - 2 items or more");
    if (used > json_stack_limit(decoder))
        return tai_decoder_no_memory(decoder, 2 * size);
    decoder->stack.size = size;
    return tai_buffer_reserve(&decoder->stack, JSON_STACK_STEP * sizeof(ta_value)) ||
           tai_decoder_no_memory(decoder, 0);
}

bool tai_json_too_deep(struct decoder *decoder, const uint8_t *at, size_t depth, struct tree *tree)
{
    tree->is_too_deep = true;
    if (depth - decoder->walk.max_depth <= DEPTH_GRACE)
        return true;
    return tai_decoder_refuse(decoder, TA_ELIMIT,
                              "nested more than %zu deep (limit max_depth) at %s",
                              decoder->walk.max_depth, tai_json_place(decoder, at).text);
}

bool tai_json_check_reference(struct decoder *decoder, const uint8_t *at, ta_value *object,
                              struct tree *tree)
{
    ta_pair *pair = (ta_pair *)object->as.pairs;
    size_t dollars = tai_path_key_dollars(pair->key.as.string, pair->key.count);
    if (dollars == 0 || pair->value.kind != TA_STRING ||
        !tai_path_is_valid(pair->value.as.string, pair->value.count))
        return true;
    if (dollars > 1) {
        pair->key = ta_text(pair->key.as.string + 1, pair->key.count - 1);
        return true;
    }
    struct json_path *path = decoder_alloc(decoder, sizeof *path);
    if (!path)
        return false;
    *path = (struct json_path){.text = pair->value.as.string,
                               .size = pair->value.count,
                               .offset = (size_t)(at - decoder->start)};
    *object = (ta_value){.kind = TOKEN_PATH, .as.bytes = path};
    tree->has_paths = true;
    return true;
}
