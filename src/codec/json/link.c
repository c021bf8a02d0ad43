/*
 * Linking a JSON tree: each reference becomes a link to the value that its path leads to.
 *
 * - A path may lead forward, and through other references.
 * - A large object's keys are sorted the first time that a path passes through it, so no choice of
 *   keys makes this slow.
 */
#include "base/sort.h"
#include "codec/common/coerce.h"
#include "codec/common/path.h"
#include "codec/json/read.h"

#include <tellask/heap.h>
#include <tellask/value.h>

enum { SMALL_OBJECT = 8 };

struct linker {
    struct decoder *decoder;
    const struct tree *tree;
    struct buffer paths;   /* all references, in the order of the text */
    struct buffer waiting; /* a stack of references, each waiting for the next */
    struct table indexes;  /* maps an object's pairs to their index in `sorted` */
    struct buffer sorted;
    struct buffer name;
};

static bool append(struct linker *linker, struct buffer *buffer, const void *pointer)
{
    return tai_buffer_append(buffer, (const void *)&pointer, sizeof pointer) ||
           tai_decoder_no_memory(linker->decoder, 0);
}

static bool refuse(struct linker *linker, const struct json_path *path, const char *what)
{
    struct decoder *decoder = linker->decoder;
    return tai_decoder_refuse(decoder, TA_EFORMAT, "the reference %s, which ends at %s, %s",
                              tai_quote(path->text, path->size).text,
                              tai_json_place(decoder, decoder->start + path->offset).text, what);
}

/* A level's source is its container. */
static bool visit(struct linker *linker, struct walk *walk, ta_value *node)
{
    if (node->kind == TOKEN_PATH) {
        struct json_path *path = (struct json_path *)node->as.bytes;
        path->node = node;
        for (size_t i = 0; i < 2 && i < walk->depth; i++)
            path->holders[i] = (ta_value *)walk->levels[walk->depth - 1 - i].source;
        return append(linker, &linker->paths, path);
    }
    if (node->kind < TA_LIST)
        return true;
    struct level *level = walk_push(walk, node->kind == TA_LIST ? FORM_ITEMS : FORM_RECORD,
                                    ta_typeof(ta_value), node->as.items, node->count);
    if (level)
        level->source = node;
    return level != NULL;
}

static bool gather(struct linker *linker)
{
    struct walk walk;
    walk_init(&walk, SIZE_MAX, linker->decoder->walk.error);
    bool going = visit(linker, &walk, linker->tree->top);
    while (going && walk.depth > 0) {
        const ta_type *type;
        struct level *level = walk_top(&walk);
        if (level->index < level->count)
            going = visit(linker, &walk, (ta_value *)(void *)level_next(level, &type));
        else
            walk.depth--;
    }
    walk_finish(&walk);
    return going;
}

static int order_keys(void *context, const void *left, const void *right)
{
    (void)context;
    const ta_value *a = left;
    const ta_value *b = right;
    return bytes_order(a->as.string, a->count, b->as.string, b->count);
}

static const void **sorted_pairs(struct linker *linker, const ta_value *object)
{
    const size_t *known = table_find(&linker->indexes, (uintptr_t)object->as.pairs);
    if (known)
        return buffer_items(&linker->sorted, const void **)[*known];
    size_t place = buffer_count(&linker->sorted, void *);
    if (!decoder_charge(linker->decoder, (size_t)object->count * 2 * sizeof(void *)))
        return NULL;
    const void **sorted =
        tai_sort(object->as.pairs, object->count, sizeof(ta_pair), order_keys, NULL);
    if (!sorted || !append(linker, &linker->sorted, (const void *)sorted)) {
        ta_free((void *)sorted);
        return tai_decoder_no_memory(linker->decoder, 0);
    }
    return tai_table_set(&linker->indexes, (uintptr_t)object->as.pairs, place)
               ? sorted
               : tai_decoder_no_memory(linker->decoder, 0);
}

