/*
 * Serves the page at the URL that is given, and the actor at /api below it.
 */
#include "guestbook.h"

#include <stdio.h>
#include <string.h>
#include <tellask/web.h>

#ifndef WEB_FOLDER
#define WEB_FOLDER "web" /* CMakeLists.txt gives the full path */
#endif

TA_EMBED(pages, "pages.pack");

static const char usage[] =
    "usage: server [--develop] [URL]\n"
    "\n"
    "  URL        where to listen (default: http://localhost:8080/)\n"
    "  --develop  serve the page from web/, reload it on each edit, and offer the explorer\n"
    "  --help     show this text\n";

static int serve(ta_ctx *cx, const char *url, bool develop)
{
    ta_site_options site = {.folders = ta_list_of(ta_str, WEB_FOLDER)};
    TA_TRY(develop ? ta_serve(cx, url, &site) : ta_serve_packed(cx, url, pages(), NULL));

    /* The listener's URL has its port resolved; only the given one has the options. */
    const char *page = ta_listener_url(cx, 0);
    int size = (int)strcspn(page, "?");
    ta_str base = ta_fmt(cx, "%.*s", size - (page[size - 1] == '/'), page);
    ta_str api = ta_fmt(cx, "%s/api%s", base, url + strcspn(url, "?"));
    TA_TRY(ta_listen(cx, api, start_guestbook(cx)));

    printf("listening on %s\n", ta_listener_url(cx, 0));
    if (develop)
        printf("the explorer is at %s/.tellask/explorer\n", base);
    fflush(stdout);
    return ta_run(cx); /* until SIGINT or SIGTERM */
}

int main(int argc, char **argv)
{
    const char *url = NULL;
    bool develop = false;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0) {
            fputs(usage, stdout);
            return 0;
        }
        if (strcmp(argv[i], "--develop") == 0) {
            develop = true;
        } else if (!url && argv[i][0] != '-') {
            url = argv[i];
        } else {
            fprintf(stderr, "unexpected argument: %s\n%s", argv[i], usage);
            return 2;
        }
    }

    ta_ctx *cx = ta_open(NULL);
    if (!cx) {
        perror(argv[0]);
        return 1;
    }
    int status = serve(cx, url ? url : "http://localhost:8080/", develop);
    ta_close(cx);
    return status != TA_OK; /* the library has logged the cause */
}
