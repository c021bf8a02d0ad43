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

/* A token is a ta_value. From bytes, a container has only its count; from a tree, its items too. */
enum {
    TOKEN_SHAPED = TA_DICT + 1, /* `as.bytes` is its shape */
    TOKEN_LINK,                 /* in a tree: `as.items` is its target, which is_shared */
    TOKEN_PATH,                 /* in a JSON tree that is not linked yet: a struct json_path */
};

/* A place in the input, counted from 0. */
struct position {
    uint64_t byte;
    uint64_t line;
    uint64_t column;
};

/* A value that is parsed and not yet decoded. It lasts until the decoder's trees are rewound. */
struct tree {
    ta_value *top;
    size_t input_size;
    bool has_paths;
    bool is_too_deep;
    const char *root; /* the path of `top` in its text; NULL for "$" */
};

/* What reading JSON straight into its type keeps. */
struct json_reader {
    const uint8_t *opener; /* of the container that is being settled */
    bool has_gaps;         /* values have been passed over, so the text must be read by a tree */
    size_t open_lists;
    size_t list_bytes;     /* the capacity of all of `lists` */
    struct buffer lists;   /* see json_lists.h */
    struct buffer text;    /* of the latest token that had escapes */
    struct buffer nesting; /* for skipping what is deep */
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

/* All zeros, an arena, a limit and a walk_init make one; tai_decoder_free ends it. */
struct decoder {
    struct arena *arena;
    size_t max_decoded;
    ta_format format;
    const struct known_shapes *shapes; /* NULL: no array is a shaped struct */
    struct handle_codec *handle_codec; /* or NULL */
    struct filter *filter;
    const ta_type *unreached; /* a type whose reach the filter is still to learn */
    const char *root;         /* as in a tree */
    bool top_stays;           /* the value may be pointed to where it is */
    bool owns_arena;          /* nothing else is in it */
    bool has_slack;           /* DECODER_OVERREAD bytes can be loaded after every input */
    struct position origin;   /* of the first byte, for errors */

    /* While bytes are being read. */
    const uint8_t *start;
    const uint8_t *end;
    const uint8_t *safe;   /* up to here, DECODER_OVERREAD bytes can be loaded */
    const uint8_t *token;  /* the one that is being settled */
    const uint8_t *cursor; /* after it; or where a plan has stopped */
    size_t bytes_left;     /* of max_decoded */
    size_t items_left;     /* each takes a byte of input, at least */
    bool in_envelope;
    bool needs_tree;     /* the failure is no error: the value must be read again, by a tree */
    struct buffer stack; /* JSON's open containers, or the definitions in an envelope */

    /* While JSON text or a tree is being read. */
    bool from_text;
    bool from_tree;
    size_t work_left;
    struct identities made; /* each one's value is the address of what was made of it */

    struct arena trees;
    struct walk walk;
    struct plans plans; /* for MessagePack */
    struct json_reader json;
    const struct token_source *source;
};

enum { DECODER_OVERREAD = 64 };

/* An operation of a plan. It runs the rest of its plan too. NULL means that the plan stopped. */
typedef const uint8_t *read_fn(const struct op *op, const uint8_t *in, char *base,
                               struct decoder *decoder, size_t depth);

static ALWAYS_INLINE const uint8_t *op_read(const struct op *op, const uint8_t *in, char *base,
                                            struct decoder *decoder, size_t depth)
{
    return ((read_fn *)op->run)(op, in, base, decoder, depth);
}

COLD const uint8_t *tai_decoder_refuse(struct decoder *decoder, int code, const char *format, ...)
    PRINTF(3, 4);

/* The error that has just been set is the fault of the token's bytes, so it says where they are. */
COLD bool tai_decoder_blame_token(struct decoder *decoder);
COLD void *tai_decoder_starved(struct decoder *decoder, size_t size);

/* The position after these bytes of text. */
struct position tai_position_after(struct position from, const uint8_t *text, size_t size);

/* `size` is not 0. */
static ALWAYS_INLINE void *decoder_alloc(struct decoder *decoder, size_t size)
{
    void *block = likely(size <= decoder->bytes_left) ? arena_alloc(decoder->arena, size) : NULL;
    if (unlikely(!block))
        return tai_decoder_starved(decoder, size);
    decoder->bytes_left -= size;
    return block;
}

/* Counts memory that is not the arena's toward max_decoded_bytes. */
static inline bool decoder_charge(struct decoder *decoder, size_t size)
{
    if (unlikely(size > decoder->bytes_left))
        return tai_decoder_starved(decoder, size);
    decoder->bytes_left -= size;
    return true;
}

/* The arena's free room, for a loop to keep in registers. It must end before decoder_alloc. */
struct lease {
    char *cursor; /* not aligned */
    char *end;
    size_t ahead;
};

static ALWAYS_INLINE struct lease lease_begin(const struct decoder *decoder)
{
    size_t room = size_min(decoder->arena->room, decoder->bytes_left) & ~(size_t)7;
    char *cursor = decoder->arena->cursor;
    return (struct lease){cursor, room > 0 ? cursor + room : cursor, decoder->arena->ahead};
}

static ALWAYS_INLINE size_t lease_room(const struct lease *lease)
{
    return (uintptr_t)lease->end - (uintptr_t)lease->cursor;
}

/* Aligned; NULL if there is no room. `size` is a multiple of 8, and not 0. */
static ALWAYS_INLINE void *lease_take(struct lease *lease, size_t size)
{
    if (unlikely(size > lease_room(lease)))
        return NULL;
    char *block = lease->cursor + (-(uintptr_t)lease->cursor & 7);
    lease->cursor = block + size;
    return block;
}

static ALWAYS_INLINE void lease_end(struct decoder *decoder, struct lease lease)
{
    size_t used = ((uintptr_t)lease.cursor - (uintptr_t)decoder->arena->cursor + 7) & ~(size_t)7;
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

/* Moves one the same way. One wide load would have to wait for both of the stores. */
static ALWAYS_INLINE void value_move(ta_value *to, const volatile ta_value *from)
{
    uint64_t head = load_le64((const void *)from);
    uint64_t payload = from->as.uinteger;
    store_le64(to, head);
    to->as.uinteger = payload;
}

/* What an empty container that is not shared points to. */
extern const ta_value tai_decoder_no_items[1] __attribute__((visibility("hidden")));

#endif
