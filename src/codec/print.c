/*
 * ta_print: writes a value as indented JSON.
 */
#include "codec/codec.h"
#include "codec/json/text.h"

/* Indentation stops here, so that the output for a long chain is not quadratic. */
enum { MAX_INDENTS = 40 };

static void new_line(FILE *file, size_t depth)
{
    fprintf(file, "\n%*s", (int)size_min(depth, MAX_INDENTS) * 2, "");
}

static void lay_out(const uint8_t *in, const uint8_t *end, FILE *file)
{
    for (size_t depth = 0; in < end; in++) {
        bool opens = *in == '[' || *in == '{';
        if (*in == '"' || (opens && in[1] == *in + 2)) {
            const uint8_t *last = opens ? in + 1 : tai_json_string_end(in + 1, end);
            fwrite(in, 1, (size_t)(last - in) + 1, file);
            in = last;
            continue;
        }
        if (*in == ']' || *in == '}')
            new_line(file, --depth);
        fputc(*in, file);
        if (*in == ':')
            fputc(' ', file);
        if (opens || *in == ',')
            new_line(file, depth += opens);
    }
    fputc('\n', file);
}

int ta_raw_print(const ta_type *type, const void *value, FILE *file)
{
    ta_codec *codec = ta_codec_open(&(ta_codec_options){.format = TA_JSON});
    if (!codec)
        return TA_ENOMEM;
    codec->encoder.for_display = true;
    ta_bytes text;
    int status = ta_raw_encode(codec, type, value, &text);
    if (status == TA_OK)
        lay_out(text.data, (const uint8_t *)text.data + text.size, file);
    else
        fprintf(file, "<%s>\n", codec->error.view.message);
    ta_codec_close(codec);
    return status == TA_OK && ferror(file) ? TA_ESYSTEM : status;
}
