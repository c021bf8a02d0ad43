/*
 * WebSocket frames, after RFC 6455 and, for compression, RFC 7692.
 *
 * The reader holds no payload but a control frame's: data goes straight from its input to its
 * output, unmasked, inflated and checked. Each message is compressed alone.
 */
#ifndef HTTP_WEBSOCKET_H
#define HTTP_WEBSOCKET_H

#include "http/zip.h"

enum ws_opcode { WS_CONTINUATION, WS_TEXT, WS_BINARY, WS_CLOSE = 8, WS_PING, WS_PONG };

enum {
    WS_FINAL = 0x80,
    WS_DEFLATED = 0x40,
    WS_MAX_HEAD = 14,
    WS_MAX_CONTROL = 125,

    WS_NORMAL = 1000,
    WS_GOING_AWAY = 1001,
    WS_PROTOCOL_ERROR = 1002,
    WS_BAD_DATA = 1007,
    WS_POLICY = 1008,
    WS_TOO_BIG = 1009,
    WS_INTERNAL_ERROR = 1011,
};

enum ws_event {
    WS_GOING,   /* nothing to report; tai_ws_read does not give this */
    WS_STARVED, /* the input is used up */
    WS_FULL,    /* or the output */
    WS_WHOLE,   /* a message has ended */
    WS_PINGED,
    WS_CLOSED, /* `code` is the peer's, or 0 */
    WS_FAULT,  /* `code` is the one to close with */
};

/* All zeros is the start. */
struct ws_reader {
    bool is_server; /* so frames must be masked */
    bool may_inflate;

    uint8_t head[WS_MAX_HEAD];
    uint8_t head_size;
    bool in_payload;
    uint32_t mask; /* turned to the next byte */
    uint64_t left;

    uint8_t kind;          /* of the message under way; 0 between messages */
    uint8_t unfinished[4]; /* character */
    uint8_t unfinished_size;
    uint8_t tail_used;
    bool is_inflated;
    size_t message_size;
    struct inflater *inflater;

    uint8_t control[WS_MAX_CONTROL];
    uint8_t control_size;
    uint16_t code;
    const char *problem;
};

/* Takes from `in`, and adds to `*size` what it writes at `out`. */
enum ws_event tai_ws_read(struct ws_reader *reader, struct span *in, uint8_t *out, size_t room,
                          size_t *size, size_t limit);

/* Makes a frame of a payload that has WS_MAX_HEAD bytes of room before it. `mask` may be NULL. */
struct span tai_ws_frame(uint8_t *payload, size_t size, unsigned first_byte, const uint32_t *mask);

/* What the Sec-WebSocket-Extensions of both sides say. */
#define WS_DEFLATE "permessage-deflate; server_no_context_takeover; client_no_context_takeover"

/* Whether it has an offer that WS_DEFLATE answers. */
bool tai_ws_offers_deflate(struct span extensions);

#endif
