#include "actor/core/builtins.h"

#include <tellask/declare.h>

static const ta_type nothing = {.kind = TA_KIND_STRUCT,
                                .flags = TA_FLAG_ARGUMENTS,
                                .size = sizeof(uint64_t),
                                .name = "arguments",
                                .fields = (const ta_field[]){{0}}};

static const ta_field named_fields[] = {
    {TA_PADDED_("name"), 4, offsetof(struct named_call, name), ta_typeof(ta_str), 0, NULL, NULL},
    {TA_PADDED_("arguments"), 9, offsetof(struct named_call, arguments), ta_typeof(ta_value), 0,
     NULL, NULL},
};

static const ta_type named = {.kind = TA_KIND_STRUCT,
                              .flags = TA_FLAG_DEEP,
                              .size = sizeof(struct named_call),
                              .count = count_of(named_fields),
                              .name = "call",
                              .fields = named_fields};

#define BUILTIN(kind, name, arguments, result) \
    {kind, 0, 0, sizeof(name) - 1, name, NULL, &(arguments), ta_typeof(result), &tai_builtins}

const ta_method tai_builtin_watch = BUILTIN(TA_METHOD_ASK, "rpc.watch", nothing, void);
const ta_method tai_builtin_read = BUILTIN(TA_METHOD_STREAM, "rpc.read", nothing, ta_value);
const ta_method tai_builtin_stop = BUILTIN(TA_METHOD_TELL, "stop", nothing, void);
const ta_method tai_builtin_deliver = BUILTIN(TA_METHOD_TELL, "deliver", nothing, void);
const ta_method tai_builtin_activity = BUILTIN(TA_METHOD_ASK, "activity", nothing, void);
const ta_method tai_builtin_ask_by_name = BUILTIN(TA_METHOD_ASK, "call", named, ta_value);
const ta_method tai_builtin_stream_by_name = BUILTIN(TA_METHOD_STREAM, "call", named, ta_value);

const ta_interface tai_builtins = {0, "rpc", NULL};
