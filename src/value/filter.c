/*
 * Matches type names against the class filter's rules, and collects the types that it may choose.
 */
#include "value/filter.h"

#include "base/text.h"
#include "value/type.h"

#include <tellask/heap.h>

#define SEPARATORS ", \t\r\n"

struct rule {
    const char *text; /* NULL after the last rule */
    size_t size;
};

static struct rule rule_from(const char *text)
{
    text = text ? text + strspn(text, SEPARATORS) : "";
    return *text ? (struct rule){text, strcspn(text, SEPARATORS)} : (struct rule){NULL, 0};
}

static struct rule next_rule(struct rule rule)
{
    return rule_from(rule.text + rule.size);
}

/* Returns the length of the rule before its wildcard. */
static size_t stem_of(struct rule rule)
{
    return strcspn(rule.text, "*" SEPARATORS);
}

static bool is_valid(struct rule rule)
{
    size_t stem = stem_of(rule);
    size_t stars = rule.size - stem;
    for (size_t i = 0; i < stem; i++)
        if (rule.text[i] == '.' && (i == 0 || rule.text[i - 1] == '.'))
            return false;
    bool at_dot = stem == 0 || rule.text[stem - 1] == '.';
    return at_dot == (stars > 0) && stars <= 2 && strspn(rule.text + stem, "*") == stars;
}

static bool matches(struct rule rule, const char *name, size_t size)
{
    size_t stem = stem_of(rule);
    size_t stars = rule.size - stem;
    if (size < stem || memcmp(name, rule.text, stem) != 0)
        return false;
    return stars == 0 ? size == stem : stars == 2 || !memchr(name + stem, '.', size - stem);
}

static struct rule first_match(const char *rules, const void *name, size_t size)
{
    struct rule rule = rule_from(rules);
    while (rule.text && !matches(rule, name, size))
        rule = next_rule(rule);
    return rule;
}

static bool check_denial(const struct filter *filter, const void *name, size_t size,
                         struct error *error)
{
    struct rule rule = first_match(filter->deny, name, size);
    return !rule.text ||
           !tai_error_set(error, TA_EDENIED, "the type %s is refused by the rule \"deny %.*s\"",
                          tai_quote(name, size).text, (int)rule.size, rule.text);
}

bool tai_filter_check_declared(const struct filter *filter, const ta_type *type,
                               struct error *error)
{
    return check_denial(filter, type->name, strlen(type->name), error);
}

bool tai_filter_check_chosen(const struct filter *filter, const void *name, size_t size,
                             const ta_type *type, struct error *error)
{
    if (!filter_has_rules(filter))
        return true;
    if (!check_denial(filter, name, size, error))
        return false;
    if (type) {
        name = type->name;
        size = strlen(type->name);
    }
    if (!check_denial(filter, name, size, error))
        return false;
    return !filter->allow || first_match(filter->allow, name, size).text ||
           !tai_error_set(error, TA_EDENIED, "the type %s is refused by the rule \"allow %.200s\"",
                          tai_quote(name, size).text, filter->allow);
}

const ta_type *tai_filter_choose(const struct filter *filter, const void *name, size_t size,
                                 struct error *error)
{
    const ta_type **known = buffer_items(&filter->known, const ta_type *);
    const ta_type *type = NULL;
    for (size_t i = 0; i < buffer_count(&filter->known, const ta_type *); i++) {
        if (text_is(name, size, known[i]->name)) {
            type = known[i];
            break;
        }
        if (!type && tai_type_is_named(known[i], name, size))
            type = known[i];
    }
    if (!tai_filter_check_chosen(filter, name, size, type, error))
        return NULL;
    if (!type)
        tai_error_set(error, TA_EDENIED,
                      "the type %s is refused by the default rule: the declarations do not reach "
                      "it, and the filter's types do not list it",
                      tai_quote(name, size).text);
    return type;
}

/* Collecting reachable types. The recursion follows only the program's own declarations. */

struct type_search {
    struct filter *filter;
    struct table seen;
    bool failed;
};

static void reach(struct type_search *search, const ta_type *type);

