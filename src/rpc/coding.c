#include "rpc/coding.h"

struct encoder *tai_endpoint_encoder(struct endpoint *endpoint, struct queue *queue, bool is_call)
{
    struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    struct encoder *encoder = rpc_encoder(endpoint->cx, &endpoint->options.coding, &queue->sink,
                                          endpoint->out.max_message_bytes, is_call);
    rpc_set_handles(rpc, endpoint);
    rpc->handles.writes_call = is_call;
    encoder->handle_codec = &rpc->handles.handle_codec;
    return encoder;
}

void tai_endpoint_bind_encoder(struct endpoint *endpoint, uintptr_t key, bool is_call)
{
    struct encoder *encoder = tai_endpoint_encoder(endpoint, &endpoint->out.queue, is_call);
    encoder->shapes = endpoint->sent_shapes;
    rpc_loop(endpoint->cx)->encoder_key = key;
}

void tai_endpoint_bind_decoder(struct endpoint *endpoint, uintptr_t key, bool is_call,
                               bool has_marks)
{
    struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    struct decoder *decoder =
        rpc_decoder(rpc, &endpoint->options.coding, endpoint->limits->max_decoded_bytes, is_call);
    rpc_set_handles(rpc, endpoint);
    rpc->handles.reads_call = is_call;
    decoder->shapes = has_marks ? endpoint->known_shapes : NULL;
    rpc->decoder_key = key;
}
