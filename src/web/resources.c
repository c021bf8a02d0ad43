/*
 * Validates paths and looks them up on the resource path.
 *
 * - No lookup may leave the site's folders or reach a dotfile, even through a symbolic link.
 */
#include "web/resources.h"

#include "base/text.h"
#include "http/fields.h"

#include <stdio.h>

bool tai_path_is_servable(const char *path)
{
    for (const char *c = path; *c; c++) {
        bool begins_part = c == path || c[-1] == '/';
        if ((begins_part && (*c == '.' || *c == '/')) || *c == '\\' || (uint8_t)*c < ' ')
            return false;
    }
    size_t size = strlen(path);
    return tai_utf8_valid_prefix(path, size) == size;
}

bool tai_path_of_url(char path[PATH_BYTES], struct span url)
{
    const char *in = span_text(url);
    size_t size = 0;
    for (size_t i = 0; i < url.size; i++) {
        char c = in[i];
        if (c == '%' && i + 2 < url.size && text_hex_digit(in[i + 1]) >= 0 &&
            text_hex_digit(in[i + 2]) >= 0) {
            c = (char)(text_hex_digit(in[i + 1]) * 16 + text_hex_digit(in[i + 2]));
            i += 2;
            if (c == '/')
                return false;
        }
        /* Leave room for a folder's path and for the name of an index file. */
        if (c == '\0' || size == PATH_BYTES / 2)
            return false;
        path[size++] = c;
    }
    path[size] = '\0';
    return tai_path_is_servable(path);
}

bool tai_path_has_ending(const char *path, const char *ending)
{
    struct span whole = span_of(path);
    size_t size = strlen(ending);
    return whole.size >= size && span_is(span_from(whole, whole.size - size), ending);
}

static bool is_inside(const char *real, const char *folder)
{
    size_t size = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(real, folder, size) == 0 &&
           (real[size] == '\0' || (real[size] == '/' && tai_path_is_servable(real + size + 1)));
}

void tai_resource_find_in(struct resource *found, folder_list folders, size_t index,
                          const char *path)
{
    char joined[PATH_BYTES];
    found->info = (struct file_info){0};
    found->is_refused = !tai_path_is_servable(path);
    if (found->is_refused ||
        snprintf(joined, sizeof joined, "%s/%s", folders.items[index], path) >=
            (int)sizeof joined ||
        tai_file_real_path(joined, found->real) != 0)
        return;
    found->is_refused = true;
    for (size_t i = 0; i < folders.count; i++)
        found->is_refused &= !is_inside(found->real, folders.items[i]);
    if (!found->is_refused)
        found->info = tai_file_info(found->real);
}

void tai_resource_find(struct resource *found, folder_list folders, const char *path)
{
    bool was_refused = false;
    found->info = (struct file_info){0};
    for (size_t i = 0; i < folders.count && found->info.kind == FILE_NONE; i++) {
        tai_resource_find_in(found, folders, i, path);
        was_refused |= found->is_refused;
    }
    found->is_refused = was_refused && found->info.kind == FILE_NONE;
}
