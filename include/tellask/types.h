/*
 * The built-in value types, the options for spawning actors, and the tables that describe types and
 * interfaces.
 *
 * Programs do not usually write the tables. The macros of declare.h write them, and a language
 * binding builds them with binding.h. A table must outlive every runtime, codec and kept value that
 * has used it. Two copies of a table are interchangeable, because tables are compared by content
 * and never by address.
 */
#ifndef TELLASK_TYPES_H
#define TELLASK_TYPES_H

#include <tellask/error.h>

TA_BEGIN_

/* Basic types. */

/* One event loop of a runtime. Only the loop's own thread may use it. See runtime.h. */
typedef struct ta_ctx ta_ctx;

/*
 * The number that identifies a reference, promise, future, stream or topic within its runtime. It
 * is the `id` member of those types. Zero identifies nothing.
 */
typedef uint64_t ta_handle;

/*
 * A string of UTF-8 that ends with a NUL, and so cannot hold U+0000. NULL is sent as "". A string
 * that you receive is never NULL.
 */
typedef const char *ta_str;

/* A string of `size` bytes, which may have any values. */
typedef struct ta_bytes {
    const void *data;
    size_t size;
} ta_bytes;

/* A point in time: seconds since 1970-01-01T00:00:00Z, and nanoseconds below 1,000,000,000. */
typedef struct ta_time {
    int64_t seconds;
    uint32_t nanoseconds;
} ta_time;

/*
 * A pointer of your own. Only the address is copied. You can capture it or send it within a
 * process, but it cannot be encoded.
 */
typedef void *ta_opaque;

/*
 * A pointer to a struct of any declared type, together with that type. The struct is sent under its
 * type's name. An object that is all zeros holds nothing. See ta_object_of and ta_as.
 */
typedef struct ta_object {
    const struct ta_type *type;
    void *value;
} ta_object;

/* The kinds of ta_value. Each comment names the member of `as` that holds the value. */
typedef enum ta_value_kind {
    TA_NIL,    /* No value. */
    TA_BOOL,   /* `boolean`. */
    TA_INT,    /* `integer`, for any integer that fits int64_t. */
    TA_UINT,   /* `uinteger`. Decoders use this kind only above INT64_MAX. */
    TA_FLOAT,  /* `real`. */
    TA_TIME,   /* `seconds`. */
    TA_STRING, /* `string`. */
    TA_BYTES,  /* `bytes`. */
    TA_EXT,    /* `bytes`, for a MessagePack extension. */
    TA_LIST,   /* `items`. */
    TA_DICT    /* `pairs`. */
} ta_value_kind;

/*
 * A dynamic value, whose kind is known only at run time. A value that is all zeros is nil. value.h
 * has functions that make and read these values.
 *
 * Two lists or dictionaries count as the same one if their items have the same address and count.
 * They arrive as one shared value. Empty ones are shared only if `is_shared` is set. Decoders set
 * that flag on each list or dictionary that they decode as shared.
 */
typedef struct ta_value {
    uint8_t kind;    /* A ta_value_kind. */
    int8_t ext_type; /* For TA_EXT, the extension's type number. */
    bool is_shared;  /* Whether a list or dictionary is shared even if it is empty. */
    uint32_t count;  /* The number of bytes, items or pairs. For TA_TIME, the nanoseconds. */
    union {
        int64_t integer;
        uint64_t uinteger;
        bool boolean;
        double real;
        int64_t seconds;
        const char *string; /* It may hold U+0000. A NUL follows a received string. */
        const void *bytes;  /* For TA_BYTES and TA_EXT. */
        const struct ta_value *items;
        const struct ta_pair *pairs; /* They keep their order. A key may be any value. */
    } as;
} ta_value;

/* One entry of a dictionary. */
typedef struct ta_pair {
    ta_value key;
    ta_value value;
} ta_pair;

/* Tables of types. */

