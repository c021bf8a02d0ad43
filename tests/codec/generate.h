/*
 * Type tables and values that are made at run time, from a seed.
 */
#ifndef TESTS_CODEC_GENERATE_H
#define TESTS_CODEC_GENERATE_H

#include "base/slots.h"
#include "value/arena.h"
#include "value/type.h"
#include "value/walk.h"

#include <stdio.h>
#include <stdlib.h>
#include <tellask/tellask.h>

enum { MAX_STRUCTS = 64, MAX_TARGETS = 32 };

struct generator {
    uint64_t seed;
    struct arena memory;
    bool for_json;  /* names, text and numbers are also of the sorts that JSON treats apart */
    unsigned flaws; /* if not 0, one leaf in so many is one that cannot be written */
    size_t budget;  /* of containers' items, and of types */
    const ta_type *structs[MAX_STRUCTS + 1];
    size_t struct_count;
    bool has_dynamic; /* a type may be a ta_value, or be read as one */
    unsigned serial;
    ta_object targets[MAX_TARGETS];
    size_t target_count;
};

static inline uint64_t random_bits(struct generator *g)
{
    uint64_t bits = g->seed += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

static inline uint32_t below(struct generator *g, size_t bound)
{
    return (uint32_t)(random_bits(g) % bound);
}

static inline bool one_in(struct generator *g, size_t odds)
{
    return odds > 0 && below(g, odds) == 0;
}

static inline void *zeroed(struct generator *g, size_t size)
{
    return memset(arena_alloc(&g->memory, size + 1), 0, size + 1);
}

/* Types. */

static inline const char *make_name(struct generator *g, const char *package)
{
    char *name = zeroed(g, 80);
    int width = one_in(g, 6) ? (int)below(g, 40) : 0;
    static const char *const oddities[] = {"$", "\"", "\\", "é", " "};
    const char *odd = g->for_json && one_in(g, 24) ? oddities[below(g, count_of(oddities))] : "";
    snprintf(name, 64, "%s%s%c%0*u", package, odd, 'a' + below(g, 26), width, g->serial++);
    return name;
}

static inline ta_type *new_type(struct generator *g, ta_kind kind, size_t size, uint32_t flags,
                                const ta_type *item)
{
    ta_type *type = zeroed(g, sizeof *type);
    *type = (ta_type){.kind = (uint16_t)kind,
                      .flags = flags,
                      .size = (uint32_t)size,
                      .name = make_name(g, one_in(g, 4) ? "far." : "near."),
                      .item = item};
    return type;
}

static inline uint32_t inherited(const ta_type *type)
{
    return type->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES);
}

static inline ta_field *new_fields(struct generator *g, ta_type *type, uint32_t count)
{
    ta_field *fields = zeroed(g, count * sizeof *fields);
    for (size_t i = 0; i < count; i++) {
        fields[i].name = make_name(g, "");
        fields[i].name_size = (uint32_t)strlen(fields[i].name);
    }
    type->fields = fields;
    type->count = count;
    return fields;
}

static inline void place_field(ta_type *owner, ta_field *field, const ta_type *type)
{
    size_t alignment = size_min(type->size & -type->size, 8);
    field->type = type;
    field->offset = (int32_t)size_round_up(owner->size, alignment);
    owner->size = (uint32_t)field->offset + type->size;
    owner->flags |= inherited(type);
}

static inline const ta_type *make_type(struct generator *g, unsigned depth, const ta_type *outer);

static inline const ta_type *make_struct(struct generator *g, unsigned depth, uint32_t flags)
{
    static const uint32_t options[] = {TA_FLAG_STRICT, TA_FLAG_PARTIAL, TA_FLAG_SPORE};
    bool is_call = flags & TA_FLAG_ARGUMENTS;
    flags |= !is_call && one_in(g, 4) ? options[below(g, count_of(options))] : 0;
    ta_type *type = new_type(g, TA_KIND_STRUCT, 0, flags, NULL);
    uint32_t count = one_in(g, 16) ? 13 + below(g, 6) : one_in(g, 64) ? 64 : below(g, 6);
    ta_field *fields = new_fields(g, type, count + (count == 0 && (flags & TA_FLAG_SPORE)));
    for (size_t i = 0; i < type->count; i++) {
        bool is_code = i == 0 && (flags & TA_FLAG_SPORE);
        place_field(type, &fields[i],
                    is_code ? ta_typeof(ta_str) : make_type(g, depth, is_call ? NULL : type));
        fields[i].flags = one_in(g, 8) ? TA_FLAG_REQUIRED : 0;
    }
    type->size = (uint32_t)size_round_up(type->size + 1, 8);
    if (!is_call && g->struct_count < MAX_STRUCTS)
        g->structs[g->struct_count++] = type;
    return type;
}

