/*
 * An auction whose wallets, lots and closing times survive kill -9. Its page is in web/.
 *
 *     auction [URL] [--develop] [--store STORE]
 *
 * Without --store, TELLASK_STORE chooses the store. Without that, it is the file auction.db.
 */
#include "../demo.h"
#include "auction.h"

#include <stdio.h>
#include <tellask/web.h>

TA_EMBED(pages, "auction.pack");

static const char *store;

/* A kind's stored tells and timers wait until the kind is made, so this makes all three. */
static ta_ref(void) start(ta_ctx *cx, const char *url, const char *service)
{
    (void)url;
    if (service) {
        ta_raise(cx, "auction.nats", "instances cannot share a store, so leave out the NATS URL");
        return ta_nobody;
    }
    if (ta_store_open(cx, store) != TA_OK || !start_wallets(cx).id || !all_lots(cx).id ||
        !start_catalog(cx).id)
        return ta_nobody;
    return ta_cast(void, start_house(cx));
}

int main(int argc, char **argv)
{
    int kept = 1; /* run_demo reads the other arguments */
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--store") == 0 && i + 1 < argc) {
            store = argv[++i];
        } else if (argv[i][0] != '-' || strcmp(argv[i], "--develop") == 0) {
            argv[kept++] = argv[i];
        } else {
            bool asked = strcmp(argv[i], "--help") == 0;
            fputs("usage: auction [URL] [--develop] [--store STORE]\n", asked ? stdout : stderr);
            return asked ? 0 : 2;
        }
    }
    return run_demo(&(struct demo){"auction", pages(), start}, kept, argv);
}
