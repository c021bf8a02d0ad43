/*
 * What the plan backends of both formats share.
 */
#ifndef CODEC_COMMON_PLAN_H
#define CODEC_COMMON_PLAN_H

#include "base/text.h"
#include "codec/common/shapes.h"
#include "value/plan.h"
#include "value/type.h"

/* The scalar kinds. One template generates an operation and a list loop for each. */
/* clang-format off */
#define SCALARS(EACH)                                                                            \
    EACH(BOOL, bool) EACH(INT8, int8_t) EACH(INT16, int16_t) EACH(INT32, int32_t)                \
    EACH(INT64, int64_t) EACH(UINT8, uint8_t) EACH(UINT16, uint16_t) EACH(UINT32, uint32_t)      \
    EACH(UINT64, uint64_t) EACH(FLOAT, float) EACH(DOUBLE, double)
/* clang-format on */

/* Returns the size of an alternative's name with its NUL, or 0 if no plan can enter it. */
static inline uint32_t plan_class_size(const ta_type *type)
{
    size_t size = strlen(type->name);
    bool is_plain = type->kind == TA_KIND_STRUCT && !(type->flags & TA_FLAG_ARGUMENTS) &&
                    !tai_type_field(type, CLASS_KEY, strlen(CLASS_KEY)) &&
                    tai_utf8_valid_prefix(type->name, size) == size;
    return is_plain ? (uint32_t)size + 1 : 0;
}

#endif
