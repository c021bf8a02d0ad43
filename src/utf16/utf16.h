/*
 * Converts UTF-16 to UTF-8 with iconv. The byte-order mark alone chooses the encoding.
 *
 * - tellask-web and the command both compile this header. It uses only the C library, so the
 *   command gains no access to the runtime's internals.
 * - glibc loads its UTF-16 converter from a gconv module, even in a static program. Where that is
 *   missing, as in an image without a C library, the result is UTF16_NO_CONVERTER.
 */
#ifndef UTF16_UTF16_H
#define UTF16_UTF16_H

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>

enum { UTF16_MARK_BYTES = 2 };

/* The most UTF-8 that `size` bytes of UTF-16 can become. */
#define UTF16_MAX_OUTPUT(size) ((size) / 2 * 3)

/* The end of the error message for UTF16_NO_CONVERTER. It follows "FILE is". */
#define UTF16_NO_CONVERTER_TEXT                                                                   \
    "in UTF-16, which this system cannot convert: iconv cannot load the gconv module UTF-16.so; " \
    "save the file as UTF-8"

enum utf16_status {
    UTF16_DONE,
    UTF16_TRUNCATED, /* the input ends inside a character */
    UTF16_MALFORMED, /* half of a surrogate pair */
    UTF16_NO_CONVERTER,
};

struct utf16_result {
    enum utf16_status status;
    size_t read; /* on failure, the offset of the character that failed */
    size_t written;
};

/* Returns iconv's name for the encoding that a leading byte-order mark announces, or NULL. */
static inline const char *utf16_encoding(const void *bytes, size_t size)
{
    if (size < UTF16_MARK_BYTES)
        return NULL;
    if (memcmp(bytes, "\xff\xfe", UTF16_MARK_BYTES) == 0)
        return "UTF-16LE";
    return memcmp(bytes, "\xfe\xff", UTF16_MARK_BYTES) == 0 ? "UTF-16BE" : NULL;
}

/* Converts text that follows the mark. `out` needs room for UTF16_MAX_OUTPUT(size) bytes. */
static inline struct utf16_result utf16_to_utf8(const char *encoding, const void *bytes,
                                                size_t size, void *out)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return (struct utf16_result){.status = UTF16_NO_CONVERTER};
    char *in = (char *)bytes;
    char *end = out;
    size_t left = size;
    size_t room = UTF16_MAX_OUTPUT(size);
    enum utf16_status status = UTF16_DONE;
    if (iconv(converter, &in, &left, &end, &room) == (size_t)-1)
        status = errno == EILSEQ ? UTF16_MALFORMED : UTF16_TRUNCATED;
    iconv_close(converter);
    return (struct utf16_result){status, size - left, (size_t)(end - (char *)out)};
}

#endif
