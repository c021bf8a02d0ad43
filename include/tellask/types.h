/*
 * The built-in value types, and the tables that describe types and interfaces.
 *
 * The macros in declare.h write these tables; a language binding builds them with binding.h. A
 * table must outlive every runtime, codec and kept value that has seen it. Two copies of a table
 * are interchangeable: they are compared by what they say, never by address.
 */
#ifndef TELLASK_TYPES_H
#define TELLASK_TYPES_H

#include <tellask/error.h>

TA_BEGIN_

/* One thread's view of the runtime. See runtime.h. */
typedef struct ta_ctx ta_ctx;

/* Names a reference, promise, future, stream or topic within its runtime. Zero names nothing. */
typedef uint64_t ta_handle;

/* UTF-8 text without U+0000. NULL is sent as ""; what is received is never NULL. */
typedef const char *ta_str;

typedef struct ta_bytes {
    const void *data;
    size_t size;
} ta_bytes;

/* An instant: seconds since 1970-01-01T00:00:00Z, and nanoseconds below 1,000,000,000. */
typedef struct ta_time {
    int64_t seconds;
    uint32_t nanoseconds;
} ta_time;

/* A pointer that is copied as it is. It can be captured or sent in a process, never encoded. */
typedef void *ta_opaque;

/* A pointer to a struct of any declared type, which travels under its name. All zeros is none. */
typedef struct ta_object {
    const struct ta_type *type;
    void *value;
} ta_object;

typedef enum ta_value_kind {
    TA_NIL,
    TA_BOOL,
    TA_INT,  /* any integer that fits int64_t */
    TA_UINT, /* decoders use it only above INT64_MAX */
    TA_FLOAT,
    TA_TIME,
    TA_STRING,
    TA_BYTES,
    TA_EXT, /* a MessagePack extension */
    TA_LIST,
    TA_DICT
} ta_value_kind;

/*
 * Any value. All zeros is nil. value.h has functions that make and read them.
 *
 * Two lists or dictionaries with the same items, by address and count, are one: they arrive shared.
 * Empty ones are so only if `is_shared` is set, as it is on each that was decoded as shared.
 */
typedef struct ta_value {
    uint8_t kind;    /* a ta_value_kind */
    int8_t ext_type; /* for TA_EXT */
    bool is_shared;
    uint32_t count; /* bytes, items or pairs; for TA_TIME, nanoseconds */
    union {
        int64_t integer;
        uint64_t uinteger;
        bool boolean;
        double real;
        int64_t seconds;
        const char *string; /* may hold U+0000; when received, a NUL follows it */
        const void *bytes;  /* TA_BYTES and TA_EXT */
        const struct ta_value *items;
        const struct ta_pair *pairs; /* in order; a key may be any value */
    } as;
} ta_value;

typedef struct ta_pair {
    ta_value key;
    ta_value value;
} ta_pair;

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
    TA_KIND_CHARS,    /* a string with its NUL, in `size` bytes */
    TA_KIND_ENUM,     /* an integer of `size` bytes; `fields` lists the names */
    TA_KIND_OPTIONAL, /* { item value; bool present; } */
    TA_KIND_LIST,     /* { const item *items; size_t count; } */
    TA_KIND_SET,      /* like a list */
    TA_KIND_MAP,      /* like a list; `item` is a struct of a key and a value */
    TA_KIND_ARRAY,    /* as many of `item` as fill `size` */
    TA_KIND_STRUCT,
    TA_KIND_POINTER, /* item * */
    TA_KIND_VARIANT, /* an int, which is 0 or counts `fields` from 1; then that field */
    TA_KIND_OBJECT,  /* a ta_object */
    TA_KIND_CUSTOM,  /* `packing` turns it into an `item` and back */
    TA_KIND_ANY,     /* a ta_value */
    TA_KIND_REF,
    TA_KIND_STREAM,  /* of `item` */
    TA_KIND_PROMISE, /* or a sink */
    TA_KIND_OPAQUE
} ta_kind;

enum {
    TA_FLAG_DEEP = 1,        /* type: copying its bytes is not enough to copy it */
    TA_FLAG_STRICT = 2,      /* struct: an unknown field is an error */
    TA_FLAG_ARGUMENTS = 4,   /* struct: a method's parameters, written as a list */
    TA_FLAG_REQUIRED = 8,    /* field: it may not be missing */
    TA_FLAG_IDEMPOTENT = 16, /* method: running it twice does no harm */
    TA_FLAG_PROMISES = 32,   /* type: it is a promise, or a struct that holds one */
    TA_FLAG_TOLERANT = 64,   /* enum, variant: an unknown name reads as the type's zero */
    TA_FLAG_PARTIAL = 128,   /* struct: it may have members besides its fields */
    TA_FLAG_HANDLES = 256,   /* type: it is a reference or a stream, or holds one in its bytes */
    TA_FLAG_STREAMS = 512,   /* type: it is a stream, or parameters with one among them */
    TA_FLAG_SPORE = 1024,    /* struct: a string may stand for it, as its first field */

    /*
     * Custom type of a struct's field: it is a pointer with a separate count, and has no `packing`.
     * `item` is the list or the bytes that it travels as. Its one field is the count, an integer
     * whose `offset` is from the pointer.
     */
    TA_FLAG_COUNTED = 2048,

    TA_FLAG_CANCELABLE = 4096 /* ta_async: it gives up when its caller does */
};

enum { TA_MAX_FIELDS = 64, TA_MAX_METHODS = 64 };

/* Memory for a type's own encoding: see TA_CUSTOM. */
typedef struct ta_space ta_space;

