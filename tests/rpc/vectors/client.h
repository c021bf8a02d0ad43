/*
 * The steps of a vector that use the client under test, through the public API.
 */
#ifndef TESTS_VECTORS_CLIENT_H
#define TESTS_VECTORS_CLIENT_H

#include "notation.h"

void client_open(uint16_t port, ta_format format);
void client_await_channel(void);
void client_close(void);

/* Lets the client work, for one pass of its loop. */
void client_turn(int timeout_ms);

/* Lets it work until the condition holds, and fails after 20 s. */
#define client_until(condition)                                                     \
    for (uint64_t end_ = client_now() + 20000000000U; !(condition); client_turn(1)) \
    check(client_now() < end_, "it has not happened")
uint64_t client_now(void);

void client_step(const ta_value *step);

#endif
