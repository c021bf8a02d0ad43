/*
 * A CSS tokenizer that knows only enough syntax to find URLs and imports.
 */
#include "web/css.h"

#include "base/text.h"

#include <stdio.h>

#define SPACES " \t\n\f"

static bool is_letter(char c)
{
    return (uint8_t)c >= 0x80 || c == '-' || c == '_' || (c >= '0' && c <= '9') ||
           ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static const char *past_blanks(const char *in)
{
    for (in += strspn(in, SPACES); in[0] == '/' && in[1] == '*'; in += strspn(in, SPACES)) {
        const char *end = strstr(in + 2, "*/");
        in = end ? end + 2 : in + strlen(in);
    }
    return in;
}

/* `in` is past the backslash. */
static const char *put_escape(struct build *build, struct buffer *value, const char *in)
{
    uint32_t code = 0;
    size_t digits = 0;
    for (; digits < 6 && text_hex_digit(in[digits]) >= 0; digits++)
        code = code * 16 + (uint32_t)text_hex_digit(in[digits]);
    if (digits == 0) {
        tai_build_put(build, value, in, *in && *in != '\n');
        return in + (*in != '\0');
    }
    uint8_t letter[4];
    bool is_valid = code > 0 && code <= 0x10ffff && code >> 11 != 0x1b;
    tai_build_put(build, value, letter,
                  (size_t)(tai_utf8_put(letter, is_valid ? code : 0xfffd) - letter));
    return in + digits + (in[digits] && strchr(SPACES, in[digits]));
}

/* Reads up to the character `last`, and returns the position after it. */
static const char *read_until(struct build *build, const char *in, char last, const char **text)
{
    struct buffer value = {0};
    const char stops[] = {'\\', last, last == ')' ? '\0' : '\n', '\0'};
    for (;;) {
        size_t size = strcspn(in, stops);
        tai_build_put(build, &value, in, text ? size : 0);
        if (*(in += size) != '\\')
            break;
        in = put_escape(build, &value, in + 1);
    }
    if (text)
        *text = tai_build_keep(build, &value);
    tai_buffer_free(&value);
    return in + (*in == last);
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

static bool is_at(const char *in, const char *word)
{
    return tai_span_begins((struct span){in, strnlen(in, strlen(word))}, word);
}

/* Reads a string or a url(). Returns NULL if there is neither. */
static const char *read_url(struct build *build, const char *in, const char **url)
{
    if (is_quote(*in))
        return read_until(build, in + 1, *in, url);
    if (!is_at(in, "url("))
        return NULL;
    in += 4 + strspn(in + 4, SPACES);
    if (!is_quote(*in))
        return read_until(build, in, ')', url);
    return read_until(build, read_until(build, in + 1, *in, url), ')', NULL);
}

static bool read_import(struct build *build, const char *start, struct css_link *link)
{
    const char *in = read_url(build, past_blanks(start + strlen("@import")), &link->url);
    if (!in)
        return false;
    struct buffer conditions = {0};
    for (in = past_blanks(in); *in && *in != ';';) {
        const char *next = is_quote(*in) ? read_until(build, in + 1, *in, NULL) : past_blanks(in);
        bool is_blank = next > in && !is_quote(*in);
        next += next == in;
        tai_build_put(build, &conditions, is_blank ? " " : in, is_blank ? 1 : (size_t)(next - in));
        in = next;
    }
    link->conditions = tai_build_keep(build, &conditions);
    link->start = start;
    link->end = in + (*in == ';');
    return true;
}

static const char *pass_token(struct build *build, struct css_reader *reader, const char *in)
{
    if (!reader->is_statement)
        reader->is_statement = is_at(in, "@charset") || is_at(in, "@layer");
    reader->has_rules |= !reader->is_statement || *in == '{';
    reader->is_statement &= *in != ';';
    if (is_quote(*in))
        return read_until(build, in + 1, *in, NULL);
    if (is_at(in, "image-set(") || is_at(in, "-webkit-image-set(")) {
        reader->set_depth = 1;
        return strchr(in, '(') + 1;
    }
    if (reader->set_depth > 0)
        reader->set_depth += *in == '(' ? 1 : *in == ')' ? -1U : 0;
    if (!is_letter(*in) && *in != '\\')
        return in + 1;
    while (is_letter(*in) || *in == '\\')
        in += 1 + (*in == '\\' && in[1]);
    return in;
}

bool tai_css_next(struct build *build, struct css_reader *reader, struct css_link *link)
{
    for (const char *in = past_blanks(reader->at); *in;
         in = past_blanks(pass_token(build, reader, in))) {
        *link = (struct css_link){.start = in};
        if (!reader->has_rules && is_at(in, "@import"))
            read_import(build, in, link);
        else if (!is_quote(*in) || reader->set_depth == 1)
            link->end = read_url(build, in, &link->url);
        if (link->end) {
            reader->at = link->end;
            return true;
        }
    }
    return false;
}

const char *tai_css_url(struct build *build, const char *url)
{
    struct buffer text = {0};
    build_add(build, &text, "url(\"");
    for (const char *c = url; *c; c++) {
        char escape[8];
        snprintf(escape, sizeof escape, strchr("\"\\<", *c) || (uint8_t)*c < ' ' ? "\\%x " : "%c",
                 (uint8_t)*c);
        build_add(build, &text, escape);
    }
    build_add(build, &text, "\")");
    return tai_build_keep(build, &text);
}