typedef struct ta_packing {
    const char *(*pack)(ta_space *space, const void *value, void *packed);
    const char *(*unpack)(ta_space *space, const void *packed, void *value);
} ta_packing;

/* A struct's field, a method's parameter, an enum's value or a variant's alternative. */
typedef struct ta_field {
    const char *name; /* on the wire; at least 16 bytes can be read here, with zeros after it */
    uint32_t name_size;
    int32_t offset; /* in the struct; for an enum, the value's number */
    const struct ta_type *type;
    uint32_t flags;
    const char *alias;    /* a second name that is read, or NULL */
    const void *fallback; /* the value of a missing field, or NULL for the type's zero */
} ta_field;

typedef struct ta_type {
    uint16_t kind; /* a ta_kind */
    uint32_t flags;
    uint32_t size;  /* of the C type */
    uint32_t count; /* of fields */
    const char *name;
    const struct ta_type *item;
    const ta_field *fields;
    const struct ta_interface *interface; /* for a reference; NULL if it may be to any actor */
    const char *alias;                    /* a second name that is read, or NULL */
    const ta_packing *packing;
} ta_type;

/*
 * The class filter: which structs a peer or a file may make the program build. It is copied.
 *
 * Rules are separated by commas or spaces. "a.b.C" is one type, "a.b.*" the package, and "a.**" the
 * tree. A denied type is refused wherever it stands, with TA_EDENIED. A type that the input itself
 * names, in a variant or a ta_object, must also be allowed. Without `allow`, the allowed ones are
 * `types` and those that the interface, or the type being decoded, can reach. Once there is a rule,
 * the rules hold for each "@type" inside a ta_value too, though nothing is ever built from one.
 */
typedef struct ta_filter {
    const char *allow;
    const char *deny;
    const ta_type *const *types; /* more that a ta_object may hold, ended by NULL; or NULL */
} ta_filter;

typedef enum ta_method_kind { TA_METHOD_TELL, TA_METHOD_ASK, TA_METHOD_STREAM } ta_method_kind;

typedef struct ta_method {
    uint16_t kind; /* a ta_method_kind */
    uint32_t flags;
    uint32_t index; /* in its interface */
    uint32_t name_size;
    const char *name;
    const char *alias;
    const ta_type *arguments;
    const ta_type *result; /* for a stream, of each item */
    const struct ta_interface *interface;
} ta_method;

typedef struct ta_interface {
    uint32_t count;
    const char *name;
    const ta_method *const *methods;
} ta_interface;

typedef int ta_handler(void *self, ta_ctx *cx, ta_handle reply, const void *arguments);

/*
 * For a state that is an object. A constructor makes one in zeroed memory, as a copy of `from`
 * unless that is NULL. It returns TA_OK, or an error that it has set as ta_raise does.
 */
typedef int ta_constructor(ta_ctx *cx, void *state, const void *from);
typedef void ta_destructor(ta_ctx *cx, void *state);

/* What TA_ACTOR declares. */
typedef struct ta_behavior {
    size_t state_size;
    const char *name;
    const ta_interface *interface;
    ta_handler *const *handlers; /* one a method, in the interface's order */
    void (*on_stop)(void *self, ta_ctx *cx);
    const ta_method *start; /* a tell with the start arguments, or NULL */
    ta_handler *on_start;
    const struct ta_behavior *const *also; /* for its other interfaces, ended by NULL; or NULL */
    size_t state_alignment;                /* a power of two; 0 for that of max_align_t */
    ta_destructor *destroy;                /* for a state that a ta_constructor made; or NULL */
} ta_behavior;

/* What TA_ASYNC, TA_ASYNC_START and TA_ACTIVITY declare: a function that may await. */
typedef struct ta_async {
    uint32_t flags;
    uint32_t time_limit_ms; /* 0 for the default; UINT32_MAX for none */
    const char *name;
    ta_handler *run;
} ta_async;

/* What TA_STEP declares. */
typedef struct ta_step {
    uint32_t captures_size; /* up to the end of the last capture */
    const char *name;
    const ta_type *captures;
    int (*run)(void *self, ta_ctx *cx, const ta_error *error, const void *value,
               const void *captures);
} ta_step;

/* One run of a TA_TASK. See future.h. */
typedef struct ta_task ta_task;

/* What TA_TASK declares. */
typedef struct ta_work {
    const char *name;
    const ta_type *arguments;
    const ta_type *result;
    int (*run)(ta_task *task, void *result, const void *arguments);
} ta_work;

/* What a supervisor does when a child calls ta_crash. */
typedef enum ta_restart {
    TA_RESTART_NEVER, /* it stops */
    TA_RESTART_ONE,
    TA_RESTART_ALL /* with its parent's other children of this kind */
} ta_restart;

/* For an option `loop`: the runtime's n-th, counted from 0. A bare number there is refused. */
#define TA_LOOP(n) ((uint32_t)(n) + 0x10000)

/* Zero means the default. */
typedef struct ta_spawn_options {
    uint32_t loop;  /* TA_LOOP(n). In an actor, its own; elsewhere, and for a group, each in turn */
    uint32_t group; /* so many actors, up to 4,095, behind one reference */
    bool child;     /* it stops when the running actor stops or restarts; `restart` implies it */
    bool serial;    /* it takes no call while it has an ask unanswered, as a worker does */
    ta_restart restart;
    uint32_t max_restarts;   /* in a row; at the next crash it stops, and its parent crashes: 5 */
    uint32_t steady_ms;      /* running this long ends the row: 10,000 */
    uint32_t backoff_ms;     /* before the first restart of a row; then it doubles: 10 */
    uint32_t max_backoff_ms; /* 10,000 */
} ta_spawn_options;

TA_END_

#endif
