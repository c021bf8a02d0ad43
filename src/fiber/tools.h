/*
 * Telling others about fibers: the sanitizers, Valgrind, and the C++ runtime.
 */
#ifndef FIBER_TOOLS_H
#define FIBER_TOOLS_H

#include "fiber/fiber.h"

/* May put a record below the fiber's, and set fiber->tools. Returns where frames can begin. */
char *tai_fiber_tools_attach(struct fiber *fiber);

/* The fiber is not running, and will not run again. */
void tai_fiber_tools_detach(struct fiber *fiber);

/* How many fibers the tool in use can bear, and its name. Returns SIZE_MAX if there is no limit. */
size_t tai_fiber_tools_capacity(const char **name);

#endif
