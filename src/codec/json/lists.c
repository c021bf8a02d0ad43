/*
 * The buffers of open JSON lists, and their share of max_decoded_bytes.
 */
#include "codec/json/lists.h"

#include "value/compare.h"

#include <tellask/heap.h>

bool tai_json_add_list(struct decoder *decoder)
{
    return tai_buffer_append(&decoder->json.lists, &(struct buffer){0}, sizeof(struct buffer)) ||
           tai_decoder_no_memory(decoder, 0);
}

static void free_list(struct decoder *decoder, struct buffer *list)
{
    decoder->json.list_bytes -= list->capacity;
    tai_buffer_free(list);
}

char *tai_json_grow_list(struct decoder *decoder, size_t used, size_t more)
{
    struct buffer *list = json_list(decoder);
    size_t allowed = size_add(decoder->bytes_left, JSON_KEPT_BYTES);
    size_t others = size_min(decoder->json.list_bytes - list->capacity, allowed);
    size_t max = size_min(decoder->bytes_left / 2 + JSON_KEPT_BYTES, allowed - others);
    if (used + more > max)
        return tai_decoder_no_memory(decoder, SIZE_MAX);
    size_t capacity = size_min(size_max(2 * (used + more), 64), max);
    uint8_t *bytes = ta_alloc(capacity);
    if (!bytes)
        return tai_decoder_no_memory(decoder, 0);
    if (used > 0)
        memcpy(bytes, list->bytes, used);
    free_list(decoder, list);
    *list = (struct buffer){bytes, 0, capacity};
    decoder->json.list_bytes += capacity;
    return (char *)bytes;
}

bool tai_json_close_list(struct decoder *decoder, const ta_type *type, size_t count, void *value)
{
    struct buffer *list = json_list(decoder);
    if (type->kind != TA_KIND_LIST && count > 1 && !decoder->json.has_gaps &&
        !tai_compare_check_unique(type, (struct sequence){list->bytes, count}, NULL,
                                  decoder->walk.error))
        return false;

    /* An empty list still gets a unique address. */
    size_t size = count * type->item->size;
    void *items = decoder_alloc(decoder, size_max(size, 1));
    if (unlikely(!items))
        return false;
    sequence_set(value, items, count);
    if (size > 0)
        memcpy(items, list->bytes, size);
    if (unlikely(list->capacity > JSON_KEPT_BYTES))
        free_list(decoder, list);
    decoder->json.open_lists--;
    return true;
}

void tai_json_free_lists(struct decoder *decoder)
{
    struct buffer *lists = &decoder->json.lists;
    for (size_t i = 0; i < buffer_count(lists, struct buffer); i++)
        free_list(decoder, &buffer_items(lists, struct buffer)[i]);
    tai_buffer_free(lists);
}
