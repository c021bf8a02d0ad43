#include "clerk.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

typedef struct {
    const char *name;
    int record;
    int64_t filed;
} desk;
TA_ACTOR(desk, clerk);

static int desk_name(desk *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    return ta_reply(cx, ta_str, reply, self->name);
}

static int desk_by_text(desk *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str key)
{
    (void)key;
    return desk_name(self, cx, reply);
}

static int desk_by_number(desk *self, ta_ctx *cx, ta_promise(ta_str) reply, int16_t key)
{
    (void)key;
    return desk_name(self, cx, reply);
}

static int desk_by_form(desk *self, ta_ctx *cx, ta_promise(ta_str) reply, int32_t stamps,
                        parcel_form form)
{
    (void)stamps;
    (void)form;
    return desk_name(self, cx, reply);
}

TA_STEP(wake_up, desk, void, (ta_promise(ta_str), reply))
{
    return error ? error->code : desk_name(self, cx, reply);
}

static int desk_dawdle(desk *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str slow, uint32_t ms)
{
    if (*slow && strcmp(slow, self->name) != 0)
        return desk_name(self, cx, reply);
    return ta_then(self, cx, ta_after(cx, ms), wake_up, reply);
}

static int desk_dawdle_safely(desk *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str slow,
                              uint32_t ms)
{
    return desk_dawdle(self, cx, reply, slow, ms);
}

static int desk_refuse(desk *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str unless)
{
    if (strcmp(unless, self->name) == 0)
        return desk_dawdle(self, cx, reply, "", 50);
    return ta_fail(cx, reply, "clerk.refused", "%s refuses", self->name);
}

static int desk_die(desk *self, ta_ctx *cx, ta_promise(void) reply)
{
    (void)self;
    raise(SIGKILL);
    return ta_done(cx, reply);
}

static int desk_echo(desk *self, ta_ctx *cx, ta_promise(ta_bytes) reply, ta_bytes bytes)
{
    (void)self;
    return ta_reply(cx, ta_bytes, reply, bytes);
}

TA_STEP(count_on, desk, void, (ta_sink(int64_t), out), (int64_t, next), (int64_t, n))
{
    int status = error ? error->code : TA_OK;
    while (status == TA_OK && next < n && (status = ta_push(cx, int64_t, out, next)) == TA_OK)
        next++;
    return status == TA_EFULL ? ta_then(self, cx, ta_ready(cx, out), count_on, out, next, n)
                              : TA_OK;
}

static int desk_count(desk *self, ta_ctx *cx, ta_sink(int64_t) out, int64_t n)
{
    return count_on(self, cx, NULL, out, 0, n);
}

static int desk_filed(desk *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    return ta_reply(cx, int64_t, reply, self->filed);
}

static int desk_file(desk *self, ta_ctx *cx, int64_t caller, int64_t serial)
{
    self->filed++;
    if (self->record >= 0)
        dprintf(self->record, "%" PRId64 " %" PRId64 " %" PRIu64 "\n", caller, serial,
                ta_caller(cx)->id);
    return TA_OK;
}

static int desk_stamp(desk *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t caller,
                      int64_t serial)
{
    desk_file(self, cx, caller, serial);
    return ta_reply(cx, int64_t, reply, -serial);
}

static int desk_look_up(desk *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t caller,
                        int64_t serial)
{
    return desk_stamp(self, cx, reply, caller, serial);
}

ta_ref(clerk) open_clerk(ta_ctx *cx, const char *name, int record)
{
    return ta_spawn(cx, desk, &(desk){name, record, 0});
}
