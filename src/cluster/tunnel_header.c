#include "cluster/tunnel_header.h"

bool tai_tunnel_header_read(const struct operation *message, struct tunnel_header *header)
{
    const uint8_t *in = message->body.bytes;
    if (message->body.size < HEADER_BYTES || !in)
        return false;
    *header = (struct tunnel_header){in[0], in[1], load_be64(in + 2), load_be64(in + 10),
                                     load_be64(in + 18)};
    return true;
}

uint8_t *tai_tunnel_header_write(uint8_t *out, struct tunnel_header header)
{
    if (!out)
        return NULL;
    out[0] = header.kind;
    out[1] = header.flags;
    store_be64(out + 2, header.offset);
    store_be64(out + 10, header.received);
    store_be64(out + 18, header.limit);
    return out + HEADER_BYTES;
}
