/*
 * Bundles a page's ES modules.
 *
 * - They become one bundle, because they share their imports.
 * - esbuild reports the files that it read, and the bundle is used only if each may be served. If a
 *   computed import matched a forbidden file, that file is hidden and esbuild runs again.
 * - In development, the tags are kept if a browser can resolve every import by itself.
 */
#include "web/esbuild.h"
#include "web/stage.h"
#include "web/urls.h"

#include <stdlib.h>
#include <tellask/tellask.h>

/* An inline module is written to a file with this prefix, which no served file can have. */
#define INLINE_NAME ".inline-"
#define STRAYS "leads out of the resource path, or to a dotfile"
#define OWN_URL "TELLASK_URL_OF_THIS_MODULE"

struct bundling {
    struct page *page;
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
static const char *folder_of(struct web_job *job, const struct part *part)
{
    const char *path = tai_address_path(job, part->base, part->place);
    path = path ? path : part->place.path;
    return tai_web_job_copy(job, (struct span){path, (size_t)(name_in(path) - path)});
}

static const char *file_of(struct page *page, size_t index)
{
    struct web_job *job = page->job;
    const struct part *part = &parts_of(page)[index];
    if (part->kind == PART_MODULE && !part->base)
        return tai_web_job_format(job, "site/%s", part->place.path);
    bool is_module = part->kind == PART_MODULE;
    const char *name = tai_web_job_format(job, "site/%s" INLINE_NAME "%zu.js",
                                          is_module ? folder_of(job, part) : "", index);
    tai_workshop_write(job, name, is_module ? part->text : tai_page_runner(page, index));
    return name;
}

/* A deferred script between two modules must run between them. */
static void prepare(struct bundling *bundling)
{
    struct page *page = bundling->page;
    struct web_job *job = page->job;
    struct buffer entry = {0};
    for (size_t i = bundling->first; i <= bundling->last; i++) {
        const struct part *part = &parts_of(page)[i];
        if (part->kind == PART_MODULE && part->base)
            tai_web_job_list(job, &bundling->folders, folder_of(job, part));
    }
    bundling->packages = tai_stage(page, &bundling->folders, &bundling->words);
    for (size_t i = bundling->first; i <= bundling->last; i++) {
        const struct part *part = &parts_of(page)[i];
        if (part->kind != PART_MODULE && part->kind != PART_DEFERRED)
            continue;
        const char *url = tai_stage_quote(job, tai_web_job_format(job, "./%s", file_of(page, i)));
        job_add(job, &entry, tai_web_job_format(job, "import %s;\n", url));
        bundling->is_async &= part->is_async;
        bundling->is_needed |= part->base && part->base != page->base; /* it comes from an import */
    }
    tai_workshop_write(job, "entry.js", tai_web_job_keep(job, &entry));
}

static const struct part *inline_part(const struct bundling *bundling, const char *file)
{
    const char *number = after(file, "site/") ? after(name_in(file), INLINE_NAME) : NULL;
    char *end = NULL;
    size_t index = number ? strtoul(number, &end, 10) : SIZE_MAX;
    bool is_ours =
        index >= bundling->first && index <= bundling->last && end && strcmp(end, ".js") == 0;
    return is_ours ? &parts_of(bundling->page)[index] : NULL;
}

/* esbuild keeps an import's query, and at times its attributes, in the name of its file. */
static const char *without_query(struct web_job *job, const char *file)
{
    const char *attributes = strstr(file, " with { ");
    size_t size =
        size_min(strcspn(file, "?#"), attributes ? (size_t)(attributes - file) : SIZE_MAX);
    return file[size] && tai_file_facts(tai_workshop_path(job, file)).kind == FILE_NONE
               ? tai_web_job_copy(job, (struct span){file, size})
               : file;
}

/*
 * Maps a file of the work folder to the user's name for it. Returns NULL if it may not be served.
 */
static const char *admit(const struct bundling *bundling, const char *file)
{
    struct resource found = {0};
    file = without_query(bundling->page->job, file);
    const char *path = after(file, "site/");
    if (strcmp(file, "entry.js") == 0 || strcmp(file, "own/tellask/index.js") == 0)
        return "tellask";
    if (path)
        tai_web_job_find(bundling->page->job, &found, path);
    else if (bundling->packages && after(file, "node_modules/"))
        tai_resource_find(&found, (folder_list){&bundling->packages, 1},
                          after(file, "node_modules/"));
    return found.facts.kind == FILE_REGULAR ? path ? path : file : NULL;
}

static struct place place_of(const struct bundling *bundling, struct place place)
{
    const struct part *part = inline_part(bundling, place.path);
    if (part)
        return (struct place){part->place.path,
                              part->place.line + (place.line ? place.line - 1 : 0)};
    return (struct place){admit(bundling, place.path), place.line};
}

/* Leaves a forbidden file out of the next bundle tree. Returns false if that is not possible. */
static bool hide(struct bundling *bundling, const char *file)
{
    struct web_job *job = bundling->page->job;
    const char *path = after(file, "site/");
    if (!path)
        return false;
    struct span folder = {path, (size_t)(name_in(path) - path)};
    return tai_web_job_list(job, &bundling->folders, tai_web_job_copy(job, folder));
}

static void refuse_stray(struct bundling *bundling)
{
    tai_web_job_fail(bundling->page->job, parts_of(bundling->page)[bundling->first].place,
                     "an import " STRAYS);
}

/* Watches the file that an error names, so that the page reloads when it is fixed. */
static void watch_culprit(struct web_job *job, const char *message, struct place place)
{
    const char *importer = place.path;
    const char *quote = strchr(message, '"');
    if (!quote || !importer)
        return;
    const char *name = tai_web_job_copy(job, (struct span){quote + 1, strcspn(quote + 1, "\"")});
    const char *address = tai_url_resolve(job, tai_address_of_path(job, importer), name);
    const char *rest = after(name, "site/") ? after(name, "site/")
                                            : after(after(address, job->recipe->prefix), "/");
    char path[PATH_BYTES];
    struct resource found = {0};
    if (rest && tai_path_of_url(path, (struct span){rest, strcspn(rest, "?#")}))
        tai_web_job_find(job, &found, path);
    if (found.is_refused)
        tai_web_job_fail(job, place, "%s " STRAYS, path);
}

/* esbuild's message may quote a file, so it is shown only if that file may be served. */
static void complain(struct bundling *bundling, struct complaint complaint)
{
    struct web_job *job = bundling->page->job;
    const char *file = complaint.place.path;
    struct place place = file ? place_of(bundling, complaint.place) : (struct place){0};
    if (file && !place.path) {
        if (!hide(bundling, file))
            refuse_stray(bundling);
        return;
    }
    const char *text = file && !job->has_failed ? tai_workshop_read(job, file) : NULL;
    if (text && (after(text, "\xff\xfe") || after(text, "\xfe\xff")))
        tai_web_job_fail(job, place,
                         "a module must be UTF-8, and this is UTF-16; save it as UTF-8");
    watch_culprit(job, complaint.message, place);
    tai_web_job_fail(job, place, "%s", complaint.message);
}

static const char *string_at(const ta_value *dict, const char *key)
{
    const ta_value *value = ta_find(dict, key);
    return value && value->kind == TA_STRING ? value->as.string : NULL;
}

static bool browser_can_follow(const struct page *page, const char *written, const char *file)
{
    bool is_url = *written == '/' || after(written, "./") || after(written, "../");
    file = without_query(page->job, file);
    if (is_url)
        written = tai_web_job_copy(page->job, (struct span){written, strcspn(written, "?#")});
    if (!after(file, "site/") ||
        (!tai_path_has_ending(file, ".js") && !tai_path_has_ending(file, ".mjs")))
        return false;
    return is_url
               ? strcmp(name_in(written), name_in(file)) == 0
               : page->import_map && strstr(page->import_map, tai_stage_quote(page->job, written));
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
    struct web_job *job = bundling->page->job;
    const char *star = strchr(pattern, '*');
    if (!star || *pattern != '.' || !after(importer, "site/"))
        return;
    const char *start = tai_web_job_copy(job, (struct span){pattern, (size_t)(star - pattern)});
    const char *address =
        tai_url_resolve(job, tai_address_of_path(job, after(importer, "site/")), start);
    const char *rest = after(after(address, job->recipe->prefix), "/");
    char path[PATH_BYTES];
    if (rest && tai_path_of_url(path, (struct span){rest, (size_t)(name_in(rest) - rest)}))
        tai_web_job_list(job, &bundling->folders, tai_web_job_format(job, "%s*", path));
}

static void check_imports(struct bundling *bundling, const char *importer, const ta_value *imports)
{
    struct page *page = bundling->page;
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
        if (place_of(bundling, (struct place){file, 0}).path)
            continue;
        const char *text = tai_workshop_read(page->job, importer);
        const char *found = text ? strstr(text, written) : NULL;
        struct place place = place_of(
            bundling,
            (struct place){importer, found ? 1 + tai_lines_in(text, (size_t)(found - text)) : 0});
        if (place.path)
            tai_web_job_fail(page->job, place, "%s " STRAYS,
                             tai_quote(written, strlen(written)).text);
    }
}

