/*
 * MessagePack and JSON without a runtime. A codec belongs to one thread at a time.
 */
#ifndef TELLASK_CODEC_H
#define TELLASK_CODEC_H

#include <tellask/declare.h>

#ifndef __clang__
#pragma GCC system_header
#endif

TA_BEGIN_

typedef struct ta_codec ta_codec;

typedef enum ta_format { TA_MSGPACK, TA_JSON } ta_format;

/* Zero means the default. */
typedef struct ta_codec_options {
    ta_format format;
    size_t max_message_bytes; /* one encoded value: no limit */
    size_t max_decoded_bytes; /* what it decodes to, with any tree on the way: no limit */
    size_t max_depth;         /* nesting: no limit */
    ta_filter filter;         /* a bad rule makes every decoding fail with TA_EINVAL */

    /*
     * Encode what is shared anew each time. A cycle is then TA_ETYPE, with its path. Without a
     * max_message_bytes, a value that would grow by over 1 GiB is TA_ELIMIT.
     */
    bool expand_refs;
} ta_codec_options;

/* `options` may be NULL. Returns NULL when memory runs out or the format is unknown. */
TA_API ta_codec *ta_codec_open(const ta_codec_options *options);

/* Frees the codec and all that it lent. NULL is ignored. */
TA_API void ta_codec_close(ta_codec *codec);

/*
 * int ta_encode(ta_codec *codec, T, const T *value, ta_bytes *encoded);
 *
 * The bytes are valid until the codec's next ta_encode. A NUL follows them, uncounted.
 */
#define ta_encode(codec, T, value, encoded) \
    ta_raw_encode(codec, ta_typeof(T), TA_GEN_(address, T)(value), encoded)

/*
 * int ta_decode(ta_codec *codec, T, ta_bytes encoded, T *value);
 *
 * Reads exactly one value. What it points to is valid until the codec next decodes; ta_keep makes
 * it last. A cycle through a struct at the top leads back to `value`. On failure `*value` is zero.
 */
#define ta_decode(codec, T, encoded, value) \
    ta_raw_decode(                          \
        codec, ta_typeof(T), encoded,       \
        TA_CHECKED_(T *, value, "ta_decode: " #value " must point to the type given, " #T))

/*
 * int ta_encode_file(ta_codec *codec, T, const T *value, FILE *file);
 * int ta_decode_file(ta_codec *codec, T, FILE *file, T *value);
 *
 * A file holds any number of values, one after another; in JSON, each is written as a line. The
 * first writes and flushes one, and writes nothing if it cannot be encoded. The second reads the
 * next and no further, or gives TA_END. Its errors count lines and bytes from the value's start.
 */
#define ta_encode_file(codec, T, value, file) \
    ta_raw_encode_file(codec, ta_typeof(T), TA_GEN_(address, T)(value), file)
#define ta_decode_file(codec, T, file, value) \
    ta_raw_decode_file(                       \
        codec, ta_typeof(T), file,            \
        TA_CHECKED_(T *, value, "ta_decode_file: " #value " must point to the type given, " #T))

/* For values that come in pieces, cut anywhere: copies the next. One of no bytes ends the input. */
TA_API int ta_feed(ta_codec *codec, ta_bytes piece);

/*
 * int ta_decode_next(ta_codec *codec, T, T *value);
 *
 * Reads the next value fed; TA_LATER asks for more, and TA_END says that all has been read. After
 * an error it goes on with the next value, or line; if it cannot tell where that begins, it gives
 * TA_END. Lines and bytes are counted from the start of the input.
 */
#define ta_decode_next(codec, T, value) \
    ta_raw_decode_next(                 \
        codec, ta_typeof(T),            \
        TA_CHECKED_(T *, value, "ta_decode_next: " #value " must point to the type given, " #T))

/*
 * int ta_print(T, const T *value, FILE *file);
 *
 * Writes a value for people to read: indented JSON, with a path where something is met again. It
 * also shows what cannot be encoded, such as a promise. It needs no codec, and if it fails it
 * writes the error instead.
 */
#define ta_print(T, value, file) ta_raw_print(ta_typeof(T), TA_GEN_(address, T)(value), file)

/* Why the last call on this codec failed. Valid until the next. */
TA_API const ta_error *ta_codec_error(const ta_codec *codec);

TA_END_

#endif
