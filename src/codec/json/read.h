/*
 * Parses JSON into a tree, strictly following RFC 8259.
 *
 * parse.h has the main loop, which is compiled once for each vector width. It keeps the values of
 * all open containers on a stack, and moves them to the arena when their container closes. It calls
 * the functions here for rare cases and errors.
 */
#ifndef CODEC_JSON_READ_H
#define CODEC_JSON_READ_H

#include "codec/json/json.h"

/* What a token of TOKEN_PATH points to. */
struct json_path {
    const char *text;
    size_t size;
    size_t offset; /* of its object's end, in the input */

    /* For linking. */
    ta_value *node;
    ta_value *holders[2]; /* its parent and grandparent containers */
    const char *rest;     /* the steps still to take; NULL if none has been taken */
    ta_value *reached;
};

typedef bool json_parse_fn(struct decoder *decoder, const uint8_t *in, struct tree *tree);
json_parse_fn tai_json_parse_portable;

/* It needs AVX2. tai_json_has_avx2 tells whether the processor has that. */
json_parse_fn tai_json_parse_avx2;
bool tai_json_has_avx2(void);

/* Returns the start of the text, after any byte-order mark. */
static inline const uint8_t *json_text_start(const struct decoder *decoder)
{
    const uint8_t *in = decoder->start;
    return decoder->end - in >= 3 && unlikely(memcmp(in, "\xef\xbb\xbf", 3) == 0) ? in + 3 : in;
}

/* Parses the text from `in` to its end. */
bool tai_json_parse_from(struct decoder *decoder, const uint8_t *in, struct tree *tree);

/* "line 3, column 14" */
COLD struct phrase tai_json_place(const struct decoder *decoder, const uint8_t *at);
COLD const uint8_t *tai_json_malformed(struct decoder *decoder, const uint8_t *at,
                                       const char *what);

/* `in` is just inside a string. */
const uint8_t *tai_json_closing_quote(struct decoder *decoder, const uint8_t *in);

/* Parses a string, a number, true, false or null. */
const uint8_t *tai_json_scalar(struct decoder *decoder, const uint8_t *in, ta_value *value);

enum { JSON_STACK_STEP = 64 };

/*
 * Values on the stack count twice toward max_decoded_bytes, because moving them needs two copies.
 */
static inline size_t json_stack_limit(const struct decoder *decoder)
{
    return decoder->bytes_left / (2 * sizeof(ta_value));
}

/* Makes room for more on the stack, which holds `used` values. */
bool tai_json_grow_stack(struct decoder *decoder, size_t used);

/* Call it when a container opens beyond max_depth. */
COLD bool tai_json_too_deep(struct decoder *decoder, const uint8_t *at, size_t depth,
                            struct tree *tree);

/* Call it for an object whose only key begins with a dollar. It recognizes references. */
bool tai_json_check_reference(struct decoder *decoder, const uint8_t *at, ta_value *object,
                              struct tree *tree);

#endif
