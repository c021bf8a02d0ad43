/*
 * What the web demos share: their command line, and serving a page with an actor at `api` under it.
 *
 *     NAME [URL] [--develop]
 */
#ifndef DEMO_H
#define DEMO_H

#include <tellask/tellask.h>

struct demo {
    const char *name; /* of the program, and of its folder in examples/ */
    ta_bytes pack;    /* its pages, as production serves them */
    ta_ref(void) (*start)(ta_ctx *cx);
};

/* Serves until SIGINT or SIGTERM, and gives the exit status. */
int run_demo(const struct demo *demo, int argc, char **argv);

#endif
