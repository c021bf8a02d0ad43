/*
 * Runs the encoder's passes. The first pass assumes that nothing is shared. A second runs if the
 * tracker finds sharing, or if the output looks like an envelope.
 */
#include "codec/encoder.h"

#include "value/sharing.h"

static uint8_t *write_once(struct encoder *encoder, uint8_t *out, enum tracking tracking)
{
    tracker_begin(&encoder->tracker, tracking);
    encoder->interrupted = encoder->has_odd_key = false;
    encode_fn *write = encoder->format == TA_JSON ? tai_json_write : tai_msgpack_write;
    out = write(encoder, out, encoder->type, encoder->value);
    if (unlikely(!out) && !encoder->interrupted)
        tai_walk_locate(&encoder->walk);
    walk_finish(&encoder->walk);
    return out;
}

static NOINLINE uint8_t *write_analyzed(struct encoder *encoder, uint8_t *out)
{
    bool shares;
    if (tai_sharing_analyze(encoder->type, encoder->value, &encoder->tracker.identities, &shares,
                            &encoder->scratch, encoder->walk.error) != TA_OK)
        return NULL;
    encoder->definitions = 0;
    out = write_once(encoder, out, shares ? TRACK_GRAPH : TRACK_NOTHING);
    tai_path_tree_free(&encoder->paths);
    return out;
}

/* User data that looks like an envelope is wrapped in a real one, in which its marks are padded. */
static NOINLINE uint8_t *write_enveloped(struct encoder *encoder, uint8_t *out)
{
    encoder->must_envelop = true;
    out = write_once(encoder, out, TRACK_NOTHING);
    encoder->must_envelop = false;
    return out;
}

static uint8_t *write_from(struct encoder *encoder, uint8_t *out, const ta_type *type,
                           const void *value)
{
    struct sink *sink = encoder->sink;
    size_t start = encoder->start;
    encoder->type = type;
    encoder->value = value;
    out = write_once(encoder, out, encoder->expands ? TRACK_SAMPLE : TRACK_WATCH);
    if (unlikely(encoder->interrupted))
        out = write_analyzed(encoder, sink->start + start);
    if (likely(out) && encoder->tracker.tracking != TRACK_GRAPH &&
        unlikely(marks_have_envelope(sink->start + start, (size_t)(out - sink->start) - start)))
        out = write_enveloped(encoder, sink->start + start);
    if (likely(out))
        out = encoder_check_size(encoder, out);

    /* A cycle also exceeds the depth or size limit. Report the cycle, which is more useful. */
    if (unlikely(!out) && encoder->tracker.tracking == TRACK_SAMPLE &&
        encoder->walk.error->view.code == TA_ELIMIT)
        tai_encoder_check_expansion(encoder);
    encoder->tracker.tracking = TRACK_NOTHING;
    if (encoder->tracker.seen.count > 0 || encoder->tracker.identities.count > 0)
        tai_tracker_end(&encoder->tracker);
    if (unlikely(encoder->scratch.current))
        tai_arena_rewind(&encoder->scratch);
    return out;
}

uint8_t *tai_encode_generally(struct encoder *encoder, uint8_t *out, const ta_type *type,
                              const void *value)
{
    encoder->start = (size_t)(out - encoder->sink->start);
    encoder->limit = encoder_limit(encoder);
    if (encoder->format != TA_JSON || !plans_is_recent(&encoder->json_plans, type) ||
        out > encoder->limit)
        return write_from(encoder, out, type, value);
    struct op *plan = plans_recent(&encoder->json_plans, type);
    out = op_write(plan, out, value, encoder, encoder->walk.stop);
    return likely(out) ? encoder_check_size(encoder, out) : tai_encode_rest(encoder, type, value);
}

uint8_t *tai_encode_rest(struct encoder *encoder, const ta_type *type, const void *value)
{
    plan_hand_over(&encoder->walk);
    return write_from(encoder, encoder->cursor, type, value);
}

void tai_encoder_free(struct encoder *encoder)
{
    tai_plans_free(&encoder->plans);
    tai_plans_free(&encoder->json_plans);
    tai_tracker_free(&encoder->tracker);
    tai_arena_free(&encoder->scratch);
}
