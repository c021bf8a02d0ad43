/*
 * Coercions for containers, pointers, variants and handles. scalars.c has those for scalars.
 *
 * - The general readers of both formats and of trees all use this file, so they agree on every
 *   result and error.
 */
#include "codec/common/coerce.h"

#include "value/compare.h"
#include "value/custom.h"

#include <tellask/value.h>

static bool open_level(struct decoder *decoder, enum form form, const ta_type *type,
                       const void *base, size_t count, const void *source)
{
    struct level *level = walk_push(&decoder->walk, form, type, base, count);
    if (unlikely(!level))
        return false;
    level->source = source;
    level->field = NULL;
    return true;
}

/* Allocates a container's items. An empty container still gets a unique address. */
static void *alloc_items(struct decoder *decoder, size_t children, size_t count, size_t item_size)
{
    if (unlikely(children > decoder->items_left)) {
        tai_decoder_refuse(decoder, TA_EFORMAT,
                           "a list or map claims %zu items, more than its message can hold", count);
        tai_decoder_locate_token(decoder);
        return NULL;
    }
    decoder->items_left -= children;
    return decoder_alloc(decoder, size_max(size_multiply(count, item_size), 1));
}

static bool keep_string(struct decoder *decoder, ta_value *value)
{
    size_t size = value->count;
    char *copy = decoder_alloc(decoder, size + 1);
    if (unlikely(!copy))
        return false;
    bool plain = text_copy_is_plain(copy, value->as.string, size);
    copy[size] = '\0';
    value->as.string = copy;
    return likely(plain) || tai_decoder_check_text(decoder, copy, size, false);
}

static bool keep_bytes(struct decoder *decoder, ta_value *value)
{
    void *copy = decoder_alloc(decoder, (size_t)value->count + 1);
    if (copy)
        value->as.bytes = memcpy(copy, value->as.bytes, value->count);
    return copy != NULL;
}

/* Dynamic values. */

static bool open_record(struct decoder *decoder, ta_value *value)
{
    const struct shape *shape = value->as.bytes;
    ta_pair *pairs = alloc_items(decoder, shape->count, shape->count, sizeof *pairs);
    if (!pairs)
        return false;
    for (size_t i = 0; i < shape->count; i++) {
        pairs[i].key = shape->names->as.items[i];
        if (!keep_string(decoder, &pairs[i].key))
            return false;
    }
    *value = ta_dict(pairs, shape->count);
    return open_level(decoder, FORM_RECORD, ta_typeof(ta_value), pairs, shape->count, NULL);
}

bool tai_coerce_dynamic(struct decoder *decoder, ta_value *value)
{
    if (value->kind < TA_STRING || value->kind == TOKEN_LINK)
        return true;
    if (value->kind == TA_STRING)
        return keep_string(decoder, value);
    if (value->kind < TA_LIST)
        return keep_bytes(decoder, value);
    if (value->kind == TOKEN_SHAPED)
        return open_record(decoder, value);

    bool is_list = value->kind == TA_LIST;
    size_t children = is_list ? value->count : size_multiply(value->count, 2);
    const void *source = value->as.items;
    value->as.items =
        alloc_items(decoder, children, value->count, is_list ? sizeof *value : sizeof(ta_pair));
    return value->as.items && open_level(decoder, is_list ? FORM_ITEMS : FORM_PAIRS,
                                         ta_typeof(ta_value), value->as.items, children, source);
}

/* Unwanted MessagePack is still read, so that malformed input is found. */
static bool skip(struct decoder *decoder, ta_value token)
{
    return decoder->from_tree || decoder->from_text || tai_coerce_dynamic(decoder, &token);
}

/* Shared nodes of a tree. */

static bool is_wrapper(const ta_type *type)
{
    return type->kind == TA_KIND_OPTIONAL ||
           (type->kind >= TA_KIND_POINTER && type->kind <= TA_KIND_ANY);
}

static bool clashes(const ta_type *one, const ta_type *other)
{
    return !is_wrapper(one) && !is_wrapper(other) && !tai_type_same(one, other);
}

