/*
 * The URLs in pages and style sheets, resolved as a browser would.
 *
 * An *address* is an absolute URL without its host, as in "/app/lib/a%20b.css?v=2". It is NULL for
 * what is not on this host.
 */
#ifndef WEB_URLS_H
#define WEB_URLS_H

#include "web/job.h"

const char *tai_address_of_path(struct web_job *job, const char *path);

/* `base` is an address. */
const char *tai_url_resolve(struct web_job *job, const char *base, const char *url);

/* The path of an address, or NULL if it is not under the site's prefix. An unsound one fails. */
const char *tai_address_path(struct web_job *job, const char *address, struct place from);

/* A URL that leads from the address `to` where `url` led from `from`; mostly that same one. */
const char *tai_url_move(struct web_job *job, const char *url, const char *from, const char *to);

#endif
