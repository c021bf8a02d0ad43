/*
 * The decoder's state, and the allocation and error reporting that every reader uses.
 *
 * - Nothing in a result points into the input.
 * - A declared count is trusted only as far as the input could hold it. So memory use is
 *   proportional to the bytes that arrived.
 * - Functions take the cursor and return it advanced. NULL means failure, with the error set.
 */
#ifndef CODEC_COMMON_DECODER_STATE_H
#define CODEC_COMMON_DECODER_STATE_H

#include "codec/common/handle_codec.h"
#include "codec/common/shapes.h"
#include "value/arena.h"
#include "value/filter.h"
#include "value/identity.h"
#include "value/plan.h"

#include <tellask/codec.h>

/* A token is a ta_value. A container's token has only its count, unless it comes from a tree. */
enum {
    TOKEN_SHAPED = TA_DICT + 1, /* `as.bytes` is its shape */
    TOKEN_LINK,                 /* in a tree: `as.items` is its target, which is_shared */
    TOKEN_PATH,                 /* in a JSON tree that is not linked yet: a struct json_path */
};

/* A position in the input. All three count from 0. */
struct position {
    uint64_t byte;
    uint64_t line;
    uint64_t column;
};

/* Input that was parsed into dynamic values. It lasts until the decoder's `trees` is rewound. */
struct tree {
    ta_value *top;
    size_t input_size;
    bool has_paths;
    bool is_too_deep;
    const char *root; /* the path of `top` in its text; NULL for "$" */
};

/* The state for reading JSON straight into its type. */
struct json_reader {
    const uint8_t *opener; /* the opening bracket of the container being coerced */
    bool has_gaps;         /* values were skipped, so the text must be read again as a tree */
    size_t open_lists;
    size_t list_bytes;     /* the capacity of all of `lists` */
    struct buffer lists;   /* see json/lists.h */
    struct buffer text;    /* the last token that had escapes, unescaped */
    struct buffer nesting; /* the stack for skipping deeply nested values */
    struct plans plans;
};

/* Buffers up to this size are kept for the next text. */
#define JSON_KEPT_BYTES MIB

struct decoder;

/* What coercion needs from the reader that supplies its tokens. Each reader sets its own table. */
struct token_source {
    /* Finds the value of "@type" in the map that `token` opens. A failure may set `needs_tree`. */
    bool (*find_class)(struct decoder *decoder, const ta_value *token, ta_value *name);

    /* JSON only: parses a whole container and sets the cursor. A failure may set `needs_tree`. */
    bool (*read_dynamic)(struct decoder *decoder, ta_value *value);
};

/* To set one up, zero it, set `arena` and `max_decoded`, and call walk_init. */
struct decoder {
    struct arena *arena;
    size_t max_decoded;
    ta_format format;
    const struct known_shapes *shapes; /* NULL: no array is a shaped struct */
    struct handle_codec *handle_codec; /* or NULL */
    struct filter *filter;
    const ta_type *unreached; /* a type whose reachable types the filter still lacks */
    const char *root;         /* as in a tree */
    bool top_stays;           /* the top value will not move, so pointers may target it */
    bool owns_arena;          /* the arena holds only this result */
    bool has_slack;           /* DECODER_OVERREAD bytes can be loaded after every input */
    struct position origin;   /* of the first byte, for errors */

    /* State while reading bytes. */
    const uint8_t *start;
    const uint8_t *end;
    const uint8_t *safe;   /* up to here, DECODER_OVERREAD bytes can be loaded */
    const uint8_t *token;  /* the start of the token being coerced */
    const uint8_t *cursor; /* the end of that token, or where a plan stopped */
    size_t bytes_left;     /* of max_decoded */
    size_t items_left;     /* an item takes at least one byte of input */
    bool in_envelope;
    bool needs_tree;     /* the failure only means that the input must be read as a tree */
    struct buffer stack; /* JSON's open containers, or the definitions in an envelope */

    /* State while reading JSON text or a tree. */
    bool from_text;
    bool from_tree;
    size_t work_left;
    struct identities made; /* maps a shared node to the address of its result */

