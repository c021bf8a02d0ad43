/*
 * Writes a pack.
 *
 * - The same files always produce the same bytes.
 * - A file under node_modules is included only if a page refers to it.
 * - An HTML file that other pages import is left out. All other files are included.
 */
#include "web/asset.h"
#include "web/media.h"
#include "web/pack.h"
#include "web/publish.h"

#include <openssl/evp.h>

struct packer {
    struct build build; /* owns what must last until the pack is written */
    ta_ctx *cx;
    char output[PATH_BYTES]; /* its real path, if it exists */
    struct buffer paths;
    struct buffer imports;
    struct asset_cache cache;
};

/* The chain of parent folders. It detects a symbolic link that leads back to one. */
struct ancestor {
    const char *real;
    const struct ancestor *above;
};

static bool is_packaged(const struct packer *packer, const char *real)
{
    folder_list folders = packer->build.config->folders;
    for (size_t i = 0; i < folders.count; i++) {
        size_t size = strlen(folders.items[i]);
        if (strncmp(real, folders.items[i], size) == 0 && real[size] == '/' &&
            !tai_path_has_ending(folders.items[i], "/node_modules"))
            return strstr(real + size, "/node_modules/") ||
                   tai_path_has_ending(real, "/node_modules");
    }
    return true;
}

static void gather(struct packer *packer, const char *folder, const struct ancestor *above)
{
    struct build *build = &packer->build;
    struct buffer names = {0};
    tai_build_list_folder(build, folder, &names);
    for (size_t i = 0; i < string_count(&names) && !build->has_failed; i++) {
        const char *path = tai_build_format(build, "%s%s", folder, string_items(&names)[i]);
        struct resource found;
        tai_resource_find(&found, build->config->folders, path);
        if (found.info.kind == FILE_NONE || is_packaged(packer, found.real) ||
            strcmp(found.real, packer->output) == 0)
            continue;
        const struct ancestor *same = above;
        while (same && strcmp(same->real, found.real) != 0)
            same = same->above;
        if (found.info.kind == FILE_REGULAR)
            tai_build_put(build, &packer->paths, (const void *)&path, sizeof path);
        else if (!same)
            gather(packer, tai_build_format(build, "%s/", path),
                   &(struct ancestor){found.real, above});
    }
    tai_buffer_free(&names);
}

static void note_named(struct packer *packer, const char *path)
{
    struct resource found;
    tai_resource_find(&found, packer->build.config->folders, path);
    if ((found.info.kind == FILE_REGULAR && strcmp(found.real, packer->output) != 0) ||
        (found.info.kind == FILE_NONE && tai_is_client_script(path)))
        tai_build_add_unique(&packer->build, &packer->paths,
                             tai_build_copy(&packer->build, span_of(path)));
}

static void add(struct packer *packer, const char *path)
{
    struct build build = {.config = packer->build.config};
    struct buffer imports = {0};
    asset made = tai_asset_build(&build, path, &imports);
    const asset *kept = build.has_failed ? NULL : ta_keep(packer->cx, asset, made);
    if (!kept || !tai_asset_cache_add(&packer->cache, kept)) {
        tai_build_fail(&packer->build, (struct source_location){0}, "%s",
                       build.has_failed ? build.error.view.message : "out of memory");
        ta_drop(packer->cx, kept);
    }
    for (size_t i = 0; i < string_count(&imports); i++)
        tai_build_add_unique(&packer->build, &packer->imports,
                             tai_build_copy(&packer->build, span_of(string_items(&imports)[i])));
    for (size_t i = 0; i < string_count(&build.named); i++)
        note_named(packer, string_items(&build.named)[i]);
    tai_buffer_free(&imports);
    tai_build_free(&build);
}

/* An index, the fallback, or a file with a doctype is a page even if another imports it. */
static bool is_whole_page(const struct packer *packer, const char *path)
{
    struct build build = {.config = packer->build.config};
    bool is_whole =
        tai_media_of(path)->kind == MEDIA_PAGE &&
        (tai_path_has_ending(path, INDEX_NAME) || strcmp(path, build.config->fallback) == 0 ||
         strcasestr(tai_build_read_text(&build, path, (struct source_location){0}), "<!doctype"));
    tai_build_free(&build);
    return is_whole;
}

