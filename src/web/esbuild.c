/*
 * Manages a build's work folder, and runs esbuild in it.
 */
#include "web/esbuild.h"

#include <errno.h>
#include <stdlib.h>

enum { TIMEOUT_SECONDS = 120 };

static void check(struct build *build, int problem)
{
    if (problem)
        tai_build_fail(build, (struct source_location){0},
                       "a temporary file for esbuild cannot be made: %s", strerror(problem));
}

/*
 * The two files stop esbuild from reading settings in a parent folder, which anyone may write to.
 */
const char *tai_work_folder_path(struct build *build, const char *name)
{
    if (!build->work_folder && !build->has_failed) {
        char folder[PATH_BYTES];
        check(build, tai_folder_make_temporary(folder));
        const char *kept = build->has_failed ? NULL : tai_build_copy(build, span_of(folder));
        if (kept && !*kept)
            tai_folder_remove(folder);
        build->work_folder = build->has_failed ? NULL : kept;
        tai_work_folder_write(build, "package.json", "{}");
        tai_work_folder_write(build, "tsconfig.json", "{}");
    }
    return build->has_failed ? "" : tai_build_format(build, "%s/%s", build->work_folder, name);
}

void tai_work_folder_write(struct build *build, const char *name, const char *text)
{
    const char *path = tai_work_folder_path(build, name);
    if (!build->has_failed)
        check(build, tai_file_create(path, span_of(text)));
}

void tai_work_folder_make_folder(struct build *build, const char *name)
{
    const char *path = tai_work_folder_path(build, name);
    int problem = build->has_failed ? 0 : tai_folder_make(path);
    check(build, problem == EEXIST ? 0 : problem);
}

void tai_work_folder_discard(struct build *build)
{
    if (build->work_folder)
        tai_folder_remove(build->work_folder);
    build->work_folder = NULL;
}

const char *tai_work_folder_read(struct build *build, const char *name)
{
    struct buffer text = {0};
    int problem = tai_file_read(tai_work_folder_path(build, name), 0, 0, SIZE_MAX, &text);
    const char *kept = tai_build_keep(build, &text);
    return problem ? NULL : kept;
}

/*
 *     X [ERROR] Expected ";" but found "b"
 *
 *         in/3.js:1:2:
 */
static struct esbuild_error read_error(struct build *build, const char *output)
{
    const char *mark = strstr(output, "[ERROR] ");
    const char *start = mark ? mark + strlen("[ERROR] ") : output;
    size_t size = strcspn(start, "\n");
    struct esbuild_error failure = {
        .message = tai_build_format(build, "%s%.*s", mark ? "" : "esbuild: ", (int)size, start)};
    const char *line = start + size + strspn(start + size, "\n ");
    const char *colons[3] = {0};
    for (const char *c = line; *c && *c != '\n'; c++) {
        if (*c == ':') {
            colons[0] = colons[1];
            colons[1] = colons[2];
            colons[2] = c;
        }
    }
    if (mark && colons[0])
        failure.location = (struct source_location){
            tai_build_copy(build, (struct span){line, (size_t)(colons[0] - line)}),
            (unsigned)strtoul(colons[0] + 1, NULL, 10)};
    return failure;
}

struct esbuild_error tai_esbuild_run(struct build *build, struct buffer *words)
{
    const char *program = build->config->esbuild;
    const char *const first[] = {program, "--color=false", "--log-level=error", "--charset=utf8"};
    const char *const last = NULL;
    struct buffer all = {0};
    struct buffer errors = {0};
    tai_build_put(build, &all, (const void *)first, sizeof first);
    tai_build_put(build, &all, words->bytes, words->size);
    tai_build_put(build, &all, (const void *)&last, sizeof last);
    const char *packages =
        tai_build_format(build, "NODE_PATH=%s:%s", tai_work_folder_path(build, "site"),
                         tai_work_folder_path(build, "own"));
    int problem = build->has_failed ? 0
                                    : tai_child_run(string_items(&all), build->work_folder,
                                                    packages, TIMEOUT_SECONDS, &errors);
    tai_buffer_free(&all);
    tai_buffer_free(words);
    const char *output = tai_build_keep(build, &errors);
    if (problem)
        return (struct esbuild_error){
            tai_build_format(build, "%s cannot be run: %s%s", program, strerror(problem),
                             problem == ENOENT ? "; install esbuild, or serve a pack" : ""),
            .is_absent = problem == ENOENT};
    return *output ? read_error(build, output) : (struct esbuild_error){0};
}

static const char *name_of(struct build *build, const char *folder,
                           const struct minify_item *pieces, size_t index)
{
    return tai_build_format(build, "%s/%zu.%s", folder, index,
                            pieces[index].is_script ? "js" : "css");
}

/*
 * esbuild rewrites a tagged template that has an end tag in it, and adds helpers. In a classic
 * script those are global variables, whose short names would overwrite the page's own.
 */
static bool has_gained_globals(const struct minify_item *piece, const char *minified)
{
    return piece->is_script && strcasestr(*piece->text, "</script") &&
           strstr(minified, "\"raw\",{value:");
}

/* Without bundling, esbuild keeps a script's top-level names, which other scripts may use. */
void tai_esbuild_minify(struct build *build, const struct minify_item *pieces, size_t count)
{
    if (count == 0 || build->has_failed)
        return;
    struct buffer words = {0};
    tai_work_folder_make_folder(build, "in");
    for (size_t i = 0; i < count; i++) {
        const char *name = name_of(build, "in", pieces, i);
        tai_work_folder_write(build, name, *pieces[i].text);
        tai_build_put(build, &words, (const void *)&name, sizeof name);
    }
    tai_build_add_unique(build, &words, "--minify");
    tai_build_add_unique(build, &words, "--outdir=out");
    struct esbuild_error failure = tai_esbuild_run(build, &words);
    if (failure.message) {
        size_t index = failure.location.path && strlen(failure.location.path) > 3
                           ? strtoul(failure.location.path + 3, NULL, 10)
                           : count;
        struct source_location location =
            index < count ? pieces[index].location : (struct source_location){0};
        location.line += failure.location.line - 1;
        tai_build_fail(build, location, "%s", failure.message);
    }
    for (size_t i = 0; i < count && !build->has_failed; i++) {
        const char *text = tai_work_folder_read(build, name_of(build, "out", pieces, i));
        if (!text)
            tai_build_fail(build, pieces[i].location, "esbuild ended without a result");
        else if (!has_gained_globals(&pieces[i], text))
            *pieces[i].text = text;
    }
    tai_folder_remove(tai_work_folder_path(build, "in"));
}
