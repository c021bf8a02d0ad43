/*
 * Installs in a loop the state and the hooks of the folders above the actors.
 */
#ifndef LIFECYCLE_EXTENSIONS_H
#define LIFECYCLE_EXTENSIONS_H

#include "loop/loop.h"

/* Returns false if memory runs out. Closing the loop frees what was made, either way. */
bool tai_extensions_open(ta_ctx *cx);

#endif
