/*
 * The list of lots that pages show. It numbers the lots, and keeps the latest listing that each has
 * sent. When it is full, a new lot takes the place of the oldest closed one.
 */
#include "auction.h"

TA_STRUCT(contents, (uint64_t, last_id), (ta_list(listing), lots));

typedef struct {
    contents saved;
    ta_topic(ta_list(listing)) changes;
} catalog;
TA_ACTOR(catalog, catalogs, TA_DURABLE_MEMBER(contents, saved), TA_ON_START(catalog_start));

static int catalog_start(catalog *self, ta_ctx *cx)
{
    self->changes = ta_topic_open(cx, ta_list(listing), TA_SLOW_LATEST, 1);
    return self->changes.id ? TA_OK : TA_ENOMEM;
}

static int catalog_watch(catalog *self, ta_ctx *cx, ta_sink(ta_list(listing)) out)
{
    TA_TRY(ta_push(cx, ta_list(listing), out, self->saved.lots));
    return ta_subscribe(cx, self->changes, out);
}

static int make_room(ta_ctx *cx, ta_list(listing) *listed)
{
    if (listed->count < MOST_LOTS)
        return TA_OK;
    for (size_t i = 0; i < listed->count; i++)
        if (!listed->items[i].is_open)
            return ta_list_remove(cx, listing, listed, i);
    return ta_raise(cx, "auction.full", "too many lots are open; wait until one has closed");
}

static int catalog_add(catalog *self, ta_ctx *cx, ta_promise(uint64_t) reply, listing first,
                       int seconds)
{
    TA_TRY(make_room(cx, &self->saved.lots));
    first.id = ++self->saved.last_id;
    TA_TRY_OR_UNDO(cx, ta_list_append(cx, listing, &self->saved.lots, first));
    TA_TRY_OR_UNDO(cx, lots_open(cx, all_lots(cx), first.id, first, seconds));
    return ta_reply(cx, uint64_t, reply, first.id);
}

static int catalog_update(catalog *self, ta_ctx *cx, listing latest)
{
    ta_list(listing) *listed = &self->saved.lots;
    for (size_t i = 0; i < listed->count; i++) {
        if (listed->items[i].id != latest.id)
            continue;
        listing *place = ta_list_edit(cx, listing, listed, i);
        TA_TRY_OR_UNDO(cx, place ? ta_assign(cx, listing, place, latest) : TA_ENOMEM);
    }
    TA_TRY_OR_UNDO(cx, ta_publish(cx, ta_list(listing), self->changes, *listed));
    return TA_OK;
}

ta_ref(catalogs) start_catalog(ta_ctx *cx)
{
    return ta_keyed_with(cx, catalog, "catalogs", NULL, &(ta_keyed_options){.singleton = true});
}

ta_ref(catalogs) the_catalog(ta_ctx *cx)
{
    return ta_keyed(cx, catalog, "catalogs");
}
