/*
 * WebSocket framing (RFC 6455) and compression (RFC 7692).
 *
 * - The reader buffers only the payload of control frames. Data is unmasked, inflated and validated
 *   straight from the input to the output.
 * - Each message is compressed independently.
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
    WS_GOING,   /* internal; tai_ws_read never returns it */
    WS_STARVED, /* more input is needed */
    WS_FULL,    /* the output is full */
    WS_WHOLE,   /* a message is complete */
    WS_PINGED,
    WS_CLOSED, /* `code` is the peer's, or 0 */
    WS_FAULT,  /* `code` is the one to close with */
};

/* A zeroed struct is the initial state. */
struct ws_reader {
    bool is_server; /* so frames must be masked */
    bool may_inflate;

    uint8_t head[WS_MAX_HEAD];
    uint8_t head_size;
    bool in_payload;
    uint32_t mask; /* rotated for the next byte */
    uint64_t left;

    uint8_t kind;          /* the current message's opcode; 0 between messages */
    uint8_t unfinished[4]; /* an incomplete UTF-8 character */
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

/* Consumes input from `in`, writes payload at `out`, and adds its length to `*size`. */
enum ws_event tai_ws_read(struct ws_reader *reader, struct span *in, uint8_t *out, size_t room,
                          size_t *size, size_t limit);

/* Frames a payload in place. It needs WS_MAX_HEAD free bytes before it. `mask` may be NULL. */
struct span tai_ws_frame(uint8_t *payload, size_t size, unsigned first_byte, const uint32_t *mask);

/* The value of Sec-WebSocket-Extensions, for both client and server. */
#define WS_DEFLATE "permessage-deflate; server_no_context_takeover; client_no_context_takeover"

/* Whether the client's extensions include an offer that WS_DEFLATE accepts. */
bool tai_ws_offers_deflate(struct span extensions);

#endif
