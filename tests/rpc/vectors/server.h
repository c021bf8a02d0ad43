/*
 * The steps of a vector that play the server. They share no code with the product's frames.
 */
#ifndef TESTS_VECTORS_SERVER_H
#define TESTS_VECTORS_SERVER_H

#include "notation.h"

void server_begin_channel(void);
void server_send(const ta_value *step);
void server_expect(const ta_value *step);

#endif