static void reach_interface(struct type_search *search, const ta_interface *interface)
{
    for (size_t i = 0; interface && i < interface->count; i++) {
        reach(search, interface->methods[i]->arguments);
        reach(search, interface->methods[i]->result);
    }
}

static void reach(struct type_search *search, const ta_type *type)
{
    if (!type || search->failed || table_find(&search->seen, (uintptr_t)type))
        return;
    struct filter *filter = search->filter;
    search->failed = !tai_table_set(&search->seen, (uintptr_t)type, 0);
    if (type->kind == TA_KIND_STRUCT && !(type->flags & TA_FLAG_ARGUMENTS)) {
        search->failed |= !tai_buffer_append(&filter->known, (const void *)&type, sizeof(void *));
        filter->denies_known |= first_match(filter->deny, type->name, strlen(type->name)).size > 0;
    }
    const ta_type *holder = type->kind == TA_KIND_MAP ? type->item : type;
    for (size_t i = 0; i < holder->count; i++)
        reach(search, holder->fields[i].type);
    reach(search, holder->item);
    reach_interface(search, type->interface);
}

static struct type_search begin_search(struct filter *filter)
{
    filter->known.size = filter->listed;
    return (struct type_search){.filter = filter};
}

static bool end_search(struct type_search *search)
{
    tai_table_free(&search->seen);
    return !search->failed;
}

bool tai_filter_reach(struct filter *filter, const ta_type *type)
{
    struct type_search search = begin_search(filter);
    reach(&search, type);
    return end_search(&search);
}

bool tai_filter_reach_behavior(struct filter *filter, const ta_behavior *behavior)
{
    struct type_search search = begin_search(filter);
    for (size_t i = 0; behavior_facet(behavior, i); i++)
        reach_interface(&search, behavior_facet(behavior, i)->interface);
    return end_search(&search);
}

static int take_rules(char **kept, const char *rules, struct error *error)
{
    for (struct rule rule = rule_from(rules); rule.text; rule = next_rule(rule))
        if (!is_valid(rule))
            return tai_error_set(error, TA_EINVAL,
                                 "bad filter rule %s: it must be like a.b.C, a.b.* or a.**",
                                 tai_quote(rule.text, rule.size).text);
    *kept = rules ? tai_text_copy(rules, strlen(rules)) : NULL;
    return rules && !*kept ? tai_error_no_memory(error) : TA_OK;
}

static int take_types(struct filter *filter, const ta_type *const *types, struct error *error)
{
    struct type_search search = begin_search(filter);
    bool are_structs = true;
    for (; are_structs && types && *types; types++) {
        are_structs = tai_type_check_class(*types, error);
        reach(&search, *types);
    }
    filter->listed = filter->known.size;
    if (!end_search(&search))
        return tai_error_no_memory(error);
    return are_structs ? TA_OK : TA_EINVAL;
}

int tai_filter_open(struct filter *filter, const ta_filter *given, struct error *error)
{
    *filter = (struct filter){0};
    if (take_rules(&filter->allow, given->allow, error) == TA_OK &&
        take_rules(&filter->deny, given->deny, error) == TA_OK &&
        take_types(filter, given->types, error) == TA_OK)
        return TA_OK;
    tai_filter_close(filter);
    return error->view.code;
}

int tai_filter_open_for(struct filter *filter, const ta_filter *given, const ta_behavior *behavior,
                        struct error *error)
{
    int status = tai_filter_open(filter, given, error);
    if (status != TA_OK || tai_filter_reach_behavior(filter, behavior))
        return status;
    tai_filter_close(filter);
    return tai_error_no_memory(error);
}

bool tai_filter_copy(struct filter *copy, const struct filter *filter)
{
    struct error unused;
    copy->listed = filter->listed;
    copy->denies_known = filter->denies_known;
    return take_rules(&copy->allow, filter->allow, &unused) == TA_OK &&
           take_rules(&copy->deny, filter->deny, &unused) == TA_OK &&
           tai_buffer_append(&copy->known, filter->known.bytes, filter->known.size);
}

void tai_filter_close(struct filter *filter)
{
    ta_free(filter->allow);
    ta_free(filter->deny);
    tai_buffer_free(&filter->known);
    *filter = (struct filter){0};
}
