/*
 * club-server URL: publishes the club there, and the site beside it, on two loops and with tight
 * limits. The URL's path is /club.
 */
#include "club.h"

#include <stdio.h>

static int keep_out(void *user, ta_ctx *cx, const ta_call *call)
{
    (void)user;
    bool is_banned = call->peer->user && strcmp(call->peer->user, "mallory") == 0;
    return is_banned ? ta_raise(cx, "club.banned", "%s is not welcome", call->peer->user) : TA_OK;
}

int main(int argc, char **argv)
{
    club_notes notes = {0};
    ta_ctx *cx = ta_open(&(ta_options){.threads = 2,
                                       .request_ms = 1000,
                                       .heartbeat_ms = 500,
                                       .hog_ms = 60000,
                                       .limits = {.max_message_bytes = 10 << 20,
                                                  .max_address_connections = 4,
                                                  .max_address_sessions = 3}});
    ta_listen_options options = {.intercept = keep_out, .guests.max_message_bytes = 100000};
    if (!cx || argc != 2 ||
        ta_listen_with(cx, argv[1], open_club(cx, &notes, TA_LOOP(1)), &options) != TA_OK)
        return 1;
    const char *url = ta_listener_url(cx, 0);
    const char *query = strchr(argv[1], '?');
    ta_listen_with(
        cx, ta_fmt(cx, "%.*s/site%s", (int)(strstr(url, "/club") - url), url, query ? query : ""),
        open_site(cx), &options);
    printf("listening on %s\n", url);
    fflush(stdout);
    int status = ta_run(cx);
    ta_close(cx);
    return status;
}
