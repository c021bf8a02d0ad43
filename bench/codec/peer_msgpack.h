/*
 * msgpack-c at its best: one zone and one buffer, both large enough and reused.
 */
#ifndef BENCH_PEER_MSGPACK_H
#define BENCH_PEER_MSGPACK_H

#include "race.h"

#include <msgpack.h>

struct peer {
    msgpack_zone zone;
    msgpack_object object;
    msgpack_sbuffer buffer;
};

static inline void peer_open(struct peer *peer)
{
    bench_check(msgpack_zone_init(&peer->zone, 64 << 20), "memory");
    msgpack_sbuffer_init(&peer->buffer);
}

static inline void peer_unpack(struct peer *peer, ta_bytes bytes)
{
    msgpack_zone_clear(&peer->zone);
    bench_check(msgpack_unpack(bytes.data, bytes.size, NULL, &peer->zone, &peer->object) ==
                    MSGPACK_UNPACK_SUCCESS,
                "msgpack-c reads");
}

static inline msgpack_packer peer_packer(struct peer *peer)
{
    msgpack_sbuffer_clear(&peer->buffer);
    return (msgpack_packer){&peer->buffer, msgpack_sbuffer_write};
}

#endif
