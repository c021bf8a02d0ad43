/*
 * The decoders for quotes, URL encoding and base64.
 */
#include "decode.h"

#include <ctype.h>
#include <string.h>

/* Writes at most `id.size` bytes. Returns their number, or 0 if the id is not in this encoding. */
typedef size_t decoder(struct span id, unsigned char *out);

static size_t from_quotes(struct span id, unsigned char *out)
{
    bool is_quoted = id.size > 2 && id.bytes[0] == '"' && id.bytes[id.size - 1] == '"';
    size_t size = is_quoted ? id.size - 2 : id.size;
    memcpy(out, id.bytes + is_quoted, size);
    return size;
}

static int hex_value(unsigned char digit)
{
    return isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10;
}

static size_t from_url(struct span id, unsigned char *out)
{
    size_t size = 0;
    for (size_t i = 0; i < id.size; i++) {
        if (id.bytes[i] != '%') {
            out[size++] = id.bytes[i];
            continue;
        }
        if (i + 2 >= id.size || !isxdigit(id.bytes[i + 1]) || !isxdigit(id.bytes[i + 2]))
            return 0;
        out[size++] = (unsigned char)(hex_value(id.bytes[i + 1]) * 16 + hex_value(id.bytes[i + 2]));
        i += 2;
    }
    return size;
}

static int base64_value(unsigned char digit)
{
    if (isalpha(digit))
        return isupper(digit) ? digit - 'A' : digit - 'a' + 26;
    if (isdigit(digit))
        return digit - '0' + 52;
    if (digit == '+' || digit == '-')
        return 62;
    return digit == '/' || digit == '_' ? 63 : -1;
}

static size_t from_base64_text(struct span id, unsigned char *out)
{
    enum { TOO_SHORT_TO_TELL = 6 };
    while (id.size > 0 && id.bytes[id.size - 1] == '=')
        id.size--;
    size_t size = 0;
    unsigned bits = 0;
    unsigned held = 0;
    for (size_t i = 0; i < id.size; i++) {
        int value = base64_value(id.bytes[i]);
        if (value < 0)
            return 0;
        bits = bits << 6 | (unsigned)value;
        held += 6;
        if (held < 8)
            continue;
        held -= 8;
        out[size] = (unsigned char)(bits >> held);
        bits &= (1U << held) - 1;
        if (!isprint(out[size++]))
            return 0;
    }
    return size > TOO_SHORT_TO_TELL && bits == 0 && held < 6 ? size : 0;
}

/* Returns true if it changed the sample. */
static bool decode_all(struct sample *sample, decoder *decode)
{
    unsigned char out[MAX_ID_SIZE];
    bool changes = false;
    for (size_t i = 0; i < sample->count; i++) {
        size_t size = decode(sample->ids[i], out);
        if (size == 0)
            return false;
        changes |= size != sample->ids[i].size;
    }
    for (size_t i = 0; changes && i < sample->count; i++) {
        struct span *id = &sample->ids[i];
        id->size = decode(*id, out);
        memcpy(id->bytes, out, id->size);
    }
    return changes;
}

const char *decode_sample(struct sample *sample)
{
    decode_all(sample, from_quotes);
    bool was_url = decode_all(sample, from_url);
    if (decode_all(sample, from_base64_text))
        return was_url ? "URL encoding and base64" : "base64";
    return was_url ? "URL encoding" : "";
}
