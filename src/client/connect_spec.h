/*
 * A copy of the arguments of ta_connect, with which more connections can be made later.
 */
#ifndef CLIENT_CONNECT_SPEC_H
#define CLIENT_CONNECT_SPEC_H

#include "base/compiler.h"

#include <tellask/net.h>

/* The struct and its strings are one allocation. Free it with ta_free. */
struct connect_spec {
    const char *text;
    ta_connect_options options;
};

/* Returns NULL if memory runs out. */
struct connect_spec *tai_connect_spec_copy(const char *text, const ta_connect_options *options);

#endif
