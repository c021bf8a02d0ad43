/*
 * A build's sticky error, and the strings and lists that it owns.
 */
#include "web/job.h"

#include "base/text.h"

#include <stdio.h>
#include <tellask/heap.h>

void tai_web_job_free(struct web_job *job)
{
    if (job->workshop)
        tai_folder_remove(job->workshop);
    for (size_t i = 0; i < buffer_count(&job->blocks, void *); i++)
        ta_free(buffer_items(&job->blocks, void *)[i]);
    tai_buffer_free(&job->blocks);
    tai_buffer_free(&job->sightings);
    tai_buffer_free(&job->named);
}

void tai_web_job_fail(struct web_job *job, struct place place, const char *format, ...)
{
    if (job->has_failed)
        return;
    job->has_failed = true;
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(&job->error, TA_EFAILED, format, arguments);
    va_end(arguments);
    if (place.path && place.line)
        tai_error_prefix(&job->error, "%s:%u", place.path, place.line);
    else if (place.path)
        tai_error_prefix(&job->error, "%s", place.path);
    tai_text_repair(job->error.text, strlen(job->error.text));
}

static void starve(struct web_job *job)
{
    tai_web_job_fail(job, (struct place){0}, "out of memory");
}

void tai_web_job_put(struct web_job *job, struct buffer *buffer, const void *bytes, size_t size)
{
    if (size > 0 && !tai_buffer_append(buffer, bytes, size))
        starve(job);
}

const char *tai_web_job_keep(struct web_job *job, struct buffer *buffer)
{
    if (!tai_buffer_append(buffer, "", 1) ||
        !tai_buffer_append(&job->blocks, (const void *)&buffer->bytes, sizeof(void *))) {
        starve(job);
        tai_buffer_free(buffer);
        return "";
    }
    const char *text = (const char *)buffer->bytes;
    *buffer = (struct buffer){0};
    return text;
}

const char *tai_web_job_copy(struct web_job *job, struct span text)
{
    struct buffer copy = {0};
    tai_web_job_put(job, &copy, text.bytes, text.size);
    return tai_web_job_keep(job, &copy);
}

const char *tai_web_job_format(struct web_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    struct buffer text = {0};
    if (size < 0 || !tai_buffer_reserve(&text, (size_t)size + 1)) {
        starve(job);
        return "";
    }
    va_start(arguments, format);
    text.size = (size_t)vsnprintf((char *)text.bytes, (size_t)size + 1, format, arguments);
    va_end(arguments);
    return tai_web_job_keep(job, &text);
}

bool tai_list_has(const struct buffer *list, const char *text)
{
    for (size_t i = 0; i < list_count(list); i++)
        if (strcmp(list_items(list)[i], text) == 0)
            return true;
    return false;
}

bool tai_web_job_list(struct web_job *job, struct buffer *list, const char *text)
{
    if (tai_list_has(list, text))
        return false;
    tai_web_job_put(job, list, (const void *)&text, sizeof text);
    return !job->has_failed;
}