static inline const ta_type *make_enum(struct generator *g)
{
    ta_type *type = new_type(g, TA_KIND_ENUM, 4, one_in(g, 4) ? TA_FLAG_TOLERANT : 0, NULL);
    ta_field *fields = new_fields(g, type, 1 + below(g, 5));
    for (size_t i = 0; i < type->count; i++)
        fields[i].offset = one_in(g, 4) ? (int32_t)below(g, 9) - 3 : (int32_t)i;
    return type;
}

static inline const ta_type *make_pointer(struct generator *g, const ta_type *target)
{
    return new_type(g, TA_KIND_POINTER, sizeof(void *), TA_FLAG_DEEP, target);
}

static inline const ta_type *make_variant(struct generator *g, unsigned depth)
{
    uint32_t flags = TA_FLAG_DEEP | (one_in(g, 4) ? TA_FLAG_TOLERANT : 0);
    ta_type *type = new_type(g, TA_KIND_VARIANT, 0, flags, NULL);
    ta_field *fields = new_fields(g, type, 1 + below(g, 3));
    for (size_t i = 0; i < type->count; i++) {
        const ta_type *held = make_struct(g, depth, 0);
        fields[i].type = one_in(g, 5) ? make_pointer(g, held) : held;
        fields[i].offset = 8;
        type->size = (uint32_t)size_max(type->size, 8 + held->size);
    }
    return type;
}

static inline const ta_type *make_map(struct generator *g, unsigned depth, const ta_type *outer)
{
    ta_type *entry = new_type(g, TA_KIND_STRUCT, 0, 0, NULL);
    ta_field *fields = new_fields(g, entry, 2);
    place_field(entry, &fields[0], one_in(g, 2) ? ta_typeof(ta_str) : make_type(g, depth, NULL));
    place_field(entry, &fields[1], make_type(g, depth, outer));
    entry->size = (uint32_t)size_round_up(entry->size, 8);
    return new_type(g, TA_KIND_MAP, sizeof(struct sequence), TA_FLAG_DEEP, entry);
}

static inline const char *repack(ta_space *space, const void *from, void *to)
{
    (void)space;
    store_le64(to, ~load_le64(from));
    return NULL;
}

static inline const ta_type *make_leaf(struct generator *g)
{
    static const ta_packing packing = {repack, repack};
    const ta_type *const built_in[] = {
        ta_typeof(bool),     ta_typeof(int8_t),  ta_typeof(int16_t),  ta_typeof(int32_t),
        ta_typeof(int64_t),  ta_typeof(uint8_t), ta_typeof(uint16_t), ta_typeof(uint32_t),
        ta_typeof(uint64_t), ta_typeof(float),   ta_typeof(double),   ta_typeof(double),
        ta_typeof(ta_str),   ta_typeof(ta_str),  ta_typeof(ta_str),   ta_typeof(ta_bytes),
        ta_typeof(ta_time)};
    ta_type *custom;
    switch (below(g, 40)) {
    case 0:
        g->has_dynamic = true;
        return ta_typeof(ta_value);
    case 1:
        return ta_typeof(ta_object);
    case 2:
        g->has_dynamic = true;
        return new_type(g, TA_KIND_REF, sizeof(ta_handle), TA_FLAG_HANDLES, NULL);
    case 3:
        custom = new_type(g, TA_KIND_CUSTOM, 8, TA_FLAG_DEEP, ta_typeof(int64_t));
        custom->packing = &packing;
        return custom;
    case 4:
    case 5:
        return new_type(g, TA_KIND_CHARS, 1 + below(g, 50), 0, NULL);
    case 6:
    case 7:
    case 8:
        return make_enum(g);
    default:
        return built_in[below(g, count_of(built_in))];
    }
}

