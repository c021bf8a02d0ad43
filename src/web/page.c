/*
 * Builds a page: reads its parts, bundles and minifies them, and joins them.
 */
#include "web/page.h"

#include "web/bundle_tree.h"
#include "web/esbuild.h"

/*
 * An inline script runs at once, whatever its attributes. So a deferred script is stored in an
 * element of an unknown type. A module, which does run late, then replaces that with a real script.
 * The element is recorded as it is parsed, because it must run even if an earlier script removes
 * it.
 */
#define NOTE_LATER "{let o=document.currentScript.previousSibling;document[o.type]=o%s}"

/*
 * Escapes text that would end its element early. At this point a script contains "</script" only
 * where an escape means the same.
 *
 * After "<!--" and "<script", HTML ignores the end tag until it has seen "-->". That is appended in
 * a comment, because an escape would show in a raw string or a regular expression's source.
 */
static const char *make_safe(struct build *build, const char *text, bool is_script)
{
    struct buffer safe = {0};
    const char *opening = is_script ? strstr(text, "<!--") : NULL;
    bool may_hide_end = opening && strcasestr(opening, "<script");
    for (const char *end; (end = strcasestr(text, is_script ? "</script" : "</style"));
         text = end + 1) {
        tai_build_put(build, &safe, text, (size_t)(end - text));
        build_add(build, &safe, "<\\");
    }
    build_add(build, &safe, text);
    while (build->config->is_production && safe.size > 0 && safe.bytes[safe.size - 1] == '\n')
        safe.size--;
    build_add(build, &safe, may_hide_end ? "\n//-->" : "");
    return tai_build_keep(build, &safe);
}

static void put_element(struct html_page *page, const char *attributes, const char *text,
                        bool is_script)
{
    struct build *build = page->build;
    const char *name = is_script ? "script" : "style";
    text = make_safe(build, text, is_script);
    if (!*text && !*attributes)
        return;
    tai_policy_allow_text(page, is_script ? &page->script_sources : &page->style_sources, text,
                          false);
    build_add(build, &page->markup, tai_build_format(build, "<%s%s>", name, attributes));
    build_add(build, &page->markup, text);
    build_add(build, &page->markup, tai_build_format(build, "</%s>", name));
}

/* Text that contains an end tag cannot be written inline, so another script assigns it. */
static void put_waiting_script(struct html_page *page, size_t index)
{
    struct build *build = page->build;
    const struct page_part *part = &parts_of(page)[index];
    const char *text = part->text;
    const char *filling = "";
    if (strcasestr(text, "</script")) {
        tai_policy_allow_text(page, &page->script_sources, text, false);
        filling = tai_build_format(build, ";o.text=%s", tai_quote_js(build, text));
        text = "";
    }
    put_element(page, tai_build_format(build, " type=\"later/%zu\"%s", index, part->attributes),
                text, true);
    put_element(page, "", tai_build_format(build, NOTE_LATER, filling), true);
}

static void put_part(struct html_page *page, size_t index)
{
    const struct page_part *part = &parts_of(page)[index];
    const char *module = part->is_async ? " type=\"module\" async" : " type=\"module\"";
    if (part->kind == PART_DEFERRED && !part->is_run_by_bundle &&
        !page->build->config->is_production) {
        build_add(page->build, &page->markup, part->tag);
        return;
    }
    switch (part->kind) {
    case PART_MARKUP:
    case PART_MODULE:
        build_add(page->build, &page->markup, part->kind == PART_MODULE ? part->tag : part->text);
        break;
    case PART_STYLE:
        put_element(page, part->attributes, part->text, false);
        break;
    case PART_SCRIPT:
        if (!strcasestr(part->text, "</script")) {
            put_element(page, part->attributes, part->text, true);
            break;
        }
        put_waiting_script(page, index);
        put_element(page, "", tai_page_runner(page, index), true);
        break;
    case PART_DEFERRED:
    case PART_ASYNC:
        put_waiting_script(page, index);
        if (!part->is_run_by_bundle)
            put_element(page, module, tai_page_runner(page, index), true);
        break;
    case PART_BUNDLE:
        put_element(page, "", part->tag, false);
        put_element(page, module, part->text, true);
        break;
    case PART_GONE:
        break;
    }
}

static void minify(struct html_page *page)
{
    struct buffer pieces = {0};
    for (size_t i = 0; i < part_count(page); i++) {
        struct page_part *part = &parts_of(page)[i];
        struct minify_item piece = {&part->text, part->location, part->kind != PART_STYLE};
        if (part->kind >= PART_STYLE && part->kind <= PART_ASYNC)
            tai_build_put(page->build, &pieces, &piece, sizeof piece);
    }
    tai_esbuild_minify(page->build, buffer_items(&pieces, struct minify_item),
                       buffer_count(&pieces, struct minify_item));
    tai_buffer_free(&pieces);
}

struct finished_page tai_page_make(struct build *build, const char *path, struct buffer *imports)
{
    struct html_page page = {.build = build};
    tai_markup_read(&page, path, (struct source_location){0}, 0, false);
    tai_page_end_markup(&page);
    if (!build->has_failed)
        tai_modules_bundle(&page);
    if (!build->has_failed && build->config->is_production)
        minify(&page);
    for (size_t i = 0; i < part_count(&page) && !build->has_failed; i++)
        put_part(&page, i);
    struct finished_page finished = {tai_build_keep(build, &page.markup), tai_policy_of(&page)};

    for (size_t i = 1; imports && i < string_count(&page.imports); i++)
        tai_build_add_unique(build, imports, string_items(&page.imports)[i]);
    tai_page_free(&page);
    return finished;
}
