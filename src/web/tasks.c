/*
 * The tasks that look up, read and build files on the thread pool.
 */
#include "web/tasks.h"

#include "web/asset.h"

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

TA_TASK(find_file, lookup_result, (ta_list(ta_str), folders), (ta_str, path))
{
    struct resource found;
    bool is_whole = true;
    tai_resource_find(&found, folders, path);
    struct file_info info = found.info;
    *result =
        (lookup_result){(uint8_t)info.kind, info.size, info.modified, info.stamp,
                        lend_text(task, info.kind == FILE_REGULAR ? found.real : "", &is_whole)};
    return is_whole ? TA_OK : TA_ENOMEM;
}

TA_TASK(read_file, ta_bytes, (lookup_result, found), (uint64_t, offset), (size_t, size))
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

TA_TASK(make_asset, build_result, (site_config, config), (ta_str, path))
{
    struct build build = {.config = &config};
    bool is_whole = true;
    asset made = tai_asset_build(&build, path, NULL);
    made.tag = lend_text(task, made.tag, &is_whole);
    made.policy = lend_text(task, made.policy, &is_whole);
    ta_bytes *const forms[] = {&made.plain, &made.brotli, &made.gzip};
    for (size_t i = 0; i < count_of(forms); i++)
        forms[i]->data = lend(task, forms[i]->data, forms[i]->size, &is_whole);

    size_t count = buffer_count(&build.dependencies, dependency);
    dependency *dependencies =
        lend(task, build.dependencies.bytes, build.dependencies.size, &is_whole);
    for (size_t i = 0; dependencies && i < count; i++)
        dependencies[i].path = lend_text(task, dependencies[i].path, &is_whole);
    *result =
        (build_result){made,
                       lend_text(task, build.has_failed ? build.error.view.message : "", &is_whole),
                       {dependencies, count}};
    tai_build_free(&build);
    return is_whole ? TA_OK : TA_ENOMEM;
}

ta_future(lookup_result) tai_task_find(ta_ctx *cx, folder_list folders, const char *path)
{
    return ta_offload(cx, find_file, folders, path);
}

ta_future(ta_bytes) tai_task_read(ta_ctx *cx, lookup_result found, uint64_t offset, size_t size)
{
    return ta_offload(cx, read_file, found, offset, size);
}

ta_future(build_result) tai_task_build(ta_ctx *cx, const site_config *config, const char *path)
{
    return ta_offload(cx, make_asset, *config, path);
}
