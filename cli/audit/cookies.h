/*
 * Finds the session cookie in a response. On failure it prints an error and returns an exit status.
 */
#ifndef AUDIT_COOKIES_H
#define AUDIT_COOKIES_H

#include "gather.h"

#include <curl/curl.h>

/* Adds the response's id to the sample, first choosing the cookie if none is chosen yet. */
int take_cookie(struct gathering *gathering, CURL *response, struct sample *sample);

#endif
