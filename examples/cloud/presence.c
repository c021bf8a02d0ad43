#include "presence.h"

#include "text.h"

enum { ONLINE_TICKS = 10 };

/* NULL if memory runs out. */
static watcher *find_or_add(struct presence *presence, ta_ctx *cx, ta_str name)
{
    ta_str key = KEY_OF(name);
    if (!ta_map_get(cx, watcher_map, &presence->online, key))
        ta_map_put(cx, watcher_map, &presence->online, key, (watcher){.name = name});
    return ta_map_edit(cx, watcher_map, &presence->online, key);
}

static bool drop_absent(struct presence *presence, ta_ctx *cx)
{
    size_t before = presence->online.count;
    ta_remove_if(cx, watcher_map, &presence->online, each,
                 each->value.tabs == 0 && each->value.elsewhere == 0);
    return presence->online.count < before;
}

int presence_arrive(struct presence *presence, ta_ctx *cx, ta_str name)
{
    if (presence->watchers == MOST_WATCHERS || (!name[0] && presence->guests == MOST_GUESTS))
        return ta_raise(cx, "cloud.crowded", "too many people are watching; try again later");
    if (name[0]) {
        watcher *who = find_or_add(presence, cx, name);
        if (!who)
            return TA_ENOMEM;
        if (who->tabs == MOST_TABS)
            return ta_raise(cx, "cloud.crowded", "this name has %d pages open; close one",
                            MOST_TABS);
        ta_assign(cx, ta_str, &who->name, name); /* if this fails, the earlier spelling stays */
        who->tabs++;
    } else {
        presence->guests++;
    }
    presence->watchers++;
    return TA_OK;
}

void presence_leave(struct presence *presence, ta_ctx *cx, ta_str name)
{
    if (!name[0])
        presence->guests--;
    else if (--ta_map_edit(cx, watcher_map, &presence->online, KEY_OF(name))->tabs == 0)
        drop_absent(presence, cx);
    presence->watchers--;
}

bool presence_hear_of(struct presence *presence, ta_ctx *cx, ta_str name)
{
    size_t before = presence->online.count;
    watcher *who = before < MOST_VOTERS
                       ? find_or_add(presence, cx, name)
                       : ta_map_edit(cx, watcher_map, &presence->online, KEY_OF(name));
    if (who)
        who->elsewhere = ONLINE_TICKS;
    return presence->online.count > before;
}

bool presence_tick(struct presence *presence, ta_ctx *cx)
{
    for (size_t i = 0; i < presence->online.count; i++)
        if (presence->online.items[i].value.elsewhere > 0)
            ta_map_edit(cx, watcher_map, &presence->online, presence->online.items[i].key)
                ->elsewhere--;
    return drop_absent(presence, cx);
}
