#include "binding/defaults.h"

#include "actor/core/keep.h"

#include <tellask/heap.h>
#include <tellask/value.h>

enum { MAX_DEFAULT_BYTES = 1 << 20 };

/* What one pass over all the defaults has found. */
struct default_pass {
    const struct default_draft *changed; /* the last whose value has changed, or NULL */
    const struct default_draft *failed;  /* the first that could not be read, or NULL */
    struct error error;
};

static ta_field *field_of(const struct default_draft *draft)
{
    return &draft_fields(draft->owner)[draft->index];
}

/* Returns a kept value, or NULL with the error set. */
static void *read_value(ta_codec *codec, const ta_type *type, const char *json, struct error *error)
{
    void *value = ta_alloc(type->size);
    void *kept = NULL;
    if (!value)
        tai_error_no_memory(error);
    else if (ta_raw_decode(codec, type, (ta_bytes){json, strlen(json)}, value) != TA_OK)
        tai_error_set(error, ta_codec_error(codec)->code, "%s", ta_codec_error(codec)->message);
    else if (!(kept = tai_keep(NULL, type, value, MAX_DEFAULT_BYTES, error)) &&
             error->view.code == TA_ELIMIT)
        tai_error_set(error, TA_ELIMIT, "it takes over %s of memory, or would hold itself",
                      tai_size_phrase(MAX_DEFAULT_BYTES).text);
    ta_free(value);
    return kept;
}

static void read_one(ta_codec *codec, const struct default_draft *draft, struct default_pass *pass)
{
    ta_field *field = field_of(draft);
    struct error error;
    const void *value = read_value(codec, field->type, draft->json, &error);
    if (!value && (!pass->failed || error.view.code == TA_ENOMEM)) {
        pass->failed = draft;
        tai_error_set(&pass->error, error.view.code, "%s", error.view.message);
    }
    if (!value)
        return;
    if (!field->fallback || !ta_raw_equal(field->type, field->fallback, value))
        pass->changed = draft;
    ta_drop(NULL, field->fallback);
    field->fallback = value;
}

static bool refuse(ta_schema *schema, const struct default_draft *draft, const ta_error *why)
{
    tai_error_set(&schema->error, why->code, "its default: %s", why->message);
    tai_schema_locate(schema, field_word(draft->owner), field_of(draft)->name);
    return !tai_schema_locate_type(schema, draft->owner);
}

/*
 * Each pass settles at least one more default, unless one holds itself. An error counts only once
 * the others have settled, because it may come from a default that was still missing.
 */
bool tai_defaults_read(ta_schema *schema)
{
    const struct default_draft *drafts = buffer_items(&schema->defaults, struct default_draft);
    size_t count = buffer_count(&schema->defaults, struct default_draft);
    for (size_t passes = 0; count > 0; passes++) {
        struct default_pass pass = {0};
        ta_codec *codec = ta_codec_open(&(ta_codec_options){.format = TA_JSON});
        if (!codec)
            return !tai_error_no_memory(&schema->error);
        for (size_t i = 0; i < count; i++)
            read_one(codec, &drafts[i], &pass);
        ta_codec_close(codec);
        if (pass.failed && (!pass.changed || pass.error.view.code == TA_ENOMEM))
            return refuse(schema, pass.failed, &pass.error.view);
        if (!pass.changed)
            break;
        if (passes > count) {
            ta_error endless =
                error_of(TA_EINVAL, "it would hold itself without end; spell out the inner value");
            return refuse(schema, pass.changed, &endless);
        }
    }
    return true;
}

void tai_defaults_free(ta_schema *schema)
{
    const struct default_draft *drafts = buffer_items(&schema->defaults, struct default_draft);
    for (size_t i = 0; i < buffer_count(&schema->defaults, struct default_draft); i++)
        ta_drop(NULL, field_of(&drafts[i])->fallback);
    tai_buffer_free(&schema->defaults);
}
