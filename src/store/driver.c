/*
 * Choosing a runtime's store, and joining this library's backend to the durable actors of the core.
 */
#include "durable/store.h"
#include "loop/loop.h"
#include "store/open.h"
#include "stored_sessions/open.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <tellask/store.h>

/* systemd may list several directories, with colons between. A long path is cut, and fails. */
static const char *default_url(char *room, size_t size)
{
    const char *chosen = secure_getenv("TELLASK_STORE");
    if (chosen && *chosen)
        return chosen;
    const char *folder = secure_getenv("STATE_DIRECTORY");
    folder = folder && *folder ? folder : ".";
    snprintf(room, size, "sqlite:%.*s/%s.db", (int)strcspn(folder, ":"), folder,
             program_invocation_short_name);
    return room;
}

int ta_store_open(ta_ctx *cx, const char *url)
{
    char room[2 * PATH_MAX];
    return tai_store_open(loop_of(cx), url ? url : default_url(room, sizeof room), false,
                          tai_store_open_backend, tai_stored_sessions_open);
}

int ta_raw_need_store(ta_ctx *cx)
{
    char room[2 * PATH_MAX];
    cx = loop_of(cx);
    return tai_store_is_open(cx) ? TA_OK
                                 : tai_store_open(cx, default_url(room, sizeof room), true,
                                                  tai_store_open_backend, tai_stored_sessions_open);
}
