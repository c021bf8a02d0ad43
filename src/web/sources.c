/*
 * Reads source files from the resource path, for a build.
 *
 * - Every file that is looked up is recorded as a dependency, even if it is missing.
 */
#include "base/text.h"
#include "utf16/utf16.h"
#include "web/build.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_SOURCE_BYTES (1024 * MIB)

/* From cmake/script.cmake. */
extern const unsigned char tai_script_plain[];
extern const size_t tai_script_plain_size;

struct span tai_client_script(void)
{
    return (struct span){tai_script_plain, tai_script_plain_size};
}

bool tai_is_client_script(const char *path)
{
    const char *slash = strrchr(path, '/');
    return strcmp(slash ? slash + 1 : path, "tellask.js") == 0 && tai_script_plain_size > 0;
}

unsigned tai_lines_in(const char *text, size_t size)
{
    unsigned count = 0;
    for (size_t i = 0; i < size; i++)
        count += text[i] == '\n';
    return count;
}

void tai_build_find(struct build *build, struct resource *found, const char *path)
{
    tai_resource_find(found, build->config->folders, path);
    dependency seen = {tai_build_copy(build, span_of(path)), found->info.stamp};
    tai_build_put(build, &build->dependencies, &seen, sizeof seen);
}

struct span tai_build_read(struct build *build, const char *path, struct source_location from)
{
    struct resource found;
    struct buffer bytes = {0};
    tai_build_find(build, &found, path);
    if (found.info.kind == FILE_NONE && tai_is_client_script(path))
        return tai_client_script();
    if (found.is_refused)
        tai_build_fail(build, from, "%s leads out of the resource path, or to a dotfile", path);
    if (found.info.kind != FILE_REGULAR)
        tai_build_fail(build, from, "%s is not a file on the resource path", path);
    int problem = build->has_failed ? 0
                  : found.info.size > MAX_SOURCE_BYTES
                      ? EFBIG
                      : tai_file_read(found.real, found.info.stamp, 0, SIZE_MAX, &bytes);
    if (problem)
        tai_build_fail(build, from, "%s cannot be read: %s", path,
                       problem == ESTALE ? "it is being changed" : strerror(problem));
    size_t size = bytes.size;
    const char *kept = tai_build_keep(build, &bytes);
    return (struct span){kept, build->has_failed ? 0 : size};
}

/*
 * Malformed input ends the text with a byte that is not UTF-8, so that the caller reports its line.
 * That byte is 0xed for half of a surrogate pair, and 0xff for an odd last byte.
 */
static struct span from_utf16(struct build *build, const char *path, const char *encoding,
                              struct span bytes)
{
    struct buffer text = {0};
    if (!tai_buffer_reserve(&text, UTF16_MAX_OUTPUT(bytes.size) + 1)) {
        tai_build_fail(build, (struct source_location){0}, "out of memory");
        return span_of("");
    }
    struct utf16_result result = utf16_to_utf8(encoding, bytes.bytes, bytes.size, text.bytes);
    text.size = result.written;
    if (result.status == UTF16_NO_CONVERTER)
        tai_build_fail(build, (struct source_location){0}, "%s is " UTF16_NO_CONVERTER_TEXT, path);
    else if (result.status != UTF16_DONE)
        build_add(build, &text, bytes.size - result.read == 1 ? "\xff" : "\xed");
    size_t size = text.size;
    const char *kept = tai_build_keep(build, &text);
    return (struct span){kept, build->has_failed ? 0 : size};
}

const char *tai_build_read_text(struct build *build, const char *path, struct source_location from)
{
    struct span bytes = tai_build_read(build, path, from);
    const char *encoding = utf16_encoding(bytes.bytes, bytes.size);
    if (encoding)
        bytes = from_utf16(build, path, encoding, span_from(bytes, UTF16_MARK_BYTES));
    while (bytes.size >= 3 && memcmp(bytes.bytes, "\xef\xbb\xbf", 3) == 0)
        bytes = span_from(bytes, 3);

    const char *in = span_text(bytes);
    size_t valid = tai_utf8_valid_prefix(in, bytes.size);
    size_t plain = strnlen(in, bytes.size);
    struct source_location location = {path, 1 + tai_lines_in(in, size_min(valid, plain))};
    if (plain < bytes.size && plain <= valid)
        tai_build_fail(build, location,
                       "there is a zero byte, as in UTF-16 without its byte-order mark; save the "
                       "file as UTF-8");
    if (valid < bytes.size)
        tai_build_fail(build, location, "the byte 0x%02x is not UTF-8; save the file as UTF-8",
                       (uint8_t)in[valid]);

    struct buffer text = {0};
    for (const char *end = in + bytes.size; in < end && !build->has_failed;) {
        const char *stop = memchr(in, '\r', (size_t)(end - in));
        tai_build_put(build, &text, in, (size_t)((stop ? stop : end) - in));
        in = stop ? stop + 1 : end;
        if (stop && (in == end || *in != '\n'))
            build_add(build, &text, "\n");
    }
    return tai_build_keep(build, &text);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void tai_build_list_folder(struct build *build, const char *folder, struct buffer *names)
{
    struct buffer all = {0};
    for (size_t i = 0; i < build->config->folders.count; i++) {
        struct resource found;
        tai_resource_find_in(&found, build->config->folders, i, folder);
        int problem = found.info.kind == FILE_FOLDER ? tai_folder_list(found.real, &all) : 0;
        if (problem)
            tai_build_fail(build, (struct source_location){0}, "the folder /%s cannot be read: %s",
                           folder, strerror(problem));
    }
    size_t size = all.size;
    const char *first = tai_build_keep(build, &all);
    for (const char *name = first; !build->has_failed && name < first + size;
         name += strlen(name) + 1)
        tai_build_put(build, names, (const void *)&name, sizeof name);
    if (string_count(names) == 0)
        return;
    const char **items = string_items(names);
    size_t kept = 1;
    qsort((void *)items, string_count(names), sizeof *items, by_name);
    for (size_t i = 1; i < string_count(names); i++)
        if (strcmp(items[i], items[kept - 1]) != 0)
            items[kept++] = items[i];
    names->size = kept * sizeof *items;
}