/* `outer` is a struct that is not finished, to which a list or a pointer may lead back; or NULL. */
static inline const ta_type *make_type(struct generator *g, unsigned depth, const ta_type *outer)
{
    if (depth == 0 || g->budget == 0 || one_in(g, 2))
        return make_leaf(g);
    g->budget--;
    unsigned choice = below(g, 12);
    if (choice < 3)
        return make_struct(g, depth - 1, 0);
    if (choice < 5)
        return choice == 3 ? make_variant(g, depth - 1) : make_map(g, depth - 1, outer);
    const ta_type *item =
        choice >= 8 && outer && one_in(g, 3) ? outer : make_type(g, depth - 1, outer);
    if (choice < 7)
        return new_type(g, TA_KIND_OPTIONAL, size_round_up(item->size + 1, 8), inherited(item),
                        item);
    if (choice == 7)
        return new_type(g, TA_KIND_ARRAY, (size_t)item->size * (1 + below(g, 3)), inherited(item),
                        item);
    if (choice == 8)
        return make_pointer(g, item);
    return new_type(g, one_in(g, 4) ? TA_KIND_SET : TA_KIND_LIST, sizeof(struct sequence),
                    TA_FLAG_DEEP, item);
}

static inline const ta_type *make_top_type(struct generator *g)
{
    g->budget = 12;
    return one_in(g, 3) ? make_type(g, 4, NULL)
                        : make_struct(g, 4, one_in(g, 2) ? TA_FLAG_ARGUMENTS : 0);
}

/* Values. */

static inline char *make_text(struct generator *g, size_t most)
{
    static const char *const accents[] = {"é", "€", "\xf0\x9f\x8d\xb5"};
    size_t size = size_min(below(g, one_in(g, 16) ? 400 : g->for_json ? 56 : 40), most);
    size_t odds = one_in(g, 3) ? 1 + below(g, 12) : 0;
    char *text = (char *)zeroed(g, size + 16) + below(g, 16);
    bool has_letters = g->for_json && !one_in(g, 3);
    for (size_t at = 0; at < size;) {
        const char *accent = accents[below(g, count_of(accents))];
        if (one_in(g, odds) && at + strlen(accent) <= size)
            at = (size_t)(stpcpy(text + at, accent) - text);
        else
            text[at++] = (char)(has_letters ? 'a' + below(g, 26) : 1 + below(g, 127));
    }
    if (size > 0 && one_in(g, g->flaws))
        text[below(g, size)] = (char)(0x80 + below(g, 128));
    return text;
}

static inline uint64_t make_number(struct generator *g)
{
    uint64_t bits = random_bits(g);
    bits >>= below(g, 64);
    return one_in(g, 3) ? ~bits : bits;
}

static inline double make_double(struct generator *g, uint64_t number)
{
    static const double rare[] = {-0.0, 5e-324, 1e300, __builtin_inf(), -__builtin_inf()};
    if (g->for_json && one_in(g, 2))
        return one_in(g, 8) ? rare[below(g, count_of(rare))] : (double)(int32_t)number / 1000;
    return one_in(g, 12) ? (double)(number & 255) : (double)number / 3 + 0.1;
}

static inline ta_value make_dynamic(struct generator *g, unsigned depth)
{
    switch (below(g, depth > 0 ? 7 : 5)) {
    case 0:
        return ta_nil();
    case 1:
        return ta_int((int64_t)make_number(g));
    case 2:
        return ta_string(make_text(g, SIZE_MAX));
    case 3:
        return ta_binary("some bytes", below(g, 10));
    case 4:
        return ta_ext(84, "TA\1", below(g, 4));
    default: {
        ta_value *items = zeroed(g, 2 * sizeof *items);
        for (size_t i = 0; i < 2; i++)
            items[i] = make_dynamic(g, depth - 1);
        return one_in(g, 2) ? ta_array(items, 2) : ta_dict((const ta_pair *)(void *)items, 1);
    }
    }
}

static inline void make_value(struct generator *g, const ta_type *type, char *value);

static inline void *make_target(struct generator *g, const ta_type *type)
{
    for (size_t i = 0; i < g->target_count; i++)
        if (g->targets[i].type == type && one_in(g, 8))
            return g->targets[i].value;
    if (g->budget == 0 || one_in(g, 3))
        return NULL;
    g->budget--;
    char *target = zeroed(g, type->size);
    if (g->target_count < MAX_TARGETS)
        g->targets[g->target_count++] = (ta_object){type, target};
    make_value(g, type, target);
    return target;
}

