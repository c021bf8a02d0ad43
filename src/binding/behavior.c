#include "binding/behavior.h"

#include "binding/actor.h"

static size_t interface_count(const ta_ffi_behavior *behavior)
{
    return buffer_count(&behavior->interfaces, void *);
}

static const struct interface_draft *interface_at(const ta_ffi_behavior *behavior, size_t index)
{
    return buffer_items(&behavior->interfaces, void *)[index];
}

static bool implements(const ta_ffi_behavior *behavior, const ta_interface *interface)
{
    for (size_t i = 0; i < interface_count(behavior); i++)
        if (&interface_at(behavior, i)->table == interface)
            return true;
    return false;
}

static struct bound_handler *handler_of(const ta_ffi_behavior *behavior, const ta_method *method)
{
    struct bound_handler *handlers = buffer_items(&behavior->handlers, struct bound_handler);
    for (size_t i = 0; i < buffer_count(&behavior->handlers, struct bound_handler); i++)
        if (handlers[i].method == method)
            return &handlers[i];
    return NULL;
}

static bool append(ta_schema *schema, struct buffer *buffer, const void *item, size_t size)
{
    return tai_buffer_append(buffer, item, size) || !tai_error_no_memory(&schema->error);
}

/* Declaring. */

static bool add_interface(ta_schema *schema, ta_ffi_behavior *behavior,
                          const ta_interface *interface)
{
    void *draft = tai_schema_find(schema, DRAFT_INTERFACE, interface, "interface");
    if (draft && implements(behavior, interface))
        return schema_refuse(schema, TA_EINVAL, "it has the interface \"%s\" already",
                             interface->name);
    return draft && append(schema, &behavior->interfaces, (const void *)&draft, sizeof draft);
}

static ta_ffi_behavior *add_behavior(ta_schema *schema, struct declared_name name, ta_format format)
{
    if ((unsigned)format > TA_JSON) {
        tai_error_set(&schema->error, TA_EINVAL,
                      "`format` must be 0 (MessagePack) or 1 (JSON), not %d", (int)format);
        return NULL;
    }
    ta_ffi_behavior *behavior = tai_schema_take_name(schema, &name)
                                    ? tai_schema_add(schema, DRAFT_BEHAVIOR, sizeof *behavior)
                                    : NULL;
    if (behavior)
        *behavior = (ta_ffi_behavior){
            .table = {.state_size = sizeof(void *), .name = name.name, .on_stop = tai_ffi_on_stop},
            .schema = schema,
            .format = format};
    return behavior;
}

const ta_ffi_behavior *ta_schema_behavior(ta_schema *schema, const char *name,
                                          const ta_interface *interface, ta_format format,
                                          ta_ffi_destructor *destructor_or_null)
{
    if (!tai_schema_may_change(schema, __func__))
        return NULL;
    ta_ffi_behavior *behavior = add_behavior(schema, (struct declared_name){name, NULL}, format);
    if (!behavior || !add_interface(schema, behavior, interface)) {
        tai_schema_locate(schema, "behavior", name);
        return NULL;
    }
    behavior->destructor = destructor_or_null;
    return behavior;
}

static ta_ffi_behavior *behavior_to_change(ta_schema *schema, const char *function,
                                           const ta_ffi_behavior *given)
{
    if (!tai_schema_may_change(schema, function))
        return NULL;
    ta_ffi_behavior *behavior = tai_schema_find(schema, DRAFT_BEHAVIOR, given, "behavior");
    if (!behavior)
        tai_error_prefix(&schema->error, "%s", function);
    return behavior;
}

int ta_schema_also(ta_schema *schema, const ta_ffi_behavior *behavior,
                   const ta_interface *interface)
{
    ta_ffi_behavior *draft = behavior_to_change(schema, __func__, behavior);
    if (draft && !add_interface(schema, draft, interface))
        tai_schema_locate(schema, "behavior", draft->table.name);
    return schema_status(schema);
}

static bool add_handler(ta_schema *schema, ta_ffi_behavior *behavior, struct bound_handler handler)
{
    const ta_method *method = handler.method;
    if (!tai_schema_find(schema, DRAFT_METHOD, method, "method"))
        return false;
    if (!handler.run)
        tai_error_set(&schema->error, TA_EINVAL, "`handler` is NULL");
    else if (!implements(behavior, method->interface))
        tai_error_set(&schema->error, TA_EINVAL,
                      "the behavior lacks its interface \"%s\"; see ta_schema_also",
                      method->interface->name);
    else if (handler_of(behavior, method))
        tai_error_set(&schema->error, TA_EINVAL, "it has a handler already");
    else if (append(schema, &behavior->handlers, &handler, sizeof handler))
        return true;
    return !tai_schema_locate(schema, "method", method->name);
}

