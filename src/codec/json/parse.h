/*
 * The JSON parser's loop. The including file defines PARSE (the function's name), TARGET (the
 * attribute that selects its instruction set), the type `vector`, and vector_bits.
 */
#include "codec/common/number.h"
#include "codec/json/read.h"
#include "codec/json/text.h"

#define PIECE static ALWAYS_INLINE TARGET

_Static_assert((int)DECODER_OVERREAD >= (int)NUMBER_OVERREAD, "numbers are read by the word");

/* An open container is on the stack below its values. Its count is the distance to its parent. */
struct parser {
    struct decoder *decoder;
    const uint8_t *safe;
    ta_value *top;
    ta_value *ceiling; /* below this, a key and a value fit */
    ta_value *open;    /* the innermost open container; initially a nil at the bottom */
    size_t depth;
    struct bump bump;
};

/* Skips white space, and returns the next byte without consuming it. Returns 0 at the end. */
PIECE unsigned peek(const struct parser *parser, const uint8_t **cursor)
{
    const uint8_t *in = *cursor;
    if (likely(in < parser->safe)) {
        if (likely(*in > ' '))
            return *in;
        if (*in == ' ' && in[1] > ' ')
            return *++*cursor;

        /* White space is usually a line break, followed by only spaces or only tabs. */
        while (likely(*in == '\n' || json_is_space(*in))) {
            vector bytes;
            memcpy(&bytes, in + 1, sizeof bytes);
            uint64_t same = vector_bits(bytes == ' ');
            if (unlikely(in[1] == '\t'))
                same = vector_bits(bytes == '\t');
            in += 1 + __builtin_ctzll(~same);
            if (unlikely(in >= parser->safe))
                break;
            if (likely(*in > ' '))
                return *(*cursor = in);
        }
    }
    while (in < parser->decoder->end && json_is_space(*in))
        in++;
    *cursor = in;
    return in < parser->decoder->end ? *in : 0;
}

PIECE const uint8_t *get_slowly(struct parser *parser, const uint8_t *in)
{
    bump_end(parser->decoder, parser->bump);
    in = tai_json_scalar(parser->decoder, in, parser->top++);
    parser->bump = bump_begin(parser->decoder);
    return in;
}

/* Copies a string while it looks for its end. */
PIECE const uint8_t *get_string(struct parser *parser, const uint8_t *quote)
{
    char *text = parser->bump.cursor;
    size_t room = bump_room(&parser->bump);
    const uint8_t *in = quote + 1;
    for (size_t size = 0; likely(in + size < parser->safe && size + sizeof(vector) <= room);
         size += sizeof(vector)) {
        vector bytes;
        memcpy(&bytes, in + size, sizeof bytes);
        memcpy(text + size, &bytes, sizeof bytes);
        uint32_t stops = vector_bits((bytes < ' ') | (bytes == '"') | (bytes == '\\'));
        if (!stops)
            continue;
        size += (size_t)__builtin_ctz(stops);
        if (unlikely(in[size] != '"'))
            break;
        text[size] = '\0';
        arena_fetch(parser->bump.ahead, text);
        parser->bump.cursor = text + size + 1;
        value_set(parser->top++, TA_STRING, size, (uintptr_t)text);
        return in + size + 1;
    }
    return get_slowly(parser, quote);
}

PIECE const uint8_t *get_key(struct parser *parser, const uint8_t *in)
{
    if (unlikely(peek(parser, &in) != '"'))
        return tai_json_malformed(parser->decoder, in, "expected a key in double quotes");
    if (unlikely(!(in = get_string(parser, in))))
        return NULL;
    if (unlikely(peek(parser, &in) != ':'))
        return tai_json_malformed(parser->decoder, in, "expected a colon");
    return in + 1;
}

PIECE const uint8_t *get_scalar(struct parser *parser, const uint8_t *in, unsigned first)
{
    if (first == '"')
        return get_string(parser, in);
    if (unlikely(in >= parser->safe))
        return get_slowly(parser, in);
    if (first - '0' < 10 && in[1] <= ',') {
        value_set(parser->top++, TA_INT, 0, first - '0');
        return in + 1;
    }
    if (first <= '9') {
        const uint8_t *next = number_get_usual(in, parser->top);
        if (unlikely(!next))
            return get_slowly(parser, in);
        parser->top++;
        return next;
    }
    if (load_le32(in) == load_le32("null") || load_le32(in) == load_le32("true")) {
        value_set(parser->top++, first == 't' ? TA_BOOL : TA_NIL, 0, first == 't');
        return in + 4;
    }
    if (unlikely(first != 'f' || load_le32(in + 1) != load_le32("alse")))
        return get_slowly(parser, in);
    value_set(parser->top++, TA_BOOL, 0, 0);
    return in + 5;
}

