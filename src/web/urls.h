/*
 * Resolves the URLs in pages and style sheets as a browser would.
 *
 * An *address* is an absolute URL without its host, as in "/app/lib/a%20b.css?v=2". A URL on
 * another host has the address NULL.
 */
#ifndef WEB_URLS_H
#define WEB_URLS_H

#include "web/build.h"

const char *tai_address_of_path(struct build *build, const char *path);

/* `base` is an address. */
const char *tai_url_resolve(struct build *build, const char *base, const char *url);

/* Returns an address's path, or NULL outside the site's prefix. An invalid path fails the build. */
const char *tai_address_path(struct build *build, const char *address, struct source_location from);

/* Rebases `url` from the address `from` to the address `to`. The result is often unchanged. */
const char *tai_url_rebase(struct build *build, const char *url, const char *from, const char *to);

#endif
