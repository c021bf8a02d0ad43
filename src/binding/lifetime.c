/*
 * Opening, finishing and closing a schema. Its tables become usable all at once, or never.
 */
#include "binding/behavior.h"
#include "binding/defaults.h"
#include "binding/layout.h"

#include <tellask/heap.h>

ta_schema *ta_schema_open(void)
{
    ta_schema *schema = tai_alloc_zeroed(sizeof *schema);
    if (schema)
        schema->error.view = error_of(TA_OK, "");
    return schema;
}

static void publish(ta_schema *schema)
{
    for (size_t i = 0; i < draft_count(schema, DRAFT_METHOD); i++) {
        struct method_draft *method = draft_at(schema, DRAFT_METHOD, i);
        method->table.arguments = &method->arguments->table;
    }
    for (size_t i = 0; i < draft_count(schema, DRAFT_INTERFACE); i++) {
        struct interface_draft *interface = draft_at(schema, DRAFT_INTERFACE, i);
        interface->table.count = interface->count;
    }
    tai_behaviors_publish(schema);
    schema->is_finished = true;
}

int ta_schema_finish(ta_schema *schema)
{
    if (!tai_schema_may_change(schema, __func__))
        return schema_status(schema);
    if (tai_layout_all(schema) && tai_defaults_read(schema) && tai_behaviors_link(schema)) {
        publish(schema);
        return TA_OK;
    }
    for (size_t i = 0; i < draft_count(schema, DRAFT_TYPE); i++)
        ((struct type_draft *)draft_at(schema, DRAFT_TYPE, i))->table.size = 0;
    return schema_status(schema);
}

int ta_schema_close(ta_schema *schema)
{
    if (!schema)
        return TA_OK;
    size_t running = atomic_load(&schema->running_actors);
    if (running > 0)
        return tai_error_set(&schema->error, TA_EINVAL,
                             "ta_schema_close: %zu of its actors still run; call ta_close first",
                             running);
    tai_defaults_free(schema);
    tai_behaviors_free(schema);
    for (size_t i = 0; i < draft_count(schema, DRAFT_TYPE); i++)
        tai_buffer_free(&((struct type_draft *)draft_at(schema, DRAFT_TYPE, i))->fields);
    for (size_t role = 0; role < DRAFT_ROLES; role++)
        tai_buffer_free(&schema->drafts[role]);
    tai_arena_free(&schema->arena);
    ta_free(schema);
    return TA_OK;
}