/* The kinds of declared type. The comments refer to the members of ta_type. */
typedef enum ta_kind {
    TA_KIND_VOID,
    TA_KIND_BOOL,
    TA_KIND_INT8,
    TA_KIND_INT16,
    TA_KIND_INT32,
    TA_KIND_INT64,
    TA_KIND_UINT8,
    TA_KIND_UINT16,
    TA_KIND_UINT32,
    TA_KIND_UINT64,
    TA_KIND_FLOAT,
    TA_KIND_DOUBLE,
    TA_KIND_STRING,
    TA_KIND_BYTES,
    TA_KIND_TIME,
    TA_KIND_CHARS,    /* A string that fits in `size` bytes with its NUL. */
    TA_KIND_ENUM,     /* An integer of `size` bytes. `fields` lists the names. */
    TA_KIND_OPTIONAL, /* { item value; bool present; } */
    TA_KIND_LIST,     /* { const item *items; size_t count; } */
    TA_KIND_SET,      /* Laid out like a list. */
    TA_KIND_MAP,      /* Laid out like a list. `item` is a struct of a key and a value. */
    TA_KIND_ARRAY,    /* As many values of `item` as fill `size` bytes. */
    TA_KIND_STRUCT,
    TA_KIND_POINTER, /* A pointer to an `item`. */
    TA_KIND_VARIANT, /* An int that selects one of `fields` from 1 (0 is none), then that field. */
    TA_KIND_OBJECT,  /* A ta_object. */
    TA_KIND_CUSTOM,  /* A type that `packing` converts to an `item` and back. */
    TA_KIND_ANY,     /* A ta_value. */
    TA_KIND_REF,
    TA_KIND_STREAM,  /* A stream of `item`. */
    TA_KIND_PROMISE, /* A promise or a sink. */
    TA_KIND_OPAQUE
} ta_kind;

/* The bits of the `flags` members in the tables. Each comment begins with what the flag is for. */
enum {
    TA_FLAG_DEEP = 1,        /* Type: copying its bytes is not enough to copy it. */
    TA_FLAG_STRICT = 2,      /* Struct: an unknown field is an error. */
    TA_FLAG_ARGUMENTS = 4,   /* Struct: it holds a method's parameters, and is sent as a list. */
    TA_FLAG_REQUIRED = 8,    /* Field: it must not be missing. */
    TA_FLAG_IDEMPOTENT = 16, /* Method: running it twice does no harm. */
    TA_FLAG_PROMISES = 32,   /* Type: it is a promise, or a struct that holds one. */
    TA_FLAG_TOLERANT = 64,   /* Enum or variant: an unknown name reads as the type's zero. */
    TA_FLAG_PARTIAL = 128,   /* Struct: it may have members besides its fields. */
    TA_FLAG_HANDLES = 256,   /* Type: it is a reference or a stream, or holds one in its bytes. */
    TA_FLAG_STREAMS = 512,   /* Type: it is a stream, or a parameter list that has one. */
    TA_FLAG_SPORE = 1024,    /* Struct: a lone string is accepted, and becomes its first field. */

    /*
     * Custom type of a struct's field: it is a pointer with a separate count (see TA_COUNTED_BY).
     * It has no `packing`. Its `item` is the list or the bytes that it is sent as. Its one field is
     * the count, which is an integer whose `offset` is relative to the pointer.
     */
    TA_FLAG_COUNTED = 2048,

    TA_FLAG_CANCELABLE = 4096 /* ta_async: the function gives up when its caller does. */
};

/* The most fields that a type can have, and the most methods that an interface can have. */
enum { TA_MAX_FIELDS = 64, TA_MAX_METHODS = 64 };

/* The memory that the conversion functions of a TA_CUSTOM use. See ta_space_alloc. */
typedef struct ta_space ta_space;

/*
 * The conversion functions of a TA_CUSTOM. `pack` converts your type to the type that is sent, and
 * `unpack` converts it back.
 */
