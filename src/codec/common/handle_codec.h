/*
 * The handle codec turns references and streams into numbers, and back. Without one they cannot be
 * encoded. Its functions give false, with the error set, if they refuse.
 */
#ifndef CODEC_COMMON_HANDLE_CODEC_H
#define CODEC_COMMON_HANDLE_CODEC_H

#include "value/walk.h"

struct handle_codec {
    /* It may be asked again about the same handle, which is not 0. */
    bool (*put)(struct handle_codec *handle_codec, const ta_type *type, ta_handle handle,
                uint32_t *number, struct error *error);
    bool (*get)(struct handle_codec *handle_codec, const ta_type *type, uint32_t number,
                ta_handle *handle, struct error *error);

    /* For a stream that has come as a list. */
    bool (*fill)(struct handle_codec *handle_codec, const ta_type *type, struct sequence items,
                 ta_handle *handle, struct error *error);
};

/* The one key of the map that stands for it. */
static inline const char *handle_key(const ta_type *type)
{
    return type->kind == TA_KIND_STREAM ? "$stream" : "$actor";
}

#endif
