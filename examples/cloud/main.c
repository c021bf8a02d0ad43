/*
 * A buzzword cloud that everyone votes on. Its page is in web/.
 *
 *     cloud [URL] [--develop]
 */
#include "../demo.h"
#include "cloud.h"

#include <tellask/web.h>

TA_EMBED(pages, "cloud.pack");

static ta_ref(void) start(ta_ctx *cx)
{
    return ta_cast(void, start_cloud(cx, start_board(cx)));
}

int main(int argc, char **argv)
{
    return run_demo(&(struct demo){"cloud", pages(), start}, argc, argv);
}
