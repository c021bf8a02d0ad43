/*
 * A buzzword cloud that everyone votes on. Its page is in web/.
 *
 *     cloud [URL] [NATS_URL] [--develop]
 *
 * All that are given the same NATS_URL show one cloud. It names both their service and their topic.
 */
#include "../demo.h"
#include "cloud.h"

#include <tellask/nats.h>
#include <tellask/web.h>

TA_EMBED(pages, "cloud.pack");

static ta_ref(void) start(ta_ctx *cx, const char *service)
{
    ta_topic(news) others = {0};
#ifdef HAS_NATS
    if (service && !(others = ta_nats_topic(cx, news, service, TA_SLOW_FAILS, 100)).id)
        return (ta_ref(void)){0};
#else
    (void)service;
#endif
    return ta_cast(void, start_cloud(cx, start_board(cx, others)));
}

int main(int argc, char **argv)
{
    return run_demo(&(struct demo){"cloud", pages(), start}, argc, argv);
}
