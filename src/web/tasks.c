/*
 * The tasks that look up, read and build files on the thread pool.
 */
#include "web/tasks.h"

#include "web/make.h"

#include <errno.h>
#include <tellask/tellask.h>

/* Copies to memory that outlasts the task's function. It clears `*is_whole` if memory runs out. */
static void *lend(ta_task *task, const void *bytes, size_t size, bool *is_whole)
{
    char *copy = ta_task_alloc(task, size + 1);
    *is_whole &= copy != NULL;
    if (copy && size > 0)
        memcpy(copy, bytes, size);
    if (copy)
        copy[size] = '\0';
    return copy;
}

static const char *lend_text(ta_task *task, const char *text, bool *is_whole)
{
    return lend(task, text, strlen(text), is_whole);
}

TA_TASK(find_file, finding, (ta_list(ta_str), folders), (ta_str, path))
{
    struct resource found;
    bool is_whole = true;
    tai_resource_find(&found, folders, path);
    struct file_facts facts = found.facts;
    *result = (finding){(uint8_t)facts.kind, facts.size, facts.modified, facts.stamp,
                        lend_text(task, facts.kind == FILE_REGULAR ? found.real : "", &is_whole)};
    return is_whole ? TA_OK : TA_ENOMEM;
}

TA_TASK(read_file, ta_bytes, (finding, found), (uint64_t, offset), (size_t, size))
{
    struct buffer bytes = {0};
    int problem = tai_file_read(found.real, found.stamp, offset, size, &bytes);
    bool is_whole = bytes.size == size;
    *result = (ta_bytes){lend(task, bytes.bytes, bytes.size, &is_whole), bytes.size};
    tai_buffer_free(&bytes);
    if (problem)
        return ta_task_fail(task, "web.unreadable", "the file cannot be read: %s",
                            problem == ESTALE ? "it is being changed" : strerror(problem));
    return is_whole ? TA_OK : TA_ENOMEM;
}

TA_TASK(make_asset, making, (recipe, how), (ta_str, path))
{
    struct web_job job = {.recipe = &how};
    bool is_whole = true;
    asset made = tai_make(&job, path, NULL);
    made.tag = lend_text(task, made.tag, &is_whole);
    made.policy = lend_text(task, made.policy, &is_whole);
    ta_bytes *const forms[] = {&made.plain, &made.brotli, &made.gzip};
    for (size_t i = 0; i < count_of(forms); i++)
        forms[i]->data = lend(task, forms[i]->data, forms[i]->size, &is_whole);

    size_t count = buffer_count(&job.sightings, sighting);
    sighting *sightings = lend(task, job.sightings.bytes, job.sightings.size, &is_whole);
    for (size_t i = 0; sightings && i < count; i++)
        sightings[i].path = lend_text(task, sightings[i].path, &is_whole);
    *result = (making){made,
                       lend_text(task, job.has_failed ? job.error.view.message : "", &is_whole),
                       {sightings, count}};
    tai_web_job_free(&job);
    return is_whole ? TA_OK : TA_ENOMEM;
}

ta_future(finding) tai_task_find(ta_ctx *cx, folder_list folders, const char *path)
{
    return ta_offload(cx, find_file, folders, path);
}

ta_future(ta_bytes) tai_task_read(ta_ctx *cx, finding found, uint64_t offset, size_t size)
{
    return ta_offload(cx, read_file, found, offset, size);
}

ta_future(making) tai_task_make(ta_ctx *cx, const recipe *how, const char *path)
{
    return ta_offload(cx, make_asset, *how, path);
}
