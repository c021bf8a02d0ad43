/*
 * The encoder's state, and the output buffer and checks that every writer uses.
 *
 * - Functions take the cursor and return it advanced. NULL means failure, with the error set.
 * - Size and depth are checked during writing, so an oversized value costs no more than the limit.
 */
#ifndef CODEC_COMMON_ENCODER_STATE_H
#define CODEC_COMMON_ENCODER_STATE_H

#include "codec/common/handle_codec.h"
#include "codec/common/path_tree.h"
#include "codec/common/shapes.h"
#include "codec/common/tracker.h"
#include "value/arena.h"
#include "value/compare.h"
#include "value/plan.h"

#include <tellask/codec.h>

/* The buffer that one message is written to. It is contiguous, so growing may move it. */
struct sink {
    uint8_t *start;
    uint8_t *end;

    /* Makes room for `more` bytes at `cursor`. Returns the new cursor, or NULL if out of memory. */
    uint8_t *(*grow)(struct sink *sink, uint8_t *cursor, size_t more);
};

/* To set one up, zero it, set `sink` and `max_bytes`, and call walk_init. */
struct encoder {
    struct sink *sink;
    size_t max_bytes;                  /* counted from the sink's start */
    struct sent_shapes *shapes;        /* NULL: structs carry their keys */
    struct handle_codec *handle_codec; /* or NULL */
    ta_format format;
    bool expands;     /* reference tracking is off */
    bool for_display; /* for ta_print: local handles are shown */
    const char *root; /* for JSON: the value's path in its text; NULL for "$" */

    /* State while writing a value. */
    const uint8_t *limit; /* while a plan runs: encoder_limit */
    uint8_t *cursor;      /* where a plan has stopped */
    size_t start;         /* of the value, from the sink's start */
    const ta_type *type;
    const void *value;
    bool interrupted; /* the tracker stopped the pass; it is not an error */
    bool must_envelop;
    bool has_odd_key; /* JSON: a dynamic key that is not a string was written */
    uint32_t definitions;
    struct tracker tracker;
    struct path_tree paths;
    struct arena scratch;
    struct walk walk;
    struct plans plans; /* for MessagePack */
    struct plans json_plans;
};

/* Room for a short key, and any scalar or header with its punctuation. */
enum { ENCODER_SLACK = 96 };

/* The most that shared values may add to the output, if no limit is set. */
#define MAX_GROWTH GIB

/* With tracking off, output beyond this size triggers the check for cycles and expansion. */
#define SUSPECT_BYTES (64 * MIB)

uint8_t *tai_encoder_grow(struct encoder *encoder, uint8_t *out, size_t size);

/* Makes room for `size` bytes that will certainly be written, and ENCODER_SLACK more. */
static ALWAYS_INLINE uint8_t *encoder_room(struct encoder *encoder, uint8_t *out, size_t size)
{
    size_t room = (uintptr_t)encoder->sink->end - (uintptr_t)out;
    if (likely(room >= size_add(size, ENCODER_SLACK)))
        return out;
    return tai_encoder_grow(encoder, out, size);
}

COLD uint8_t *tai_encoder_too_large(struct encoder *encoder);
COLD uint8_t *tai_encoder_refuse(struct encoder *encoder, int code, const char *format, ...)
    PRINTF(3, 4);

/* Checks a finished message against the limit. */
static inline uint8_t *encoder_check_size(struct encoder *encoder, uint8_t *out)
{
    if (unlikely((size_t)(out - encoder->sink->start) > encoder->max_bytes))
        return tai_encoder_too_large(encoder);
    return out;
}

/* Returns `out` if the text is valid UTF-8, and fails otherwise. */
uint8_t *tai_encoder_check_text(struct encoder *encoder, uint8_t *out, const char *text,
                                size_t size);

/* Returns the enum's entry for this value. Fails if the enum has no such value. */
const ta_field *tai_encoder_choice(struct encoder *encoder, const ta_type *type, const void *value);

/* These reject what could not be read back, unless `for_display` is set. */
bool tai_encoder_check_unique(struct encoder *encoder, const ta_type *type, struct sequence all,
                              normalize_fn *normalize);
bool tai_encoder_check_class(struct encoder *encoder, const ta_type *type);
bool tai_encoder_check_alternative(struct encoder *encoder, const ta_type *variant,
                                   const ta_field *held);

/* Returns the last position that still has ENCODER_SLACK bytes of room. */
static ALWAYS_INLINE const uint8_t *encoder_limit(const struct encoder *encoder)
{
    return encoder->sink->end - ENCODER_SLACK;
}

/* A plan operation, which also runs the rest of its plan. It returns NULL if the plan stopped. */
typedef uint8_t *write_fn(struct op *op, uint8_t *out, const char *base, struct encoder *encoder,
                          size_t depth);

static ALWAYS_INLINE uint8_t *op_write(struct op *op, uint8_t *out, const char *base,
                                       struct encoder *encoder, size_t depth)
{
    return ((write_fn *)op->run)(op, out, base, encoder, depth);
}

/* Like tai_encoder_grow, but updates `limit`. NULL sets no error: the general walk takes over. */
uint8_t *tai_encoder_grow_for_plan(struct encoder *encoder, uint8_t *out, size_t size);

/* With tracking off: fails if the value has a cycle, or would expand beyond the limit. */
bool tai_encoder_check_expansion(struct encoder *encoder);

/* Handles any result of tai_tracker_visit other than VISIT_FIRST and VISIT_AGAIN. */
uint8_t *tai_encoder_handle_visit(struct encoder *encoder, uint8_t *out, enum visit_result result);

/* One pass of a format's general walk. */
typedef uint8_t *encode_fn(struct encoder *encoder, uint8_t *out, const ta_type *type,
                           const void *value);

/* A sink backed by a growable buffer. tai_buffer_sink_begin starts a new message. */
struct buffer_sink {
    struct sink sink;
    struct buffer buffer;
};

uint8_t *tai_buffer_sink_begin(struct buffer_sink *sink, struct encoder *encoder);

/* Checks a set or a map that a plan writes. Its keys must be leaves. */
static ALWAYS_INLINE bool plan_has_duplicate(const struct op *op, struct sequence all,
                                             struct encoder *encoder)
{
    return all.count > 1 &&
           unlikely(!tai_compare_check_unique(op->type, all, NULL, encoder->walk.error));
}

#endif
