/*
 * Manages a build's work folder, and runs esbuild in it.
 */
#include "web/esbuild.h"

#include <errno.h>
#include <stdlib.h>

enum { PATIENCE_SECONDS = 120 };

static void check(struct web_job *job, int problem)
{
    if (problem)
        tai_web_job_fail(job, (struct place){0}, "a temporary file for esbuild cannot be made: %s",
                         strerror(problem));
}

/*
 * The two files stop esbuild from reading settings in a parent folder, which anyone may write to.
 */
const char *tai_workshop_path(struct web_job *job, const char *name)
{
    if (!job->workshop && !job->has_failed) {
        char folder[PATH_BYTES];
        check(job, tai_folder_make_temporary(folder));
        const char *kept = job->has_failed ? NULL : tai_web_job_copy(job, span_of(folder));
        if (kept && !*kept)
            tai_folder_remove(folder);
        job->workshop = job->has_failed ? NULL : kept;
        tai_workshop_write(job, "package.json", "{}");
        tai_workshop_write(job, "tsconfig.json", "{}");
    }
    return job->has_failed ? "" : tai_web_job_format(job, "%s/%s", job->workshop, name);
}

void tai_workshop_write(struct web_job *job, const char *name, const char *text)
{
    const char *path = tai_workshop_path(job, name);
    if (!job->has_failed)
        check(job, tai_file_create(path, span_of(text)));
}

void tai_workshop_make_folder(struct web_job *job, const char *name)
{
    const char *path = tai_workshop_path(job, name);
    int problem = job->has_failed ? 0 : tai_folder_make(path);
    check(job, problem == EEXIST ? 0 : problem);
}

void tai_workshop_discard(struct web_job *job)
{
    if (job->workshop)
        tai_folder_remove(job->workshop);
    job->workshop = NULL;
}

const char *tai_workshop_read(struct web_job *job, const char *name)
{
    struct buffer text = {0};
    int problem = tai_file_read(tai_workshop_path(job, name), 0, 0, SIZE_MAX, &text);
    const char *kept = tai_web_job_keep(job, &text);
    return problem ? NULL : kept;
}

/*
 *     X [ERROR] Expected ";" but found "b"
 *
 *         in/3.js:1:2:
 */
static struct complaint read_complaint(struct web_job *job, const char *output)
{
    const char *mark = strstr(output, "[ERROR] ");
    const char *start = mark ? mark + strlen("[ERROR] ") : output;
    size_t size = strcspn(start, "\n");
    struct complaint complaint = {
        .message = tai_web_job_format(job, "%s%.*s", mark ? "" : "esbuild: ", (int)size, start)};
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
        complaint.place =
            (struct place){tai_web_job_copy(job, (struct span){line, (size_t)(colons[0] - line)}),
                           (unsigned)strtoul(colons[0] + 1, NULL, 10)};
    return complaint;
}

struct complaint tai_esbuild_run(struct web_job *job, struct buffer *words)
{
    const char *program = job->recipe->esbuild;
    const char *const first[] = {program, "--color=false", "--log-level=error", "--charset=utf8"};
    const char *const last = NULL;
    struct buffer all = {0};
    struct buffer errors = {0};
    tai_web_job_put(job, &all, (const void *)first, sizeof first);
    tai_web_job_put(job, &all, words->bytes, words->size);
    tai_web_job_put(job, &all, (const void *)&last, sizeof last);
    const char *packages = tai_web_job_format(
        job, "NODE_PATH=%s:%s", tai_workshop_path(job, "site"), tai_workshop_path(job, "own"));
    int problem = job->has_failed ? 0
                                  : tai_child_run(list_items(&all), job->workshop, packages,
                                                  PATIENCE_SECONDS, &errors);
    tai_buffer_free(&all);
    tai_buffer_free(words);
    const char *output = tai_web_job_keep(job, &errors);
    if (problem)
        return (struct complaint){
            tai_web_job_format(job, "%s cannot be run: %s%s", program, strerror(problem),
                               problem == ENOENT ? "; install esbuild, or serve a pack" : ""),
            .is_absent = problem == ENOENT};
    return *output ? read_complaint(job, output) : (struct complaint){0};
}

static const char *name_of(struct web_job *job, const char *folder, const struct piece *pieces,
                           size_t index)
{
    return tai_web_job_format(job, "%s/%zu.%s", folder, index,
                              pieces[index].is_script ? "js" : "css");
}

/*
 * esbuild rewrites a tagged template that has an end tag in it, and adds helpers. In a classic
 * script those are global variables, whose short names would overwrite the page's own.
 */
static bool has_gained_globals(const struct piece *piece, const char *minified)
{
    return piece->is_script && strcasestr(*piece->text, "</script") &&
           strstr(minified, "\"raw\",{value:");
}

/* Without bundling, esbuild keeps a script's top-level names, which other scripts may use. */
void tai_esbuild_minify(struct web_job *job, const struct piece *pieces, size_t count)
{
    if (count == 0 || job->has_failed)
        return;
    struct buffer words = {0};
    tai_workshop_make_folder(job, "in");
    for (size_t i = 0; i < count; i++) {
        const char *name = name_of(job, "in", pieces, i);
        tai_workshop_write(job, name, *pieces[i].text);
        tai_web_job_put(job, &words, (const void *)&name, sizeof name);
    }
    tai_web_job_list(job, &words, "--minify");
    tai_web_job_list(job, &words, "--outdir=out");
    struct complaint complaint = tai_esbuild_run(job, &words);
    if (complaint.message) {
        size_t index = complaint.place.path && strlen(complaint.place.path) > 3
                           ? strtoul(complaint.place.path + 3, NULL, 10)
                           : count;
        struct place place = index < count ? pieces[index].place : (struct place){0};
        place.line += complaint.place.line - 1;
        tai_web_job_fail(job, place, "%s", complaint.message);
    }
    for (size_t i = 0; i < count && !job->has_failed; i++) {
        const char *text = tai_workshop_read(job, name_of(job, "out", pieces, i));
        if (!text)
            tai_web_job_fail(job, pieces[i].place, "esbuild ended without a result");
        else if (!has_gained_globals(&pieces[i], text))
            *pieces[i].text = text;
    }
    tai_folder_remove(tai_workshop_path(job, "in"));
}
