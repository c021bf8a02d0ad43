/*
 * Gathering ids from a server over HTTP. Each request is a new client: it has a connection of its
 * own and no cookies. Requests go to the URL alone, past any proxy, and no redirect is followed.
 */
#ifndef AUDIT_GATHER_H
#define AUDIT_GATHER_H

#include "sample.h"

struct gathering {
    const char *url;
    size_t count;
    size_t clients;
    double timeout;
    const char *ca_file;
    const char *data; /* NULL for a GET */
    size_t data_size;
    const char **headers;
    size_t header_count;

    /* These are the caller's to free. */
    char *cookie;    /* its name; if NULL, it is found */
    char *shown_url; /* set to the URL without what may be secret in it */

    size_t failures; /* set to the number of requests that were made again */
};

/* Returns an exit status, after saying why if it is not EXIT_DONE. */
int gather(struct gathering *gathering, struct sample *sample);

#endif
