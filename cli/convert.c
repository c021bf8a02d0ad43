/*
 * tellask convert. It streams, so its memory use depends only on the largest document.
 */
#include "source.h"

#include <inttypes.h>
#include <unistd.h>

struct conversion {
    struct source *source;
    ta_codec *reader;
    ta_codec *writer;
    ta_format to;
    uint64_t documents;
};

static bool is_printable(unsigned char c)
{
    return (c >= ' ' && c < 0x7f) || c == '\n' || c == '\r' || c == '\t';
}

/*
 * Text is also valid MessagePack, as small integers. In doubt, assume the format that is not `to`.
 */
static bool guess_format(struct source *source, ta_format to, ta_format *from)
{
    ta_bytes start;
    if (!source_peek(source, 1, &start))
        return false;
    const unsigned char *in = start.data;
    bool is_binary = start.size > 0 && in[0] >= 0x80 && in[0] <= 0xdf;
    *from = is_binary ? TA_MSGPACK : TA_JSON;
    if (is_binary || to == TA_MSGPACK)
        return true;
    if (!source_peek(source, 2, &start))
        return false;
    in = start.data;
    const char *ending = strrchr(source->name, '.');
    bool has_mark =
        utf16_encoding(in, start.size) || (start.size >= 2 && memcmp(in, "\xef\xbb", 2) == 0);
    /* Text with a zero byte counts as JSON, so that UTF-16 without a mark gets its error. */
    bool is_text =
        start.size >= 2 && (is_printable(in[0]) ? is_printable(in[1]) || in[1] == 0 || in[0] == '"'
                                                : in[0] == 0 && is_printable(in[1]));
    if (ending && (strcmp(ending, ".msgpack") == 0 || strcmp(ending, ".mp") == 0))
        has_mark = is_text = false;
    *from = has_mark || is_text || (ending && strstr(ending, "json")) ? TA_JSON : TA_MSGPACK;
    return true;
}

static bool write_document(struct conversion *self, const ta_value *document)
{
    ta_bytes encoded;
    self->documents++;
    if (ta_encode(self->writer, ta_value, document, &encoded) != TA_OK)
        return !print_error(EXIT_FAILED, "%s: document %" PRIu64 ": %s", self->source->name,
                            self->documents, ta_codec_error(self->writer)->message);
    fwrite(encoded.data, 1, encoded.size, stdout);
    if (self->to == TA_JSON)
        putchar('\n');
    return true;
}

/* Output is flushed before any wait for input, so that it works on a live pipe. */
static int convert_all(struct conversion *self)
{
    for (;;) {
        ta_value document;
        ta_bytes piece;
        int status = ta_decode_next(self->reader, ta_value, &document);
        if (status == TA_OK && !write_document(self, &document))
            return EXIT_FAILED;
        if (status != TA_OK && !flush_output())
            return EXIT_FAILED;
        if (status == TA_LATER && !source_next(self->source, &piece))
            return EXIT_FAILED;
        if (status == TA_LATER)
            status = ta_feed(self->reader, piece);
        if (status == TA_END)
            return EXIT_DONE;
        if (status < 0)
            return print_error(EXIT_FAILED, "%s: %s", self->source->name,
                               ta_codec_error(self->reader)->message);
    }
}

static int convert(struct source *source, int from, ta_format to, bool expands)
{
    ta_format format = from == TA_JSON ? TA_JSON : TA_MSGPACK;
    if ((from < 0 && !guess_format(source, to, &format)) ||
        (format == TA_JSON && !source_read_as_text(source)))
        return EXIT_FAILED;
    struct conversion self = {
        .source = source,
        .reader = ta_codec_open(&(ta_codec_options){.format = format}),
        .writer = ta_codec_open(&(ta_codec_options){.format = to, .expand_refs = expands}),
        .to = to,
    };
    int status =
        self.reader && self.writer ? convert_all(&self) : print_error(EXIT_FAILED, "out of memory");
    ta_codec_close(self.reader);
    ta_codec_close(self.writer);
    return status;
}

static int run(const struct invocation *invocation)
{
    _Static_assert(TA_MSGPACK == 0 && TA_JSON == 1, "the choices are in this order");
    int to = -1;
    int from = -1;
    int expands = 0;
    if (!option_choice(invocation, "to", "msgpack|json", &to) ||
        !option_choice(invocation, "from", "msgpack|json", &from) ||
        !option_choice(invocation, "refs", "keep|expand", &expands))
        return EXIT_USAGE;
    if (to < 0)
        return print_error(EXIT_USAGE, "convert needs --to json or --to msgpack");
    if (to == TA_MSGPACK && isatty(STDOUT_FILENO))
        return print_error(EXIT_USAGE,
                           "MessagePack is not for a terminal; send it to a file or a pipe");
    struct source *source = source_open(invocation->count > 0 ? invocation->operands[0] : "-");
    if (!source)
        return EXIT_FAILED;
    int status = convert(source, from, (ta_format)to, expands);
    source_close(source);
    return status;
}

const struct command convert_command = {
    .name = "convert",
    .operands = "[FILE]",
    .min = 0,
    .max = 1,
    .summary = "turn JSON into MessagePack, or back",
    .details = "Converts each document in a file, or in standard input, between JSON and\n"
               "MessagePack. It stops at the first invalid document. JSON output has one\n"
               "document on each line.\n"
               "\n  tellask convert --to msgpack events.ndjson > events.msgpack\n",
    .options = {{"to", "json|msgpack", "the format to write"},
                {"from", "json|msgpack", "the format to read (default: guessed)"},
                {"refs", "keep|expand", "write a shared value once, or each time (default: keep)"}},
    .run = run,
};
