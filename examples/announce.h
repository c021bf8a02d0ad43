/*
 * Prints "listening on URL" for a listener, once the runtime is serving it.
 */
#ifndef ANNOUNCE_H
#define ANNOUNCE_H

#include <stdio.h>
#include <strings.h>
#include <tellask/tellask.h>

static void announce(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)user;
    if (event->kind != TA_EVENT_LISTENING)
        return;

    /* Under stdio:, standard output belongs to the peer. */
    FILE *out = stdout;
    for (size_t i = 0; ta_listener_url(cx, i); i++)
        if (strncasecmp(ta_listener_url(cx, i), "stdio:", 6) == 0)
            out = stderr;
    fprintf(out, "listening on %s\n", event->url);
    fflush(out);
}

#endif
