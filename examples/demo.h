/*
 * What the web demos share: their command line, and serving a page with an actor at `api` under it.
 *
 *     NAME [URL] [NATS_URL] [--develop]
 *
 * With a NATS_URL the actor is an instance of that service, and there is a page only if it has a
 * URL.
 */
#ifndef DEMO_H
#define DEMO_H

#include <tellask/tellask.h>

struct demo {
    const char *name; /* of the program, and of its folder in examples/ */
    ta_bytes pack;    /* its pages, as production serves them */

    /* It is given the URL and the NATS_URL. Either may be NULL. */
    ta_ref(void) (*start)(ta_ctx *cx, const char *url, const char *service);
};

/* Serves until SIGINT or SIGTERM, and gives the exit status. */
int run_demo(const struct demo *demo, int argc, char **argv);

#endif
