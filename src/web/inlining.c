/*
 * Inlines <link>, <style> and <script> elements into a page.
 */
#include "web/document.h"
#include "web/urls.h"

static bool is_production(const struct document *document)
{
    return document->page->build->config->is_production;
}

/* An element with a handler for its own loading must stay a separate request. */
static bool must_stay(const struct element *element)
{
    return tai_tag_attribute(element, "no-inline") || tai_tag_attribute(element, "onload") ||
           tai_tag_attribute(element, "onerror");
}

/* Returns NULL if the URL is outside the site. */
static const char *path_of(struct document *document, const struct element *element,
                           const char *url)
{
    struct build *build = document->page->build;
    return url && *url ? tai_address_path(build, tai_url_resolve(build, document->base, url),
                                          element->location)
                       : NULL;
}

/* Returns the text of a script or a style. `end` is set past its end tag. */
static const char *text_of(struct document *document, const struct element *element,
                           const char **end)
{
    GumboStringPiece closing = element->gumbo->original_end_tag;
    const char *last =
        closing.length > 0 ? closing.data : element->inside + strlen(element->inside);
    *end = last + closing.length;
    return tai_build_copy(document->page->build,
                          (struct span){element->inside, (size_t)(last - element->inside)});
}

static struct source_location location_inside(const struct element *element)
{
    unsigned lines = tai_lines_in(element->start, (size_t)(element->inside - element->start));
    return (struct source_location){element->location.path, element->location.line + lines};
}

static struct sheet sheet_of(struct document *document, const struct element *element,
                             const char *left_out)
{
    const char *media = tai_tag_attribute(element, "media");
    return (struct sheet){
        .attributes = tai_tag_attributes_but(document, element, left_out),
        .media = media ? tai_tag_format_attribute(document->page->build, "media", media) : "",
        .is_scoped = element->is_inert};
}

static const char *inline_sheet(struct document *document, const struct element *element,
                                const char *path)
{
    struct build *build = document->page->build;
    struct sheet sheet =
        sheet_of(document, element, " rel href type integrity crossorigin referrerpolicy as ");
    sheet.text = tai_build_read_text(build, path, element->location);
    sheet.base = tai_address_of_path(build, path);
    sheet.location = (struct source_location){path, 1};
    sheet.is_file = true;
    tai_styles_add(document->page, sheet);
    return element->inside;
}

static bool is_preload(const struct element *element)
{
    return tai_tag_has_word(element, "rel", "modulepreload") ||
           (tai_tag_has_word(element, "rel", "preload") &&
            (tai_tag_has_word(element, "as", "script") ||
             tai_tag_has_word(element, "as", "style")));
}

const char *tai_inline_link(struct document *document, const struct element *element)
{
    struct html_page *page = document->page;
    const char *url = tai_tag_attribute(element, "href");
    bool is_import = tai_tag_has_word(element, "rel", "import");
    bool is_sheet = tai_tag_has_word(element, "rel", "stylesheet");
    bool is_optional =
        tai_tag_has_word(element, "rel", "alternate") || tai_tag_attribute(element, "disabled");
    bool is_wanted = is_import ? !tai_tag_attribute(element, "no-inline")
                               : is_production(document) && !must_stay(element) && !is_optional &&
                                     (is_sheet || is_preload(element));
    const char *path = is_wanted ? path_of(document, element, url) : NULL;
    if (!path && is_sheet && url)
        tai_policy_allow_url(page, &page->style_sources, url);
    if (!path)
        return NULL;
    if (is_import ? tai_tag_has_word(element, "type", "css") : is_sheet)
        return inline_sheet(document, element, path);
    if (is_import) {
        page->is_verbatim = element->start < document->verbatim_end;
        tai_markup_read(page, path, element->location, document->depth + 1,
                        element->is_in_head || document->is_hidden);
    }
    return element->inside;
}