/* Returns the entry for this node as `type`, or as a dynamic value if `type` is NULL. */
static struct identity *shared_entry(struct decoder *decoder, const ta_value *node,
                                     const ta_type *type)
{
    struct identity key = identity_of_target(node, type);
    const struct identity *conflict =
        type ? tai_identities_find_conflict(&decoder->made, &key, clashes) : NULL;
    if (conflict) {
        tai_decoder_refuse(decoder, TA_ETYPE,
                           "a reference has the wrong type: one value would be both %s and %s",
                           conflict->type->name, type->name);
        return NULL;
    }
    size_t count = decoder->made.count;
    size_t index = tai_identities_add(&decoder->made, &key);
    if (index == SIZE_MAX)
        return tai_decoder_no_memory(decoder, 0);
    return index < count || decoder_charge(decoder, IDENTITY_BYTES)
               ? identities_at(&decoder->made, index)
               : NULL;
}

static bool check_classes_inside(struct decoder *decoder, const ta_value *token)
{
    for (size_t i = 0; token->kind == TA_DICT && i < token->count; i++) {
        const ta_value *name = tree_follow(&token->as.pairs[i].value);
        if (token_is_class_key(tree_follow(&token->as.pairs[i].key)) && token_is_text(name) &&
            !tai_filter_check_chosen(decoder->filter, name->as.bytes, name->count, NULL,
                                     decoder->walk.error))
            return false;
    }
    return true;
}

static bool coerce_any(struct decoder *decoder, const ta_value *token, ta_value *value)
{
    *value = *token;
    if (token->kind < TA_LIST) {
        value->is_shared = false;
        return tai_coerce_dynamic(decoder, value);
    }
    struct identity *made = token->is_shared ? shared_entry(decoder, token, NULL) : NULL;
    if (token->is_shared && (!made || made->repeated)) {
        value->as.uinteger = made ? made->value : 0;
        return made != NULL;
    }
    if (unlikely(filter_has_rules(decoder->filter))) {
        decoder->needs_tree = !decoder->from_tree;
        if (decoder->needs_tree || !check_classes_inside(decoder, token))
            return false;
    }
    if (decoder->from_text)
        return decoder->source->read_dynamic(decoder, value);
    bool is_coerced = tai_coerce_dynamic(decoder, value);
    if (made)
        made->value = (uintptr_t)value->as.items;
    return is_coerced;
}

static bool may_build(struct decoder *decoder, const ta_type *type)
{
    return likely(!decoder->filter->deny) || type->kind != TA_KIND_STRUCT ||
           (type->flags & TA_FLAG_ARGUMENTS) ||
           tai_filter_check_declared(decoder->filter, type, decoder->walk.error);
}

static bool coerce_target(struct decoder *decoder, const ta_type *type, const ta_value *token,
                          void *pointer)
{
    store_pointer(pointer, NULL);
    if (token->kind == TA_NIL)
        return true;
    struct identity *made = token->is_shared ? shared_entry(decoder, token, type) : NULL;
    if (token->is_shared && (!made || made->value)) {
        memcpy(pointer, made ? &made->value : &(size_t){0}, sizeof made->value);
        return made != NULL;
    }
    void *target = may_build(decoder, type) ? decoder_alloc(decoder, type->size) : NULL;
    if (!target)
        return false;
    if (made)
        made->value = (uintptr_t)target;
    store_pointer(pointer, target);
    return tai_coerce(decoder, type, token, target);
}

/* Structs. A FORM_NAMED level's `mark` has a bit for each field that has been read. */

bool tai_coerce_missing(struct decoder *decoder, const ta_type *type, void *base, uint64_t seen)
{
    for (size_t i = 0; i < type->count; i++) {
        const ta_field *field = &type->fields[i];
        if (seen >> i & 1)
            continue;
        if ((type->flags & TA_FLAG_ARGUMENTS) && !field->fallback)
            return tai_decoder_refuse(decoder, TA_ETYPE, "argument %zu (%s) is missing", i + 1,
                                      field->name);
        if (field->flags & TA_FLAG_REQUIRED)
            return tai_decoder_refuse(decoder, TA_ETYPE, "the required field %s of %s is missing",
                                      field->name, type->name);
        tai_field_default(field, base);
    }
    return true;
}

