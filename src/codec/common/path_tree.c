/*
 * Builds the path tree, and spells each key as fastjson reads it.
 */
#include "codec/common/path_tree.h"

#include "codec/common/number.h"

/* Reserves room for a node's text. `finish` then commits it. */
static uint8_t *make_room(struct path_tree *paths, size_t size)
{
    bool has_room = tai_buffer_reserve(&paths->steps, sizeof(struct path_node)) &&
                    tai_buffer_reserve(&paths->text, size);
    return has_room ? paths->text.bytes + paths->text.size : NULL;
}

static size_t finish(struct path_tree *paths, size_t parent, const uint8_t *end)
{
    size_t at = paths->text.size;
    paths->text.size = (size_t)(end - paths->text.bytes);
    struct path_node step = {parent, at, paths->text.size - at, 0};
    if (parent > 0) {
        step.size += path_tree_node(paths, parent)->size;
        step.depth = path_tree_node(paths, parent)->depth + 1;
    }
    tai_buffer_append(&paths->steps, &step, sizeof step);
    return buffer_count(&paths->steps, struct path_node);
}

static uint8_t *put(uint8_t *out, const char *text)
{
    return (uint8_t *)memcpy(out, text, strlen(text)) + strlen(text);
}

size_t tai_path_tree_begin(struct path_tree *paths, const char *root)
{
    uint8_t *out = make_room(paths, strlen(root));
    return out ? finish(paths, 0, put(out, root)) : 0;
}

size_t tai_path_tree_add_index(struct path_tree *paths, size_t parent, size_t index)
{
    uint8_t *out = make_room(paths, NUMBER_ROOM);
    return out ? finish(paths, parent, put(number_put_uint(put(out, "["), index), "]")) : 0;
}

static bool is_ordinary(uint8_t c)
{
    return c >= 0x80 || c == '_' || (c >= '0' && c <= '9') ||
           ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/*
 * An unusual key goes in quotes. fastjson misreads slashes and brackets there, so a key that has
 * them gets a backslash before each unusual character instead.
 */
size_t tai_path_tree_add_key(struct path_tree *paths, size_t parent, const uint8_t *key,
                             size_t size)
{
    const uint8_t *end = key + size - 1;
    bool is_word = size > 2;
    bool is_awkward = false;
    for (const uint8_t *in = ++key; in < end; in++) {
        is_word &= is_ordinary(*in);
        is_awkward |= *in == '/' || *in == '[' || *in == ']';
    }
    bool quoted = !is_word && !is_awkward;
    uint8_t *out = make_room(paths, size_add(size_multiply(size, 3), 8));
    if (!out)
        return 0;
    out = put(out, quoted ? "['" : ".");
    while (key < end) {
        bool is_escape = *key == '\\';
        if (quoted ? *key == '\'' || (is_escape && key[1] == '\\') : !is_ordinary(*key))
            out = put(out, "\\\\");
        *out++ = *key++;
        if (is_escape)
            *out++ = *key++;
    }
    return finish(paths, parent, put(out, quoted ? "']" : ""));
}

uint8_t *tai_path_tree_put(const struct path_tree *paths, size_t number, uint8_t *out)
{
    size_t size = path_tree_node(paths, number)->size;
    while (number > 0) {
        const struct path_node *step = path_tree_node(paths, number);
        size_t before = step->parent > 0 ? path_tree_node(paths, step->parent)->size : 0;
        memcpy(out + before, paths->text.bytes + step->at, step->size - before);
        number = step->parent;
    }
    return out + size;
}

void tai_path_tree_free(struct path_tree *paths)
{
    tai_buffer_free(&paths->steps);
    tai_buffer_free(&paths->text);
    paths->written = 0;
}
