/*
 * Encoding and decoding values as MessagePack or JSON, without a runtime.
 *
 * Only one thread at a time may use a codec. A function that returns an int gives TA_OK or an error
 * code, unless it says otherwise. ta_codec_error describes the error.
 */
#ifndef TELLASK_CODEC_H
#define TELLASK_CODEC_H

#include <tellask/declare.h>

#ifndef __clang__
#pragma GCC system_header
#endif

TA_BEGIN_

/* An encoder and decoder. It owns the bytes and the values that it produces. */
typedef struct ta_codec ta_codec;

/* The encodings: MessagePack and JSON. */
typedef enum ta_format { TA_MSGPACK, TA_JSON } ta_format;

/* The options of ta_codec_open. A field that is zero takes its default. */
typedef struct ta_codec_options {
    /* The encoding. Default: TA_MSGPACK. */
    ta_format format;

    /* The size of one encoded value. Default: no limit. */
    size_t max_message_bytes;

    /* The memory for decoding one value, including any intermediate tree. Default: no limit. */
    size_t max_decoded_bytes;

    /* How deeply a value may nest. Default: no limit. */
    size_t max_depth;

    /*
     * The class filter. A bad rule makes all decoding fail with TA_EINVAL. Default: the types that
     * the decoded type can reach.
     */
    ta_filter filter;

    /*
     * If true, a value that several pointers share is encoded again for each pointer. A cycle then
     * fails with TA_ETYPE, and the message gives its path. If max_message_bytes is not set, a value
     * that would grow by over 1 GiB fails with TA_ELIMIT. Default: false.
     */
    bool expand_refs;
} ta_codec_options;

/*
 * Creates a codec, which you free with ta_codec_close. `options` may be NULL. Returns NULL if
 * memory runs out or the format is unknown.
 */
TA_API ta_codec *ta_codec_open(const ta_codec_options *options);

/* Frees the codec, with all bytes and values that it has produced. NULL is ignored. */
TA_API void ta_codec_close(ta_codec *codec);

/*
 * int ta_encode(ta_codec *codec, T, const T *value, ta_bytes *encoded);
 *
 * Encodes a value, and stores the address and size of the bytes in `*encoded`. The bytes are valid
 * until the codec's next ta_encode. A NUL follows them, and is not counted in the size.
 */
#define ta_encode(codec, T, value, encoded) \
    ta_raw_encode(codec, ta_typeof(T), TA_GEN_(address, T)(value), encoded)

/*
 * int ta_decode(ta_codec *codec, T, ta_bytes encoded, T *value);
 *
 * Decodes bytes that hold exactly one value into `*value`. On failure `*value` is zero.
 *
 * The strings and lists in the value are valid until the codec next decodes. Use ta_keep to keep
 * them longer. If the outermost value is a struct that is part of a cycle, the cycle points back to
 * `value`.
 */
#define ta_decode(codec, T, encoded, value) \
    ta_raw_decode(                          \
        codec, ta_typeof(T), encoded,       \
        TA_CHECKED_(T *, value, "ta_decode: " #value " must point to the type given, " #T))

/*
 * int ta_encode_file(ta_codec *codec, T, const T *value, FILE *file);
 *
 * Writes one value to a file, and flushes the file. A file can hold any number of values, one after
 * another. In JSON, each value is written as one line. If the value cannot be encoded, nothing is
 * written. A write error gives TA_ESYSTEM.
 */
#define ta_encode_file(codec, T, value, file) \
    ta_raw_encode_file(codec, ta_typeof(T), TA_GEN_(address, T)(value), file)

/*
 * int ta_decode_file(ta_codec *codec, T, FILE *file, T *value);
 *
 * Decodes the next value of a file, and reads no further. Returns TA_END if the file has no more
 * values. The value is valid until the codec next decodes. An error message counts lines and bytes
 * from the start of that value.
 */
#define ta_decode_file(codec, T, file, value) \
    ta_raw_decode_file(                       \
        codec, ta_typeof(T), file,            \
        TA_CHECKED_(T *, value, "ta_decode_file: " #value " must point to the type given, " #T))

/*
 * Gives the codec the next piece of its input, for ta_decode_next to read. The input may be cut
 * into pieces anywhere. The codec copies the piece. A piece of size 0 ends the input, and more
 * bytes after that fail with TA_EINVAL.
 */
TA_API int ta_feed(ta_codec *codec, ta_bytes piece);

/*
 * int ta_decode_next(ta_codec *codec, T, T *value);
 *
 * Decodes the next value from the input of ta_feed. Returns TA_LATER if it needs more input, and
 * TA_END when all input has been read. The value is valid until the codec next decodes.
 *
 * After an error, the next call continues with the next value or line. If the codec cannot tell
 * where that begins, it returns TA_END. An error message counts lines and bytes from the start of
 * the input.
 */
#define ta_decode_next(codec, T, value) \
    ta_raw_decode_next(                 \
        codec, ta_typeof(T),            \
        TA_CHECKED_(T *, value, "ta_decode_next: " #value " must point to the type given, " #T))

/*
 * int ta_print(T, const T *value, FILE *file);
 *
 * Writes a value as indented JSON, for people to read. A shared part that appears again is shown as
 * the path to its first appearance. It also shows values that cannot be encoded, such as a promise.
 *
 * It needs no codec, and any thread may call it. If it cannot show the value, it writes the error's
 * message instead, and returns the error's code.
 */
#define ta_print(T, value, file) ta_raw_print(ta_typeof(T), TA_GEN_(address, T)(value), file)

/* Returns the error of the last call on this codec. It is valid until the codec's next call. */
TA_API const ta_error *ta_codec_error(const ta_codec *codec);

TA_END_

#endif
