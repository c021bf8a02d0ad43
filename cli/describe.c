/*
 * tellask describe. The description is untrusted, so any part of it may be missing or malformed.
 */
#include "target.h"
#include "typescript/module.h"

#include <inttypes.h>

#define FORMATS "text|json|ts"
enum { AS_TEXT, AS_JSON, AS_TYPESCRIPT };

static void put_name(FILE *out, const ta_value *name)
{
    if (name && name->kind == TA_STRING)
        put_safely(out, name->as.string, name->count);
    else
        fputc('?', out);
}

/* target_open has bounded the description's depth. */
static void put_type(FILE *out, const ta_value *type)
{
    if (!type || type->kind != TA_DICT || type->count == 0) {
        put_name(out, type);
    } else if (ta_find(type, "type")) {
        put_name(out, ta_find(type, "type"));
    } else {
        put_name(out, &type->as.pairs[0].key);
        fputc('<', out);
        if (ta_find(type, "key")) {
            put_type(out, ta_find(type, "key"));
            fputs(", ", out);
        }
        const ta_value *length = ta_find(type, "length");
        put_type(out, &type->as.pairs[0].value);
        if (length && length->kind == TA_INT)
            fprintf(out, ", %" PRId64, length->as.integer);
        fputc('>', out);
    }
}

static void put_fields(FILE *out, ta_list(ta_value) fields, bool are_parameters)
{
    for (size_t i = 0; i < fields.count; i++) {
        const ta_value *field = &fields.items[i];
        bool required = ta_find(field, "required");
        fputs(i > 0 ? ", " : "", out);
        put_name(out, ta_find(field, "name"));
        if (!ta_find(field, "type"))
            continue;
        fputs(are_parameters && !required ? "?: " : ": ", out);
        put_type(out, ta_find(field, "type"));
        fputs(!are_parameters && required ? " (required)" : "", out);
    }
}

static void put_interface(FILE *out, const ta_value *name, const ta_value *interface)
{
    fputs("interface ", out);
    put_name(out, name);
    fputc('\n', out);
    ta_list(ta_value) methods = list_under(interface, "methods");
    for (size_t i = 0; i < methods.count; i++) {
        const ta_value *method = &methods.items[i];
        fputs("  ", out);
        put_name(out, ta_find(method, "kind"));
        fputs(is_string(ta_find(method, "kind"), "ask") ? "  " : " ", out);
        put_name(out, ta_find(method, "name"));
        fputc('(', out);
        put_fields(out, list_under(method, "params"), true);
        fputc(')', out);
        const ta_value *result = ta_find(method, "result");
        if (result && !is_string(result, "void")) {
            fputs(" -> ", out);
            put_type(out, result);
        }
        fputs(ta_find(method, "idempotent") ? " (idempotent)\n" : "\n", out);
    }
}

static void put_definition(FILE *out, const ta_value *name, const ta_value *definition)
{
    put_name(out, ta_find(definition, "kind"));
    fputc(' ', out);
    put_name(out, name);
    fputs(" { ", out);
    put_fields(out, list_under(definition, "fields"), false);
    put_fields(out, list_under(definition, "values"), false);
    put_fields(out, list_under(definition, "alternatives"), false);
    fputs(" }\n", out);
}

static void put_each(FILE *out, const ta_value *dict,
                     void (*put)(FILE *, const ta_value *, const ta_value *))
{
    for (size_t i = 0; dict && dict->kind == TA_DICT && i < dict->count; i++) {
        fputc('\n', out);
        put(out, &dict->as.pairs[i].key, &dict->as.pairs[i].value);
    }
}

static int show(const struct target *target, const char *url, int format)
{
    const ta_value *description = target->description;
    if (!description)
        return print_error(EXIT_FAILED, "%s does not describe itself: %s", url,
                           ta_last_error(target->cx)->code ? ta_last_error(target->cx)->message
                                                           : "its answer lists no methods");
    if (format == AS_JSON)
        return print_json(target->out, description);
    if (format == AS_TYPESCRIPT)
        return print_typescript(target->out, description);
    put_interface(target->out, ta_find(description, "name"), description);
    put_each(target->out, ta_find(description, "interfaces"), put_interface);
    put_each(target->out, ta_find(description, "types"), put_definition);
    return EXIT_DONE;
}

static int run(const struct invocation *invocation)
{
    int format = AS_TEXT;
    if (!option_choice(invocation, "format", FORMATS, &format))
        return EXIT_USAGE;
    struct target target;
    int status = target_open(&target, invocation);
    if (status == EXIT_DONE)
        status = show(&target, invocation->operands[0], format);
    return target_close(&target, status);
}

const struct command describe_command = {
    .name = "describe",
    .operands = "URL",
    .min = 1,
    .max = 1,
    .summary = "list an actor's methods and types",
    .details = "Prints the interface of the actor at a URL, with the types that it uses.\n"
               "\n  tellask describe http://localhost:8080/api --format ts > api.ts\n",
    .options = {{"format", FORMATS, "for people, for programs, or as TypeScript (default: text)"},
                ACCESS_OPTIONS},
    .run = run,
};
