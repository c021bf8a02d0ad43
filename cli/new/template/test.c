/*
 * Publishes the actor at a free port, and calls it there.
 */
#include "guestbook.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tellask/store.h>

#define CHECK(holds) check(cx, holds, #holds, __LINE__)

static void check(ta_ctx *cx, bool holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "test.c:%d: %s (last error: %s)\n", line, text,
            cx ? ta_last_error(cx)->message : "none");
    exit(1);
}

int main(void)
{
    ta_ctx *cx = ta_open(NULL);
    CHECK(cx != NULL);
    CHECK(ta_store_open(cx, "memory:") == TA_OK); /* each run begins with an empty book */
    CHECK(ta_listen(cx, "http://localhost:0/api", start_guestbook(cx)) == TA_OK);
    ta_ref(guestbook) book = guestbook_connect(cx, ta_listener_url(cx, 0));

    int64_t number;
    CHECK(ta_wait(cx, guestbook_sign(cx, book, "Ada"), &number) == TA_OK && number == 1);

    /* A watcher gets the earlier entry, and then the new one. */
    ta_stream(entry) entries = guestbook_watch(cx, book);
    entry seen;
    CHECK(ta_wait(cx, ta_next(cx, entries), &seen) == TA_OK && strcmp(seen.name, "Ada") == 0);
    CHECK(ta_wait(cx, guestbook_sign(cx, book, "Bob"), &number) == TA_OK && number == 2);
    CHECK(ta_wait(cx, ta_next(cx, entries), &seen) == TA_OK && strcmp(seen.name, "Bob") == 0);

    CHECK(ta_wait(cx, guestbook_sign(cx, book, "  "), &number) == TA_EFAILED);
    CHECK(strcmp(ta_last_error(cx)->name, "guestbook.bad_name") == 0);

    ta_cancel(cx, entries);
    return ta_close(cx) != TA_OK;
}
