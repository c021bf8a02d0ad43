/*
 * A build's sticky error, and the strings and lists that it owns.
 */
#include "web/build.h"

#include "base/text.h"

#include <stdio.h>
#include <tellask/heap.h>

void tai_build_free(struct build *build)
{
    if (build->work_folder)
        tai_folder_remove(build->work_folder);
    for (size_t i = 0; i < buffer_count(&build->blocks, void *); i++)
        ta_free(buffer_items(&build->blocks, void *)[i]);
    tai_buffer_free(&build->blocks);
    tai_buffer_free(&build->dependencies);
    tai_buffer_free(&build->named);
}

void tai_build_fail(struct build *build, struct source_location location, const char *format, ...)
{
    if (build->has_failed)
        return;
    build->has_failed = true;
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(&build->error, TA_EFAILED, format, arguments);
    va_end(arguments);
    if (location.path && location.line)
        tai_error_prefix(&build->error, "%s:%u", location.path, location.line);
    else if (location.path)
        tai_error_prefix(&build->error, "%s", location.path);
    tai_text_repair(build->error.text, strlen(build->error.text));
}

static void fail_no_memory(struct build *build)
{
    tai_build_fail(build, (struct source_location){0}, "out of memory");
}

void tai_build_put(struct build *build, struct buffer *buffer, const void *bytes, size_t size)
{
    if (size > 0 && !tai_buffer_append(buffer, bytes, size))
        fail_no_memory(build);
}

const char *tai_build_keep(struct build *build, struct buffer *buffer)
{
    if (!tai_buffer_append(buffer, "", 1) ||
        !tai_buffer_append(&build->blocks, (const void *)&buffer->bytes, sizeof(void *))) {
        fail_no_memory(build);
        tai_buffer_free(buffer);
        return "";
    }
    const char *text = (const char *)buffer->bytes;
    *buffer = (struct buffer){0};
    return text;
}

const char *tai_build_copy(struct build *build, struct span text)
{
    struct buffer copy = {0};
    tai_build_put(build, &copy, text.bytes, text.size);
    return tai_build_keep(build, &copy);
}

const char *tai_build_format(struct build *build, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    struct buffer text = {0};
    if (size < 0 || !tai_buffer_reserve(&text, (size_t)size + 1)) {
        fail_no_memory(build);
        return "";
    }
    va_start(arguments, format);
    text.size = (size_t)vsnprintf((char *)text.bytes, (size_t)size + 1, format, arguments);
    va_end(arguments);
    return tai_build_keep(build, &text);
}

bool tai_strings_contain(const struct buffer *list, const char *text)
{
    for (size_t i = 0; i < string_count(list); i++)
        if (strcmp(string_items(list)[i], text) == 0)
            return true;
    return false;
}

bool tai_build_add_unique(struct build *build, struct buffer *list, const char *text)
{
    if (tai_strings_contain(list, text))
        return false;
    tai_build_put(build, list, (const void *)&text, sizeof text);
    return !build->has_failed;
}
