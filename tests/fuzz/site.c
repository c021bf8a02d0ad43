/*
 * What tellask-web parses: paths, URLs, ranges, CSS, a pack's index, and the cutting up of HTML.
 * The first byte chooses.
 */
#include "fuzz.h"
#include "web/css.h"
#include "web/pack.h"
#include "web/page.h"
#include "web/urls.h"

#include <openssl/sha.h>

static char folder[PATH_BYTES];

static void remove_folder(void)
{
    tai_folder_remove(folder);
}

static void check_url(struct build *build, const char *url)
{
    const char *from = "/app/a/b.html";
    const char *to = "/app/c/d/e.html";
    const char *address = tai_url_resolve(build, from, url);
    const char *path = tai_address_path(build, address, (struct source_location){0});
    require(!path || (!strstr(path, "/.") && *path != '.' && *path != '/'));
    const char *moved = tai_url_rebase(build, url, from, to);
    if (moved != url)
        require(strcmp(tai_url_resolve(build, to, moved), address) == 0);
}

static void check_range(const char *range)
{
    const ta_http_header headers[] = {{"range", range}, {"accept-encoding", range}};
    struct file_response answer;
    tai_file_response_plan(
        &answer, &(ta_http_request){.method = "GET", .headers = {headers, 2}},
        &(asset){.type = "", .tag = "", .policy = "", .plain = {"0123456789", 10}}, NULL);
    require(answer.start <= 10 && answer.size <= 10 - answer.start &&
            (answer.size > 0) == (answer.status != 416));
}

static void check_css(struct build *build, const char *text)
{
    struct css_reader reader = {.at = text};
    const char *last = text;
    for (struct css_link link; tai_css_next(build, &reader, &link); last = link.end) {
        require(last <= link.start && link.start < link.end && link.end <= text + strlen(text));
        struct css_reader again = {.at = tai_css_url(build, link.url)};
        struct css_link written;
        require(tai_css_next(build, &again, &written) && strcmp(written.url, link.url) == 0);
    }
}

static void check_pack(const uint8_t *data, size_t size)
{
    uint8_t *bytes = calloc(1, PACK_INDEX_SIZE_AT + size);
    memcpy(bytes, PACK_MAGIC "\1", PACK_VERSION_AT + 1);
    memcpy(bytes + PACK_INDEX_SIZE_AT, data, size);
    SHA256(data, size, bytes + PACK_DIGEST_AT);
    struct pack pack = {0};
    bool is_open = !tai_pack_open(&pack, (ta_bytes){bytes, PACK_INDEX_SIZE_AT + size});
    for (size_t i = 0; is_open && i < pack.index.files.count; i++)
        require(tai_asset_cache_find(&pack.cache, pack.assets[i].path) == &pack.assets[i] &&
                pack.assets[i].plain.size < size);
    tai_pack_close(&pack);
    free(bytes);
}

/* It stops short of esbuild. */
static void check_markup(struct build *build, struct span text, unsigned depth)
{
    const char *path = tai_build_format(build, "%s/a.html", folder);
    struct html_page page = {.build = build, .base = "/app/other/"};
    remove(path);
    require(tai_file_create(path, text) == 0);
    tai_markup_read(&page, "a.html", (struct source_location){0}, depth, true);
    tai_policy_of(&page);
    tai_page_free(&page);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    if (!*folder)
        require(tai_folder_make_temporary(folder) == 0 && atexit(remove_folder) == 0);
    if (length-- == 0)
        return 0;
    unsigned choice = *data++;
    const site_config config = {{&(ta_str){folder}, 1}, "/app", "",
                                "{scripts}{styles}",    "",     !(choice & 16)};
    struct build build = {.config = &config};
    const char *text = tai_build_copy(&build, (struct span){data, length});
    if (choice % 8 == 0)
        check_url(&build, text);
    else if (choice % 8 == 1)
        check_range(text);
    else if (choice % 8 == 2)
        check_css(&build, text);
    else if (choice % 8 == 3)
        check_pack(data, length);
    else
        check_markup(&build, (struct span){data, length}, choice % 2);
    tai_build_free(&build);
    return 0;
}
