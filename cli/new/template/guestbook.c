/*
 * The actor. Its handlers run one at a time, so its state needs no lock.
 */
#include "guestbook.h"

#include <string.h>
#include <tellask/store.h>

enum { MAX_NAME_BYTES = 100, MAX_HISTORY = 100, MAX_BACKLOG = 100 };

/* `history` has the latest entries. The actor owns these copies. */
TA_STRUCT(records, (int64_t, count), (ta_list(entry), history));

typedef struct {
    records saved;        /* tellask stores each change, and loads this after a restart */
    ta_topic(entry) news; /* sends each new entry to all who watch */
} book;

TA_ACTOR(book, guestbook, TA_DURABLE_MEMBER(records, saved), TA_ON_START(book_start));

static int book_start(book *self, ta_ctx *cx)
{
    self->news = ta_topic_open(cx, entry, TA_SLOW_FAILS, MAX_BACKLOG);
    return self->news.id ? TA_OK : TA_ENOMEM;
}

static int book_sign(book *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str name)
{
    if (strspn(name, " \t\n\v\f\r") == strlen(name))
        return ta_fail(cx, reply, "guestbook.bad_name", "a name cannot be blank");
    if (strlen(name) > MAX_NAME_BYTES)
        return ta_fail(cx, reply, "guestbook.bad_name", "a name has at most %d bytes",
                       MAX_NAME_BYTES);

    entry added = {.number = ++self->saved.count, .name = name};
    TA_TRY(ta_list_append(cx, entry, &self->saved.history, added));
    TA_TRY(ta_list_keep_last(cx, entry, &self->saved.history, MAX_HISTORY));
    TA_TRY(ta_publish(cx, entry, self->news, added));
    return ta_reply(cx, int64_t, reply, added.number);
}

/* No other handler runs between these steps, so no entry is missed or sent twice. */
static int book_watch(book *self, ta_ctx *cx, ta_sink(entry) out)
{
    for (size_t i = 0; i < self->saved.history.count; i++)
        TA_TRY(ta_push(cx, entry, out, self->saved.history.items[i]));
    return ta_subscribe(cx, self->news, out);
}

/* There is one book, and "guestbook" is its name in the store. */
ta_ref(guestbook) start_guestbook(ta_ctx *cx)
{
    book first = {0};
    return ta_keyed_with(cx, book, "guestbook", &first, &(ta_keyed_options){.singleton = true});
}
