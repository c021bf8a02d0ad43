/*
 * Two encoders and two decoders, one of each with plans and one without, held to the same answers.
 *
 * The includer defines require(condition).
 */
#ifndef TESTS_CODEC_TWINS_H
#define TESTS_CODEC_TWINS_H

#include "codec/decoder.h"
#include "codec/encoder.h"
#include "generate.h"

enum { PLANNED, GENERAL, TWINS };

struct twin {
    struct encoder encoder;
    struct buffer_sink output;
    struct sent_shapes sent;
    struct decoder decoder;
    struct known_shapes known;
    struct arena arena;
    struct error error;
};

struct twins {
    struct generator generator;
    const ta_type *type;
    bool has_shapes;
    struct filter filter;
    struct handle_codec handle_codec;
    struct twin twin[TWINS];
};

static inline bool put_number(struct handle_codec *handle_codec, const ta_type *type,
                              ta_handle handle, uint32_t *number, struct error *error)
{
    (void)handle_codec, (void)type, (void)error;
    *number = (uint32_t)(handle % 1000);
    return true;
}

static inline bool get_number(struct handle_codec *handle_codec, const ta_type *type,
                              uint32_t number, ta_handle *handle, struct error *error)
{
    (void)handle_codec, (void)type, (void)error;
    *handle = number;
    return true;
}

/* The seed chooses all that stays the same from value to value; the type too, if that is NULL. */
static inline void twins_open_for(struct twins *twins, const ta_type *type, uint64_t seed,
                                  ta_format format)
{
    memset(twins, 0, sizeof *twins);
    struct generator *g = &twins->generator;
    g->seed = seed;
    g->for_json = format == TA_JSON;
    g->has_dynamic = type != NULL;
    twins->type = type ? type : make_top_type(g);
    twins->has_shapes = format == TA_MSGPACK && one_in(g, 2);
    twins->handle_codec = (struct handle_codec){.put = put_number, .get = get_number};
    ta_filter rules = {.types = g->structs};
    rules.allow = one_in(g, 8) ? "near.*" : NULL;
    rules.deny = one_in(g, 8) ? "far.*" : NULL;
    require(tai_filter_open(&twins->filter, &rules, &twins->twin[0].error) == TA_OK);
    require(!type || tai_filter_reach(&twins->filter, type));
    bool has_slack = !one_in(g, 3);

    for (size_t i = 0; i < TWINS; i++) {
        struct twin *twin = &twins->twin[i];
        twin->encoder.plans.is_off = twin->decoder.plans.is_off = i == GENERAL;
        twin->encoder.json_plans.is_off = twin->decoder.json.plans.is_off = i == GENERAL;
        twin->encoder.format = twin->decoder.format = format;
        twin->encoder.shapes = twins->has_shapes ? &twin->sent : NULL;
        twin->encoder.handle_codec = twin->decoder.handle_codec = &twins->handle_codec;
        twin->decoder.shapes = twins->has_shapes ? &twin->known : NULL;
        twin->decoder.filter = &twins->filter;
        twin->decoder.arena = &twin->arena;
        twin->decoder.has_slack = has_slack;
    }
}

static inline void twins_open(struct twins *twins, uint64_t seed, ta_format format)
{
    twins_open_for(twins, NULL, seed, format);
}

static inline void twins_close(struct twins *twins)
{
    for (struct twin *twin = twins->twin; twin < twins->twin + TWINS; twin++) {
        tai_encoder_free(&twin->encoder);
        tai_buffer_free(&twin->output.buffer);
        tai_decoder_free(&twin->decoder);
        tai_shapes_free(&twin->sent, &twin->known);
        tai_arena_free(&twin->arena);
    }
    tai_filter_close(&twins->filter);
    tai_arena_free(&twins->generator.memory);
}

/* The path before "message is over" only says where the sink happened to be full. */
static inline const char *message_of(const struct error *error)
{
    const char *too_large = strstr(error->view.message, "message is over");
    return too_large ? too_large : error->view.message;
}

static inline void require_same_error(const struct error *planned, const struct error *general)
{
    bool is_same = planned->view.code == general->view.code &&
                   strcmp(message_of(planned), message_of(general)) == 0;
    if (!is_same)
        fprintf(stderr, "planned: %s\ngeneral: %s\n", planned->view.message, general->view.message);
    require(is_same);
}

static inline void begin_walk(struct walk *walk, const ta_type *type, size_t max_depth,
                              struct error *error)
{
    walk_init(walk, max_depth, error);
    walk->unseen = (type->flags & TA_FLAG_ARGUMENTS) != 0;
}

static inline void learn_shapes(struct twin *twin)
{
    for (const struct sent_shape *shape; (shape = shapes_undefined(&twin->sent));) {
        ta_value names[TA_MAX_FIELDS + 1] = {ta_string(CLASS_KEY)};
        for (size_t i = 0; i < shape->type->count; i++)
            names[shape->has_class + i] = ta_string(shape->type->fields[i].name);
        ta_value list = ta_array(names, shape->has_class + shape->type->count);
        require(tai_shapes_learn(&twin->known, twin->sent.defined++, &list, &twin->error) == TA_OK);
    }
}

/*
 * Returns the bytes, which last until the next writing; or none, if both refuse the value.
 *
 * A message that is too large is noticed when its sink grows, and a plan may grow it a value
 * sooner. So a small limit comes with a sink that need not grow, and a growing one with no limit.
 */
