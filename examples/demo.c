#include "demo.h"

#include "announce.h"

#include <strings.h>
#include <tellask/web.h>

/* Without a folder of sources there is no --develop, and the code that builds pages is not linked.
 */
#ifndef EXAMPLES_FOLDER
#define EXAMPLES_FOLDER ""
#endif
static const bool can_develop = sizeof EXAMPLES_FOLDER > 1;

/*
 * Anyone may call, and no call needs much. A page that is not minified would not fit. The fullest
 * cloud must fit in the store whatever the budget.
 */
static const ta_options modest = {
    .memory_budget = (size_t)256 << 20,
    .limits = {.max_message_bytes = (size_t)256 << 10,
               .max_asks = 64,
               .max_state_bytes = (size_t)2 << 20},
};

static const ta_listen_options announced = {.on_event = announce};

static int serve_pages(ta_ctx *cx, const struct demo *demo, const char *url, bool develops)
{
    if (!can_develop || !develops)
        return ta_serve_packed(cx, url, demo->pack, &announced);

    ta_str own = ta_fmt(cx, "%s/%s/web", EXAMPLES_FOLDER, demo->name);
    ta_site_options site = {.folders = ta_list_of(ta_str, own, EXAMPLES_FOLDER "/shared"),
                            .listen = &announced};
    return ta_serve(cx, url, &site);
}

/* The page's listener knows the port, and only the URL that was given has all the options. */
static ta_str api_url(ta_ctx *cx, const char *given)
{
    const char *page = ta_listener_url(cx, 0);
    size_t size = strcspn(page, "?");
    size -= page[size - 1] == '/';
    return ta_fmt(cx, "%.*s/api%s", (int)size, page, given + strcspn(given, "?"));
}

static int serve(const struct demo *demo, const char *url, const char *service, bool develops)
{
    ta_ctx *cx = ta_open(develops ? NULL : &modest);
    if (!cx) {
        perror(demo->name);
        return 1;
    }
    ta_ref(void) actor = demo->start(cx, url, service);
    int status = actor.id ? TA_OK : TA_EFAILED;
    if (status != TA_OK)
        ta_log(cx, "cannot start: %s", ta_last_error(cx)->message);
    if (status == TA_OK && url && (status = serve_pages(cx, demo, url, develops)) == TA_OK)
        status = ta_listen_with(cx, api_url(cx, url), actor, &announced);
    if (status == TA_OK && service)
        status = ta_listen_with(cx, service, actor, &announced);
    status = status == TA_OK ? ta_run(cx) : 1; /* a failure has been logged */
    ta_close(cx);
    return status;
}

int run_demo(const struct demo *demo, int argc, char **argv)
{
    const char *url = NULL;
    const char *service = NULL;
    bool develops = false;
    for (int i = 1; i < argc; i++) {
        const char **place = strncasecmp(argv[i], "nats://", 7) == 0 ? &service : &url;
        if (can_develop && strcmp(argv[i], "--develop") == 0) {
            develops = true;
        } else if (!*place && argv[i][0] != '-') {
            *place = argv[i];
        } else {
            bool asked = strcmp(argv[i], "--help") == 0;
            fprintf(asked ? stdout : stderr, "usage: %s [URL] [nats://host/service]%s\n",
                    demo->name, can_develop ? " [--develop]" : "");
            return asked ? 0 : 2;
        }
    }
    return serve(demo, url || service ? url : "http://localhost:8080/", service, develops);
}
