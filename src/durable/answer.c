#include "durable/answer.h"

/* The head of a completion: the sequence number in 8 bytes, the body's size in 4, and the form. */
enum { SIZE_OFFSET = 8, FORM_OFFSET = 12, HEAD_BYTES = 13 };

enum form { FORM_INTERRUPTED, FORM_VALUE, FORM_ERROR };

static uint8_t *put(uint8_t *out, struct span bytes)
{
    return bytes.size > 0 ? (uint8_t *)memcpy(out, bytes.bytes, bytes.size) + bytes.size : out;
}

bool tai_completion_append(struct buffer *completions, int64_t sequence,
                           const answer_record *record)
{
    enum form form = !record->is_finished ? FORM_INTERRUPTED
                     : *record->error     ? FORM_ERROR
                                          : FORM_VALUE;
    struct span first = {record->value.data, form == FORM_VALUE ? record->value.size : 0};
    struct span second = {0};
    if (unlikely(form == FORM_ERROR)) {
        first = (struct span){record->error, strlen(record->error) + 1};
        second = (struct span){record->message, strlen(record->message) + 1};
    }
    size_t size = first.size + second.size;
    if (!tai_buffer_reserve(completions, HEAD_BYTES + size))
        return false;
    uint8_t *out = completions->bytes + completions->size;
    store_le64(out, (uint64_t)sequence);
    store_le32(out + SIZE_OFFSET, (uint32_t)size);
    out[FORM_OFFSET] = (uint8_t)form;
    put(put(out + HEAD_BYTES, first), second);
    completions->size += HEAD_BYTES + size;
    return true;
}

static bool read_body(uint8_t form, const uint8_t *body, size_t size, answer_record *record)
{
    *record = (answer_record){.is_finished = form != FORM_INTERRUPTED, .error = "", .message = ""};
    if (form != FORM_ERROR) {
        record->value = (ta_bytes){body, size};
        return form < FORM_ERROR;
    }
    size_t name_size = strnlen((const char *)body, size);
    if (name_size == 0 || name_size + 2 > size || body[size - 1] != '\0')
        return false;
    record->error = (const char *)body;
    record->message = record->error + name_size + 1;
    return true;
}

int tai_completion_find(struct span completions, int64_t sequence, struct span *found,
                        answer_record *record)
{
    int status = TA_END;
    const uint8_t *in = completions.bytes;
    for (size_t left = completions.size, size; left > 0; in += size, left -= size) {
        if (left < HEAD_BYTES || load_le32(in + SIZE_OFFSET) > left - HEAD_BYTES)
            return TA_EFORMAT;
        size = HEAD_BYTES + (size_t)load_le32(in + SIZE_OFFSET);
        if (load_le64(in) != (uint64_t)sequence)
            continue;
        if (!read_body(in[FORM_OFFSET], in + HEAD_BYTES, size - HEAD_BYTES, record))
            return TA_EFORMAT;
        *found = (struct span){in, size};
        status = TA_OK;
        if (record->is_finished)
            break;
    }
    return status;
}
