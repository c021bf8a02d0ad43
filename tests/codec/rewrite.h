/*
 * Rewrites compact JSON as another writer might have it, or with faults that leave it well-formed.
 *
 * The includer defines require(condition).
 */
#ifndef TESTS_CODEC_REWRITE_H
#define TESTS_CODEC_REWRITE_H

#include "base/buffer.h"
#include "codec/json/text.h"
#include "generate.h"

/* Each change is made in one of so many places; in none, if that is 0. */
struct style {
    unsigned spaces;
    unsigned escapes;
    unsigned swaps;    /* of two members of an object */
    unsigned unknowns; /* a member that no struct has */
    unsigned repeats;  /* of a member or an item */
    unsigned drops;    /* likewise */
    unsigned strays;   /* a value is replaced, mostly by one of another type */
    unsigned links;    /* a value is replaced by a reference */
};

struct rewriter {
    struct generator *g;
    struct style style;
    struct buffer out;
};

static inline void rewrite_put(struct rewriter *r, const char *text, size_t size)
{
    require(tai_buffer_append(&r->out, text, size));
}

#define rewrite_one_of(r, texts)                                   \
    do {                                                           \
        const char *text_ = texts[below((r)->g, count_of(texts))]; \
        rewrite_put(r, text_, strlen(text_));                      \
    } while (0)

static inline void rewrite_space(struct rewriter *r)
{
    static const char *const spaces[] = {" ", " ", "\n  ", "\r\n\t", "\n                    "};
    if (one_in(r->g, r->style.spaces))
        rewrite_one_of(r, spaces);
}

static inline void rewrite_mark(struct rewriter *r, char mark)
{
    rewrite_space(r);
    rewrite_put(r, &mark, 1);
    rewrite_space(r);
}

/* The comma, colon or closing bracket after the value at `in`; or the end. */
static inline const char *end_of_value(const char *in, const char *end)
{
    for (size_t depth = 0; in < end && (depth > 0 || !strchr(",:]}", *in)); in++) {
        if (*in == '"')
            in = (const char *)tai_json_string_end((const uint8_t *)in + 1, (const uint8_t *)end);
        depth += *in == '[' || *in == '{';
        depth -= *in == ']' || *in == '}';
    }
    return in;
}

static inline void rewrite_string(struct rewriter *r, const char *in, const char *end)
{
    if (r->style.escapes == 0) {
        rewrite_put(r, in, (size_t)(end - in));
        return;
    }
    for (size_t size; in < end; in += size) {
        char escape[8];
        size = *in != '\\' ? 1 : in[1] == 'u' ? JSON_ESCAPE_BYTES : 2;
        if (*in == '\xf0' && one_in(r->g, 2)) {
            size = 4;
            rewrite_put(r, "\\ud83c\\uDF75", 12); /* make_text's only such character */
        } else if (size == 1 && *in != '"' && !(*in & 0x80) && one_in(r->g, r->style.escapes)) {
            rewrite_put(r, escape, (size_t)snprintf(escape, sizeof escape, "\\u%04x", *in));
        } else {
            rewrite_put(r, in, size);
        }
    }
}

static inline void rewrite_stray(struct rewriter *r)
{
    /* clang-format off */
    static const char *const strays[] = {
        "null", "true", "0", "-0", "-1", "2.0", "2.5", "1e2", "128", "65536", "4294967296",
        "9223372036854775808", "1e39", "\"\"", "\"7\"", "\"NaN\"", "\"a\\u0000\"", "[]", "[[],1]",
        "{}", "{\"1\":{\"a\":[null]}}", "{\"@type\":[]}", "{\"@type\":\"none\"}", "{\"$actor\":3}",
        "{\"$$ref\":\"$\"}", "{\"$ref\":\"#/a\"}", "{\"$ref\":\"$\",\"a\":1}"};
    /* clang-format on */
    rewrite_one_of(r, strays);
}

