/*
 * Scans an encoded value beside its type, to find what is unknown or to build a tree.
 *
 * - It must resolve names as the decoder does (codec/common/coerce.c).
 * - It does not recurse. Without a tree, it allocates only the walk of a deep value.
 */
#include "durable/unknown_tree.h"

#include "base/siphash.h"
#include "base/text.h"
#include "codec/common/tree.h"
#include "codec/msgpack/format.h"
#include "durable/unknown_fields.h"
#include "value/type.h"
#include "value/walk.h"

/* A level's `base` is its container's node, if any. Its `mark` is 1 for a variant's struct. */
struct unknown_scanner {
    const uint8_t *in;
    const uint8_t *end;
    struct arena *arena; /* NULL to build no tree, and to stop at the first unknown value */
    bool has_unknown;
    struct walk walk;
};

/* Digests. */

static struct unknown_digest digest_of(const void *bytes, size_t size)
{
    return (struct unknown_digest){{siphash_bytes(siphash_keyed(0, 0), bytes, size),
                                    siphash_bytes(siphash_keyed(0, 1), bytes, size)}};
}

static struct unknown_digest digest_of_pair(struct unknown_digest one, struct unknown_digest other)
{
    struct unknown_digest both[] = {one, other};
    return digest_of(both, sizeof both);
}

static struct unknown_digest digest_of_children(const struct unknown_node *node)
{
    bool has_keys = node->is_map && node->type->kind != TA_KIND_STRUCT;
    bool is_ordered = !has_keys && node->type->kind != TA_KIND_SET;
    struct unknown_digest all = {{node->count, node->is_map}};
    for (size_t i = 0; i < node->count; i += 1 + has_keys) {
        struct unknown_digest child = node->children[i].digest;
        if (has_keys)
            child = digest_of_pair(child, node->children[i + 1].digest);
        if (is_ordered) {
            all = digest_of_pair(all, child);
        } else {
            all.halves[0] += child.halves[0];
            all.halves[1] += child.halves[1];
        }
    }
    return digest_of(&all, sizeof all);
}

/* Tokens. */

static bool refuse(struct unknown_scanner *scanner)
{
    return !tai_error_set(scanner->walk.error, TA_EFORMAT, "the state is not valid MessagePack");
}

static bool read_token(struct unknown_scanner *scanner, ta_value *token)
{
    scanner->in = tai_msgpack_get(scanner->in, scanner->end, token);
    return scanner->in || refuse(scanner);
}

static bool skip_values(struct unknown_scanner *scanner, uint64_t count)
{
    struct scan scan = {0, count};
    size_t size = (size_t)(scanner->end - scanner->in);
    if (tai_msgpack_scan(&scan, scanner->in, size, size, scanner->walk.error) != TA_OK)
        return refuse(scanner);
    scanner->in += scan.size;
    return true;
}

/* Types. */

static bool is_enum_value(const ta_type *type, const ta_value *token)
{
    for (size_t i = 0; token->kind == TA_INT && i < type->count; i++)
        if (type->fields[i].offset == token->as.integer)
            return true;
    return token_is_text(token) && tai_type_field(type, token->as.bytes, token->count);
}

/* Returns NULL if the name is unknown. A name takes precedence over an alias. */
static const ta_type *alternative_named(const ta_type *variant, const ta_value *name)
{
    const ta_type *found = NULL;
    for (size_t i = 0; token_is_text(name) && i < variant->count; i++) {
        const ta_type *held = variant->fields[i].type;
        if (text_is(name->as.bytes, name->count, held->name))
            return held;
        if (!found && tai_type_is_named(held, name->as.bytes, name->count))
            found = held;
    }
    return found;
}

/* Looks ahead for "@type" in a map of `count` entries. The encoder writes that key first. */
static bool choose_alternative(struct unknown_scanner *scanner, size_t count, const ta_type **type)
{
    const uint8_t *start = scanner->in;
    ta_value name = {0};
    for (bool is_found = false; !is_found && count > 0; count--) {
        ta_value key;
        if (!read_token(scanner, &key))
            return false;
        is_found = token_is_class_key(&key);
        if (!(is_found ? read_token(scanner, &name) : skip_values(scanner, 1)))
            return false;
    }
    scanner->in = start;
    *type = alternative_named(*type, &name);
    return true;
}

/* Whether a container's children need to be looked at one by one. */
static bool is_worth_entering(const struct unknown_scanner *scanner, const ta_type *type,
                              bool is_map)
{
    switch (type->kind) {
    case TA_KIND_STRUCT:
        return is_map;
    case TA_KIND_MAP:
        return true;
    case TA_KIND_SET:
        return !is_map;
    case TA_KIND_LIST:
    case TA_KIND_ARRAY:
        return !is_map && type->item->kind >= TA_KIND_ENUM;
    default:
        return type->kind == TA_KIND_ANY && scanner->arena; /* only for its digest */
    }
}

/* Values. */

