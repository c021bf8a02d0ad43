/*
 * Chooses how to decode an input: straight into its type, or through a tree.
 */
#include "codec/decoder.h"

#include "codec/common/tree_read.h"

/* A short input is copied to a padded buffer, so that the fast loops may read past its end. */
enum { SHORT_MSGPACK = 512, SHORT_JSON = 4096 };

struct padded {
    uint8_t bytes[SHORT_JSON + DECODER_OVERREAD];
};

/* `padded` is NULL if the input has slack of its own. */
static void begin_input(struct decoder *decoder, const uint8_t *bytes, size_t size,
                        struct padded *padded)
{
    bool is_short = padded && size <= (decoder->format == TA_JSON ? SHORT_JSON : SHORT_MSGPACK);
    if (is_short) {
        bytes = memcpy(padded->bytes, bytes, size);
        memset(padded->bytes + size, 0, DECODER_OVERREAD);
    }
    decoder->start = bytes;
    decoder->end = bytes + size;
    decoder->safe = is_short || !padded ? decoder->end : decoder->end - DECODER_OVERREAD;
    decoder->bytes_left = decoder->max_decoded;
    decoder->items_left = size;
}

static int end_input(struct decoder *decoder, const uint8_t *bytes, size_t size, bool succeeded)
{
    decoder->start = bytes;
    decoder->safe = bytes;
    decoder->end = bytes + size;
    decoder->token = NULL;
    decoder->cursor = NULL;
    decoder->stack.size = 0;
    if (unlikely(decoder->stack.capacity > MIB))
        tai_buffer_free(&decoder->stack);
    return likely(succeeded) ? TA_OK : decoder->walk.error->view.code;
}

static int parse(struct decoder *decoder, const uint8_t *bytes, size_t size, struct arena *arena,
                 struct tree *tree)
{
    struct padded padded;
    struct arena *results = decoder->arena;
    decoder->arena = arena;
    begin_input(decoder, bytes, size, &padded);
    *tree =
        (struct tree){decoder_alloc(decoder, sizeof *tree->top), size, false, false, decoder->root};
    bool parsed =
        tree->top && (decoder->format == TA_JSON ? tai_json_parse(decoder, tree)
                                                 : tai_msgpack_read_tree(decoder, tree->top));
    decoder->arena = results;
    return end_input(decoder, bytes, size, parsed);
}

static int decode_tree(struct decoder *decoder, const struct tree *tree, const ta_type *type,
                       void *value)
{
    if ((tree->has_paths && !tai_json_link(decoder, tree)) ||
        !tai_tree_read(decoder, tree, type, value))
        return decoder->walk.error->view.code;
    return TA_OK;
}

/* For a ta_value, the JSON tree is the result, unless it has references or needs checks. */
NOINLINE int tai_decode_by_tree(struct decoder *decoder, const uint8_t *bytes, size_t size,
                                const ta_type *type, void *value)
{
    bool may_serve = decoder->format == TA_JSON && type->kind == TA_KIND_ANY &&
                     !filter_has_rules(decoder->filter);
    struct tree tree;
    if (decoder->owns_arena)
        tai_arena_free(decoder->arena); /* frees the remains of the attempt without a tree */
    int status = parse(decoder, bytes, size, may_serve ? decoder->arena : &decoder->trees, &tree);
    if (status == TA_OK && may_serve && tree.top && !tree.has_paths && !tree.is_too_deep)
        *(ta_value *)value = *tree.top;
    else if (status == TA_OK)
        status = decode_tree(decoder, &tree, type, value);
    tai_arena_rewind(&decoder->trees);
    return status;
}

/* Returns false if the text must be read as a tree instead. That is always so for a ta_value. */
static bool read_json(struct decoder *decoder, const uint8_t *bytes, size_t size,
                      const ta_type *type, void *value, bool is_checked, int *status)
{
    if (type->kind == TA_KIND_ANY)
        return false;
    struct padded padded;
    begin_input(decoder, bytes, size, decoder->has_slack ? NULL : &padded);
    *status = end_input(decoder, bytes, size, tai_json_read(decoder, type, value, is_checked));
    decoder_end_json(decoder);
    return likely(!decoder->needs_tree);
}

int tai_decode_excerpt(struct decoder *decoder, const uint8_t *bytes, size_t size,
                       const struct excerpt *excerpt, const ta_type *type, void *value)
{
    int status;
    if (read_json(decoder, bytes, size, type, value, true, &status))
        return status;
    const char *root = decoder->root;
    const uint8_t *text = excerpt->text;
    decoder->root = excerpt->root;
    decoder->origin = tai_position_after((struct position){0}, text, (size_t)(bytes - text));
    status = tai_decode_by_tree(decoder, bytes, size, type, value);
    decoder->origin = (struct position){0};
    decoder->root = root;
    return status;
}

int tai_decode_generally(struct decoder *decoder, const uint8_t *bytes, size_t size,
                         const ta_type *type, void *value)
{
    int status;
    if (decoder->format == TA_JSON && read_json(decoder, bytes, size, type, value, false, &status))
        return status;
    if (decoder->format == TA_JSON || unlikely(marks_have_envelope(bytes, size)))
        return tai_decode_by_tree(decoder, bytes, size, type, value);
    struct padded padded;
    begin_input(decoder, bytes, size, decoder->has_slack ? NULL : &padded);
    decoder->needs_tree = false;
    status = end_input(decoder, bytes, size, tai_msgpack_read(decoder, type, value));
    return unlikely(decoder->needs_tree) ? tai_decode_by_tree(decoder, bytes, size, type, value)
                                         : status;
}

/* No plan reads an envelope, so a plan that met one stopped within the first bytes. */
int tai_decode_rest(struct decoder *decoder, const uint8_t *in, const ta_type *type, void *value)
{
    const uint8_t *bytes = decoder->start;
    size_t size = (size_t)(decoder->safe - bytes);
    decoder->end = decoder->safe;
    decoder->needs_tree = marks_have_envelope(bytes, size);
    if (decoder->needs_tree) {
        plan_hand_over(&decoder->walk);
        walk_finish(&decoder->walk);
    }
    bool is_read = decoder->needs_tree || tai_msgpack_read_rest(decoder, in, type, value);
    int status = end_input(decoder, bytes, size, is_read);
    return decoder->needs_tree ? tai_decode_by_tree(decoder, bytes, size, type, value) : status;
}

void tai_decoder_free(struct decoder *decoder)
{
    tai_buffer_free(&decoder->stack);
    tai_arena_free(&decoder->trees);
    tai_plans_free(&decoder->plans);
    tai_plans_free(&decoder->json.plans);
    tai_json_free_buffers(decoder);
}