    struct arena trees;
    struct walk walk;
    struct plans plans; /* for MessagePack */
    struct json_reader json;
    const struct token_source *source;
};

enum { DECODER_OVERREAD = 64 };

/* A plan operation, which also runs the rest of its plan. It returns NULL if the plan stopped. */
typedef const uint8_t *read_fn(const struct op *op, const uint8_t *in, char *base,
                               struct decoder *decoder, size_t depth);

static ALWAYS_INLINE const uint8_t *op_read(const struct op *op, const uint8_t *in, char *base,
                                            struct decoder *decoder, size_t depth)
{
    return ((read_fn *)op->run)(op, in, base, decoder, depth);
}

COLD const uint8_t *tai_decoder_refuse(struct decoder *decoder, int code, const char *format, ...)
    PRINTF(3, 4);

/* Prefixes the error that was just set with the current token's byte offset. */
COLD bool tai_decoder_locate_token(struct decoder *decoder);
COLD void *tai_decoder_no_memory(struct decoder *decoder, size_t size);

/* Returns the position after these bytes of text. */
struct position tai_position_after(struct position from, const uint8_t *text, size_t size);

/* `size` is not 0. */
static ALWAYS_INLINE void *decoder_alloc(struct decoder *decoder, size_t size)
{
    void *block = likely(size <= decoder->bytes_left) ? arena_alloc(decoder->arena, size) : NULL;
    if (unlikely(!block))
        return tai_decoder_no_memory(decoder, size);
    decoder->bytes_left -= size;
    return block;
}

/* Counts memory that is not the arena's toward max_decoded_bytes. */
static inline bool decoder_charge(struct decoder *decoder, size_t size)
{
    if (unlikely(size > decoder->bytes_left))
        return tai_decoder_no_memory(decoder, size);
    decoder->bytes_left -= size;
    return true;
}

/* The arena's free space, cached in registers by a loop. End it before calling decoder_alloc. */
struct bump {
    char *cursor; /* not aligned */
    char *end;
    size_t ahead;
};

static ALWAYS_INLINE struct bump bump_begin(const struct decoder *decoder)
{
    size_t room = size_min(decoder->arena->room, decoder->bytes_left) & ~(size_t)7;
    char *cursor = decoder->arena->cursor;
    return (struct bump){cursor, room > 0 ? cursor + room : cursor, decoder->arena->ahead};
}

static ALWAYS_INLINE size_t bump_room(const struct bump *bump)
{
    return (uintptr_t)bump->end - (uintptr_t)bump->cursor;
}

/* Returns aligned memory, or NULL if it does not fit. `size` is a nonzero multiple of 8. */
static ALWAYS_INLINE void *bump_take(struct bump *bump, size_t size)
{
    if (unlikely(size > bump_room(bump)))
        return NULL;
    char *block = bump->cursor + (-(uintptr_t)bump->cursor & 7);
    bump->cursor = block + size;
    return block;
}

static ALWAYS_INLINE void bump_end(struct decoder *decoder, struct bump bump)
{
    size_t used = ((uintptr_t)bump.cursor - (uintptr_t)decoder->arena->cursor + 7) & ~(size_t)7;
    decoder->bytes_left -= used;
    if (used > 0)
        arena_take(decoder->arena, used);
}

/* Writes a dynamic value in two stores. */
static ALWAYS_INLINE void value_set(ta_value *value, unsigned kind, size_t count, uint64_t payload)
{
    store_le64(value, (uint64_t)count << 32 | kind);
    value->as.uinteger = payload;
}

/* Copies a dynamic value in two halves. One wide load would stall on the two earlier stores. */
static ALWAYS_INLINE void value_move(ta_value *to, const volatile ta_value *from)
{
    uint64_t head = load_le64((const void *)from);
    uint64_t payload = from->as.uinteger;
    store_le64(to, head);
    to->as.uinteger = payload;
}

/* The items of every empty container that is not shared. */
extern const ta_value tai_decoder_no_items[1] __attribute__((visibility("hidden")));

#endif
