/*
 * JSON does not state a list's length. So the items of a list, set or map collect in a buffer, and
 * move to the arena at the closing bracket.
 *
 * - Each open list has its own buffer, which is reallocated only between two items.
 * - Items count toward max_decoded_bytes when they move. Beyond the first MiB they must fit twice,
 *   because both copies exist during the move.
 * - All the buffers together, with their spare capacity, must also fit in that limit.
 */
#ifndef CODEC_JSON_LISTS_H
#define CODEC_JSON_LISTS_H

#include "codec/common/decoder_state.h"

/* On failure these return false or NULL, set the error and change nothing. */

bool tai_json_add_list(struct decoder *decoder);

static ALWAYS_INLINE bool json_list_open(struct decoder *decoder)
{
    struct json_reader *json = &decoder->json;
    if (unlikely(json->open_lists * sizeof(struct buffer) == json->lists.size) &&
        !tai_json_add_list(decoder))
        return false;
    json->open_lists++;
    return true;
}

/* The rest are for the innermost open list. */

static ALWAYS_INLINE struct buffer *json_list(const struct decoder *decoder)
{
    return &buffer_items(&decoder->json.lists, struct buffer)[decoder->json.open_lists - 1];
}

char *tai_json_grow_list(struct decoder *decoder, size_t used, size_t more);

/* Returns its buffer, with room for `more` bytes after the first `used`. */
static ALWAYS_INLINE char *json_list_room(struct decoder *decoder, size_t used, size_t more)
{
    const struct buffer *list = json_list(decoder);
    return likely(used + more <= list->capacity) ? (char *)list->bytes
                                                 : tai_json_grow_list(decoder, used, more);
}

/* Moves its items to the arena and sets `value`. Fails if a set or a map has a duplicate. */
bool tai_json_close_list(struct decoder *decoder, const ta_type *type, size_t count, void *value);

void tai_json_free_lists(struct decoder *decoder);

#endif