PIECE bool close_container(struct parser *parser, const uint8_t *at, struct tree *tree)
{
    ta_value *open = parser->open;
    size_t children = (size_t)(parser->top - open) - 1;
    ta_value *items = bump_take(&parser->bump, children * sizeof *items);
    if (unlikely(!items)) {
        bump_end(parser->decoder, parser->bump);
        if (!(items = decoder_alloc(parser->decoder, children * sizeof *items)))
            return false;
        parser->bump = bump_begin(parser->decoder);
    }
    if (children > 32)
        memcpy(items, open + 1, children * sizeof *items);
    else
        for (size_t i = 0; i < children; i++) {
            arena_fetch(parser->bump.ahead, &items[i]);
            value_move(&items[i], &open[1 + i]);
        }
    bool is_dict = open->kind == TA_DICT;
    parser->open = open - open->count;
    parser->top = open + 1;
    parser->depth--;
    value_set(open, open->kind, children >> is_dict, (uintptr_t)items);
    if (likely(!is_dict || children != 2 || *items->as.string != '$'))
        return true;
    bump_end(parser->decoder, parser->bump);
    bool going = tai_json_check_reference(parser->decoder, at, open, tree);
    parser->bump = bump_begin(parser->decoder);
    return going;
}

/* After a value: closes the containers that end here. Stops after a comma, or at the top. */
PIECE const uint8_t *get_punctuation(struct parser *parser, const uint8_t *in, struct tree *tree)
{
    for (; likely(parser->depth > 0); in++) {
        unsigned next = peek(parser, &in);
        if (likely(next == ','))
            return in + 1;
        bool is_dict = parser->open->kind == TA_DICT;
        if (unlikely(next != (is_dict ? '}' : ']')))
            return tai_json_malformed(parser->decoder, in,
                                      is_dict ? "expected a comma or }" : "expected a comma or ]");
        if (unlikely(!close_container(parser, in, tree)))
            return NULL;
    }
    return in;
}

PIECE bool make_room(struct parser *parser, size_t used, size_t open)
{
    struct buffer *stack = &parser->decoder->stack;
    if (!tai_json_grow_stack(parser->decoder, used))
        return false;
    ta_value *bottom = buffer_items(stack, ta_value);
    parser->top = bottom + used;
    parser->open = bottom + open;
    size_t max = size_min(json_stack_limit(parser->decoder) + JSON_STACK_STEP, UINT32_MAX);
    parser->ceiling = bottom + size_min(stack->capacity / sizeof *bottom, max) - 1;
    return true;
}

/* Reads one member: its key, its value and the punctuation after it. A container is only opened. */
PIECE const uint8_t *get_member(struct parser *parser, const uint8_t *in, struct tree *tree)
{
    if (parser->open->kind == TA_DICT && unlikely(!(in = get_key(parser, in))))
        return NULL;
    unsigned first = peek(parser, &in);
    if ((first | 0x20) != '{') {
        in = get_scalar(parser, in, first);
        return likely(in) ? get_punctuation(parser, in, tree) : NULL;
    }
    if (unlikely(parser->depth >= parser->decoder->walk.max_depth) &&
        !tai_json_too_deep(parser->decoder, in, parser->depth + 1, tree))
        return NULL;
    unsigned kind = first == '{' ? TA_DICT : TA_LIST;
    in++;
    if (peek(parser, &in) == first + 2) {
        value_set(parser->top++, kind, 0, (uintptr_t)tai_decoder_no_items);
        return get_punctuation(parser, in + 1, tree);
    }
    value_set(parser->top, kind, (size_t)(parser->top - parser->open), 0);
    parser->open = parser->top++;
    parser->depth++;
    return in;
}

TARGET bool PARSE(struct decoder *decoder, const uint8_t *in, struct tree *tree)
{
    struct parser parser = {.decoder = decoder, .safe = decoder->safe};
    if (!make_room(&parser, 0, 0))
        return false;
    value_set(parser.top++, TA_NIL, 0, 0);
    parser.bump = bump_begin(decoder);
    do {
        const ta_value *bottom = buffer_items(&decoder->stack, ta_value);
        if (unlikely(parser.top >= parser.ceiling) &&
            !make_room(&parser, (size_t)(parser.top - bottom), (size_t)(parser.open - bottom)))
            return false;
        if (unlikely(!(in = get_member(&parser, in, tree))))
            return false;
    } while (likely(parser.depth > 0));

    bump_end(decoder, parser.bump);
    *tree->top = parser.top[-1];
    peek(&parser, &in);
    return in == decoder->end || tai_json_malformed(decoder, in, "expected the end of the text");
}
