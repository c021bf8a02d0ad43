/*
 * Writes type expressions, and the helper types that they use.
 */
#include "types.h"

#include "../target.h"
#include "names.h"

/* tsc runs out of stack long before a description runs out of depth. */
enum { MAX_DEPTH = 32 };

/* Written inline, these unions would double in size with each level of nesting. */
static const struct {
    const char *name;
    const char *definition;
} helpers[HELPER_COUNT] = {
    [HELPER_AWAITABLE] = {"Awaitable", NULL},
    [HELPER_INT64] = {"Int64", NULL},
    [HELPER_REFERENCE] = {"Reference", NULL},
    [HELPER_REMOTE] = {"Remote", NULL},
    [HELPER_SOURCE] = {"Source", NULL},
    [HELPER_SPORE] = {"Spore", NULL},
    [HELPER_STREAM] = {"Stream", NULL},
    [HELPER_DICTIONARY] = {"DictionaryInit", "<V> = Record<string, V> | ReadonlyMap<string, V>"},
    [HELPER_ENUM_MAP] = {"EnumMapInit",
                         "<K extends string, V> = Partial<Record<K, V>> | ReadonlyMap<K, V>"},
    [HELPER_SET] = {"SetInit", "<T> = readonly T[] | ReadonlySet<T>"},
};

void put_helper(struct module *module, enum helper helper)
{
    module->uses[helper] = true;
    fputs(helpers[helper].name, module->out);
}

void put_preamble(FILE *out, const struct module *module)
{
    size_t imports = 0;
    for (size_t i = 0; i < HELPER_COUNT; i++)
        if (module->uses[i] && !helpers[i].definition)
            fprintf(out, "%s%s", imports++ ? ", " : "import type { ", helpers[i].name);
    fputs(imports ? " } from \"tellask\";\n" : "", out);
    for (size_t i = 0; i < HELPER_COUNT; i++)
        if (module->uses[i] && helpers[i].definition)
            fprintf(out, "\nexport type %s%s;\n", helpers[i].name, helpers[i].definition);
}

void put_symbol(struct module *module, struct symbol *symbol, enum direction direction)
{
    fputs(symbol->identifier, module->out);
    if (direction == RECEIVED || symbol->kind == SYMBOL_ENUM || symbol->kind == SYMBOL_ODD)
        return;
    fputs(symbol->kind == SYMBOL_INTERFACE ? "Handler" : "Init", module->out);
    if (symbol->is_sent)
        return;
    symbol->is_sent = true;
    *(module->last_sent ? &module->last_sent->next_sent : &module->first_sent) = symbol;
    module->last_sent = symbol;
}

static void put_scalar(struct module *module, const ta_value *type)
{
    static const char *const scalars[][2] = {
        {"void", "void"},      {"bool", "boolean"},  {"int8", "number"},   {"int16", "number"},
        {"int32", "number"},   {"uint8", "number"},  {"uint16", "number"}, {"uint32", "number"},
        {"float", "number"},   {"double", "number"}, {"string", "string"}, {"bytes", "Uint8Array"},
        {"timestamp", "Date"}, {NULL, "unknown"}};
    size_t i = 0;
    while (scalars[i][0] && !is_string(type, scalars[i][0]))
        i++;
    if (is_string(type, "int64") || is_string(type, "uint64"))
        put_helper(module, HELPER_INT64);
    else if (is_string(type, "spore"))
        put_helper(module, HELPER_SPORE);
    else
        fputs(scalars[i][1], module->out);
}

/* `key` may be NULL. */
static void put_arguments(struct module *module, const ta_value *key, const ta_value *item,
                          enum direction direction)
{
    fputc('<', module->out);
    if (key) {
        put_ts_type(module, key, direction);
        fputs(", ", module->out);
    }
    put_ts_type(module, item, direction);
    fputc('>', module->out);
}

