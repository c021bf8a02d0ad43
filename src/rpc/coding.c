#include "rpc/coding.h"

struct encoder *tai_endpoint_encoder(struct endpoint *endpoint, struct queue *queue, bool is_call)
{
    struct hub *hub = hub_of(endpoint->cx);
    struct encoder *encoder = hub_encoder(endpoint->cx, &endpoint->options.coding, &queue->sink,
                                          endpoint->out.max_message_bytes, is_call);
    hub_set_handles(hub, endpoint);
    hub->handles.writes_call = is_call;
    encoder->handle_codec = &hub->handles.handle_codec;
    return encoder;
}

void tai_endpoint_bind_encoder(struct endpoint *endpoint, uintptr_t key, bool is_call)
{
    struct encoder *encoder = tai_endpoint_encoder(endpoint, &endpoint->out.queue, is_call);
    encoder->shapes = endpoint->sent_shapes;
    hub_of(endpoint->cx)->encoder_key = key;
}

void tai_endpoint_bind_decoder(struct endpoint *endpoint, uintptr_t key, bool is_call,
                               bool has_marks)
{
    struct hub *hub = hub_of(endpoint->cx);
    struct decoder *decoder =
        hub_decoder(hub, &endpoint->options.coding, endpoint->limits->max_decoded_bytes, is_call);
    hub_set_handles(hub, endpoint);
    hub->handles.reads_call = is_call;
    decoder->shapes = has_marks ? endpoint->known_shapes : NULL;
    hub->decoder_key = key;
}