static inline void make_sequence(struct generator *g, const ta_type *item, char *value)
{
    size_t count = size_min(below(g, one_in(g, 5) ? 70 : 4), g->budget);
    g->budget -= count;
    char *items = zeroed(g, count * item->size);
    for (size_t i = 0; i < count; i++)
        make_value(g, item, items + i * item->size);
    sequence_set(value, count > 0 ? items : NULL, count);
}

static inline void make_leaf_value(struct generator *g, const ta_type *type, char *value)
{
    uint64_t number = make_number(g);
    bool is_flawed = one_in(g, g->flaws);
    const char *text = type->kind >= TA_KIND_STRING
                           ? make_text(g, type->kind == TA_KIND_CHARS ? type->size - 1 : SIZE_MAX)
                           : "";
    if (type->kind == TA_KIND_BOOL)
        *value = (char)(number & 1);
    else if (type->kind == TA_KIND_FLOAT)
        *(float *)(void *)value = (float)number / 3;
    else if (type->kind == TA_KIND_DOUBLE)
        *(double *)(void *)value = make_double(g, number);
    else if (type->kind == TA_KIND_STRING)
        store_pointer(value, one_in(g, 16) ? NULL : text);
    else if (type->kind == TA_KIND_BYTES)
        *(ta_bytes *)(void *)value = (ta_bytes){*text ? text : NULL, strlen(text)};
    else if (type->kind == TA_KIND_TIME)
        *(ta_time *)(void *)value =
            (ta_time){(int64_t)number, is_flawed ? 1000000000 : below(g, 2) * below(g, 1000000000)};
    else if (type->kind == TA_KIND_CHARS && is_flawed)
        memset(value, 'x', type->size);
    else if (type->kind == TA_KIND_CHARS)
        memcpy(value, text, strlen(text));
    else if (type->kind == TA_KIND_ENUM)
        store_le32(value, is_flawed ? 99 : (uint32_t)type->fields[below(g, type->count)].offset);
    else
        memcpy(value, &number, type->size);
}

static inline ta_handle make_handle(struct generator *g)
{
    for (;;) {
        ta_handle handle = one_in(g, 256) ? 0 : random_bits(g);
        if (handle_is_counted(handle) || one_in(g, 64))
            return handle;
    }
}

/* `value` is all zeros. */
static inline void make_value(struct generator *g, const ta_type *type, char *value)
{
    uint32_t choice;
    switch (type->kind) {
    case TA_KIND_OPTIONAL:
        if ((*optional_flag(type, value) = !one_in(g, 3)))
            make_value(g, type->item, value);
        return;
    case TA_KIND_LIST:
    case TA_KIND_SET:
    case TA_KIND_MAP:
        make_sequence(g, type->item, value);
        return;
    case TA_KIND_ARRAY:
        for (size_t at = 0; at < type->size; at += type->item->size)
            make_value(g, type->item, value + at);
        return;
    case TA_KIND_STRUCT:
        for (size_t i = 0; i < type->count; i++)
            make_value(g, type->fields[i].type, value + type->fields[i].offset);
        return;
    case TA_KIND_POINTER:
        store_pointer(value, make_target(g, type->item));
        return;
    case TA_KIND_VARIANT:
        choice = below(g, type->count + 1);
        store_le32(value, one_in(g, g->flaws) ? 9 : choice);
        if (choice > 0)
            make_value(g, type->fields[choice - 1].type, value + type->fields[choice - 1].offset);
        return;
    case TA_KIND_OBJECT:
        type = g->structs[below(g, g->struct_count + 1)];
        *(ta_object *)(void *)value = (ta_object){type, type ? make_target(g, type) : NULL};
        return;
    case TA_KIND_ANY:
        *(ta_value *)(void *)value = make_dynamic(g, 2);
        return;
    case TA_KIND_REF:
        store_le64(value, make_handle(g));
        return;
    default:
        make_leaf_value(g, type, value);
    }
}

static inline void *make_top_value(struct generator *g, const ta_type *type)
{
    char *value = zeroed(g, type->size);
    g->budget = 150;
    g->target_count = 0;
    make_value(g, type, value);
    return value;
}

#endif
