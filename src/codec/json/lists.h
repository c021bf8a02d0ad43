/*
 * JSON does not say how many items a list has. So those of a list, a set or a map gather in a
 * buffer, and move to the arena when it closes.
 *
 * - Each open list has a buffer of its own, which moves only between two of its items.
 * - Items count toward max_decoded_bytes when they move. Past the first MiB they must fit twice
 *   while they gather, since both copies exist as they move. All the buffers, with their spare
 *   room, must fit once.
 */
#ifndef CODEC_JSON_LISTS_H
#define CODEC_JSON_LISTS_H

#include "codec/common/decoder_state.h"

/* These give false or NULL, with the error set and nothing changed, on failure. */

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

/* Its items, with room for `more` bytes after the first `used`. */
static ALWAYS_INLINE char *json_list_room(struct decoder *decoder, size_t used, size_t more)
{
    const struct buffer *list = json_list(decoder);
    return likely(used + more <= list->capacity) ? (char *)list->bytes
                                                 : tai_json_grow_list(decoder, used, more);
}

/* Makes `value`, of this type, from its items. A set or a map must have no duplicate. */
bool tai_json_close_list(struct decoder *decoder, const ta_type *type, size_t count, void *value);

void tai_json_free_lists(struct decoder *decoder);

#endif
