/*
 * The entry points of the JSON reader and writer.
 */
#ifndef CODEC_JSON_JSON_H
#define CODEC_JSON_JSON_H

#include "codec/common/decoder_state.h"
#include "codec/common/encoder_state.h"

extern const struct plan_backend tai_json_reader __attribute__((visibility("hidden")));
extern const struct plan_backend tai_json_writer __attribute__((visibility("hidden")));

encode_fn tai_json_write;

/* `is_checked`: the text is known to be well-formed. Success may come with `needs_tree`. */
bool tai_json_read(struct decoder *decoder, const ta_type *type, void *value, bool is_checked);

/* Parses the whole input into a tree. */
bool tai_json_parse(struct decoder *decoder, struct tree *tree);

/* Replaces each reference in the tree with a link to its target. */
bool tai_json_link(struct decoder *decoder, const struct tree *tree);

/* For a caller that steps through JSON itself, with json/token.h. The text must have slack. */
static inline void decoder_begin_json(struct decoder *decoder, const uint8_t *bytes, size_t size)
{
    decoder->start = bytes;
    decoder->safe = decoder->end = bytes + size;
}

void tai_json_free_buffers(struct decoder *decoder);

static inline void decoder_end_json(struct decoder *decoder)
{
    const struct json_reader *json = &decoder->json;
    if (unlikely(json->list_bytes + json->text.capacity + json->nesting.capacity > JSON_KEPT_BYTES))
        tai_json_free_buffers(decoder);
}

/*
 * Reads the value at `in` by its plan alone, and returns its end. Call it between
 * decoder_begin_json and decoder_end_json. It runs no user code. NULL means that the plan stopped.
 * That sets no error, but may waste arena memory.
 */
const uint8_t *tai_json_read_by_plan(struct decoder *decoder, const uint8_t *in,
                                     const ta_type *type, void *value);

#endif
