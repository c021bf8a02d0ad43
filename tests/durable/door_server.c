/*
 * The login service of door.h, for tests/programs/test_stored_sessions.py.
 *
 * Each argument is a URL. A listener has an interceptor, and the token in $DOOR_TOKEN if that is
 * set. One whose URL has "accounts" publishes the durable actors.
 */
#include "durable/door.h"

#include <stdio.h>
#include <stdlib.h>

static int count_call(void *calls, ta_ctx *cx, const ta_call *call)
{
    (void)cx, (void)call;
    ++*(_Atomic int *)calls;
    return TA_OK;
}

int main(int count, char **words)
{
    _Atomic int calls = 0;
    ta_ctx *cx = ta_open(&(ta_options){.threads = 3});
    ta_ref(door) accounts = ta_keyed(cx, account, "accounts");
    ta_ref(door) ordinary = ta_spawn(cx, lobby, &(lobby){accounts});
    ta_listen_options options = {
        .intercept = count_call, .user = (void *)&calls, .token = getenv("DOOR_TOKEN")};
    for (int i = 1; i < count; i++) {
        ta_ref(door) published = strstr(words[i], "accounts") ? accounts : ordinary;
        if (ta_listen_with(cx, words[i], published, &options) == TA_OK)
            printf("listening on %s\n", ta_listener_url(cx, (size_t)i - 1));
    }
    fflush(stdout);
    int status = ta_run(cx);
    return ta_close(cx) == TA_OK ? status : 1;
}
