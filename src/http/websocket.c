/*
 * Writing WebSocket frames, and the incremental frame reader.
 *
 * - It does no I/O.
 */
#include "http/websocket.h"

#include "base/text.h"
#include "http/fields.h"

/* Returns the mask, rotated for the next byte. */
static uint32_t copy_masked(uint8_t *out, const uint8_t *in, size_t size, uint32_t mask)
{
    uint64_t wide = (uint64_t)mask << 32 | mask;
    size_t at = 0;
    for (; at + 16 <= size; at += 16) {
        typedef uint64_t pair __attribute__((vector_size(16)));
        lanes block = lanes_load(in + at) ^ (lanes)(pair){wide, wide};
        memcpy(out + at, &block, sizeof block);
    }
    for (; at < size; at++, mask = mask >> 8 | mask << 24)
        out[at] = in[at] ^ (uint8_t)mask;
    return mask;
}

struct span tai_ws_frame(uint8_t *payload, size_t size, unsigned first_byte, const uint32_t *mask)
{
    uint8_t *head = payload;
    if (mask) {
        store_le32(head -= 4, *mask);
        copy_masked(payload, payload, size, *mask);
    }
    if (size > UINT16_MAX)
        store_be64(head -= 8, size);
    else if (size > WS_MAX_CONTROL)
        store_be16(head -= 2, (uint16_t)size);
    head -= 2;
    head[0] = (uint8_t)first_byte;
    head[1] = (uint8_t)((mask ? 0x80 : 0) | (size > UINT16_MAX ? 127 : size_min(size, 126)));
    return (struct span){head, (size_t)(payload - head) + size};
}

bool tai_ws_offers_deflate(struct span extensions)
{
    while (extensions.size > 0) {
        struct span offer = tai_span_cut(&extensions, ',');
        bool fits = span_is(tai_span_cut(&offer, ';'), "permessage-deflate");
        while (offer.size > 0) {
            struct span value = tai_span_cut(&offer, ';');
            struct span name = tai_span_cut(&value, '=');
            fits &= span_is(name, "server_no_context_takeover") ||
                    span_is(name, "client_no_context_takeover") ||
                    span_is(name, "client_max_window_bits");
        }
        if (fits)
            return true;
    }
    return false;
}

/* Reading. */

static enum ws_event fail(struct ws_reader *reader, uint16_t code, const char *problem)
{
    reader->code = code;
    reader->problem = problem;
    return WS_FAULT;
}

static enum ws_event too_big(struct ws_reader *reader)
{
    return fail(reader, WS_TOO_BIG, "a message is too large (limit max_message_bytes)");
}

static size_t size_of_head(const struct ws_reader *reader)
{
    unsigned length = reader->head[1] & 127;
    if (reader->head_size < 2)
        return 2;
    return 2 + (length == 127 ? 8U : length == 126 ? 2U : 0U) + (reader->head[1] & 0x80 ? 4U : 0U);
}

/* Validates a frame header from its first two bytes. */
static const char *fault_in_head(const struct ws_reader *reader)
{
    unsigned opcode = reader->head[0] & 15;
    bool begins = opcode == WS_TEXT || opcode == WS_BINARY;
    if (reader->head[0] & (begins && reader->may_inflate ? 0x30 : 0x70))
        return "a frame has a reserved bit set";
    if (opcode > WS_PONG || (opcode > WS_BINARY && opcode < WS_CLOSE))
        return "a frame has a reserved opcode";
    if ((reader->head[1] >> 7) != reader->is_server)
        return "a client's frames are masked, and a server's are not";
    if (opcode >= WS_CLOSE)
        return !(reader->head[0] & WS_FINAL) || (reader->head[1] & 127) > WS_MAX_CONTROL
                   ? "a control frame is fragmented, or over 125 bytes"
                   : NULL;
    return begins == (reader->kind != 0) ? "a frame does not fit the message under way" : NULL;
}

static enum ws_event read_head(struct ws_reader *reader, struct span *in, size_t limit)
{
    uint8_t *head = reader->head;
    for (size_t size; (size = size_of_head(reader) - reader->head_size) > 0;) {
        if (in->size == 0)
            return WS_STARVED;
        size = size_min(size, in->size);
        memcpy(head + reader->head_size, in->bytes, size);
        reader->head_size += (uint8_t)size;
        *in = span_from(*in, size);
        if (reader->head_size == 2 && fault_in_head(reader))
            return fail(reader, WS_PROTOCOL_ERROR, fault_in_head(reader));
    }
    unsigned length = head[1] & 127;
    unsigned opcode = head[0] & 15;
    reader->left = length == 127   ? load_be64(head + 2)
                   : length == 126 ? load_be16(head + 2)
                                   : length;
    reader->mask = reader->is_server ? load_le32(head + reader->head_size - 4) : 0;
    reader->in_payload = true;
    reader->head_size = 0;
    reader->control_size = 0;
    if (reader->left >> 63)
        return fail(reader, WS_PROTOCOL_ERROR, "a frame's length has its top bit set");
    if (opcode == WS_TEXT || opcode == WS_BINARY)
        reader->kind = (uint8_t)opcode;
    if (opcode < WS_CLOSE && reader->left > limit - size_min(reader->message_size, limit))
        return too_big(reader);
    if ((head[0] & WS_DEFLATED) && !(reader->inflater = tai_inflater_open(false)))
        return fail(reader, WS_INTERNAL_ERROR, "out of memory");
    return WS_GOING;
}

static void take_payload(struct ws_reader *reader, struct span *in, uint8_t *out, size_t size)
{
    if (size > 0)
        reader->mask = copy_masked(out, in->bytes, size, reader->mask);
    reader->left -= size;
    *in = span_from(*in, size);
}

