/*
 * Validates a site's options, and turns them into its configuration.
 */
#include "base/text.h"
#include "web/make.h"

#include <stdlib.h>

static folder_list real_folders(struct web_job *job, ta_list(ta_str) given)
{
    struct buffer folders = {0};
    if (given.count == 0)
        tai_web_job_fail(job, (struct place){0}, "a site needs a folder");
    for (size_t i = 0; i < given.count; i++) {
        char real[PATH_BYTES];
        int problem = tai_file_real_path(given.items[i], real);
        if (problem || tai_file_facts(real).kind != FILE_FOLDER)
            tai_web_job_fail(job, (struct place){given.items[i], 0}, "%s",
                             problem ? strerror(problem) : "it is not a folder");
        else
            tai_web_job_list(job, &folders, tai_web_job_copy(job, span_of(real)));
    }
    size_t count = list_count(&folders);
    const void *kept = tai_web_job_keep(job, &folders);
    return (folder_list){(const ta_str *)kept, job->has_failed ? 0 : count};
}

/* A relative path is made absolute, because esbuild runs in another folder. */
static const char *esbuild_of(struct web_job *job, const char *given)
{
    char real[PATH_BYTES];
    given = given ? given : secure_getenv("TELLASK_ESBUILD");
    if (!given || !*given)
        return "esbuild";
    return tai_web_job_copy(
        job, span_of(strchr(given, '/') && tai_file_real_path(given, real) == 0 ? real : given));
}

recipe tai_recipe_of(struct web_job *job, const ta_site_options *given, const char *prefix)
{
    ta_site_options options = given ? *given : (ta_site_options){0};
    size_t prefix_size = prefix ? strlen(prefix) : 0;
    while (prefix_size > 0 && prefix[prefix_size - 1] == '/')
        prefix_size--;
    recipe made = {real_folders(job, options.folders),
                   tai_web_job_copy(job, (struct span){prefix, prefix_size}),
                   options.fallback ? options.fallback + (*options.fallback == '/') : "",
                   options.policy ? options.policy : "",
                   esbuild_of(job, options.esbuild),
                   options.production};
    if (prefix_size > 0 && *prefix != '/')
        tai_web_job_fail(job, (struct place){0}, "a prefix begins with a slash");
    for (const char *c = made.policy; *c; c++)
        if (*c < ' ' || *c > '~')
            tai_web_job_fail(job, (struct place){0}, "a policy is one line of ASCII");
    struct resource found;
    tai_resource_find(&found, made.folders, made.fallback);
    if (*made.fallback && found.facts.kind != FILE_REGULAR)
        tai_web_job_fail(job, (struct place){0},
                         "the fallback %s is not a file on the resource path", made.fallback);
    return made;
}
