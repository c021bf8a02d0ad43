/*
 * A proxy on loopback, on a thread of its own, that breaks its connections at random bytes.
 */
#ifndef TESTS_PROXY_H
#define TESTS_PROXY_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct cutting_proxy {
    uint64_t seed;
    size_t most_bytes; /* between cuts */
    uint16_t target;

    uint16_t port;
    atomic_uint cuts;
    atomic_bool stops;
    int acceptor;
    pthread_t thread;
};

/* Set the first three. */
void start_proxy(struct cutting_proxy *proxy);
void stop_proxy(struct cutting_proxy *proxy);

#endif