static enum ws_event read_close(struct ws_reader *reader)
{
    size_t size = reader->control_size;
    uint16_t code = reader->code = size >= 2 ? load_be16(reader->control) : 0;
    bool is_known = (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
                    (code >= 3000 && code <= 4999);
    if (size > 0 && !is_known)
        return fail(reader, WS_PROTOCOL_ERROR, "a close frame has no valid code");
    if (size > 2 && tai_utf8_valid_prefix(reader->control + 2, size - 2) < size - 2)
        return fail(reader, WS_BAD_DATA, "the reason for closing is not UTF-8");
    return WS_CLOSED;
}

static enum ws_event read_control(struct ws_reader *reader, struct span *in)
{
    size_t size = size_up_to(reader->left, in->size);
    take_payload(reader, in, reader->control + reader->control_size, size);
    reader->control_size += (uint8_t)size;
    if (reader->left > 0)
        return WS_STARVED;
    reader->in_payload = false;
    unsigned opcode = reader->head[0] & 15;
    return opcode == WS_CLOSE ? read_close(reader) : opcode == WS_PING ? WS_PINGED : WS_GOING;
}

/* Whether these bytes are the start of some valid UTF-8 character. */
static bool may_be_finished(const uint8_t *bytes, size_t size)
{
    uint8_t low[4] = {0, 0x80, 0x80, 0x80};
    uint8_t high[4] = {0, 0xbf, 0x80, 0x80};
    if (size > 3)
        return false;
    memcpy(low, bytes, size);
    memcpy(high, bytes, size);
    return tai_utf8_character(low, 4) > size || tai_utf8_character(high, 4) > size;
}

static bool is_good_text(struct ws_reader *reader, const uint8_t *bytes, size_t size)
{
    for (; reader->unfinished_size > 0 && size > 0; size--) {
        reader->unfinished[reader->unfinished_size++] = *bytes++;
        if (tai_utf8_character(reader->unfinished, reader->unfinished_size) > 0)
            reader->unfinished_size = 0;
        else if (!may_be_finished(reader->unfinished, reader->unfinished_size))
            return false;
    }
    size_t rest = size - tai_utf8_valid_prefix(bytes, size);
    if (rest == 0 || !may_be_finished(bytes + size - rest, rest))
        return rest == 0;
    memcpy(reader->unfinished, bytes + size - rest, rest);
    reader->unfinished_size = (uint8_t)rest;
    return true;
}

/* The sender omits the empty block at the end of its data. Data after a final block is dropped. */
static int inflate_some(struct ws_reader *reader, struct span *in, uint8_t *out, size_t room,
                        size_t *size)
{
    static const uint8_t tail[ZIP_TAIL] = {0, 0, 0xff, 0xff};
    uint8_t clear[4 * KIB];
    bool is_at_tail = reader->left == 0 && (reader->head[0] & WS_FINAL);
    size_t offered = size_min(size_up_to(reader->left, in->size), sizeof clear);
    if (offered > 0)
        copy_masked(clear, in->bytes, offered, reader->mask);
    struct span piece = is_at_tail ? span_from((struct span){tail, ZIP_TAIL}, reader->tail_used)
                                   : (struct span){clear, offered};
    int status =
        reader->is_inflated ? TA_END : tai_inflate(reader->inflater, &piece, out, room, size);
    reader->is_inflated = status == TA_END;
    piece.size = reader->is_inflated ? 0 : piece.size;
    if (is_at_tail)
        reader->tail_used = (uint8_t)(ZIP_TAIL - piece.size);
    else
        take_payload(reader, in, clear, offered - piece.size);
    return status;
}

static enum ws_event end_message(struct ws_reader *reader)
{
    tai_inflater_close(reader->inflater);
    reader->inflater = NULL;
    reader->is_inflated = false;
    reader->tail_used = 0;
    reader->message_size = 0;
    reader->kind = 0;
    return reader->unfinished_size > 0 ? fail(reader, WS_BAD_DATA, "a text is not UTF-8")
                                       : WS_WHOLE;
}

static enum ws_event read_data(struct ws_reader *reader, struct span *in, uint8_t *out, size_t room,
                               size_t *total, size_t limit)
{
    size_t size = reader->inflater ? 0 : size_min(size_up_to(reader->left, in->size), room);
    int status = reader->inflater ? inflate_some(reader, in, out, room, &size) : TA_OK;
    if (!reader->inflater)
        take_payload(reader, in, out, size);
    if (status < 0)
        return fail(reader, status == TA_ENOMEM ? WS_INTERNAL_ERROR : WS_BAD_DATA,
                    "a message cannot be inflated");
    if ((reader->message_size += size) > limit)
        return too_big(reader);
    if (reader->kind == WS_TEXT && !is_good_text(reader, out, size))
        return fail(reader, WS_BAD_DATA, "a text is not UTF-8");
    *total += size;

    bool is_final = reader->head[0] & WS_FINAL;
    if (size == room && (reader->left > 0 || reader->inflater))
        return WS_FULL;
    if (reader->left > 0)
        return in->size > 0 ? WS_GOING : WS_STARVED;
    if (is_final && reader->inflater && reader->tail_used < ZIP_TAIL)
        return WS_GOING;
    reader->in_payload = false;
    return is_final ? end_message(reader) : WS_GOING;
}

enum ws_event tai_ws_read(struct ws_reader *reader, struct span *in, uint8_t *out, size_t room,
                          size_t *size, size_t limit)
{
    enum ws_event event = WS_GOING;
    while (event == WS_GOING) {
        if (!reader->in_payload)
            event = read_head(reader, in, limit);
        else if ((reader->head[0] & 15) >= WS_CLOSE)
            event = read_control(reader, in);
        else
            event = read_data(reader, in, out + *size, room - *size, size, limit);
    }
    return event;
}
