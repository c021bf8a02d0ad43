/*
 * Writes the declarations of a TypeScript module.
 */
#include "module.h"

#include "../target.h"
#include "names.h"
#include "types.h"

#include <stdlib.h>

static bool is_required(const ta_value *member)
{
    const ta_value *flag = ta_find(member, "required");
    return flag && flag->kind == TA_BOOL && flag->as.boolean;
}

/* A C caller sends every argument, so a handler's are never optional. */
static void put_parameters(struct module *module, const ta_value *method, enum direction direction)
{
    const ta_value *list = ta_find(method, "params");
    ta_list(ta_value) parameters = list_under(method, "params");
    size_t needed = parameters.count;
    while (direction == SENT && needed > 0 && !is_required(&parameters.items[needed - 1]))
        needed--;

    void *seen = NULL;
    fputs(list && list->kind != TA_LIST ? "(...values: unknown[]" : "(", module->out);
    for (size_t i = 0; i < parameters.count; i++) {
        fputs(i > 0 ? ", " : "", module->out);
        put_parameter(module->out, new_name_of(&module->symbols, &seen, &parameters.items[i]), i);
        fputs(i < needed ? ": " : "?: ", module->out);
        put_ts_type(module, ta_find(&parameters.items[i], "type"), direction);
    }
    fputc(')', module->out);
    forget_names(seen);
}

static void put_call(struct module *module, const ta_value *method)
{
    const ta_value *kind = ta_find(method, "kind");
    put_parameters(module, method, SENT);
    fputs(": ", module->out);
    if (is_string(kind, "tell")) {
        fputs("Promise<void>", module->out);
    } else if (is_string(kind, "ask") || is_string(kind, "stream")) {
        if (is_string(kind, "ask"))
            fputs("Promise", module->out);
        else
            put_helper(module, HELPER_STREAM);
        fputc('<', module->out);
        put_ts_result(module, ta_find(method, "result"));
        fputc('>', module->out);
    } else {
        fputs("unknown", module->out);
    }
}

/* A handler is declared as a property, because tsc checks a method's parameters less strictly. */
static void put_handler(struct module *module, const ta_value *method)
{
    const ta_value *kind = ta_find(method, "kind");
    fputs(": ", module->out);
    put_parameters(module, method, RECEIVED);
    fputs(" => ", module->out);
    if (is_string(kind, "ask") || is_string(kind, "stream")) {
        put_helper(module, is_string(kind, "ask") ? HELPER_AWAITABLE : HELPER_SOURCE);
        fputc('<', module->out);
        put_ts_type(module, ta_find(method, "result"), SENT);
        fputc('>', module->out);
    } else {
        fputs("unknown", module->out);
    }
}

static void put_method(struct module *module, const ta_value *name, const ta_value *method,
                       enum direction direction)
{
    const ta_value *kind = ta_find(method, "kind");
    if (is_member(name)) {
        fputs("  ", module->out);
        put_property(module->out, name);
        (direction == SENT ? put_handler : put_call)(module, method);
        fputs(";\n", module->out);
    } else if (direction == RECEIVED) {
        bool is_ask = !is_string(kind, "tell") && !is_string(kind, "stream");
        fputs("  // The method ", module->out);
        put_literal(module->out, name);
        fprintf(module->out, " is left out; call it with $%s.\n", is_ask ? "ask" : kind->as.string);
    }
}

static void put_field(struct module *module, const ta_value *name, const ta_value *field,
                      enum direction direction)
{
    fputs("  ", module->out);
    put_property(module->out, name);
    fputs(direction == SENT && !is_required(field) ? "?: " : ": ", module->out);
    put_ts_type(module, ta_find(field, "type"), direction);
    fputs(";\n", module->out);
}

static void put_members(struct module *module, const struct symbol *symbol,
                        enum direction direction)
{
    void *seen = NULL;
    fputs(" {\n", module->out);
    for (size_t i = 0; i < symbol->members.count; i++) {
        const ta_value *member = &symbol->members.items[i];
        const ta_value *name = new_name_of(&module->symbols, &seen, member);
        if (name)
            (symbol->kind == SYMBOL_STRUCT ? put_field : put_method)(module, name, member,
                                                                     direction);
    }
    fputs("}\n", module->out);
    forget_names(seen);
}

static void put_values(FILE *out, ta_list(ta_value) values)
{
    for (size_t i = 0; i < values.count; i++) {
        fputs(i > 0 ? " | " : " = ", out);
        put_literal(out, name_of(&values.items[i]));
    }
    fputs(";\n", out);
}

/* An alternative is tagged with its struct's name, not with its own. */
static void put_alternatives(struct module *module, ta_list(ta_value) alternatives,
                             enum direction direction)
{
    fputs(" =\n", module->out);
    for (size_t i = 0; i < alternatives.count; i++) {
        const ta_value *type = ta_find(&alternatives.items[i], "type");
        type = ta_find(type, "pointer") ? ta_find(type, "pointer") : type;
        struct symbol *held = find_type(&module->symbols, ta_find(type, "type"));
        if (!held || held->kind != SYMBOL_STRUCT) {
            fputs("  | unknown\n", module->out);
            continue;
        }
        fputs("  | ({ \"@type\": ", module->out);
        put_literal(module->out, held->tag);
        fputs(" } & ", module->out);
        put_symbol(module, held, direction);
        fputs(")\n", module->out);
    }
    fputs("  | null;\n", module->out);
}

static void put_declaration(struct module *module, struct symbol *symbol, enum direction direction)
{
    bool has_members = symbol->kind == SYMBOL_INTERFACE || symbol->kind == SYMBOL_STRUCT;
    fputs(has_members ? "\nexport interface " : "\nexport type ", module->out);
    put_symbol(module, symbol, direction);
    if (has_members)
        put_members(module, symbol, direction);
    else if (symbol->kind == SYMBOL_ENUM)
        put_values(module->out, symbol->members);
    else if (symbol->kind == SYMBOL_VARIANT)
        put_alternatives(module, symbol->members, direction);
    else
        fputs(" = unknown;\n", module->out);
}

/* A declaration may refer to more sent types, so the list grows during the loop. */
static void put_declarations(struct module *module)
{
    for (size_t i = 0; i < module->symbols.count; i++)
        put_declaration(module, &module->symbols.items[i], RECEIVED);
    for (struct symbol *symbol = module->first_sent; symbol; symbol = symbol->next_sent)
        put_declaration(module, symbol, SENT);
}

/* The declarations are written first, to memory, since they decide what is imported. */
int print_typescript(FILE *out, const ta_value *description)
{
    char *text = NULL;
    size_t size = 0;
    struct module module = {.out = open_memstream(&text, &size)};
    if (!module.out)
        return print_error(EXIT_FAILED, "out of memory");
    symbols_read(&module.symbols, description);
    if (!module.symbols.failed)
        put_declarations(&module);
    bool failed = module.symbols.failed || ferror(module.out);
    failed |= fclose(module.out) != 0 || !text;
    if (!failed) {
        fputs("// Written by `tellask describe --format ts`. Do not edit.\n", out);
        put_preamble(out, &module);
        fwrite(text, 1, size, out);
    }
    symbols_free(&module.symbols);
    free(text);
    return failed ? print_error(EXIT_FAILED, "out of memory") : EXIT_DONE;
}
