/*
 * A buzzword cloud that everyone votes on. Its page is in web/.
 *
 *     cloud [URL] [NATS_URL] [--develop]
 *
 * All that are given the same NATS_URL show one cloud. It names both their service and their topic.
 * Votes and logins survive a restart, in a file that store.c chooses.
 */
#include "../demo.h"
#include "cloud.h"

#include <tellask/nats.h>
#include <tellask/web.h>

TA_EMBED(pages, "cloud.pack");

static ta_ref(void) start(ta_ctx *cx, const char *url, const char *service)
{
    ta_topic(news) others = {0};
#ifdef HAS_NATS
    if (service && !(others = ta_nats_topic(cx, news, service, TA_SLOW_FAILS, 100)).id)
        return ta_nobody;
#endif
    if (open_store(cx, url, service) != TA_OK)
        return ta_nobody;
    ta_ref(board) shared = start_board(cx, others);
    return shared.id ? ta_cast(void, start_cloud(cx, shared)) : ta_nobody;
}

int main(int argc, char **argv)
{
    return run_demo(&(struct demo){"cloud", pages(), start}, argc, argv);
}