/* esbuild reads the source map that a file names, but does not report that. */
static bool names_stray_map(const struct bundling *bundling, const char *file)
{
    struct web_job *job = bundling->page->job;
    const char *in = tai_workshop_read(job, file = without_query(job, file));
    while (in && (in = strstr(in, "sourceMappingURL="))) {
        in += strlen("sourceMappingURL=");
        const char *name = tai_web_job_copy(job, (struct span){in, strcspn(in, " \t\r\n*")});
        const char *map =
            tai_web_job_format(job, "%.*s%s", (int)(name_in(file) - file), file, name);
        bool is_there = tai_file_facts(tai_workshop_path(job, map)).kind == FILE_REGULAR;
        if (!after(name, "data:") && (strpbrk(name, "/%:?#") || is_there) && !admit(bundling, map))
            return true;
    }
    return false;
}

static void check_inputs(struct bundling *bundling)
{
    struct web_job *job = bundling->page->job;
    const char *text = tai_workshop_read(job, "inputs.json");
    ta_codec *codec = ta_codec_open(&(ta_codec_options){.format = TA_JSON});
    ta_value all = ta_nil();
    if (text && codec)
        ta_decode(codec, ta_value, ((ta_bytes){text, strlen(text)}), &all);
    const ta_value *inputs = ta_find(&all, "inputs");
    size_t count = inputs && inputs->kind == TA_DICT ? inputs->count : 0;
    if (count == 0)
        tai_web_job_fail(job, (struct place){0}, "esbuild did not say which files it read");
    size_t staged = list_count(&bundling->folders);
    bool has_stray = false;
    for (size_t i = 0; i < count; i++) {
        const char *file = inputs->as.pairs[i].key.as.string;
        if (is_file(file) && !place_of(bundling, (struct place){file, 0}).path) {
            hide(bundling, file);
            has_stray = true;
            continue;
        }
        check_imports(bundling, file, ta_find(&inputs->as.pairs[i].value, "imports"));
        bundling->has_stray_map |= !job->recipe->is_production && names_stray_map(bundling, file);
    }
    if (has_stray && list_count(&bundling->folders) == staged)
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
    struct web_job *job = bundling->page->job;
    struct buffer words = {0};
    tai_web_job_put(job, &words, (const void *)always, sizeof always);
    tai_web_job_put(job, &words, bundling->words.bytes, bundling->words.size);
    if (style)
        tai_web_job_list(job, &words, style);
    struct complaint complaint = tai_esbuild_run(job, &words);
    /* A browser runs a module even if a package.json says that it has no effects. */
    if (after(complaint.message, "Ignoring this import") &&
        tai_web_job_list(job, &bundling->words, "--ignore-annotations"))
        return run(bundling, style);
    if (complaint.is_absent && !job->recipe->is_production)
        return NULL;
    size_t staged = list_count(&bundling->folders);
    if (complaint.message)
        complain(bundling, complaint);
    else
        check_inputs(bundling);
    if (list_count(&bundling->folders) > staged && !job->has_failed) {
        tai_workshop_discard(job);
        bundling->words.size = 0;
        prepare(bundling);
        return run(bundling, style);
    }
    const char *text = tai_workshop_read(job, "bundle.js");
    if (!text)
        tai_web_job_fail(job, (struct place){0}, "esbuild ended without a result");
    return job->has_failed ? NULL : text;
}

