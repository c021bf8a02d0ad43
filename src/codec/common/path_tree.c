/*
 * Builds the path tree, and spells each key as fastjson reads it.
 */
#include "codec/common/path_tree.h"

#include "codec/common/number.h"

/* Reserves room for a node's text. `finish` then commits it. */
static uint8_t *make_room(struct trail *trail, size_t size)
{
    bool has_room = tai_buffer_reserve(&trail->steps, sizeof(struct trail_step)) &&
                    tai_buffer_reserve(&trail->text, size);
    return has_room ? trail->text.bytes + trail->text.size : NULL;
}

static size_t finish(struct trail *trail, size_t parent, const uint8_t *end)
{
    size_t at = trail->text.size;
    trail->text.size = (size_t)(end - trail->text.bytes);
    struct trail_step step = {parent, at, trail->text.size - at, 0};
    if (parent > 0) {
        step.size += trail_step(trail, parent)->size;
        step.depth = trail_step(trail, parent)->depth + 1;
    }
    tai_buffer_append(&trail->steps, &step, sizeof step);
    return buffer_count(&trail->steps, struct trail_step);
}

static uint8_t *put(uint8_t *out, const char *text)
{
    return (uint8_t *)memcpy(out, text, strlen(text)) + strlen(text);
}

size_t tai_trail_begin(struct trail *trail, const char *root)
{
    uint8_t *out = make_room(trail, strlen(root));
    return out ? finish(trail, 0, put(out, root)) : 0;
}

size_t tai_trail_add_index(struct trail *trail, size_t parent, size_t index)
{
    uint8_t *out = make_room(trail, NUMBER_ROOM);
    return out ? finish(trail, parent, put(number_put_uint(put(out, "["), index), "]")) : 0;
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
size_t tai_trail_add_key(struct trail *trail, size_t parent, const uint8_t *key, size_t size)
{
    const uint8_t *end = key + size - 1;
    bool is_word = size > 2;
    bool is_awkward = false;
    for (const uint8_t *in = ++key; in < end; in++) {
        is_word &= is_ordinary(*in);
        is_awkward |= *in == '/' || *in == '[' || *in == ']';
    }
    bool quoted = !is_word && !is_awkward;
    uint8_t *out = make_room(trail, size_add(size_multiply(size, 3), 8));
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
    return finish(trail, parent, put(out, quoted ? "']" : ""));
}

uint8_t *tai_trail_put(const struct trail *trail, size_t number, uint8_t *out)
{
    size_t size = trail_step(trail, number)->size;
    while (number > 0) {
        const struct trail_step *step = trail_step(trail, number);
        size_t before = step->parent > 0 ? trail_step(trail, step->parent)->size : 0;
        memcpy(out + before, trail->text.bytes + step->at, step->size - before);
        number = step->parent;
    }
    return out + size;
}

void tai_trail_free(struct trail *trail)
{
    tai_buffer_free(&trail->steps);
    tai_buffer_free(&trail->text);
    trail->written = 0;
}
