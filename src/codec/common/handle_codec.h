/*
 * The handle codec converts references and streams to numbers and back. They cannot be encoded
 * without one.
 *
 * - Its functions return false, with the error set, on failure.
 */
#ifndef CODEC_COMMON_HANDLE_CODEC_H
#define CODEC_COMMON_HANDLE_CODEC_H

#include "value/walk.h"

struct handle_codec {
    /* `handle` is not 0. This may be called more than once for the same handle. */
    bool (*put)(struct handle_codec *handle_codec, const ta_type *type, ta_handle handle,
                uint32_t *number, struct error *error);
    bool (*get)(struct handle_codec *handle_codec, const ta_type *type, uint32_t number,
                ta_handle *handle, struct error *error);

    /* Makes a stream from items that arrived as a list. */
    bool (*fill)(struct handle_codec *handle_codec, const ta_type *type, struct sequence items,
                 ta_handle *handle, struct error *error);
};

/* Returns the only key of the map that encodes a handle of this type. */
static inline const char *handle_key(const ta_type *type)
{
    return type->kind == TA_KIND_STREAM ? "$stream" : "$actor";
}

#endif