static inline ta_bytes twins_write(struct twins *twins, const void *value, bool is_limited)
{
    struct generator *g = &twins->generator;
    size_t max_depth = is_limited && one_in(g, 2) ? 1 + below(g, 5) : SIZE_MAX;
    size_t max_bytes = is_limited && one_in(g, 2) ? below(g, 300) : SIZE_MAX;
    bool expands = is_limited && one_in(g, 4);
    ta_bytes written[TWINS];
    for (size_t i = 0; i < TWINS; i++) {
        struct twin *twin = &twins->twin[i];
        tai_buffer_free(&twin->output.buffer);
        twin->output.sink = (struct sink){0};
        twin->encoder.max_bytes = SIZE_MAX;
        twin->encoder.expands = expands;
        begin_walk(&twin->encoder.walk, twins->type, max_depth, &twin->error);
        uint8_t *out = tai_buffer_sink_begin(&twin->output, &twin->encoder);
        if (max_bytes < SIZE_MAX)
            out = encoder_room(&twin->encoder, out, 128 * KIB);
        twin->encoder.max_bytes = max_bytes;
        out = tai_encode(&twin->encoder, out, twins->type, value);
        const uint8_t *start = twin->output.sink.start;
        written[i] = out ? (ta_bytes){start, (size_t)(out - start)} : (ta_bytes){NULL, 0};
        learn_shapes(twin);
    }
    require(written[PLANNED].size == written[GENERAL].size);
    if (written[GENERAL].data)
        require(written[PLANNED].data &&
                memcmp(written[PLANNED].data, written[GENERAL].data, written[GENERAL].size) == 0);
    else
        require_same_error(&twins->twin[PLANNED].error, &twins->twin[GENERAL].error);
    return written[GENERAL];
}

/* Input for the readers. It may have duplicates, which only a writer for people lets through. */
static inline ta_bytes twins_write_input(struct twins *twins, const void *value)
{
    twins->twin[PLANNED].encoder.for_display = twins->twin[GENERAL].encoder.for_display = true;
    ta_bytes input = twins_write(twins, value, false);
    twins->twin[PLANNED].encoder.for_display = twins->twin[GENERAL].encoder.for_display = false;
    return input;
}

/* From malloc. The slack after it is all that is there, and may look like more of the message. */
static inline uint8_t *twins_copy_input(struct twins *twins, ta_bytes input)
{
    static const char endings[] = "\"]}0e,:l ";
    struct generator *g = &twins->generator;
    size_t slack = twins->twin[PLANNED].decoder.has_slack ? DECODER_OVERREAD : 0;
    uint8_t *bytes = malloc(input.size + slack + (input.size == 0));
    memset(bytes + input.size, (int)below(g, 256), slack);
    for (size_t i = 0; g->for_json && i < size_min(slack, 4); i++)
        bytes[input.size + i] = (uint8_t)endings[below(g, sizeof endings)];
    if (input.data)
        memcpy(bytes, input.data, input.size);
    return bytes;
}

/* Returns the place for the value, from malloc. */
static inline void *begin_reading(struct twin *twin, const ta_type *type, size_t max_depth,
                                  size_t max_decoded)
{
    tai_arena_free(&twin->arena);

    /* What a dynamic value is charged depends a little on where chunks and the stack end. */
    if (max_decoded < 16 * MIB) {
        struct arena *trees = &twin->decoder.trees;
        tai_arena_free(trees);
        tai_buffer_free(&twin->decoder.stack);
        twin->arena.next_size = trees->next_size = max_decoded * 16 + KIB;
        require(arena_alloc(&twin->arena, 8) && arena_alloc(trees, 8));
    }
    twin->decoder.max_decoded = max_decoded;
    begin_walk(&twin->decoder.walk, type, max_depth, &twin->error);
    return memset(malloc(type->size), 0xa5, type->size);
}

/* Says whether both took the input. */
static inline bool twins_read(struct twins *twins, ta_bytes input, bool is_limited)
{
    struct generator *g = &twins->generator;
    size_t max_depth = is_limited && one_in(g, 2) ? 1 + below(g, 5) : SIZE_MAX;
    size_t max_decoded = is_limited && one_in(g, 2) ? below(g, 2 * input.size + 40) : 16 * MIB;
    uint8_t *bytes = twins_copy_input(twins, input);

    int status[TWINS];
    void *values[TWINS];
    for (size_t i = 0; i < TWINS; i++) {
        struct twin *twin = &twins->twin[i];
        values[i] = begin_reading(twin, twins->type, max_depth, max_decoded);
        status[i] = tai_decode(&twin->decoder, bytes, input.size, twins->type, values[i]);
    }
    if (status[PLANNED] != TA_OK && status[GENERAL] != TA_OK)
        require_same_error(&twins->twin[PLANNED].error, &twins->twin[GENERAL].error);
    require(status[PLANNED] == status[GENERAL]);
    require(status[GENERAL] != TA_OK ||
            ta_raw_equal(twins->type, values[PLANNED], values[GENERAL]));
    free(values[PLANNED]);
    free(values[GENERAL]);
    free(bytes);
    return status[GENERAL] == TA_OK;
}

/* Changes, adds or drops bytes at `at`, which is within them, or cuts them off there. */
static inline void mutate(struct buffer *input, size_t at, unsigned how, uint8_t byte)
{
    size_t after = input->size - at;
    switch (how % 8) {
    case 0:
        input->size = at;
        return;
    case 1:
        memmove(input->bytes + at, input->bytes + at + 1, after - 1);
        input->size--;
        return;
    case 2:
        require(buffer_extend(input, 1));
        memmove(input->bytes + at + 1, input->bytes + at, after);
        input->bytes[at] = byte;
        return;
    case 3:
        input->bytes[at] = (uint8_t)(input->bytes[at] + (byte & 2) - 1);
        return;
    case 4:
        input->bytes[at] = MP_NIL + byte % 32;
        return;
    default:
        input->bytes[at] = byte;
    }
}

#endif
