/*
 * The decoder's error reporting.
 */
#include "codec/common/decoder_state.h"

#include <inttypes.h>

const ta_value tai_decoder_no_items[1] = {{0}};

const uint8_t *tai_decoder_refuse(struct decoder *decoder, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(decoder->walk.error, code, format, arguments);
    va_end(arguments);
    return NULL;
}

bool tai_decoder_locate_token(struct decoder *decoder)
{
    if (decoder->token)
        tai_error_prefix(decoder->walk.error, "at byte %" PRIu64,
                         decoder->origin.byte + (size_t)(decoder->token - decoder->start));
    return false;
}

void *tai_decoder_no_memory(struct decoder *decoder, size_t size)
{
    if (size <= decoder->bytes_left)
        tai_error_no_memory(decoder->walk.error);
    else
        tai_decoder_refuse(decoder, TA_ELIMIT,
                           "message decodes to over %s (limit max_decoded_bytes)",
                           tai_size_phrase(decoder->max_decoded).text);
    return NULL;
}

struct position tai_position_after(struct position from, const uint8_t *text, size_t size)
{
    const uint8_t *end = text + size;
    from.byte += size;
    for (const uint8_t *next; text < end && (next = memchr(text, '\n', (size_t)(end - text)));) {
        text = next + 1;
        from.line++;
        from.column = 0;
    }
    for (; text < end; text++)
        from.column += (*text & 0xc0) != 0x80;
    return from;
}