static bool enter(struct unknown_scanner *scanner, struct unknown_node *node, size_t count,
                  bool is_alternative)
{
    bool is_struct = node->type->kind == TA_KIND_STRUCT;
    if (count > (size_t)(scanner->end - scanner->in) >> node->is_map)
        return refuse(scanner);
    node->count = count << (node->is_map && !is_struct);
    if (scanner->arena) {
        node->children =
            arena_alloc(scanner->arena, size_multiply(node->count, sizeof *node->children));
        if (!node->children)
            return !tai_error_no_memory(scanner->walk.error);
    }
    enum form form = is_struct ? FORM_NAMED : node->is_map ? FORM_MAP : FORM_LIST;
    struct level *level =
        walk_push(&scanner->walk, form, node->type, scanner->arena ? node : NULL, node->count);
    if (level)
        level->mark = is_alternative;
    return level != NULL;
}

/* Completes a node of a tree, once all its bytes have been read. */
static void complete(const struct unknown_scanner *scanner, struct unknown_node *node)
{
    node->bytes.size = (size_t)(scanner->in - (const uint8_t *)node->bytes.bytes);
    node->digest =
        node->count > 0 ? digest_of_children(node) : digest_of(node->bytes.bytes, node->bytes.size);
    node->has_unknown = !node->type;
    for (size_t i = 0; i < node->count; i++)
        node->has_unknown |= node->children[i].has_unknown;
}

/* Reads a whole value, or enters it. `node->type` must be its declared type, or NULL. */
static bool read_value(struct unknown_scanner *scanner, struct unknown_node *node)
{
    ta_value token;
    node->bytes.bytes = scanner->in;
    if (!read_token(scanner, &token))
        return false;
    node->is_map = token.kind == TA_DICT;

    const ta_type *type = node->type;
    while (type && type->kind == TA_KIND_OPTIONAL && token.kind != TA_NIL)
        type = type->item;
    bool is_alternative = type && type->kind == TA_KIND_VARIANT && node->is_map;
    if (is_alternative && !choose_alternative(scanner, token.count, &type))
        return false;
    if (type && type->kind == TA_KIND_ENUM && (type->flags & TA_FLAG_TOLERANT) &&
        !is_enum_value(type, &token))
        type = NULL;
    node->type = type;
    scanner->has_unknown |= !type;

    if (token.kind >= TA_LIST && token.count > 0) {
        if (type && is_worth_entering(scanner, type, node->is_map))
            return enter(scanner, node, token.count, is_alternative);
        if (!skip_values(scanner, (uint64_t)token.count << node->is_map))
            return false;
    }
    if (scanner->arena)
        complete(scanner, node);
    return true;
}

static bool read_name(struct unknown_scanner *scanner, const struct level *level,
                      struct unknown_node *node)
{
    const uint8_t *start = scanner->in;
    ta_value key;
    if (!read_token(scanner, &key))
        return false;
    if (!token_is_text(&key))
        return refuse(scanner);
    node->name = (struct span){start, (size_t)(scanner->in - start)};
    node->field = tai_type_field(level->type, key.as.bytes, key.count);
    if (node->field)
        node->type = node->field->type;
    else if (level->mark && token_is_class_key(&key))
        node->type = ta_typeof(ta_str);
    return true;
}

static bool read_child(struct unknown_scanner *scanner, struct level *level,
                       struct unknown_node *node)
{
    const ta_type *type = level->type;
    size_t index = level->index++;
    *node = (struct unknown_node){0};
    if (type->kind == TA_KIND_ANY)
        node->type = type;
    else if (level->form == FORM_LIST)
        node->type = type->item;
    else if (level->form == FORM_MAP)
        node->type = type->item->fields[index % 2].type;
    else if (!read_name(scanner, level, node))
        return false;
    return read_value(scanner, node);
}

int tai_unknown_tree_read(const ta_type *type, struct span bytes, struct arena *arena,
                          struct unknown_node *root, struct error *error)
{
    struct unknown_scanner scanner = {.in = bytes.bytes, .arena = arena};
    struct walk *walk = &scanner.walk;
    scanner.end = scanner.in + bytes.size;
    walk_init(walk, SIZE_MAX, error);

    *root = (struct unknown_node){.type = type};
    bool is_read = read_value(&scanner, root);
    while (is_read && walk->depth > 0 && (arena || !scanner.has_unknown)) {
        struct level *level = walk_top(walk);
        struct unknown_node *parent = (void *)level->base;
        struct unknown_node unkept;
        if (level->index < level->count) {
            is_read =
                read_child(&scanner, level, parent ? &parent->children[level->index] : &unkept);
            continue;
        }
        walk_pop(walk);
        if (parent)
            complete(&scanner, parent);
    }
    walk_finish(walk);
    root->has_unknown = scanner.has_unknown;
    return is_read ? TA_OK : error->view.code;
}

int tai_unknown_fields_find(const ta_type *type, struct span stored, bool *has_any,
                            struct error *error)
{
    struct unknown_node root;
    int status = tai_unknown_tree_read(type, stored, NULL, &root, error);
    *has_any = root.has_unknown;
    return status;
}