typedef struct ta_packing {
    const char *(*pack)(ta_space *space, const void *value, void *packed);
    const char *(*unpack)(ta_space *space, const void *packed, void *value);
} ta_packing;

/* Describes a struct's field, a method's parameter, an enum's value or a variant's alternative. */
typedef struct ta_field {
    /* The name on the wire. It is padded with zeros, so that at least 16 bytes can be read. */
    const char *name;

    uint32_t name_size; /* The length of the name in bytes. */
    int32_t offset;     /* The offset in the struct. For an enum, the value's number. */
    const struct ta_type *type;
    uint32_t flags;
    const char *alias;    /* A second name that decoding accepts, or NULL. */
    const void *fallback; /* The value of a missing field, or NULL for the type's zero. */
} ta_field;

/* Describes a type. ta_typeof gives the table of a declared type. */
typedef struct ta_type {
    uint16_t kind; /* A ta_kind. */
    uint32_t flags;
    uint32_t size;  /* The size of the C type. */
    uint32_t count; /* The number of `fields`. */
    const char *name;
    const struct ta_type *item;
    const ta_field *fields;
    const struct ta_interface *interface; /* For a reference. NULL means any actor. */
    const char *alias;                    /* A second name that decoding accepts, or NULL. */
    const ta_packing *packing;
} ta_type;

/*
 * The class filter, which limits the structs that input from a peer or a file can make the program
 * build. Functions that take a filter copy it.
 *
 * `allow` and `deny` are lists of rules, separated by commas or spaces. The rule `a.b.C` matches
 * one type. `a.b.*` matches the types of one package. `a.**` matches a package and all packages
 * below it.
 *
 * A denied type is refused with TA_EDENIED wherever it appears. In a variant or a ta_object, the
 * input itself names the type, and that type must also be allowed.
 *
 * If the filter has any rule, the rules also apply to each "@type" inside a ta_value. No struct is
 * ever built from such a name.
 */
typedef struct ta_filter {
    /*
     * The types that input may name. Default: those in `types`, and those that the interface or the
     * decoded type can reach.
     */
    const char *allow;

    /* The types that are always refused. Default: none. */
    const char *deny;

    /* More types that a ta_object may hold, in an array that ends with NULL. Default: none. */
    const ta_type *const *types;
} ta_filter;

/* Tables of interfaces and actors. */

/* The kinds of method, which TA_TELL, TA_ASK and TA_STREAM declare. */
typedef enum ta_method_kind { TA_METHOD_TELL, TA_METHOD_ASK, TA_METHOD_STREAM } ta_method_kind;

/* Describes one method of an interface. */
typedef struct ta_method {
    uint16_t kind; /* A ta_method_kind. */
    uint32_t flags;
    uint32_t index; /* The method's position in its interface. */
    uint32_t name_size;
    const char *name;
    const char *alias;
    const ta_type *arguments; /* A struct with a field for each parameter. */
    const ta_type *result;    /* The type of the answer, or of each item of a stream. */
    const struct ta_interface *interface;
} ta_method;

/* The table that TA_INTERFACE writes. It has `count` methods. */
typedef struct ta_interface {
    uint32_t count;
    const char *name;
    const ta_method *const *methods;
} ta_interface;

/*
 * A handler as the tables hold it. `reply` is the promise or the sink, and `arguments` points to
 * the struct of the parameters.
 */
typedef int ta_handler(void *self, ta_ctx *cx, ta_handle reply, const void *arguments);

/*
 * These serve an actor whose state is an object, as in C++. A ta_constructor builds the object in
 * the zeroed memory at `state`. It copies `from`, unless that is NULL. It returns TA_OK, or an
 * error that it has set with ta_raise or the like. A ta_destructor destroys the object.
 */
typedef int ta_constructor(ta_ctx *cx, void *state, const void *from);
typedef void ta_destructor(ta_ctx *cx, void *state);

