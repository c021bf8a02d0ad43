/*
 * Growing the walk's stack, and formatting its levels as the path in an error.
 */
#include "value/walk.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <tellask/heap.h>

/* A long path shows only this many levels at each end. */
enum { SHOWN_LEVELS = 6 };

bool tai_walk_grow(struct walk *walk)
{
    if (walk->depth >= size_add(walk->max_depth, walk->unseen + walk->afters)) {
        tai_error_set(walk->error, TA_ELIMIT, "nested more than %zu deep (limit max_depth)",
                      walk->max_depth);
        return false;
    }
    if (walk->depth < walk->capacity)
        return true;

    size_t capacity = size_multiply(walk->capacity, 2);
    struct level *levels = ta_alloc(size_multiply(capacity, sizeof *levels));
    if (!levels) {
        tai_error_no_memory(walk->error);
        return false;
    }
    memcpy(levels, walk->levels, walk->depth * sizeof *levels);
    if (walk->levels != walk->first)
        ta_free(walk->levels);
    walk->levels = levels;
    walk->capacity = capacity;
    walk->stop = size_min(capacity, walk->max_depth);
    return true;
}

void tai_walk_shrink(struct walk *walk)
{
    size_t unseen = walk->unseen;
    ta_free(walk->levels);
    walk_init(walk, walk->max_depth, walk->error);
    walk->unseen = unseen;
}

struct path {
    char text[256];
    size_t size;
};

PRINTF(2, 3) static void add(struct path *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path->text + path->size, sizeof path->text - path->size, format, arguments);
    va_end(arguments);
    path->size = strlen(path->text);
}

static void add_field(struct path *path, const ta_field *field)
{
    add(path, "%s%s", path->size > 0 ? "." : "", field ? field->name : "(unknown field)");
}

static void add_dynamic_key(struct path *path, const ta_value *key, size_t entry)
{
    if (key->kind == TA_STRING)
        add(path, "[%s]", tai_quote(key->as.string, key->count).text);
    else if (key->kind == TA_INT)
        add(path, "[%" PRId64 "]", key->as.integer);
    else
        add(path, "[entry %zu]", entry);
}

static void add_typed_key(struct path *path, const struct level *level, size_t entry)
{
    const ta_type *type = level->type->item;
    ta_str key = NULL;
    if (type->fields[0].type->kind == TA_KIND_STRING)
        memcpy((void *)&key, level->base + entry * type->size, sizeof key);
    if (key)
        add(path, "[%s]", tai_quote(key, strlen(key)).text);
    else
        add(path, "[entry %zu]", entry);
}

static void add_level(struct path *path, const struct level *level)
{
    if (level->index == 0)
        return;
    size_t at = level->index - 1;
    const ta_pair *pairs = (const ta_pair *)(void *)level->base;

    if (level->form == FORM_FIELDS)
        add_field(path, &level->type->fields[at]);
    else if (level->form == FORM_NAMED)
        add_field(path, level->field);
    else if (level->form == FORM_LIST || level->form == FORM_ITEMS || level->form == FORM_LINKS)
        add(path, "[%zu]", at);
    else if (level->form == FORM_RECORD)
        add_dynamic_key(path, &pairs[at].key, at);
    else if (at % 2 == 0)
        add(path, "[key of entry %zu]", at / 2);
    else if (level->form == FORM_PAIRS)
        add_dynamic_key(path, &pairs[at / 2].key, at / 2);
    else
        add_typed_key(path, level, at / 2);
}

static void locate_argument(const struct level *level, struct error *error)
{
    if (level->index == 0)
        return;
    if (level->form == FORM_ITEMS) {
        tai_error_prefix(error, "argument %zu", level->index);
        return;
    }
    const ta_field *fields = level->type->fields;
    const ta_field *field = level->form == FORM_NAMED ? level->field : &fields[level->index - 1];
    if (field)
        tai_error_prefix(error, "argument %zu (%s)", (size_t)(field - fields) + 1, field->name);
}

void tai_walk_locate(const struct walk *walk)
{
    if (walk->depth == 0)
        return;
    const struct level *root = &walk->levels[0];
    bool in_call =
        (root->type->flags & TA_FLAG_ARGUMENTS) || (walk->unseen > 0 && root->form == FORM_ITEMS);

    struct path path = {"", 0};
    size_t shown = 0;
    size_t count = walk->depth - walk->afters;
    for (size_t i = 0; i < walk->depth; i++) {
        if (walk->levels[i].form == FORM_AFTER || (shown++ == 0 && in_call))
            continue;
        if (shown <= SHOWN_LEVELS || shown + SHOWN_LEVELS > count)
            add_level(&path, &walk->levels[i]);
        else if (shown == SHOWN_LEVELS + 1)
            add(&path, "...");
    }
    if (path.size > 0)
        tai_error_prefix(walk->error, "%s", path.text);
    if (in_call)
        locate_argument(root, walk->error);
}