/* The list grows while it is read. */
static void add_all(struct packer *packer)
{
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < string_count(&packer->paths) && !packer->build.has_failed; i++) {
            const char *path = string_items(&packer->paths)[i];
            if (!tai_asset_cache_find(&packer->cache, path) &&
                (round == 0 ? is_whole_page(packer, path)
                            : !tai_strings_contain(&packer->imports, path)))
                add(packer, path);
        }
    }
}

static bool seal(uint8_t head[PACK_HEAD_BYTES], const struct span *spans, size_t count)
{
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    bool is_sealed =
        digest && EVP_DigestInit_ex(digest, EVP_sha256(), NULL) &&
        EVP_DigestUpdate(digest, head + PACK_INDEX_SIZE_AT, PACK_HEAD_BYTES - PACK_INDEX_SIZE_AT);
    for (size_t i = 1; i < count; i++)
        is_sealed = is_sealed && EVP_DigestUpdate(digest, spans[i].bytes, spans[i].size);
    is_sealed = is_sealed && EVP_DigestFinal_ex(digest, head + PACK_DIGEST_AT, NULL);
    EVP_MD_CTX_free(digest);
    return is_sealed;
}

static void write_out(struct packer *packer, const char *file)
{
    struct build *build = &packer->build;
    uint8_t head[PACK_HEAD_BYTES] = PACK_MAGIC;
    struct buffer entries = {0};
    struct buffer spans = {0};
    tai_build_put(build, &spans, (struct span[]){{head, sizeof head}, {NULL, 0}},
                  2 * sizeof(struct span));
    for (size_t i = 0; i < asset_cache_count(&packer->cache); i++) {
        const asset *each = asset_cache_items(&packer->cache)[i];
        pack_entry entry = {each->path,       each->type,        each->tag,      each->policy,
                            each->plain.size, each->brotli.size, each->gzip.size};
        struct span forms[] = {{each->plain.data, each->plain.size},
                               {each->brotli.data, each->brotli.size},
                               {each->gzip.data, each->gzip.size}};
        tai_build_put(build, &entries, &entry, sizeof entry);
        tai_build_put(build, &spans, forms, sizeof forms);
    }
    pack_index index = {build->config->fallback,
                        {buffer_items(&entries, pack_entry), buffer_count(&entries, pack_entry)}};
    ta_codec *codec = ta_codec_open(NULL);
    ta_bytes encoded = {0};
    if (!codec || ta_encode(codec, pack_index, &index, &encoded) != TA_OK)
        tai_build_fail(build, (struct source_location){0}, "%s",
                       codec ? ta_codec_error(codec)->message : "out of memory");
    if (!build->has_failed) {
        struct span *all = buffer_items(&spans, struct span);
        size_t count = buffer_count(&spans, struct span);
        all[1] = (struct span){encoded.data, encoded.size};
        store_le32(head + PACK_VERSION_AT, PACK_VERSION);
        store_le64(head + PACK_INDEX_SIZE_AT, encoded.size);
        int problem = seal(head, all, count) ? tai_file_replace(file, all, count) : -1;
        if (problem)
            tai_build_fail(build, (struct source_location){file, 0}, "%s",
                           problem > 0 ? strerror(problem) : "OpenSSL has no SHA-256");
    }
    ta_codec_close(codec);
    tai_buffer_free(&entries);
    tai_buffer_free(&spans);
}

int ta_raw_pack(ta_ctx *cx, const char *file, const char *prefix, const ta_site_options *options)
{
    struct packer packer = {.cx = cx};
    site_config production = tai_site_config_of(&packer.build, options, prefix);
    production.is_production = true;
    packer.build.config = &production;
    if (tai_file_real_path(file, packer.output) != 0)
        packer.output[0] = '\0';
    gather(&packer, "", NULL);
    add_all(&packer);
    if (!packer.build.has_failed)
        write_out(&packer, file);
    int status =
        packer.build.has_failed ? tai_site_refuse(cx, packer.build.error.view.message) : TA_OK;

    for (size_t i = 0; i < asset_cache_count(&packer.cache); i++)
        ta_drop(cx, asset_cache_items(&packer.cache)[i]);
    tai_buffer_free(&packer.cache.assets);
    tai_buffer_free(&packer.paths);
    tai_buffer_free(&packer.imports);
    tai_build_free(&packer.build);
    return status;
}