/* Before it is minified, a bundle has a comment with its file's name above each module. */
static const char *give_urls(struct bundling *bundling, const char *text)
{
    struct page *page = bundling->page;
    struct web_job *job = page->job;
    struct buffer out = {0};
    const char *url = "import.meta.url";
    for (const char *in = text; *in;) {
        if ((in == text || in[-1] == '\n') && after(in, "// site/")) {
            const char *file = tai_web_job_copy(job, (struct span){in + 3, strcspn(in + 3, "\n")});
            file = without_query(job, file);
            const char *path = after(file, "site/") ? after(file, "site/") : "";
            const char *moved = tai_url_move(job, name_in(tai_address_of_path(job, path)),
                                             tai_address_of_path(job, path), page->base);
            url = after(name_in(path), INLINE_NAME) && strcmp(moved, name_in(path)) == 0
                      ? "import.meta.url"
                      : tai_web_job_format(job, "(new URL(%s,document.baseURI).href)",
                                           tai_stage_quote(job, moved));
        }
        bool is_url = after(in, OWN_URL);
        tai_web_job_put(job, &out, is_url ? url : in, is_url ? strlen(url) : 1);
        in += is_url ? strlen(OWN_URL) : 1;
    }
    return tai_web_job_keep(job, &out);
}

static const char *make_bundle(struct bundling *bundling)
{
    struct web_job *job = bundling->page->job;
    bool is_production = job->recipe->is_production;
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
    tai_workshop_write(job, "placed.js", text);
    tai_web_job_put(job, &words, (const void *)again, sizeof again);
    struct complaint complaint = tai_esbuild_run(job, &words);
    if (!(text = tai_workshop_read(job, "small.js")))
        tai_web_job_fail(job, (struct place){0}, "%s",
                         complaint.message ? complaint.message : "esbuild ended without a result");
    return text;
}

void tai_modules_bundle(struct page *page)
{
    struct web_job *job = page->job;
    struct bundling bundling = {page, SIZE_MAX, .is_needed = job->recipe->is_production,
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
    const char *text = job->has_failed ? NULL : make_bundle(&bundling);
    tai_buffer_free(&bundling.words);
    tai_buffer_free(&bundling.folders);
    if (!text || !bundling.is_needed)
        return;
    for (size_t i = bundling.first; i < bundling.last; i++) {
        struct part *part = &parts_of(page)[i];
        part->is_run_by_bundle = part->kind == PART_DEFERRED;
        part->kind = part->kind == PART_MODULE ? PART_GONE : part->kind;
    }
    const char *styles = tai_workshop_read(job, "bundle.css");
    parts_of(page)[bundling.last] = (struct part){PART_BUNDLE, text, .tag = styles ? styles : "",
                                                  .is_async = bundling.is_async};
}
