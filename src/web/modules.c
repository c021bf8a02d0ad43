/*
 * Bundles a page's ES modules.
 *
 * - They become one bundle, because they share their imports.
 * - esbuild reports the files that it read, and the bundle is used only if each may be served. If a
 *   computed import matched a forbidden file, that file is hidden and esbuild runs again.
 * - In development, the tags are kept if a browser can resolve every import by itself.
 */
#include "web/bundle_tree.h"
#include "web/esbuild.h"
#include "web/urls.h"

#include <stdlib.h>
#include <tellask/tellask.h>

/* An inline module is written to a file with this prefix, which no served file can have. */
#define INLINE_NAME ".inline-"
#define STRAYS "leads out of the resource path, or to a dotfile"
#define OWN_URL "TELLASK_URL_OF_THIS_MODULE"

struct bundling {
    struct html_page *page;
    size_t first; /* of the parts that are modules */
    size_t last;
    struct buffer words;
    struct buffer folders; /* those that are mirrored file by file */
    const char *packages;
    bool is_needed;
    bool is_async;
    bool has_stray_map; /* a file names a source map that may not be served */
};

static const char *after(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static const char *name_in(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Returns the folder for an inline module's file, so that its imports resolve as in its page. */
static const char *folder_of(struct build *build, const struct page_part *part)
{
    const char *path = tai_address_path(build, part->base, part->location);
    path = path ? path : part->location.path;
    return tai_build_copy(build, (struct span){path, (size_t)(name_in(path) - path)});
}

static const char *file_of(struct html_page *page, size_t index)
{
    struct build *build = page->build;
    const struct page_part *part = &parts_of(page)[index];
    if (part->kind == PART_MODULE && !part->base)
        return tai_build_format(build, "site/%s", part->location.path);
    bool is_module = part->kind == PART_MODULE;
    const char *name = tai_build_format(build, "site/%s" INLINE_NAME "%zu.js",
                                        is_module ? folder_of(build, part) : "", index);
    tai_work_folder_write(build, name, is_module ? part->text : tai_page_runner(page, index));
    return name;
}

/* A deferred script between two modules must run between them. */
static void prepare(struct bundling *bundling)
{
    struct html_page *page = bundling->page;
    struct build *build = page->build;
    struct buffer entry = {0};
    for (size_t i = bundling->first; i <= bundling->last; i++) {
        const struct page_part *part = &parts_of(page)[i];
        if (part->kind == PART_MODULE && part->base)
            tai_build_add_unique(build, &bundling->folders, folder_of(build, part));
    }
    bundling->packages = tai_bundle_tree_create(page, &bundling->folders, &bundling->words);
    for (size_t i = bundling->first; i <= bundling->last; i++) {
        const struct page_part *part = &parts_of(page)[i];
        if (part->kind != PART_MODULE && part->kind != PART_DEFERRED)
            continue;
        const char *url = tai_quote_js(build, tai_build_format(build, "./%s", file_of(page, i)));
        build_add(build, &entry, tai_build_format(build, "import %s;\n", url));
        bundling->is_async &= part->is_async;
        bundling->is_needed |= part->base && part->base != page->base; /* it comes from an import */
    }
    tai_work_folder_write(build, "entry.js", tai_build_keep(build, &entry));
}

static const struct page_part *inline_part(const struct bundling *bundling, const char *file)
{
    const char *number = after(file, "site/") ? after(name_in(file), INLINE_NAME) : NULL;
    char *end = NULL;
    size_t index = number ? strtoul(number, &end, 10) : SIZE_MAX;
    bool is_ours =
        index >= bundling->first && index <= bundling->last && end && strcmp(end, ".js") == 0;
    return is_ours ? &parts_of(bundling->page)[index] : NULL;
}

/* esbuild keeps an import's query, and at times its attributes, in the name of its file. */
static const char *without_query(struct build *build, const char *file)
{
    const char *attributes = strstr(file, " with { ");
    size_t size =
        size_min(strcspn(file, "?#"), attributes ? (size_t)(attributes - file) : SIZE_MAX);
    return file[size] && tai_file_info(tai_work_folder_path(build, file)).kind == FILE_NONE
               ? tai_build_copy(build, (struct span){file, size})
               : file;
}

/*
 * Maps a file of the work folder to the user's name for it. Returns NULL if it may not be served.
 */
static const char *admit(const struct bundling *bundling, const char *file)
{
    struct resource found = {0};
    file = without_query(bundling->page->build, file);
    const char *path = after(file, "site/");
    if (strcmp(file, "entry.js") == 0 || strcmp(file, "own/tellask/index.js") == 0)
        return "tellask";
    if (path)
        tai_build_find(bundling->page->build, &found, path);
    else if (bundling->packages && after(file, "node_modules/"))
        tai_resource_find(&found, (folder_list){&bundling->packages, 1},
                          after(file, "node_modules/"));
    return found.info.kind == FILE_REGULAR ? path ? path : file : NULL;
}

static struct source_location location_of(const struct bundling *bundling,
                                          struct source_location location)
{
    const struct page_part *part = inline_part(bundling, location.path);
    if (part)
        return (struct source_location){
            part->location.path, part->location.line + (location.line ? location.line - 1 : 0)};
    return (struct source_location){admit(bundling, location.path), location.line};
}

/* Leaves a forbidden file out of the next bundle tree. Returns false if that is not possible. */
static bool hide(struct bundling *bundling, const char *file)
{
    struct build *build = bundling->page->build;
    const char *path = after(file, "site/");
    if (!path)
        return false;
    struct span folder = {path, (size_t)(name_in(path) - path)};
    return tai_build_add_unique(build, &bundling->folders, tai_build_copy(build, folder));
}

static void refuse_stray(struct bundling *bundling)
{
    tai_build_fail(bundling->page->build, parts_of(bundling->page)[bundling->first].location,
                   "an import " STRAYS);
}

/* Watches the file that an error names, so that the page reloads when it is fixed. */
static void watch_failed_file(struct build *build, const char *message,
                              struct source_location location)
{
    const char *importer = location.path;
    const char *quote = strchr(message, '"');
    if (!quote || !importer)
        return;
    const char *name = tai_build_copy(build, (struct span){quote + 1, strcspn(quote + 1, "\"")});
    const char *address = tai_url_resolve(build, tai_address_of_path(build, importer), name);
    const char *rest = after(name, "site/") ? after(name, "site/")
                                            : after(after(address, build->config->prefix), "/");
    char path[PATH_BYTES];
    struct resource found = {0};
    if (rest && tai_path_of_url(path, (struct span){rest, strcspn(rest, "?#")}))
        tai_build_find(build, &found, path);
    if (found.is_refused)
        tai_build_fail(build, location, "%s " STRAYS, path);
}

/* esbuild's message may quote a file, so it is shown only if that file may be served. */
static void report_error(struct bundling *bundling, struct esbuild_error failure)
{
    struct build *build = bundling->page->build;
    const char *file = failure.location.path;
    struct source_location location =
        file ? location_of(bundling, failure.location) : (struct source_location){0};
    if (file && !location.path) {
        if (!hide(bundling, file))
            refuse_stray(bundling);
        return;
    }
    const char *text = file && !build->has_failed ? tai_work_folder_read(build, file) : NULL;
    if (text && (after(text, "\xff\xfe") || after(text, "\xfe\xff")))
        tai_build_fail(build, location,
                       "a module must be UTF-8, and this is UTF-16; save it as UTF-8");
    watch_failed_file(build, failure.message, location);
    tai_build_fail(build, location, "%s", failure.message);
}

static const char *string_at(const ta_value *dict, const char *key)
{
    const ta_value *value = ta_find(dict, key);
    return value && value->kind == TA_STRING ? value->as.string : NULL;
}

static bool browser_can_follow(const struct html_page *page, const char *written, const char *file)
{
    bool is_url = *written == '/' || after(written, "./") || after(written, "../");
    file = without_query(page->build, file);
    if (is_url)
        written = tai_build_copy(page->build, (struct span){written, strcspn(written, "?#")});
    if (!after(file, "site/") ||
        (!tai_path_has_ending(file, ".js") && !tai_path_has_ending(file, ".mjs")))
        return false;
    return is_url
               ? strcmp(name_in(written), name_in(file)) == 0
               : page->import_map && strstr(page->import_map, tai_quote_js(page->build, written));
}

static bool is_file(const char *input)
{
    return !after(input, "<data:") && !after(input, "(disabled):");
}

/*
 * A computed import is reported as a pattern. The next tree lets esbuild search the folders in it.
 */
static void open_to_search(struct bundling *bundling, const char *importer, const char *pattern)
{
    struct build *build = bundling->page->build;
    const char *star = strchr(pattern, '*');
    if (!star || *pattern != '.' || !after(importer, "site/"))
        return;
    const char *start = tai_build_copy(build, (struct span){pattern, (size_t)(star - pattern)});
    const char *address =
        tai_url_resolve(build, tai_address_of_path(build, after(importer, "site/")), start);
    const char *rest = after(after(address, build->config->prefix), "/");
    char path[PATH_BYTES];
    if (rest && tai_path_of_url(path, (struct span){rest, (size_t)(name_in(rest) - rest)}))
        tai_build_add_unique(build, &bundling->folders, tai_build_format(build, "%s*", path));
}

static void check_imports(struct bundling *bundling, const char *importer, const ta_value *imports)
{
    struct html_page *page = bundling->page;
    for (size_t i = 0; imports && imports->kind == TA_LIST && i < imports->count; i++) {
        const ta_value *import = &imports->as.items[i];
        const char *file = string_at(import, "path");
        const char *written = string_at(import, "original");
        if (!file || ta_find(import, "external") || !is_file(file)) {
            tai_policy_allow_url(page, &page->script_sources, file ? file : "");
            open_to_search(bundling, importer, file ? file : "");
            continue;
        }
        written = written ? written : file;
        bundling->is_needed |= !browser_can_follow(page, written, file);
        if (location_of(bundling, (struct source_location){file, 0}).path)
            continue;
        const char *text = tai_work_folder_read(page->build, importer);
        const char *found = text ? strstr(text, written) : NULL;
        struct source_location location = location_of(
            bundling, (struct source_location){
                          importer, found ? 1 + tai_lines_in(text, (size_t)(found - text)) : 0});
        if (location.path)
            tai_build_fail(page->build, location, "%s " STRAYS,
                           tai_quote(written, strlen(written)).text);
    }
}

/* esbuild reads the source map that a file names, but does not report that. */
static bool names_stray_map(const struct bundling *bundling, const char *file)
{
    struct build *build = bundling->page->build;
    const char *in = tai_work_folder_read(build, file = without_query(build, file));
    while (in && (in = strstr(in, "sourceMappingURL="))) {
        in += strlen("sourceMappingURL=");
        const char *name = tai_build_copy(build, (struct span){in, strcspn(in, " \t\r\n*")});
        const char *map =
            tai_build_format(build, "%.*s%s", (int)(name_in(file) - file), file, name);
        bool is_there = tai_file_info(tai_work_folder_path(build, map)).kind == FILE_REGULAR;
        if (!after(name, "data:") && (strpbrk(name, "/%:?#") || is_there) && !admit(bundling, map))
            return true;
    }
    return false;
}

static void check_inputs(struct bundling *bundling)
{
    struct build *build = bundling->page->build;
    const char *text = tai_work_folder_read(build, "inputs.json");
    ta_codec *codec = ta_codec_open(&(ta_codec_options){.format = TA_JSON});
    ta_value all = ta_nil();
    if (text && codec)
        ta_decode(codec, ta_value, ((ta_bytes){text, strlen(text)}), &all);
    const ta_value *inputs = ta_find(&all, "inputs");
    size_t count = inputs && inputs->kind == TA_DICT ? inputs->count : 0;
    if (count == 0)
        tai_build_fail(build, (struct source_location){0},
                       "esbuild did not say which files it read");
    size_t mirrored = string_count(&bundling->folders);
    bool has_stray = false;
    for (size_t i = 0; i < count; i++) {
        const char *file = inputs->as.pairs[i].key.as.string;
        if (is_file(file) && !location_of(bundling, (struct source_location){file, 0}).path) {
            hide(bundling, file);
            has_stray = true;
            continue;
        }
        check_imports(bundling, file, ta_find(&inputs->as.pairs[i].value, "imports"));
        bundling->has_stray_map |= !build->config->is_production && names_stray_map(bundling, file);
    }
    if (has_stray && string_count(&bundling->folders) == mirrored)
        refuse_stray(bundling);
    ta_codec_close(codec);
}

/* Returns NULL on failure. In development it also does if esbuild is missing, which is no error. */
static const char *run(struct bundling *bundling, const char *style)
{
    static const char *const always[] = {"entry.js",
                                         "--bundle",
                                         "--format=esm",
                                         "--outfile=bundle.js",
                                         "--metafile=inputs.json",
                                         "--log-override:ignored-bare-import=error",
                                         ("--define:import.meta.url=" OWN_URL)};
    struct build *build = bundling->page->build;
    struct buffer words = {0};
    tai_build_put(build, &words, (const void *)always, sizeof always);
    tai_build_put(build, &words, bundling->words.bytes, bundling->words.size);
    if (style)
        tai_build_add_unique(build, &words, style);
    struct esbuild_error failure = tai_esbuild_run(build, &words);
    /* A browser runs a module even if a package.json says that it has no effects. */
    if (after(failure.message, "Ignoring this import") &&
        tai_build_add_unique(build, &bundling->words, "--ignore-annotations"))
        return run(bundling, style);
    if (failure.is_absent && !build->config->is_production)
        return NULL;
    size_t mirrored = string_count(&bundling->folders);
    if (failure.message)
        report_error(bundling, failure);
    else
        check_inputs(bundling);
    if (string_count(&bundling->folders) > mirrored && !build->has_failed) {
        tai_work_folder_discard(build);
        bundling->words.size = 0;
        prepare(bundling);
        return run(bundling, style);
    }
    const char *text = tai_work_folder_read(build, "bundle.js");
    if (!text)
        tai_build_fail(build, (struct source_location){0}, "esbuild ended without a result");
    return build->has_failed ? NULL : text;
}

/* Before it is minified, a bundle has a comment with its file's name above each module. */
static const char *give_urls(struct bundling *bundling, const char *text)
{
    struct html_page *page = bundling->page;
    struct build *build = page->build;
    struct buffer out = {0};
    const char *url = "import.meta.url";
    for (const char *in = text; *in;) {
        if ((in == text || in[-1] == '\n') && after(in, "// site/")) {
            const char *file = tai_build_copy(build, (struct span){in + 3, strcspn(in + 3, "\n")});
            file = without_query(build, file);
            const char *path = after(file, "site/") ? after(file, "site/") : "";
            const char *moved = tai_url_rebase(build, name_in(tai_address_of_path(build, path)),
                                               tai_address_of_path(build, path), page->base);
            url = after(name_in(path), INLINE_NAME) && strcmp(moved, name_in(path)) == 0
                      ? "import.meta.url"
                      : tai_build_format(build, "(new URL(%s,document.baseURI).href)",
                                         tai_quote_js(build, moved));
        }
        bool is_url = after(in, OWN_URL);
        tai_build_put(build, &out, is_url ? url : in, is_url ? strlen(url) : 1);
        in += is_url ? strlen(OWN_URL) : 1;
    }
    return tai_build_keep(build, &out);
}

static const char *make_bundle(struct bundling *bundling)
{
    struct build *build = bundling->page->build;
    bool is_production = build->config->is_production;
    const char *text = run(bundling, is_production ? "--minify" : "--sourcemap=inline");
    if (text && bundling->has_stray_map && bundling->is_needed)
        text = run(bundling, NULL);
    if (!text || !strstr(text, OWN_URL))
        return text;
    if (is_production && !(text = run(bundling, NULL)))
        return NULL;
    text = give_urls(bundling, text);
    if (!is_production)
        return text;
    struct buffer words = {0};
    const char *const again[] = {"placed.js", "--minify", "--format=esm", "--outfile=small.js"};
    tai_work_folder_write(build, "placed.js", text);
    tai_build_put(build, &words, (const void *)again, sizeof again);
    struct esbuild_error failure = tai_esbuild_run(build, &words);
    if (!(text = tai_work_folder_read(build, "small.js")))
        tai_build_fail(build, (struct source_location){0}, "%s",
                       failure.message ? failure.message : "esbuild ended without a result");
    return text;
}

void tai_modules_bundle(struct html_page *page)
{
    struct build *build = page->build;
    struct bundling bundling = {page, SIZE_MAX, .is_needed = build->config->is_production,
                                .is_async = true};
    for (size_t i = 0; i < part_count(page); i++) {
        if (parts_of(page)[i].kind == PART_MODULE) {
            bundling.first = size_min(bundling.first, i);
            bundling.last = i;
        }
    }
    if (bundling.first == SIZE_MAX)
        return;
    prepare(&bundling);
    const char *text = build->has_failed ? NULL : make_bundle(&bundling);
    tai_buffer_free(&bundling.words);
    tai_buffer_free(&bundling.folders);
    if (!text || !bundling.is_needed)
        return;
    for (size_t i = bundling.first; i < bundling.last; i++) {
        struct page_part *part = &parts_of(page)[i];
        part->is_run_by_bundle = part->kind == PART_DEFERRED;
        part->kind = part->kind == PART_MODULE ? PART_GONE : part->kind;
    }
    const char *styles = tai_work_folder_read(build, "bundle.css");
    parts_of(page)[bundling.last] = (struct page_part){
        PART_BUNDLE, text, .tag = styles ? styles : "", .is_async = bundling.is_async};
}