static void put_map(struct module *module, const ta_value *type, enum direction direction)
{
    static const ta_value missing = {0};
    const ta_value *key = ta_find(type, "key") ? ta_find(type, "key") : &missing;
    const struct symbol *named =
        key->count == 1 ? find_type(&module->symbols, ta_find(key, "type")) : NULL;
    bool by_enum = named && named->kind == SYMBOL_ENUM && module->depth < MAX_DEPTH;
    bool by_string = is_string(key, "string") && module->depth < MAX_DEPTH;
    if (!by_enum && !by_string)
        fputs(direction == SENT ? "ReadonlyMap" : "Map", module->out);
    else if (direction == SENT)
        put_helper(module, by_enum ? HELPER_ENUM_MAP : HELPER_DICTIONARY);
    else
        fputs(by_enum ? "Partial<Record" : "Record", module->out);
    put_arguments(module, by_string && direction == SENT ? NULL : key, ta_find(type, "map"),
                  direction);
    fputs(by_enum && direction == RECEIVED ? ">" : "", module->out);
}

static bool is_reference(const ta_value *type)
{
    return is_string(type, "ref") || ta_find(type, "ref");
}

/* Returns the item type of an optional or a pointer, or NULL for any other type. */
static const ta_value *held_by(const ta_value *type)
{
    const ta_value *held = ta_find(type, "optional");
    return held ? held : ta_find(type, "pointer");
}

static void put_array(struct module *module, const ta_value *item, enum direction direction)
{
    bool is_compound =
        is_reference(item) || held_by(item) || (direction == SENT && ta_find(item, "list"));
    fputs(direction == SENT ? "readonly " : "", module->out);
    fputs(is_compound ? "(" : "", module->out);
    put_ts_type(module, item, direction);
    fputs(is_compound ? ")[]" : "[]", module->out);
}

/*
 * A sent reference is typed as Reference, which has none of the actor's methods. With Remote, tsc
 * would not infer the parameters of an inline handler.
 */
static void put_reference(struct module *module, const ta_value *type, enum direction direction)
{
    struct symbol *interface = find_interface(&module->symbols, ta_find(type, "ref"));
    if (!interface && direction == SENT) {
        fputs("object", module->out);
        return;
    }
    put_helper(module, direction == SENT ? HELPER_REFERENCE : HELPER_REMOTE);
    fprintf(module->out, "<%s>", interface ? interface->identifier : "unknown");
    if (direction == RECEIVED)
        return;
    fputs(" | ", module->out);
    put_symbol(module, interface, SENT);
    if (interface->sole_method) {
        fprintf(module->out, " | %sHandler[", interface->identifier);
        put_literal(module->out, interface->sole_method);
        fputc(']', module->out);
    }
}

static void put_present(struct module *module, const ta_value *type, enum direction direction)
{
    struct symbol *named = find_type(&module->symbols, ta_find(type, "type"));
    if (is_reference(type)) {
        put_reference(module, type, direction);
    } else if (named) {
        put_symbol(module, named, direction);
    } else if (ta_find(type, "list")) {
        put_array(module, ta_find(type, "list"), direction);
    } else if (ta_find(type, "set") && direction == RECEIVED) {
        put_array(module, ta_find(type, "set"), direction);
    } else if (ta_find(type, "set")) {
        put_helper(module, HELPER_SET);
        put_arguments(module, NULL, ta_find(type, "set"), direction);
    } else if (ta_find(type, "stream")) {
        put_helper(module, direction == SENT ? HELPER_SOURCE : HELPER_STREAM);
        put_arguments(module, NULL, ta_find(type, "stream"), direction);
    } else if (ta_find(type, "map")) {
        put_map(module, type, direction);
    } else {
        put_scalar(module, type);
    }
}

void put_ts_type(struct module *module, const ta_value *type, enum direction direction)
{
    bool may_be_null = held_by(type) || is_reference(type);
    while (held_by(type))
        type = held_by(type);
    module->depth++;
    put_present(module, module->depth <= MAX_DEPTH ? type : NULL, direction);
    module->depth--;
    fputs(may_be_null ? " | null" : "", module->out);
}

void put_ts_result(struct module *module, const ta_value *type)
{
    if (is_reference(type))
        put_reference(module, type, RECEIVED);
    else
        put_ts_type(module, type, RECEIVED);
}
