/* Usage: server URL... */
#include "store.h"

#include <stdio.h>

typedef struct {
    ta_str *name;
} member;
TA_ACTOR(member, account, TA_ON_START(member_start, (ta_str, name)), TA_ON_STOP(member_stop));

static int member_start(member *self, ta_ctx *cx, ta_str name)
{
    self->name = ta_keep(cx, ta_str, name);
    return self->name ? TA_OK : TA_ENOMEM;
}

static void member_stop(member *self, ta_ctx *cx)
{
    ta_drop(cx, self->name);
}

static int member_name(member *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    return ta_reply(cx, ta_str, reply, *self->name);
}

typedef struct {
    int64_t total;
    bool is_hanging;
    ta_promise(void) waiter;
} shop;
TA_ACTOR(shop, store);

static int shop_sum(shop *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t a, int64_t b)
{
    (void)self;
    return ta_reply(cx, int64_t, reply, a + b);
}

static int shop_echo(shop *self, ta_ctx *cx, ta_promise(order) reply, order goods)
{
    (void)self;
    return ta_reply(cx, order, reply, goods);
}

static int shop_refuse(shop *self, ta_ctx *cx, ta_promise(void) reply, ta_str why)
{
    (void)self;
    return ta_fail(cx, reply, "store.refused", "%s", why);
}

static int shop_tenant(shop *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    (void)self;
    return ta_reply(cx, ta_str, reply, TENANT(cx));
}

static int shop_add(shop *self, ta_ctx *cx, int64_t amount)
{
    (void)cx;
    self->total += amount;
    return TA_OK;
}

static int shop_take_total(shop *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    int64_t total = self->total;
    self->total = 0;
    return ta_reply(cx, int64_t, reply, total);
}

TA_STEP(push_lines, shop, void, (ta_sink(line), out), (int32_t, next), (int32_t, count))
{
    int status = error ? error->code : TA_OK;
    while (status == TA_OK && next < count &&
           (status = ta_push(cx, line, out, (line){"thé 🍵", next, 0.5})) == TA_OK)
        next++;
    return status == TA_EFULL ? ta_then(self, cx, ta_ready(cx, out), push_lines, out, next, count)
                              : TA_OK;
}

static int shop_lines(shop *self, ta_ctx *cx, ta_sink(line) out, int32_t count)
{
    return push_lines(self, cx, NULL, out, 0, count);
}

TA_STEP(add_one, shop, int64_t, (ta_promise(void), reply))
{
    if (error)
        return error->code == TA_END ? ta_done(cx, reply) : ta_reject(cx, reply, error);
    return shop_add(self, cx, value);
}

static int shop_upload(shop *self, ta_ctx *cx, ta_promise(void) reply, ta_stream(int64_t) amounts)
{
    return ta_each(self, cx, amounts, add_one, reply);
}

TA_STEP(end_hang, shop, void, (ta_promise(void), reply))
{
    self->is_hanging = false;
    if (self->waiter.id)
        ta_done(cx, self->waiter);
    self->waiter.id = 0;
    ta_fail(cx, reply, "tellask.deadline", "the caller has given up");
    return TA_OK;
}

static int shop_hang(shop *self, ta_ctx *cx, ta_promise(void) reply)
{
    self->is_hanging = true;
    return ta_then(self, cx, ta_canceled(cx, reply), end_hang, reply);
}

static int shop_await_hang_over(shop *self, ta_ctx *cx, ta_promise(void) reply)
{
    if (!self->is_hanging)
        return ta_done(cx, reply);
    self->waiter = reply;
    return TA_LATER;
}

static int shop_login(shop *self, ta_ctx *cx, ta_promise(ta_ref(account)) reply, ta_str name)
{
    (void)self;
    ta_ref(account) own = ta_spawn_with(cx, member, NULL, NULL, name);
    int status = ta_login(cx, name, own);
    return status == TA_OK ? ta_reply(cx, ta_ref(account), reply, own) : status;
}

static int shop_user(shop *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    (void)self;
    return ta_reply(cx, ta_str, reply, ta_caller(cx)->user ? ta_caller(cx)->user : "");
}

static int shop_ask_name(shop *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_ref(account) of)
{
    (void)self;
    return ta_forward(cx, reply, account_name(cx, of));
}

static int shop_call_back(shop *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_ref(watcher) to,
                          ta_str name)
{
    (void)self;
    return ta_forward(cx, reply, watcher_greet(WITH_TENANT(cx, "server"), to, name));
}

static void announce(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)user;
    (void)cx;
    if (event->kind != TA_EVENT_LISTENING)
        return;
    printf("listening on %s\n", event->url);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    ta_ctx *cx = ta_open(NULL);
    if (!cx)
        return 1;
    ta_ref(store) actor = shop_spawn(cx);
    int status = TA_OK;
    for (int i = 1; i < argc && status == TA_OK; i++)
        status = ta_listen_with(cx, argv[i], actor, &(ta_listen_options){.on_event = announce});
    status = status == TA_OK ? ta_run(cx) : 1;
    ta_close(cx);
    return status;
}
