/*
 * Choosing the store. A file serves one process, so each instance in a folder needs its own.
 *
 * - TELLASK_STORE decides, if it is set. Otherwise the file is in $STATE_DIRECTORY, or else in the
 *   working directory.
 * - A port tells an instance apart, so it names the file: cloud-8080.db.
 * - Instances without a fixed port are alike. Each takes the first of cloud-SERVICE.db,
 *   cloud-SERVICE.2.db and so on that is not in use. Without NATS, SERVICE is 0.
 */
#include "cloud.h"

#include <stdlib.h>
#include <string.h>
#include <tellask/store.h>

/* 0 if the URL has none. */
static unsigned long port_of(ta_ctx *cx, const char *url)
{
    const char *host = url && strstr(url, "://") ? strstr(url, "://") + 3 : "";
    const char *last = strrchr(ta_fmt(cx, "%.*s", (int)strcspn(host, "/?"), host), ':');
    return last && !strchr(last, ']') ? strtoul(last + 1, NULL, 10) : 0;
}

/* The path follows the first slash that stands alone. A password must not get into a name. */
static ta_str service_of(ta_ctx *cx, const char *url)
{
    const char *slash = strchr(url, '/');
    while (slash && slash[1] == '/')
        slash = strchr(slash + 2, '/');
    return slash ? ta_fmt(cx, "%.*s", (int)strcspn(slash + 1, "/?,"), slash + 1) : "0";
}

int open_store(ta_ctx *cx, const char *url, const char *service)
{
    const char *chosen = getenv("TELLASK_STORE");
    if (chosen && *chosen)
        return ta_store_open(cx, chosen);

    const char *folder = getenv("STATE_DIRECTORY");
    folder = folder && *folder ? ta_fmt(cx, "%.*s", (int)strcspn(folder, ":"), folder) : ".";
    unsigned long port = port_of(cx, url);
    ta_str name = port || !service ? ta_fmt(cx, "%lu", port) : service_of(cx, service);
    for (int number = 1;; number++) {
        ta_str file = number == 1 ? ta_fmt(cx, "%s/cloud-%s.db", folder, name)
                                  : ta_fmt(cx, "%s/cloud-%s.%d.db", folder, name, number);
        int status = ta_store_open(cx, ta_fmt(cx, "sqlite:%s", file));
        if (status == TA_OK)
            ta_log(cx, "votes and logins are kept in %s", file);
        if (status == TA_OK || port || !strstr(ta_last_error(cx)->message, "is in use"))
            return status;
    }
}