const char *tai_inline_style(struct document *document, const struct element *element)
{
    const char *end;
    const char *type = tai_tag_attribute(element, "type");
    struct sheet sheet = sheet_of(document, element, " ");
    sheet.text = text_of(document, element, &end);
    if (tai_tag_attribute(element, "no-inline") ||
        (type && *type && !span_is(span_of(type), "text/css"))) {
        tai_policy_allow_text(document->page, &document->page->style_sources, sheet.text, false);
        return NULL;
    }
    if (!is_production(document) && document->depth == 0)
        return NULL;
    sheet.base = document->base;
    sheet.location = location_inside(element);
    sheet.keeps_urls = element->is_in_polymer;
    tai_styles_add(document->page, sheet);
    return end;
}

static bool is_classic(const struct element *element)
{
    struct span rest = span_of(tai_tag_attribute(element, "type"));
    struct span type = tai_span_cut(&rest, '\0');
    return type.size == 0 || span_is(type, "text/javascript") ||
           span_is(type, "application/javascript") || span_is(type, "application/x-javascript") ||
           span_is(type, "text/ecmascript");
}

static void leave_script(struct document *document, const struct element *element, const char *text)
{
    struct html_page *page = document->page;
    const char *url = tai_tag_attribute(element, "src");
    bool is_map = tai_tag_has_word(element, "type", "importmap");
    if (url)
        tai_policy_allow_url(page, &page->script_sources, url);
    else if (is_map || is_classic(element) || tai_tag_has_word(element, "type", "module") ||
             tai_tag_has_word(element, "type", "speculationrules"))
        tai_policy_allow_text(page, &page->script_sources, text, false);
    if (is_map && !page->import_map) {
        page->import_map = text;
        page->import_map_location = location_inside(element);
    }
}

/* An inlined script has no src, and its imports resolve relative to the page. */
static bool needs_own_url(struct html_page *page, const char *path, const char *text)
{
    struct build *build = page->build;
    bool imports = false;
    if (tai_is_client_script(path))
        return false;
    for (const char *in = text; !imports && (in = strstr(in, "import("));) {
        in += strlen("import(");
        in += strspn(in, " \t\n");
        imports = *in && strchr("\"'`", *in) && in[1] == '.';
    }
    return strstr(text, "currentScript.src") || strstr(text, "currentScript?.src") ||
           (imports &&
            strcmp(tai_url_rebase(build, "./", tai_address_of_path(build, path), page->base),
                   "./") != 0);
}

const char *tai_inline_script(struct document *document, const struct element *element)
{
    struct html_page *page = document->page;
    const char *end;
    const char *url = tai_tag_attribute(element, "src");
    struct page_part part = {.kind = PART_SCRIPT,
                             .text = text_of(document, element, &end),
                             .location = location_inside(element)};
    bool is_module = tai_tag_has_word(element, "type", "module");
    bool is_ours = (is_module ? !element->is_inert && document->base : is_classic(element)) &&
                   !must_stay(element) &&
                   !(url && (element->is_inert || tai_tag_attribute(element, "nomodule")));
    const char *path = is_ours ? path_of(document, element, url) : NULL;
    if (!is_ours || (url && !path)) {
        leave_script(document, element, part.text);
        return NULL;
    }
    if (path && !tai_build_add_unique(page->build, &page->scripts, path))
        return end;
    part.is_async = (path || is_module) && tai_tag_attribute(element, "async");
    bool is_deferred = path && !part.is_async && tai_tag_attribute(element, "defer");
    if (!is_module && !is_deferred && !is_production(document))
        return NULL;
    if (is_module || is_deferred)
        part.tag = tai_build_format(page->build, "%s%s</script>",
                                    tai_tag_rebased(document, element), path ? "" : part.text);
    if (path) {
        part.text = tai_build_read_text(page->build, path, element->location);
        part.location = (struct source_location){path, 1};
        if (!is_module && needs_own_url(page, path, part.text))
            return NULL;
    }
    part.base = path ? NULL : document->base;
    part.attributes = tai_tag_attributes_but(
        document, element, " src type defer async charset integrity crossorigin referrerpolicy ");
    part.kind = is_module       ? PART_MODULE
                : part.is_async ? PART_ASYNC
                : is_deferred   ? PART_DEFERRED
                                : PART_SCRIPT;
    tai_page_add(page, part);
    return end;
}
