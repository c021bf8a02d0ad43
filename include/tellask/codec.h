/*
 * MessagePack and JSON without a runtime. A codec belongs to one thread at a time.
 */
#ifndef TELLASK_CODEC_H
#define TELLASK_CODEC_H

#include <tellask/declare.h>

TA_BEGIN_

typedef struct ta_codec ta_codec;

typedef enum ta_format { TA_MSGPACK, TA_JSON } ta_format;

/* Zero means the default. */
typedef struct ta_codec_options {
    ta_format format;
    size_t max_message_bytes; /* one encoded value: no limit */
    size_t max_decoded_bytes; /* what it decodes to: no limit */
    size_t max_depth;         /* nesting: no limit */
} ta_codec_options;

TA_API ta_codec *ta_codec_open_sized(const ta_codec_options *options, size_t options_size);

/* `options` may be NULL. Returns NULL when memory runs out or the format is unknown. */
TA_INLINE_ ta_codec *ta_codec_open(const ta_codec_options *options)
{
    return ta_codec_open_sized(options, sizeof *options);
}

/* Frees the codec and all that it lent. NULL is ignored. */
TA_API void ta_codec_close(ta_codec *codec);

/*
 * int ta_encode(ta_codec *codec, T, const T *value, ta_bytes *encoded);
 *
 * The bytes are valid until the codec's next ta_encode. A NUL follows them, uncounted.
 */
#define ta_encode(codec, T, ...) TA_GEN_(encode, T)(codec, __VA_ARGS__)

/*
 * int ta_decode(ta_codec *codec, T, ta_bytes encoded, T *value);
 *
 * Reads exactly one value. What it points to is valid until the codec's next ta_decode; ta_keep
 * makes it last. On failure `*value` is zero.
 */
#define ta_decode(codec, T, encoded, value) \
    ta_raw_decode(codec, ta_typeof(T), encoded, TA_POINTER_(T *, value, ta_wrong_decode_))

/* Why the last call on this codec failed. Valid until the next. */
TA_API const ta_error *ta_codec_error(const ta_codec *codec);

TA_END_

#endif
