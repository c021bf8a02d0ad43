/*
 * Reads and rewrites start tags and their attributes.
 */
#include "web/document.h"
#include "web/urls.h"

#define SPACES " \t\n\f"

const char *tai_tag_attribute(const struct element *element, const char *name)
{
    const GumboAttribute *found = gumbo_get_attribute(&element->gumbo->attributes, name);
    return found ? found->value : NULL;
}

bool tai_tag_has_word(const struct element *element, const char *name, const char *word)
{
    const char *in = tai_tag_attribute(element, name);
    for (size_t size = 0; in && *(in += strspn(in, SPACES)); in += size)
        if (span_is((struct span){in, size = strcspn(in, SPACES)}, word))
            return true;
    return false;
}

bool tai_tag_is(const struct element *element, const char *name)
{
    return span_is((struct span){element->start + 1, strcspn(element->start + 1, SPACES "/>")},
                   name);
}

static void put_quoted(struct build *build, struct buffer *out, const char *value)
{
    build_add(build, out, "\"");
    for (const char *c = value; *c; c++) {
        if (*c == '"' || *c == '&')
            build_add(build, out, *c == '"' ? "&quot;" : "&amp;");
        else
            tai_build_put(build, out, c, 1);
    }
    build_add(build, out, "\"");
}

const char *tai_tag_format_attribute(struct build *build, const char *name, const char *value)
{
    struct buffer out = {0};
    build_add(build, &out, " ");
    build_add(build, &out, name);
    build_add(build, &out, *value ? "=" : "");
    if (*value)
        put_quoted(build, &out, value);
    return tai_build_keep(build, &out);
}

static bool is_among(const char *name, const char *names)
{
    size_t size = strlen(name);
    for (const char *at = names; size > 0 && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[size] == ' ')
            return true;
    return false;
}

const char *tai_tag_attributes_but(struct document *document, const struct element *element,
                                   const char *names)
{
    struct build *build = document->page->build;
    const GumboVector *all = &element->gumbo->attributes;
    struct buffer out = {0};
    for (unsigned i = 0; i < all->length; i++) {
        const GumboAttribute *attribute = all->data[i];
        if (!is_among(attribute->name, names))
            build_add(build, &out,
                      tai_tag_format_attribute(build, attribute->name, attribute->value));
    }
    return tai_build_keep(build, &out);
}

/* "a.png 1x, b.png 2x" */
static const char *move_candidates(struct document *document, const char *in)
{
    struct build *build = document->page->build;
    struct buffer out = {0};
    while (*in) {
        size_t gap = strspn(in, SPACES ",");
        size_t size = strcspn(in + gap, SPACES);
        while (size > 0 && in[gap + size - 1] == ',')
            size--;
        size_t rest = strcspn(in + gap + size, ",");
        const char *url = tai_build_copy(build, (struct span){in + gap, size});
        tai_build_put(build, &out, in, gap);
        build_add(build, &out, tai_url_rebase(build, url, document->base, document->page->base));
        tai_build_put(build, &out, in + gap + size, rest);
        in += gap + size + rest;
    }
    return tai_build_keep(build, &out);
}

/* A value that contains a template binding is left for its library to resolve. */
static const char *move_value(struct document *document, const struct element *element,
                              const GumboAttribute *attribute)
{
    struct html_page *page = document->page;
    const char *name = attribute->name;
    const char *value = attribute->value;
    GumboTag tag = element->gumbo->tag;
    bool is_url =
        is_among(name, tag == GUMBO_TAG_UNKNOWN ? " href src "
                                                : " href src action formaction poster cite ") ||
        (tag == GUMBO_TAG_OBJECT && strcmp(name, "data") == 0);
    if (strstr(value, "{{") || strstr(value, "[[") || tag == GUMBO_TAG_BASE)
        return value;
    if (is_url)
        return tai_url_rebase(page->build, value, document->base, page->base);
    if (is_among(name, " srcset imagesrcset "))
        return move_candidates(document, value);
    return strcmp(name, "style") == 0 ? tai_styles_rebase(page, value, document->base) : value;
}

static void allow(struct html_page *page, const char *name, const char *value)
{
    if (strcmp(name, "style") == 0)
        tai_policy_allow_text(page, &page->style_sources, value, true);
    else if (strncmp(name, "on", 2) == 0 && strlen(name) > 4 && !strchr(name, '-'))
        tai_policy_allow_text(page, &page->script_sources, value, true);
}

void tai_tag_allow(struct html_page *page, const struct element *element)
{
    const GumboVector *all = &element->gumbo->attributes;
    for (unsigned i = 0; i < all->length; i++) {
        const GumboAttribute *attribute = all->data[i];
        allow(page, attribute->name, attribute->value);
    }
}

/* Text between attribute values can have its white space collapsed, unless it has quotes. */
static void put_between(struct build *build, struct buffer *out, const char *in, const char *end)
{
    bool is_plain = build->config->is_production && !memchr(in, '"', (size_t)(end - in)) &&
                    !memchr(in, '\'', (size_t)(end - in));
    for (; in < end; in++) {
        bool is_space = is_plain && strchr(SPACES, *in);
        if (!is_space || !strchr(SPACES ">", in[1]))
            tai_build_put(build, out, is_space ? " " : in, 1);
    }
}

const char *tai_tag_rebased(struct document *document, const struct element *element)
{
    struct build *build = document->page->build;
    const GumboVector *all = &element->gumbo->attributes;
    const char *copied = element->start;
    struct buffer out = {0};
    for (unsigned i = 0; i < all->length; i++) {
        const GumboAttribute *attribute = all->data[i];
        GumboStringPiece spelled = attribute->original_value;
        if (!*attribute->value || spelled.data < copied ||
            spelled.data + spelled.length > element->inside)
            continue;
        const char *value = move_value(document, element, attribute);
        allow(document->page, attribute->name, value);
        put_between(build, &out, copied, spelled.data);
        if (strcmp(value, attribute->value) == 0)
            tai_build_put(build, &out, spelled.data, spelled.length);
        else
            put_quoted(build, &out, value);
        copied = spelled.data + spelled.length;
    }
    put_between(build, &out, copied, element->inside);
    return tai_build_keep(build, &out);
}