/* Finds a pair with this key. Returns the number of matches, at most 2, or -1 on an error. */
static int find_pair(struct linker *linker, const ta_value *object, ta_value key,
                     const ta_pair **pair)
{
    int found = 0;
    if (object->count <= SMALL_OBJECT) {
        for (size_t i = 0; i < object->count && found < 2; i++)
            if (order_keys(NULL, &object->as.pairs[i], &key) == 0) {
                *pair = &object->as.pairs[i];
                found++;
            }
        return found;
    }
    const void **sorted = sorted_pairs(linker, object);
    if (!sorted)
        return -1;
    size_t low = 0;
    for (size_t high = object->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (order_keys(NULL, sorted[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < object->count && found < 2 && order_keys(NULL, sorted[low], &key) == 0; found++)
        *pair = sorted[low++];
    return found;
}

static bool step_into_object(struct linker *linker, struct json_path *path, struct path_step step)
{
    if (!tai_buffer_reserve(&linker->name, step.size + 1))
        return tai_decoder_no_memory(linker->decoder, 0);
    char *name = (char *)linker->name.bytes;
    size_t size = 0;
    for (size_t i = 0; i < step.size; i++) {
        i += step.text[i] == '\\';
        name[size++] = step.text[i];
    }
    const ta_pair *pair = NULL;
    int found = find_pair(linker, path->reached, ta_text(name, size), &pair);
    if (found < 0)
        return false;
    if (found != 1)
        return refuse(linker, path,
                      found ? "leads through a key that comes twice" : "leads nowhere");
    path->reached = (ta_value *)&pair->value;
    return true;
}

static bool take_step(struct linker *linker, struct json_path *path)
{
    struct path_step step;
    path->rest = tai_path_step(path->rest, path->text + path->size, &step);
    const ta_value *from = path->reached;
    if (from->kind == TA_DICT)
        return step_into_object(linker, path, step);
    uint64_t index = step.is_index ? 0 : UINT64_MAX;
    for (size_t i = 0; i < step.size && index <= UINT32_MAX; i++)
        index = index * 10 + (uint64_t)(step.text[i] - '0');
    if (from->kind != TA_LIST || index >= from->count)
        return refuse(linker, path, "leads nowhere");
    path->reached = (ta_value *)&from->as.items[index];
    return true;
}

/* A path may start at the tree's top, or at the top of the longer text that contains the tree. */
static bool begin(struct linker *linker, struct json_path *path)
{
    const char *root = linker->tree->root ? linker->tree->root : "$";
    size_t size = strlen(root);
    if (*path->text != '$') {
        path->reached = path->holders[*path->text == '.'];
        size = path->size;
    } else {
        bool has_root = path->size >= size && memcmp(path->text, root, size) == 0 &&
                        (path->size == size || path->text[size] == '.' || path->text[size] == '[');
        path->reached = linker->tree->top;
        size = has_root ? size : 1;
    }
    path->rest = path->text + size;
    return path->reached ? append(linker, &linker->waiting, path)
                         : refuse(linker, path, "leads nowhere");
}

static bool resolve(struct linker *linker, struct json_path *first)
{
    bool going = begin(linker, first);
    while (going && linker->waiting.size > 0) {
        size_t count = buffer_count(&linker->waiting, struct json_path *);
        struct json_path *path = buffer_items(&linker->waiting, struct json_path *)[count - 1];
        path->reached = (ta_value *)tree_follow(path->reached);
        if (path->reached->kind == TOKEN_PATH) {
            struct json_path *other = (struct json_path *)path->reached->as.bytes;
            going =
                other->rest ? refuse(linker, path, "leads only to itself") : begin(linker, other);
        } else if (path->rest < path->text + path->size) {
            going = take_step(linker, path);
        } else {
            path->reached->is_shared = true;
            *path->node = (ta_value){.kind = TOKEN_LINK, .as.items = path->reached};
            linker->waiting.size -= sizeof(struct json_path *);
        }
    }
    return going;
}

bool tai_json_link(struct decoder *decoder, const struct tree *tree)
{
    struct linker linker = {.decoder = decoder, .tree = tree};
    bool going = gather(&linker);
    struct json_path **paths = buffer_items(&linker.paths, struct json_path *);
    for (size_t i = 0; going && i < buffer_count(&linker.paths, struct json_path *); i++)
        going = paths[i]->rest || resolve(&linker, paths[i]);

    for (size_t i = 0; i < buffer_count(&linker.sorted, void *); i++)
        ta_free(buffer_items(&linker.sorted, void *)[i]);
    tai_buffer_free(&linker.paths);
    tai_buffer_free(&linker.waiting);
    tai_buffer_free(&linker.sorted);
    tai_buffer_free(&linker.name);
    tai_table_free(&linker.indexes);
    return going;
}
