#include "cluster/nats_protocol.h"

#include "base/text.h"

enum { MOST_WORDS = 5, LEAST_SECRET_DIGITS = 32 };

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static struct span trim(struct span text)
{
    while (text.size > 0 && is_blank(*span_text(text)))
        text = span_from(text, 1);
    while (text.size > 0 && is_blank(span_text(text)[text.size - 1]))
        text.size--;
    return text;
}

/* `rest` must be trimmed, and is left trimmed. */
static struct span take_word(struct span *rest)
{
    struct span word = {rest->bytes, 0};
    while (word.size < rest->size && !is_blank(span_text(*rest)[word.size]))
        word.size++;
    *rest = trim(span_from(*rest, word.size));
    return word;
}

static bool is_publishable(struct span subject)
{
    bool is_sound = subject.size <= MAX_SUBJECT_BYTES;
    for (size_t i = 0; i < subject.size; i++) {
        char c = span_text(subject)[i];
        is_sound &= c > ' ' && c <= '~' && c != '*' && c != '>';
    }
    return is_sound;
}

static unsigned read_status(struct span headers)
{
    struct span line = tai_span_cut(&headers, '\r');
    uint64_t status;
    return span_is(take_word(&line), "NATS/1.0") && tai_span_number(take_word(&line), &status) &&
                   status < 1000
               ? (unsigned)status
               : 0;
}

static int refuse(struct error *error, const char *what, struct span line)
{
    char shown[80];
    tai_nats_protocol_scrub(shown, sizeof shown, line);
    return tai_error_set(error, TA_EPROTOCOL, "it does not speak NATS: %s in \"%s\"", what, shown);
}

/* "subject sid [reply] [header size] size" */
static bool read_message_line(struct span rest, bool has_headers, struct operation *operation,
                              uint64_t *headers, uint64_t *total)
{
    struct span words[MOST_WORDS];
    size_t count = 0;
    while (rest.size > 0 && count < MOST_WORDS)
        words[count++] = take_word(&rest);
    size_t least = has_headers ? 4 : 3;
    if (rest.size > 0 || count < least || count > least + 1)
        return false;
    operation->subject = words[0];
    if (count > least && is_publishable(words[2]))
        operation->reply = words[2];
    return tai_span_number(words[1], &operation->subscription) &&
           tai_span_number(words[count - 1], total) && *total <= INT64_MAX &&
           (!has_headers || (tai_span_number(words[count - 2], headers) && *headers <= *total));
}

static bool read_other(struct span verb, struct span rest, struct operation *operation)
{
    static const struct {
        const char *verb;
        enum operation_kind kind;
    } verbs[] = {{"PING", OPERATION_PING},
                 {"PONG", OPERATION_PONG},
                 {"INFO", OPERATION_INFO},
                 {"+OK", OPERATION_OK},
                 {"-ERR", OPERATION_ERROR}};
    bool is_quoted =
        rest.size >= 2 && *span_text(rest) == '\'' && span_text(rest)[rest.size - 1] == '\'';
    operation->body = is_quoted ? (struct span){span_text(rest) + 1, rest.size - 2} : rest;
    for (size_t i = 0; i < count_of(verbs); i++) {
        operation->kind = verbs[i].kind;
        if (span_is(verb, verbs[i].verb))
            return true;
    }
    return false;
}

ptrdiff_t tai_nats_protocol_parse(struct span input, size_t max_payload,
                                  struct operation *operation, struct error *error)
{
    const char *start = span_text(input);
    const char *end =
        input.size > 0 ? memchr(start, '\n', size_min(input.size, MAX_LINE_BYTES)) : NULL;
    if (!end)
        return input.size < MAX_LINE_BYTES ? 0 : refuse(error, "no end of line", input);
    size_t used = (size_t)(end - start) + 1;
    struct span line = trim((struct span){start, used - 1});
    struct span rest = line;
    struct span verb = take_word(&rest);
    *operation = (struct operation){0};

    bool has_headers = verb.size == 4 && span_is(verb, "HMSG");
    if (!has_headers && !span_is(verb, "MSG"))
        return read_other(verb, rest, operation) ? (ptrdiff_t)used
                                                 : refuse(error, "an unknown verb", line);
    uint64_t headers = 0;
    uint64_t total = 0;
    if (!read_message_line(rest, has_headers, operation, &headers, &total))
        return refuse(error, "bad arguments", line);
    if (total > max_payload) {
        operation->kind = OPERATION_OVERSIZED;
        operation->skipped = total + 2;
        return (ptrdiff_t)used;
    }
    if (input.size - used < total + 2)
        return 0;
    if (memcmp(start + used + total, "\r\n", 2) != 0)
        return refuse(error, "a wrong size", line);
    operation->status = has_headers ? read_status((struct span){start + used, (size_t)headers}) : 0;
    operation->body = (struct span){start + used + headers, (size_t)(total - headers)};
    return (ptrdiff_t)(used + total + 2);
}

struct span tai_nats_protocol_forbidden_subject(struct span text)
{
    if (!tai_span_begins(text, "Permissions Violation"))
        return (struct span){0};
    tai_span_cut(&text, '"');
    return tai_span_cut(&text, '"');
}

void tai_nats_protocol_scrub(char *out, size_t capacity, struct span text)
{
    char plain[256];
    struct text kept = {plain, 0, sizeof plain};
    while (text.size > 0 && kept.size < kept.capacity) {
        size_t digits = 0;
        while (digits < text.size && text_hex_digit(span_text(text)[digits]) >= 0)
            digits++;
        size_t size = size_max(digits, 1);
        text_add_span(&kept, digits < LEAST_SECRET_DIGITS ? (struct span){text.bytes, size}
                                                          : span_of("(secret)"));
        text = span_from(text, size);
    }
    tai_text_escape(out, capacity, plain, kept.size, false);
}
