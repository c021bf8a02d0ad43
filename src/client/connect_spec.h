/*
 * What it takes to connect later: the URLs and the options, copied.
 */
#ifndef CLIENT_CONNECT_SPEC_H
#define CLIENT_CONNECT_SPEC_H

#include "base/compiler.h"

#include <tellask/net.h>

/* One block, for ta_free. */
struct connect_spec {
    const char *text;
    ta_connect_options options;
};

/* NULL if memory runs out. */
SHARED struct connect_spec *tai_connect_spec_copy(const char *text,
                                                  const ta_connect_options *options);

#endif
