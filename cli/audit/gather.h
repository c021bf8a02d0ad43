/*
 * Collects ids from a server over HTTP.
 *
 * - Each request is a new client, with its own connection and no cookies.
 * - Requests go only to the given URL. No proxy is used, and no redirect is followed.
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
    char *shown_url; /* set to the URL without its secret parts */

    size_t failures; /* set to the number of retries */
};

/* Returns an exit status. On failure it prints an error. */
int gather(struct gathering *gathering, struct sample *sample);

#endif
