/*
 * Streams a recording of 250,000 events to a page, which is in web/.
 *
 *     events [URL] [NATS_URL] [--develop]
 */
#include "../demo.h"
#include "recording.h"

#include <tellask/web.h>

TA_EMBED(pages, "events.pack");

static ta_ref(void) start(ta_ctx *cx, const char *url, const char *service)
{
    (void)url, (void)service;
    return ta_cast(void, open_recording(cx));
}

int main(int argc, char **argv)
{
    return run_demo(&(struct demo){"events", pages(), start}, argc, argv);
}
