/*
 * Mirrors the resource path into the work folder, and writes esbuild's path mappings.
 */
#include "web/stage.h"

#include "web/esbuild.h"
#include "web/urls.h"

#include <stdio.h>
#include <tellask/tellask.h>

enum { MOST_DEPTH = 64 };

#define CLIENT_EXPORTS                                                                          \
    "\nexport const "                                                                           \
    "{connect,callMetadata,spore,encode,decode,decodeStream,allowEval,TellaskError,Extension}=" \
    "tellask;"

const char *tai_stage_quote(struct web_job *job, const char *text)
{
    struct buffer out = {0};
    job_add(job, &out, "\"");
    for (const char *c = text; *c; c++) {
        char escape[8];
        snprintf(escape, sizeof escape,
                 *c == '"' || *c == '\\' || (uint8_t)*c < ' ' ? "\\u%04x" : "%c", (uint8_t)*c);
        job_add(job, &out, escape);
    }
    job_add(job, &out, "\"");
    return tai_web_job_keep(job, &out);
}

static void link_to(struct web_job *job, const char *name, const char *target)
{
    const char *path = tai_workshop_path(job, name);
    int problem = job->has_failed ? 0 : tai_file_link(path, target);
    if (problem)
        tai_web_job_fail(job, (struct place){0}, "a link for esbuild cannot be made: %s",
                         strerror(problem));
}

/* A folder is mirrored as one symbolic link, unless several roots have it or it must be real. */
static bool must_be_real(struct web_job *job, const char *folder, const struct buffer *written)
{
    size_t count = 0;
    for (size_t i = 0; i < list_count(written); i++)
        if (strncmp(list_items(written)[i], folder, strlen(folder)) == 0)
            return true;
    for (size_t i = 0; i < job->recipe->folders.count; i++) {
        struct resource found;
        tai_resource_find_in(&found, job->recipe->folders, i, folder);
        count += found.facts.kind == FILE_FOLDER;
    }
    return count > 1;
}

/* esbuild does not search a linked folder. A user's own link stays a link, because it may loop. */
static bool is_searched(const char *path, const char *real, const struct buffer *written)
{
    if (!tai_path_has_ending(real, path) || tai_path_has_ending(real, "/node_modules"))
        return false;
    for (size_t i = 0; i < list_count(written); i++) {
        const char *folder = list_items(written)[i];
        if (tai_path_has_ending(folder, "*") && strncmp(path, folder, strlen(folder) - 1) == 0)
            return true;
    }
    return false;
}

/* This is a separate function so that the recursion over a deep tree uses little stack. */
static NOINLINE bool link_entry(struct web_job *job, const char *path, const struct buffer *written)
{
    struct resource found;
    tai_resource_find(&found, job->recipe->folders, path);
    if (found.facts.kind == FILE_FOLDER &&
        (must_be_real(job, tai_web_job_format(job, "%s/", path), written) ||
         is_searched(path, found.real, written)))
        return false;
    if (found.facts.kind != FILE_NONE)
        link_to(job, tai_web_job_format(job, "site/%s", path), found.real);
    return true;
}

static void mirror(struct web_job *job, const char *folder, const struct buffer *written,
                   unsigned depth)
{
    struct buffer names = {0};
    if (depth > MOST_DEPTH)
        tai_web_job_fail(job, (struct place){folder, 0}, "folders are nested over %d deep",
                         MOST_DEPTH);
    tai_workshop_make_folder(job, tai_web_job_format(job, "site/%s", folder));
    tai_web_job_list_folder(job, folder, &names);
    for (size_t i = 0; i < list_count(&names) && !job->has_failed; i++) {
        const char *path = tai_web_job_format(job, "%s%s", folder, list_items(&names)[i]);
        if (!link_entry(job, path, written))
            mirror(job, tai_web_job_format(job, "%s/", path), written, depth + 1);
    }
    tai_buffer_free(&names);
}

static const char *link_packages(struct web_job *job)
{
    const char *first = job->recipe->folders.items[0];
    char real[PATH_BYTES];
    for (size_t size = strlen(first); size-- > 1;) {
        const char *path = first[size] == '/'
                               ? tai_web_job_format(job, "%.*s/node_modules", (int)size, first)
                               : NULL;
        if (path && tai_file_facts(path).kind == FILE_FOLDER &&
            tai_file_real_path(path, real) == 0) {
            link_to(job, "node_modules", real);
            return tai_web_job_copy(job, span_of(real));
        }
    }
    return NULL;
}

/* An import that the map sends to another host stays external, and the browser resolves it. */
static void map_name(struct page *page, const ta_pair *entry, struct buffer *paths,
                     struct buffer *words)
{
    struct web_job *job = page->job;
    if (entry->value.kind != TA_STRING)
        return;
    const char *name = entry->key.as.string;
    const char *rest = tai_path_has_ending(name, "/") ? "*" : "";
    const char *path = tai_address_path(
        job, tai_url_resolve(job, page->base, entry->value.as.string), page->import_map_place);
    if (path) {
        job_add(job, paths,
                tai_web_job_format(
                    job, ",%s:[%s]",
                    tai_stage_quote(job, tai_web_job_format(job, "%s%s", name, rest)),
                    tai_stage_quote(job, tai_web_job_format(job, "./site/%s%s", path, rest))));
    } else {
        tai_web_job_list(job, words, tai_web_job_format(job, "--external:%s%s", name, rest));
        tai_policy_allow_url(page, &page->script_sources, entry->value.as.string);
    }
}

static void write_paths(struct page *page, struct buffer *words)
{
    struct web_job *job = page->job;
    struct buffer paths = {0};
    job_add(job, &paths, "{\"compilerOptions\":{\"baseUrl\":\".\",\"paths\":{");
    job_add(job, &paths,
            tai_stage_quote(job, tai_web_job_format(job, "%s/*", job->recipe->prefix)));
    job_add(job, &paths, ":[\"./site/*\"]");

    ta_value map = ta_nil();
    ta_codec *codec =
        page->import_map ? ta_codec_open(&(ta_codec_options){.format = TA_JSON}) : NULL;
    if (page->import_map &&
        (!codec ||
         ta_decode(codec, ta_value, ((ta_bytes){page->import_map, strlen(page->import_map)}),
                   &map) != TA_OK))
        tai_web_job_fail(job, page->import_map_place, "the import map: %s",
                         codec ? ta_codec_error(codec)->message : "out of memory");
    const ta_value *imports = ta_find(&map, "imports");
    for (size_t i = 0; imports && imports->kind == TA_DICT && i < imports->count; i++)
        map_name(page, &imports->as.pairs[i], &paths, words);
    ta_codec_close(codec);

    job_add(job, &paths, "}}}");
    tai_workshop_write(job, "paths.json", tai_web_job_keep(job, &paths));
    tai_web_job_list(job, words, "--tsconfig=paths.json");
}

const char *tai_stage(struct page *page, const struct buffer *folders, struct buffer *words)
{
    struct web_job *job = page->job;
    struct span client = tai_client_script();
    mirror(job, "", folders, 0);
    if (client.size > 0) {
        tai_workshop_make_folder(job, "own");
        tai_workshop_make_folder(job, "own/tellask");
        tai_workshop_write(
            job, "own/tellask/index.js",
            tai_web_job_format(job, "%.*s" CLIENT_EXPORTS, (int)client.size, span_text(client)));
    }
    write_paths(page, words);
    tai_web_job_list(job, words, "--preserve-symlinks");
    return link_packages(job);
}