static inline void rewrite_value(struct rewriter *r, const char *in, const char *end);

static inline void rewrite_member(struct rewriter *r, ta_bytes member, bool has_key)
{
    const char *in = member.data;
    const char *end = in + member.size;
    if (has_key) {
        const char *colon = end_of_value(in, end);
        rewrite_string(r, in, colon);
        rewrite_mark(r, ':');
        in = colon + 1;
    }
    rewrite_value(r, in, end);
}

/* Returns the members as spans, with those changes that the style asks for. */
static inline struct buffer choose_members(struct rewriter *r, const char *in, const char *end)
{
    static const char unknown[] = "\"unknown\":[1.5e3,{\"a\":\"\\n\"},[],null]";
    bool is_object = *in == '{';
    struct buffer members = {0};
    for (const char *last; ++in < end - 1; in = last) {
        last = end_of_value(is_object ? end_of_value(in, end) + 1 : in, end);
        ta_bytes member = {in, (size_t)(last - in)};
        if (is_object && one_in(r->g, r->style.unknowns))
            require(tai_buffer_append(&members, &(ta_bytes){unknown, sizeof unknown - 1},
                                      sizeof member));

        /* Repeats within repeats multiply, so they stop at some size. */
        bool is_repeated = r->out.size < 16 * KIB && one_in(r->g, r->style.repeats);
        size_t times = one_in(r->g, r->style.drops) ? 0 : 1 + is_repeated;
        while (times-- > 0)
            require(tai_buffer_append(&members, &member, sizeof member));
    }
    ta_bytes *all = buffer_items(&members, ta_bytes);
    for (size_t i = 1; is_object && i < buffer_count(&members, ta_bytes); i++) {
        size_t other = one_in(r->g, r->style.swaps) ? below(r->g, i + 1) : i;
        ta_bytes moved = all[other];
        all[other] = all[i];
        all[i] = moved;
    }
    return members;
}

static inline void rewrite_container(struct rewriter *r, const char *in, const char *end)
{
    struct buffer members = choose_members(r, in, end);
    rewrite_mark(r, *in);
    for (size_t i = 0; i < buffer_count(&members, ta_bytes); i++) {
        if (i > 0)
            rewrite_mark(r, ',');
        rewrite_member(r, buffer_items(&members, ta_bytes)[i], *in == '{');
    }
    rewrite_mark(r, end[-1]);
    tai_buffer_free(&members);
}

static inline void rewrite_value(struct rewriter *r, const char *in, const char *end)
{
    static const char *const links[] = {"{\"$ref\":\"$\"}", "{\"$ref\":\"@\"}", "{\"$ref\":\"..\"}",
                                        "{ \"\\u0024ref\" : \"$[0]\" }",
                                        "{\"$ref\":\"$.unknown[3]\"}"};
    if (one_in(r->g, r->style.strays))
        rewrite_stray(r);
    else if (one_in(r->g, r->style.links))
        rewrite_one_of(r, links);
    else if (*in == '"')
        rewrite_string(r, in, end);
    else if (*in == '[' || *in == '{')
        rewrite_container(r, in, end);
    else
        rewrite_put(r, in, (size_t)(end - in));
}

/* The caller frees the buffer. */
static inline struct buffer rewrite(struct generator *g, ta_bytes text, struct style style)
{
    struct rewriter r = {g, style, {0}};
    rewrite_value(&r, text.data, (const char *)text.data + text.size);
    return r.out;
}

static inline struct style make_style(struct generator *g)
{
    return (struct style){.spaces = below(g, 3),
                          .escapes = below(g, 2) * 12,
                          .swaps = below(g, 3),
                          .unknowns = below(g, 2) * 8,
                          .repeats = below(g, 2) * 12,
                          .drops = below(g, 2) * 12,
                          .strays = below(g, 2) * 16,
                          .links = one_in(g, 4) ? 16 : 0};
}

#endif
