/*
 * What the hand-written loops share: one socket that waits in epoll, and MessagePack's numbers.
 */
#ifndef BENCH_LIMIT_H
#define BENCH_LIMIT_H

#include "workload.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

/* A decoder may run this far past the bytes that have arrived, and then finds that it has. */
enum { BATCH = 64 * 1024, SLACK = 512 };

#define HOT static inline __attribute__((always_inline))

struct side {
    int socket;
    int epoll;
    size_t held;
    uint8_t in[BATCH + 2 * SLACK];
    uint8_t out[BATCH * 3];
};

HOT uint8_t *put_wide(uint8_t *out, uint8_t tag, uint64_t value, unsigned size)
{
    value = __builtin_bswap64(value << (64 - 8 * size));
    out[0] = tag;
    memcpy(out + 1, &value, 8);
    return out + 1 + size;
}

HOT uint8_t *put_int64_t(uint8_t *out, int64_t value)
{
    if (value >= -32 && value < 128) {
        *out = (uint8_t)value;
        return out + 1;
    }
    if (value < 0 || value > UINT32_MAX)
        return put_wide(out, 0xd3, (uint64_t)value, 8);
    if (value > UINT16_MAX)
        return put_wide(out, 0xce, (uint64_t)value, 4);
    return value > UINT8_MAX ? put_wide(out, 0xcd, (uint64_t)value, 2)
                             : put_wide(out, 0xcc, (uint64_t)value, 1);
}

HOT uint8_t *put_double(uint8_t *out, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, 8);
    return put_wide(out, 0xcb, bits, 8);
}

HOT uint64_t get_wide(const uint8_t **in, unsigned size)
{
    uint64_t value;
    memcpy(&value, *in, 8);
    *in += size;
    return __builtin_bswap64(value) >> (64 - 8 * size);
}

static inline void start(struct side *side, int socket)
{
    bench_check(socket >= 0, "a socket");
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    fcntl(socket, F_SETFL, O_NONBLOCK);
    side->socket = socket;
    side->held = 0;
    side->epoll = epoll_create1(0);
    epoll_ctl(side->epoll, EPOLL_CTL_ADD, socket, &(struct epoll_event){.events = EPOLLIN});
}

static inline void wait_for(const struct side *side, uint32_t events)
{
    struct epoll_event event = {.events = events};
    if (events != EPOLLIN)
        epoll_ctl(side->epoll, EPOLL_CTL_MOD, side->socket, &event);
    epoll_wait(side->epoll, &event, 1, -1);
    if (events != EPOLLIN)
        epoll_ctl(side->epoll, EPOLL_CTL_MOD, side->socket,
                  &(struct epoll_event){.events = EPOLLIN});
}

static inline void send_all(const struct side *side, const uint8_t *end)
{
    for (const uint8_t *at = side->out; at < end;) {
        ssize_t sent = send(side->socket, at, (size_t)(end - at), MSG_NOSIGNAL);
        bench_check(sent > 0 || errno == EAGAIN, "send");
        if (sent > 0)
            at += sent;
        else
            wait_for(side, EPOLLOUT);
    }
}

/* The end of what has arrived; NULL once the peer has gone. */
static inline const uint8_t *receive(struct side *side)
{
    wait_for(side, EPOLLIN);
    ssize_t got = recv(side->socket, side->in + side->held, BATCH, 0);
    return got > 0 ? side->in + side->held + got : NULL;
}

static inline void hold_rest(struct side *side, const uint8_t *in, const uint8_t *end)
{
    side->held = (size_t)(end - in);
    memmove(side->in, in, side->held);
}

static inline struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static inline void connect_to(struct side *side, int port)
{
    struct sockaddr_in address = loopback(port);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    bench_check(client >= 0 && connect(client, (struct sockaddr *)&address, sizeof address) == 0,
                "connect");
    start(side, client);
}

/* Prints the port, and waits for the client. */
static inline void accept_one(struct side *side)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    bench_check(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
                    listen(listener, 1) == 0,
                "listen");
    getsockname(listener, (struct sockaddr *)&address, &size);
    bench_report(ntohs(address.sin_port));
    start(side, accept(listener, NULL, NULL));
}

#endif