int ta_schema_handler(ta_schema *schema, const ta_ffi_behavior *behavior, const ta_method *method,
                      ta_ffi_handler *handler, void *closure)
{
    ta_ffi_behavior *draft = behavior_to_change(schema, __func__, behavior);
    if (draft && !add_handler(schema, draft, (struct bound_handler){method, handler, closure}))
        tai_schema_locate(schema, "behavior", draft->table.name);
    return schema_status(schema);
}

/* Finishing. */

/* Moves the method's handler to its number. Those before it are in their places. */
static bool place_handler(ta_schema *schema, const ta_ffi_behavior *behavior,
                          const ta_method *method, size_t number)
{
    struct bound_handler *handlers = buffer_items(&behavior->handlers, struct bound_handler);
    struct bound_handler *found = handler_of(behavior, method);
    if (number == MAX_BEHAVIOR_METHODS)
        return schema_refuse(schema, TA_ELIMIT, "a behavior has room for %d methods in all",
                             MAX_BEHAVIOR_METHODS);
    if (!found)
        return schema_refuse(schema, TA_EINVAL, "it has no handler");
    for (size_t i = 0; i < number; i++) {
        struct declared_name earlier = {handlers[i].method->name, handlers[i].method->alias};
        if (!tai_schema_check_distinct(
                schema, earlier, (struct declared_name){method->name, method->alias}, "method"))
            return false;
    }
    struct bound_handler moved = *found;
    *found = handlers[number];
    handlers[number] = moved;
    return true;
}

static bool sort_handlers(ta_schema *schema, const ta_ffi_behavior *behavior)
{
    for (size_t i = 0, number = 0; i < interface_count(behavior); i++) {
        const struct interface_draft *interface = interface_at(behavior, i);
        for (size_t k = 0; k < interface->count; k++) {
            if (place_handler(schema, behavior, interface->methods[k], number++))
                continue;
            tai_schema_locate(schema, "method", interface->methods[k]->name);
            return !tai_schema_locate(schema, "interface", interface->table.name);
        }
    }
    return true;
}

/* Makes a table for each interface but the first, as TA_ALSO does. */
static bool add_facets(ta_schema *schema, ta_ffi_behavior *behavior)
{
    size_t count = interface_count(behavior);
    ta_behavior *facets = arena_alloc(&schema->arena, count * sizeof *facets);
    const ta_behavior **also =
        (const ta_behavior **)arena_alloc(&schema->arena, count * sizeof(void *));
    if (!facets || !also)
        return !tai_error_no_memory(&schema->error);
    ta_handler *const *handlers = tai_ffi_trampolines;
    behavior->table.handlers = handlers;
    behavior->table.also = also;
    for (size_t i = 1; i < count; i++) {
        handlers += interface_at(behavior, i - 1)->count;
        *facets = (ta_behavior){.state_size = behavior->table.state_size,
                                .name = behavior->table.name,
                                .interface = &interface_at(behavior, i)->table,
                                .handlers = handlers};
        *also++ = facets++;
    }
    *also = NULL;
    return true;
}

bool tai_behaviors_link(ta_schema *schema)
{
    for (size_t i = 0; i < draft_count(schema, DRAFT_BEHAVIOR); i++) {
        ta_ffi_behavior *behavior = draft_at(schema, DRAFT_BEHAVIOR, i);
        if (!sort_handlers(schema, behavior) || !add_facets(schema, behavior))
            return !tai_schema_locate(schema, "behavior", behavior->table.name);
    }
    return true;
}

void tai_behaviors_publish(ta_schema *schema)
{
    for (size_t i = 0; i < draft_count(schema, DRAFT_BEHAVIOR); i++) {
        ta_ffi_behavior *behavior = draft_at(schema, DRAFT_BEHAVIOR, i);
        behavior->table.interface = &interface_at(behavior, 0)->table;
    }
}

void tai_behaviors_free(ta_schema *schema)
{
    for (size_t i = 0; i < draft_count(schema, DRAFT_BEHAVIOR); i++) {
        ta_ffi_behavior *behavior = draft_at(schema, DRAFT_BEHAVIOR, i);
        tai_buffer_free(&behavior->interfaces);
        tai_buffer_free(&behavior->handlers);
    }
}