static bool open_arguments(struct decoder *decoder, const ta_type *type, const ta_value *token,
                           void *value)
{
    size_t count = token->count;
    if (count > type->count)
        return tai_decoder_refuse(decoder, TA_ETYPE, "expected %u argument%s, got %zu", type->count,
                                  type->count == 1 ? "" : "s", count);
    if (count < type->count &&
        !tai_coerce_missing(decoder, type, value, ((uint64_t)1 << count) - 1))
        return false;
    return open_level(decoder, FORM_FIELDS, type, value, count, token->as.items);
}

/* A reference's target may have been written as another struct, so its "@type" is checked. */
static bool is_of_class(struct decoder *decoder, const ta_type *type, const ta_value *token)
{
    ta_value name = ta_nil();
    if (!tree_find_class(decoder, token, &name))
        return false;
    return !token_is_text(&name) || tai_type_is_named(type, name.as.bytes, name.count) ||
           tai_type_field(type, CLASS_KEY, strlen(CLASS_KEY)) ||
           tai_decoder_refuse(decoder, TA_ETYPE,
                              "a reference has the wrong type: expected %s, got %s", type->name,
                              tai_quote(name.as.bytes, name.count).text);
}

static bool open_struct(struct decoder *decoder, const ta_type *type, const ta_value *token,
                        void *value)
{
    bool is_call = type->flags & TA_FLAG_ARGUMENTS;
    if (token->kind == TA_LIST && is_call)
        return open_arguments(decoder, type, token, value);
    if (token->kind == TA_NIL && is_call)
        return tai_coerce_missing(decoder, type, value, 0);
    if (token->kind == TA_STRING && (type->flags & TA_FLAG_SPORE))
        return may_build(decoder, type) && tai_coerce_missing(decoder, type, value, 1) &&
               tai_coerce(decoder, type->fields[0].type, token, value);
    if (token->kind != TA_DICT && token->kind != TOKEN_SHAPED)
        return tai_decoder_mismatch(decoder, type, token);
    if (!may_build(decoder, type) || (token->is_shared && (!shared_entry(decoder, token, type) ||
                                                           !is_of_class(decoder, type, token))))
        return false;
    if (type->flags & TA_FLAG_PARTIAL)
        memset(value, 0, type->size);

    if (token->kind == TA_DICT)
        return open_level(decoder, FORM_NAMED, type, value, token->count, token->as.pairs);
    struct shape *shape = (struct shape *)token->as.bytes;
    return open_level(decoder, shape_matches(shape, type) ? FORM_FIELDS : FORM_NAMED, type, value,
                      shape->count, shape);
}

/* Fields mostly come in the order declared, so the one after the last is tried first. */
static const ta_field *field_for(const struct level *level, const ta_value *key)
{
    const ta_type *type = level->type;
    const ta_field *guess = level->field ? level->field + 1 : type->fields;
    if (likely(guess < type->fields + type->count && guess->name_size == key->count &&
               bytes_equal(guess->name, key->as.bytes, key->count)))
        return guess;
    return tai_type_field(type, key->as.bytes, key->count);
}

bool tai_coerce_key(struct decoder *decoder, struct level *level, const ta_value *key)
{
    const ta_type *type = level->type;
    if (unlikely(!token_is_text(key))) {
        decoder->walk.depth--;
        tai_decoder_mismatch(decoder, ta_typeof(ta_str), key);
        return !tai_error_prefix(decoder->walk.error, "a key of %s", type->name);
    }
    level->field = field_for(level, key);
    level->index++;
    if (likely(level->field)) {
        level->mark |= (uint64_t)1 << (level->field - type->fields);
        return true;
    }
    bool is_call = type->flags & TA_FLAG_ARGUMENTS;
    if (is_call || ((type->flags & TA_FLAG_STRICT) && !token_is_class_key(key))) {
        decoder->walk.depth--;
        return tai_decoder_refuse(decoder, TA_ETYPE, "%s has no %s %s", type->name,
                                  is_call ? "parameter" : "field",
                                  tai_quote(key->as.bytes, key->count).text);
    }
    return skip(decoder, *key);
}

/* Structs that the input chooses by name. */

static bool find_class(struct decoder *decoder, const ta_type *type, const ta_value *token,
                       ta_value *name)
{
    *name = ta_nil();
    if (token->kind != TA_DICT && token->kind != TOKEN_SHAPED)
        return tai_decoder_mismatch(decoder, type, token);
    if (!decoder->source->find_class(decoder, token, name))
        return false;
    return token_is_text(name) ||
           tai_decoder_refuse(decoder, TA_ETYPE, "expected the name of a type under \"@type\"");
}

