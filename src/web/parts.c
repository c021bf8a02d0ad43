/*
 * Collects the parts of a page.
 */
#include "web/page.h"

void tai_page_end_markup(struct html_page *page)
{
    if (page->markup.size == 0)
        return;
    struct page_part part = {.kind = PART_MARKUP,
                             .text = tai_build_keep(page->build, &page->markup)};
    tai_build_put(page->build, &page->parts, &part, sizeof part);
}

/*
 * A repeated sheet keeps only its last place. One with @layer also keeps its first, which fixes the
 * order of the layers.
 */
void tai_page_add(struct html_page *page, struct page_part part)
{
    bool keeps_first = part.key && strcasestr(part.text, "@layer");
    tai_page_end_markup(page);
    for (size_t i = 0; part.key && i < part_count(page); i++) {
        if (!parts_of(page)[i].key || strcmp(parts_of(page)[i].key, part.key) != 0)
            continue;
        if (!keeps_first)
            parts_of(page)[i] = (struct page_part){.kind = PART_GONE};
        keeps_first = false;
    }
    tai_build_put(page->build, &page->parts, &part, sizeof part);
}

const char *tai_page_runner(struct html_page *page, size_t index)
{
    return tai_build_format(page->build,
                            "{let o=document[\"later/%zu\"],s=o.cloneNode(!0);"
                            "s.removeAttribute(\"type\");"
                            "o.isConnected?o.replaceWith(s):document.head.append(s)}",
                            index);
}

void tai_page_free(struct html_page *page)
{
    struct buffer *const all[] = {&page->parts,   &page->markup,         &page->imports,
                                  &page->scripts, &page->script_sources, &page->style_sources};
    for (size_t i = 0; i < count_of(all); i++)
        tai_buffer_free(all[i]);
}
