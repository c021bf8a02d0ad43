/*
 * Builds the symbol table, and gives each symbol a unique identifier.
 */
#include "symbols.h"

#include "../target.h"
#include "names.h"

#include <search.h>
#include <stdlib.h>

enum { MAX_NAME_BYTES = 255 };

/* The identifiers that the module itself uses. */
static const char *const taken[] = {
    "Awaitable", "Date",        "DictionaryInit", "EnumMapInit", "Int64",     "Map",    "Partial",
    "Promise",   "ReadonlyMap", "ReadonlySet",    "Record",      "Reference", "Remote", "SetInit",
    "Source",    "Spore",       "Stream",         "Uint8Array",  NULL};

static int compare_names(const void *one, const void *other)
{
    const ta_value *a = one;
    const ta_value *b = other;
    if (a->count != b->count)
        return a->count < b->count ? -1 : 1;
    return memcmp(a->as.string, b->as.string, a->count);
}

static int compare_symbols(const void *one, const void *other)
{
    return compare_names(((const struct symbol *)one)->name, ((const struct symbol *)other)->name);
}

static int compare_identifiers(const void *one, const void *other)
{
    return strcmp(one, other);
}

/* Returns false if an equal key is already in the tree. */
static bool add(struct symbols *symbols, void **tree, const void *key,
                int (*compare)(const void *, const void *))
{
    if (tfind(key, tree, compare))
        return false;
    bool is_added = tsearch(key, tree, compare) != NULL;
    symbols->failed |= !is_added;
    return is_added;
}

static void leave_alone(void *key)
{
    (void)key;
}

const ta_value *name_of(const ta_value *member)
{
    const ta_value *name = ta_find(member, "name");
    return name && name->kind == TA_STRING ? name : NULL;
}

const ta_value *new_name_of(struct symbols *symbols, void **seen, const ta_value *member)
{
    const ta_value *name = name_of(member);
    return name && add(symbols, seen, name, compare_names) ? name : NULL;
}

void forget_names(void *seen)
{
    tdestroy(seen, leave_alone);
}

bool is_member(const ta_value *name)
{
    return name->count > 0 && name->count <= MAX_NAME_BYTES && name->as.string[0] != '$' &&
           !is_string(name, "then");
}

static bool claim(struct symbols *symbols, const char *stem, const char *suffix)
{
    char *identifier;
    if (asprintf(&identifier, "%s%s", stem, suffix) < 0) {
        symbols->failed = true;
        return false;
    }
    if (add(symbols, &symbols->identifiers, identifier, compare_identifiers))
        return true;
    free(identifier);
    return false;
}

/* No PascalCase name ends like a numbered one, so numbered names need not be reserved. */
static char *choose_identifier(struct symbols *symbols, const struct symbol *symbol)
{
    char *stem = pascal_case(symbol->name);
    if (!stem)
        return NULL;
    const char *suffix = symbol->kind == SYMBOL_INTERFACE ? "Handler" : "Init";
    if (strcmp(stem, "_") != 0 && claim(symbols, stem, "") && claim(symbols, stem, suffix))
        return stem;
    char *numbered;
    int size = asprintf(&numbered, "%s_%zu", stem, ++symbols->clashes);
    free(stem);
    return size < 0 ? NULL : numbered;
}

static bool all_have_names(ta_list(ta_value) members)
{
    for (size_t i = 0; i < members.count; i++)
        if (!name_of(&members.items[i]))
            return false;
    return true;
}

static struct symbol type_symbol(const ta_value *name, const ta_value *definition)
{
    const ta_value *kind = ta_find(definition, "kind");
    const ta_value *tag = name_of(definition);
    struct symbol symbol = {.name = name, .tag = tag && tag->count <= name->count ? tag : name};
    if (is_string(kind, "struct")) {
        symbol.members = list_under(definition, "fields");
        symbol.kind = SYMBOL_STRUCT;
    } else if (is_string(kind, "variant")) {
        symbol.members = list_under(definition, "alternatives");
        symbol.kind = SYMBOL_VARIANT;
    } else if (is_string(kind, "enum")) {
        symbol.members = list_under(definition, "values");
        symbol.kind = SYMBOL_ENUM;
    }
    if (symbol.members.count == 0 ||
        (symbol.kind == SYMBOL_ENUM && !all_have_names(symbol.members)))
        symbol.kind = SYMBOL_ODD;
    return symbol;
}

static struct symbol interface_symbol(const ta_value *name, const ta_value *definition)
{
    ta_list(ta_value) methods = list_under(definition, "methods");
    const ta_value *sole = methods.count == 1 ? name_of(methods.items) : NULL;
    return (struct symbol){.kind = SYMBOL_INTERFACE,
                           .name = name,
                           .members = methods,
                           .sole_method = sole && is_member(sole) ? sole : NULL};
}

static void define(struct symbols *symbols, void **tree, struct symbol fresh)
{
    struct symbol *symbol = &symbols->items[symbols->count];
    *symbol = fresh;
    if (fresh.name->kind != TA_STRING || !add(symbols, tree, symbol, compare_symbols))
        return;
    symbols->count++;
    symbol->identifier = choose_identifier(symbols, symbol);
    symbols->failed |= !symbol->identifier;
}

static ta_value dict_under(const ta_value *description, const char *key)
{
    const ta_value *dict = ta_find(description, key);
    return dict && dict->kind == TA_DICT ? *dict : ta_dict(NULL, 0);
}

void symbols_read(struct symbols *symbols, const ta_value *description)
{
    static const ta_value unnamed = {.kind = TA_STRING, .count = 3, .as.string = "Api"};
    ta_value interfaces = dict_under(description, "interfaces");
    ta_value types = dict_under(description, "types");
    *symbols = (struct symbols){
        .items = calloc((size_t)1 + interfaces.count + types.count, sizeof *symbols->items)};
    if (!symbols->items) {
        symbols->failed = true;
        return;
    }
    for (size_t i = 0; taken[i]; i++)
        claim(symbols, taken[i], "");

    const ta_value *name = name_of(description);
    define(symbols, &symbols->interfaces, interface_symbol(name ? name : &unnamed, description));
    for (size_t i = 0; i < interfaces.count; i++)
        define(symbols, &symbols->interfaces,
               interface_symbol(&interfaces.as.pairs[i].key, &interfaces.as.pairs[i].value));
    for (size_t i = 0; i < types.count; i++)
        define(symbols, &symbols->types,
               type_symbol(&types.as.pairs[i].key, &types.as.pairs[i].value));
}

void symbols_free(struct symbols *symbols)
{
    tdestroy(symbols->interfaces, leave_alone);
    tdestroy(symbols->types, leave_alone);
    tdestroy(symbols->identifiers, free);
    for (size_t i = 0; i < symbols->count; i++)
        free(symbols->items[i].identifier);
    free(symbols->items);
}

static struct symbol *find(void *const *tree, const ta_value *name)
{
    if (!name || name->kind != TA_STRING)
        return NULL;
    struct symbol **found = tfind(&(struct symbol){.name = name}, tree, compare_symbols);
    return found ? *found : NULL;
}

struct symbol *find_interface(const struct symbols *symbols, const ta_value *name)
{
    return find(&symbols->interfaces, name);
}

struct symbol *find_type(const struct symbols *symbols, const ta_value *name)
{
    return find(&symbols->types, name);
}