static const ta_field *alternative_named(const ta_type *type, const ta_value *name)
{
    const ta_field *found = NULL;
    for (const ta_field *field = type->fields; field < type->fields + type->count; field++) {
        const ta_type *held = type_behind(field->type);
        if (text_is(name->as.bytes, name->count, held->name))
            return field;
        if (!found && tai_type_is_named(held, name->as.bytes, name->count))
            found = field;
    }
    return found;
}

static bool coerce_variant(struct decoder *decoder, const ta_type *type, const ta_value *token,
                           char *value)
{
    ta_value name;
    memset(value, 0, type->size);
    if (token->kind == TA_NIL || !find_class(decoder, type, token, &name))
        return token->kind == TA_NIL;
    const ta_field *field = alternative_named(type, &name);
    if (!field && (type->flags & TA_FLAG_TOLERANT))
        return skip(decoder, *token);
    const ta_type *held = field ? type_behind(field->type) : NULL;
    struct error *error = decoder->walk.error;
    if (!tai_filter_check_chosen(decoder->filter, name.as.bytes, name.count, held, error))
        return false;
    if (!field)
        return tai_decoder_refuse(decoder, TA_ETYPE, "the variant %s has no alternative %s",
                                  type->name, tai_quote(name.as.bytes, name.count).text);
    store_le32(value, (uint32_t)(field - type->fields) + 1);
    return tai_type_check_class(held, error) &&
           tai_coerce(decoder, field->type, token, value + field->offset);
}

static bool coerce_object(struct decoder *decoder, const ta_type *type, const ta_value *token,
                          ta_object *object)
{
    ta_value name;
    *object = (ta_object){NULL, NULL};
    if (token->kind == TA_NIL || !find_class(decoder, type, token, &name))
        return token->kind == TA_NIL;
    if (decoder->unreached && !tai_filter_reach(decoder->filter, decoder->unreached))
        return tai_decoder_no_memory(decoder, 0);
    decoder->unreached = NULL;
    object->type =
        tai_filter_choose(decoder->filter, name.as.bytes, name.count, decoder->walk.error);
    return object->type && coerce_target(decoder, object->type, token, &object->value);
}

/* Sequences. */

/* A map may also come as a list of its entries. */
static bool open_sequence(struct decoder *decoder, const ta_type *type, const ta_value *token,
                          void *value)
{
    bool in_pairs = token->kind == TA_DICT && type->kind == TA_KIND_MAP;
    if (!in_pairs && token->kind != TA_LIST)
        return tai_decoder_mismatch(decoder, type, token);
    if (token->count > 0 && type->kind != TA_KIND_MAP && !may_build(decoder, type->item))
        return false;
    if (decoder->from_text)
        return open_level(decoder, in_pairs ? FORM_MAP : FORM_LIST, type, NULL, 0, value);

    size_t children = size_multiply(token->count, in_pairs ? 2 : 1);
    struct sequence sequence = {alloc_items(decoder, children, token->count, type->item->size),
                                token->count};
    memcpy(value, &sequence, sizeof sequence);
    bool must_be_unique = type->kind != TA_KIND_LIST && token->count > 1;
    return sequence.items &&
           (!must_be_unique || walk_push_after(&decoder->walk, type, value, NULL)) &&
           open_level(decoder, in_pairs ? FORM_MAP : FORM_LIST, type, sequence.items, children,
                      token->as.items);
}

static bool open_array(struct decoder *decoder, const ta_type *type, const ta_value *token,
                       void *value)
{
    if (token->kind != TA_LIST)
        return tai_decoder_mismatch(decoder, type, token);
    if (token->count != array_length(type))
        return tai_decoder_refuse(decoder, TA_ETYPE, "expected a list of %zu items, got %u",
                                  array_length(type), token->count);
    return open_level(decoder, FORM_LIST, type, value, token->count, token->as.items);
}

static bool open_custom(struct decoder *decoder, const ta_type *type, const ta_value *token,
                        void *value)
{
    void *packed = decoder_alloc(decoder, type->item->size);
    return packed && walk_push_after(&decoder->walk, type, value, packed) &&
           tai_coerce(decoder, type->item, token, packed);
}

