/*
 * What the operations that read JSON share with those that write it.
 */
#ifndef CODEC_JSON_PLAN_H
#define CODEC_JSON_PLAN_H

#include "codec/common/plan.h"
#include "codec/json/text.h"

#define JSON_CLASS_KEY "\"" CLASS_KEY "\":"

/* Whether a name can be quoted without escapes. */
static inline bool json_is_verbatim(const char *name, size_t size)
{
    return json_unescaped_run((const uint8_t *)name, size) == size &&
           tai_utf8_valid_prefix(name, size) == size;
}

/*
 * Stores a short key in `key`, with its leading brace or comma and its colon. `memo` gets the total
 * size. A key that begins with a dollar is left out, because it may belong to a reference.
 */
static inline void json_bind_key(struct op *op)
{
    const ta_field *field = &op->owner->fields[op->index];
    if (field->name_size + strlen(",\"\":") > sizeof op->key || *field->name == '$' ||
        !json_is_verbatim(field->name, field->name_size))
        return;
    uint8_t *out = json_put_raw(op->key, op->index == 0 ? "{\"" : ",\"", 2);
    out = json_put_literal(json_put_raw(out, field->name, field->name_size), "\":");
    op->memo = (uint32_t)(out - op->key);
}

/* Returns the size of an alternative's name with its NUL, or 0 if no plan can enter it. */
static inline uint32_t json_class_size(const ta_type *type)
{
    return json_is_verbatim(type->name, strlen(type->name)) ? plan_class_size(type) : 0;
}

/* Returns the KEY or END that follows a KEY and its value. */
static ALWAYS_INLINE struct op *json_next_key(const struct op *key)
{
    return (struct op *)key + 1 + key[1].length;
}

#endif
