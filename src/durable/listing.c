#include "durable/listing.h"

#include "actor/future/bind.h"
#include "value/type.h"
#include "value/walk.h"

#include <tellask/store.h>

enum { MOST_KEYS = 10000 };

static int begin(ta_ctx *cx, const struct future *future, ta_handle handle, const char *prefix,
                 const char *after, size_t most)
{
    bool is_kind = keyed_hooks_for(cx, handle) && !handle_is_counted(handle);
    const struct kind *kind = is_kind ? tai_kind_find(cx, keyed_number(handle)) : NULL;
    if (!kind || !kind->behavior->durable)
        return loop_fail(cx, TA_EINVAL, "ta_stored_keys needs a durable kind from ta_keyed");
    if (most < 1 || most > MOST_KEYS)
        return loop_fail(cx, TA_EINVAL, "ta_stored_keys: a page has from 1 to %d keys", MOST_KEYS);
    struct actor_name name = {kind->name, prefix ? prefix : ""};
    struct request *request =
        tai_durable_loop_open(cx) ? tai_request_new(REQUEST_LIST, name, after ? after : "") : NULL;
    if (!request)
        return tai_error_no_memory(&cx->error);
    request->future = future->slot.handle;
    request->count = most;
    list_append(&durable_loop(cx)->listings, &request->link);
    exchange_plan(cx);
    return TA_OK;
}

ta_handle ta_raw_stored_keys(ta_ctx *given, const ta_type *list, ta_handle kind, const char *prefix,
                             const char *after, size_t most)
{
    ta_ctx *cx = loop_of(given);
    struct future *future = tai_future_open(given, list, true);
    if (future && future->state == FUTURE_PENDING &&
        begin(cx, future, kind, prefix, after, most) != TA_OK)
        tai_future_fail(cx, future, &cx->error.view);
    return future_handle(future);
}

void tai_listing_finish(ta_ctx *cx, struct request *request)
{
    struct future *future = future_pending(cx, request->future);
    if (future && !request->was_run) {
        list_remove(&request->link);
        list_append(&durable_loop(cx)->listings, &request->link);
    }
    if (!future || !request->was_run)
        return;
    struct buffer keys = {0};
    bool has_memory = true;
    for (size_t at = 0; has_memory && at < request->keys.size;) {
        const char *key = (const char *)request->keys.bytes + at;
        has_memory = tai_buffer_append(&keys, (const void *)&key, sizeof key);
        at += strlen(key) + 1;
    }
    if (request->error || !has_memory)
        tai_future_fail(cx, future, has_memory ? request->error : &tai_out_of_memory);
    else
        tai_future_resolve(cx, future, future->type,
                           &(struct sequence){keys.bytes, buffer_count(&keys, void *)});
    tai_buffer_free(&keys);
}