struct placeholder {
    ta_type type;
    union {
        ta_value map;
        struct sequence items;
    } as;
};

/* A reference or a stream is first read into a placeholder. */
static bool open_handle(struct decoder *decoder, const ta_type *type, const ta_value *token,
                        void *value)
{
    store_le64(value, 0);
    if (!decoder->handle_codec)
        return tai_decoder_store(decoder, type, token, value);
    if (token->kind == TA_NIL)
        return true;
    bool is_list = token->kind == TA_LIST && type->kind == TA_KIND_STREAM;
    if (!is_list && (token->kind != TA_DICT || token->count != 1))
        return tai_decoder_mismatch(decoder, type, token);
    struct placeholder *placeholder = decoder_alloc(decoder, sizeof *placeholder);
    if (!placeholder || !walk_push_after(&decoder->walk, type, value, placeholder))
        return false;
    placeholder->type = is_list ? list_type_of(type->item) : *ta_typeof(ta_value);
    return tai_coerce(decoder, &placeholder->type, token, &placeholder->as);
}

static bool coerce_handle(struct decoder *decoder, const struct level *level)
{
    const struct placeholder *placeholder = level->source;
    struct handle_codec *handle_codec = decoder->handle_codec;
    ta_handle *handle = (ta_handle *)(void *)level->base;
    if (placeholder->type.kind == TA_KIND_LIST)
        return handle_codec->fill(handle_codec, level->type, placeholder->as.items, handle,
                                  decoder->walk.error);
    const ta_value *number = ta_find(&placeholder->as.map, handle_key(level->type));
    if (!number || number->kind != TA_INT || number->as.uinteger >= UINT32_MAX)
        return tai_decoder_refuse(decoder, TA_ETYPE, "expected {\"%s\": its number}",
                                  handle_key(level->type));
    return handle_codec->get(handle_codec, level->type, (uint32_t)number->as.uinteger, handle,
                             decoder->walk.error);
}

/* It recurses only through wrapper types, so the declarations bound its depth. */
bool tai_coerce(struct decoder *decoder, const ta_type *type, const ta_value *token, void *value)
{
    switch (type->kind) {
    case TA_KIND_VOID:
        return skip(decoder, *token);
    case TA_KIND_OPTIONAL:
        if (token->kind == TA_NIL)
            return memset(value, 0, type->size);
        *optional_flag(type, value) = true;
        return tai_coerce(decoder, type->item, token, value);
    case TA_KIND_LIST:
    case TA_KIND_SET:
    case TA_KIND_MAP:
        return open_sequence(decoder, type, token, value);
    case TA_KIND_ARRAY:
        return open_array(decoder, type, token, value);
    case TA_KIND_STRUCT:
        return open_struct(decoder, type, token, value);
    case TA_KIND_POINTER:
        return coerce_target(decoder, type->item, token, value);
    case TA_KIND_VARIANT:
        return coerce_variant(decoder, type, token, value);
    case TA_KIND_OBJECT:
        return coerce_object(decoder, type, token, value);
    case TA_KIND_CUSTOM:
        return open_custom(decoder, type, token, value);
    case TA_KIND_ANY:
        return coerce_any(decoder, token, value);
    case TA_KIND_REF:
    case TA_KIND_STREAM:
        return open_handle(decoder, type, token, value);
    default:
        return tai_decoder_store(decoder, type, token, value);
    }
}

static void *allocate(void *decoder, size_t size)
{
    return decoder_alloc(decoder, size);
}

bool tai_coerce_level(struct decoder *decoder)
{
    const struct level *level = walk_pop(&decoder->walk);
    const ta_type *type = level->type;
    if (level->form == FORM_NAMED)
        return type->count == 0 || level->mark == UINT64_MAX >> (64 - type->count) ||
               tai_coerce_missing(decoder, type, level->base, level->mark);
    if (level->form != FORM_AFTER)
        return true;
    if (type->kind == TA_KIND_REF || type->kind == TA_KIND_STREAM)
        return coerce_handle(decoder, level);
    if (type->kind != TA_KIND_CUSTOM)
        return tai_compare_check_unique(type, sequence_of(level->base), NULL, decoder->walk.error);
    return tai_custom_unpack(type, level->source, level->base, (ta_space){allocate, decoder, false},
                             decoder->walk.error);
}
