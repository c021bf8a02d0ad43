/*
 * The identity of a function: it is the same in each process of one build, wherever that is loaded.
 */
#ifndef IO_CODE_IDENTITY_H
#define IO_CODE_IDENTITY_H

#include "base/span.h"

struct code_identity {
    /* The build id of the function's program or library. Without one, the code itself. */
    struct span build;
    uint64_t offset; /* of the function in that file's image */
};

/* Returns false if no loaded file has the address, as for code that was made at run time. */
bool tai_code_identify(uintptr_t address, struct code_identity *identity);

#endif
