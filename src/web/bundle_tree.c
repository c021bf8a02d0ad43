/*
 * Mirrors the resource path into the work folder, and writes esbuild's path mappings.
 */
#include "web/bundle_tree.h"

#include "web/esbuild.h"
#include "web/urls.h"

#include <stdio.h>
#include <tellask/tellask.h>

enum { MAX_DEPTH = 64 };

#define CLIENT_EXPORTS                                                           \
    "\nexport const "                                                            \
    "{connect,callMetadata,spore,encode,decode,decodeStream,allowEval,toNumber," \
    "TellaskError,Extension}="                                                   \
    "tellask;"

const char *tai_quote_js(struct build *build, const char *text)
{
    struct buffer out = {0};
    build_add(build, &out, "\"");
    for (const char *c = text; *c; c++) {
        char escape[8];
        snprintf(escape, sizeof escape,
                 *c == '"' || *c == '\\' || (uint8_t)*c < ' ' ? "\\u%04x" : "%c", (uint8_t)*c);
        build_add(build, &out, escape);
    }
    build_add(build, &out, "\"");
    return tai_build_keep(build, &out);
}

static void link_to(struct build *build, const char *name, const char *target)
{
    const char *path = tai_work_folder_path(build, name);
    int problem = build->has_failed ? 0 : tai_file_link(path, target);
    if (problem)
        tai_build_fail(build, (struct source_location){0}, "a link for esbuild cannot be made: %s",
                       strerror(problem));
}

/* A folder is mirrored as one symbolic link, unless several roots have it or it must be real. */
static bool must_be_real(struct build *build, const char *folder, const struct buffer *written)
{
    size_t count = 0;
    for (size_t i = 0; i < string_count(written); i++)
        if (strncmp(string_items(written)[i], folder, strlen(folder)) == 0)
            return true;
    for (size_t i = 0; i < build->config->folders.count; i++) {
        struct resource found;
        tai_resource_find_in(&found, build->config->folders, i, folder);
        count += found.info.kind == FILE_FOLDER;
    }
    return count > 1;
}

/* esbuild does not search a linked folder. A user's own link stays a link, because it may loop. */
static bool is_searched(const char *path, const char *real, const struct buffer *written)
{
    if (!tai_path_has_ending(real, path) || tai_path_has_ending(real, "/node_modules"))
        return false;
    for (size_t i = 0; i < string_count(written); i++) {
        const char *folder = string_items(written)[i];
        if (tai_path_has_ending(folder, "*") && strncmp(path, folder, strlen(folder) - 1) == 0)
            return true;
    }
    return false;
}

/* This is a separate function so that the recursion over a deep tree uses little stack. */
static NOINLINE bool link_entry(struct build *build, const char *path, const struct buffer *written)
{
    struct resource found;
    tai_resource_find(&found, build->config->folders, path);
    if (found.info.kind == FILE_FOLDER &&
        (must_be_real(build, tai_build_format(build, "%s/", path), written) ||
         is_searched(path, found.real, written)))
        return false;
    if (found.info.kind != FILE_NONE)
        link_to(build, tai_build_format(build, "site/%s", path), found.real);
    return true;
}

static void mirror(struct build *build, const char *folder, const struct buffer *written,
                   unsigned depth)
{
    struct buffer names = {0};
    if (depth > MAX_DEPTH)
        tai_build_fail(build, (struct source_location){folder, 0},
                       "folders are nested over %d deep", MAX_DEPTH);
    tai_work_folder_make_folder(build, tai_build_format(build, "site/%s", folder));
    tai_build_list_folder(build, folder, &names);
    for (size_t i = 0; i < string_count(&names) && !build->has_failed; i++) {
        const char *path = tai_build_format(build, "%s%s", folder, string_items(&names)[i]);
        if (!link_entry(build, path, written))
            mirror(build, tai_build_format(build, "%s/", path), written, depth + 1);
    }
    tai_buffer_free(&names);
}

static const char *link_packages(struct build *build)
{
    const char *first = build->config->folders.items[0];
    char real[PATH_BYTES];
    for (size_t size = strlen(first); size-- > 1;) {
        const char *path = first[size] == '/'
                               ? tai_build_format(build, "%.*s/node_modules", (int)size, first)
                               : NULL;
        if (path && tai_file_info(path).kind == FILE_FOLDER &&
            tai_file_real_path(path, real) == 0) {
            link_to(build, "node_modules", real);
            return tai_build_copy(build, span_of(real));
        }
    }
    return NULL;
}

/* An import that the map sends to another host stays external, and the browser resolves it. */
static void map_name(struct html_page *page, const ta_pair *entry, struct buffer *paths,
                     struct buffer *words)
{
    struct build *build = page->build;
    if (entry->value.kind != TA_STRING)
        return;
    const char *name = entry->key.as.string;
    const char *rest = tai_path_has_ending(name, "/") ? "*" : "";
    const char *path =
        tai_address_path(build, tai_url_resolve(build, page->base, entry->value.as.string),
                         page->import_map_location);
    if (path) {
        build_add(build, paths,
                  tai_build_format(
                      build, ",%s:[%s]",
                      tai_quote_js(build, tai_build_format(build, "%s%s", name, rest)),
                      tai_quote_js(build, tai_build_format(build, "./site/%s%s", path, rest))));
    } else {
        tai_build_add_unique(build, words, tai_build_format(build, "--external:%s%s", name, rest));
        tai_policy_allow_url(page, &page->script_sources, entry->value.as.string);
    }
}

static void write_paths(struct html_page *page, struct buffer *words)
{
    struct build *build = page->build;
    struct buffer paths = {0};
    build_add(build, &paths, "{\"compilerOptions\":{\"baseUrl\":\".\",\"paths\":{");
    build_add(build, &paths,
              tai_quote_js(build, tai_build_format(build, "%s/*", build->config->prefix)));
    build_add(build, &paths, ":[\"./site/*\"]");

    ta_value map = ta_nil();
    ta_codec *codec =
        page->import_map ? ta_codec_open(&(ta_codec_options){.format = TA_JSON}) : NULL;
    if (page->import_map &&
        (!codec ||
         ta_decode(codec, ta_value, ((ta_bytes){page->import_map, strlen(page->import_map)}),
                   &map) != TA_OK))
        tai_build_fail(build, page->import_map_location, "the import map: %s",
                       codec ? ta_codec_error(codec)->message : "out of memory");
    const ta_value *imports = ta_find(&map, "imports");
    for (size_t i = 0; imports && imports->kind == TA_DICT && i < imports->count; i++)
        map_name(page, &imports->as.pairs[i], &paths, words);
    ta_codec_close(codec);

    build_add(build, &paths, "}}}");
    tai_work_folder_write(build, "paths.json", tai_build_keep(build, &paths));
    tai_build_add_unique(build, words, "--tsconfig=paths.json");
}

const char *tai_bundle_tree_create(struct html_page *page, const struct buffer *folders,
                                   struct buffer *words)
{
    struct build *build = page->build;
    struct span client = tai_client_script();
    mirror(build, "", folders, 0);
    if (client.size > 0) {
        tai_work_folder_make_folder(build, "own");
        tai_work_folder_make_folder(build, "own/tellask");
        tai_work_folder_write(
            build, "own/tellask/index.js",
            tai_build_format(build, "%.*s" CLIENT_EXPORTS, (int)client.size, span_text(client)));
    }
    write_paths(page, words);
    tai_build_add_unique(build, words, "--preserve-symlinks");
    return link_packages(build);
}
