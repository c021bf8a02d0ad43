/*
 * Validates a site's options, and turns them into its configuration.
 */
#include "base/text.h"
#include "web/asset.h"

#include <stdlib.h>

static folder_list real_folders(struct build *build, ta_list(ta_str) given)
{
    struct buffer folders = {0};
    if (given.count == 0)
        tai_build_fail(build, (struct source_location){0}, "a site needs a folder");
    for (size_t i = 0; i < given.count; i++) {
        char real[PATH_BYTES];
        int problem = tai_file_real_path(given.items[i], real);
        if (problem || tai_file_info(real).kind != FILE_FOLDER)
            tai_build_fail(build, (struct source_location){given.items[i], 0}, "%s",
                           problem ? strerror(problem) : "it is not a folder");
        else
            tai_build_add_unique(build, &folders, tai_build_copy(build, span_of(real)));
    }
    size_t count = string_count(&folders);
    const void *kept = tai_build_keep(build, &folders);
    return (folder_list){(const ta_str *)kept, build->has_failed ? 0 : count};
}

/* A relative path is made absolute, because esbuild runs in another folder. */
static const char *esbuild_of(struct build *build, const char *given)
{
    char real[PATH_BYTES];
    given = given ? given : secure_getenv("TELLASK_ESBUILD");
    if (!given || !*given)
        return "esbuild";
    return tai_build_copy(
        build, span_of(strchr(given, '/') && tai_file_real_path(given, real) == 0 ? real : given));
}

site_config tai_site_config_of(struct build *build, const ta_site_options *given,
                               const char *prefix)
{
    ta_site_options options = given ? *given : (ta_site_options){0};
    size_t prefix_size = prefix ? strlen(prefix) : 0;
    while (prefix_size > 0 && prefix[prefix_size - 1] == '/')
        prefix_size--;
    site_config made = {real_folders(build, options.folders),
                        tai_build_copy(build, (struct span){prefix, prefix_size}),
                        options.fallback ? options.fallback + (*options.fallback == '/') : "",
                        options.policy ? options.policy : "",
                        esbuild_of(build, options.esbuild),
                        options.production};
    if (prefix_size > 0 && *prefix != '/')
        tai_build_fail(build, (struct source_location){0}, "a prefix begins with a slash");
    for (const char *c = made.policy; *c; c++)
        if (*c < ' ' || *c > '~')
            tai_build_fail(build, (struct source_location){0}, "a policy is one line of ASCII");
    struct resource found;
    tai_resource_find(&found, made.folders, made.fallback);
    if (*made.fallback && found.info.kind != FILE_REGULAR)
        tai_build_fail(build, (struct source_location){0},
                       "the fallback %s is not a file on the resource path", made.fallback);
    return made;
}
