/*
 * The native dialect's frames. docs/protocol.md specifies them.
 */
#ifndef RPC_NATIVE_FRAMES_H
#define RPC_NATIVE_FRAMES_H

#include <stdint.h>

enum frame_kind {
    FRAME_CALL = 1,
    FRAME_REPLY,
    FRAME_ERROR,
    FRAME_REFUSAL,
    FRAME_METHOD,
    FRAME_SHAPE,
    FRAME_CREDIT,
    FRAME_ACK,
    FRAME_CLOSE,
    FRAME_ITEM,
    FRAME_MORE,
    FRAME_CANCEL,
    FRAME_RELEASE,
    FRAME_SESSION,
    FRAME_LEAVING,
    FRAME_SETTLED,
};

enum {
    FRAME_HAS_ID = 1,
    FRAME_HAS_DEADLINE = 2,
    FRAME_HAS_HANDLES = 4,
    FRAME_HAS_MARKS = 8,
    FRAME_WANTS_ACK = 16,
    FRAME_WANTS_ITEMS = 32,
    FRAME_HAS_METADATA = 64,
    FRAME_IS_RELAYED = 128,
    FRAME_KNOWN_FLAGS = 255,

    FRAME_HEADER_BYTES = 12, /* size: 32 bits, kind: 8, flags: 8, number: 16, subject: 32 */
    CALL_CHARGE = 4,
    MAX_METHODS = 4096,
};

/* The subject of credit for the connection as a whole. */
#define WHOLE_CONNECTION UINT32_MAX

#endif