/* The part of a durable actor's state that is stored. TA_DURABLE writes this table. */
typedef struct ta_durable {
    const ta_type *type;
    size_t offset;
    int (*need_store)(ta_ctx *cx);
} ta_durable;

/* The table that TA_ACTOR writes. */
typedef struct ta_behavior {
    size_t state_size;
    const char *name;
    const ta_interface *interface;
    ta_handler *const *handlers; /* One for each method, in the interface's order. */
    void (*on_stop)(void *self, ta_ctx *cx);
    const ta_method *start; /* A tell that describes the start arguments, or NULL. */
    ta_handler *on_start;

    /* The tables of its other interfaces, in an array that ends with NULL. It may be NULL. */
    const struct ta_behavior *const *also;

    /* The state's alignment, which is a power of two. Zero means that of max_align_t. */
    size_t state_alignment;

    /* Destroys a state that a ta_constructor made. It may be NULL. */
    ta_destructor *destroy;

    const ta_durable *durable; /* NULL unless the actor is durable. */
} ta_behavior;

/* The table that TA_ASYNC, TA_ASYNC_START and TA_ACTIVITY write for a function that may await. */
typedef struct ta_async {
    uint32_t flags;
    uint32_t time_limit_ms; /* Zero means the default, and UINT32_MAX means no limit. */
    const char *name;
    ta_handler *run;
} ta_async;

/* The table that TA_STEP writes. */
typedef struct ta_step {
    uint32_t captures_size; /* The size up to the end of the last capture. */
    const char *name;
    const ta_type *captures;
    int (*run)(void *self, ta_ctx *cx, const ta_error *error, const void *value,
               const void *captures);
} ta_step;

/* One run of a TA_TASK. The runtime owns it. See ta_offload. */
typedef struct ta_task ta_task;

/* The table that TA_TASK writes. */
typedef struct ta_work {
    const char *name;
    const ta_type *arguments;
    const ta_type *result;
    int (*run)(ta_task *task, void *result, const void *arguments);
} ta_work;

/* Spawn options. */

/* What happens to an actor when it crashes. See ta_crash. */
typedef enum ta_restart {
    TA_RESTART_NEVER, /* The actor stops. */
    TA_RESTART_ONE,   /* The actor restarts. */
    TA_RESTART_ALL    /* It restarts, and so do its parent's other TA_RESTART_ALL children. */
} ta_restart;

/*
 * Selects loop number `n` of the runtime, counted from 0, in an option named `loop`. Such an option
 * refuses a bare number with TA_EINVAL.
 */
#define TA_LOOP(n) ((uint32_t)(n) + 0x10000)

/* The options of ta_spawn_with. A field that is zero takes its default. */
typedef struct ta_spawn_options {
    /*
     * The loop that the actor runs on, written as TA_LOOP(n). Default: the loop of the actor that
     * spawns it. Outside an actor, and for the members of a group, the default is each loop in
     * turn.
     */
    uint32_t loop;

    /* The number of actors to start behind one reference, up to 4,095. Default: a single actor. */
    uint32_t group;

    /*
     * If true, the new actor is a child of the running actor. It stops when that parent stops or
     * restarts. Setting `restart` implies this option. Default: false.
     */
    bool child;

    /*
     * If true, the actor takes no call while an ask to it is unanswered. Use this for a worker that
     * does one job at a time. Default: false.
     */
    bool serial;

    /* What happens when the actor crashes. Default: TA_RESTART_NEVER. */
    ta_restart restart;

    /*
     * The most restarts in a row. At the next crash, the actor stops and its parent crashes.
     * Default: 5.
     */
    uint32_t max_restarts;

    /* How long the actor must run before its count of restarts is reset. Default: 10,000 ms. */
    uint32_t steady_ms;

    /* The delay before the first restart in a row. It doubles with each one. Default: 10 ms. */
    uint32_t backoff_ms;

    /* The longest delay before a restart. Default: 10,000 ms. */
    uint32_t max_backoff_ms;
} ta_spawn_options;

TA_END_

#endif
