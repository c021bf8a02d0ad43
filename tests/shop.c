#include "shop.h"

#include <stdlib.h>

typedef struct {
    keeper_state *state;
} keeper;
TA_ACTOR(keeper, shop);

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters): a handler takes what its method gives it */

static int keeper_sum(keeper *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t a, int64_t b)
{
    return ta_reply(cx, int64_t, reply, (int64_t)((uint64_t)a + (uint64_t)b));
}

static int keeper_place(keeper *self, ta_ctx *cx, ta_promise(order) reply, order placed)
{
    return ta_reply(cx, order, reply, placed);
}

static int keeper_mirror(keeper *self, ta_ctx *cx, ta_promise(scalars) reply, scalars all)
{
    return ta_reply(cx, scalars, reply, all);
}

static int keeper_echo(keeper *self, ta_ctx *cx, ta_promise(ta_value) reply, ta_value value)
{
    return ta_reply(cx, ta_value, reply, value);
}

static int keeper_weigh(keeper *self, ta_ctx *cx, ta_promise(size_t) reply, ta_bytes blob)
{
    return ta_reply(cx, size_t, reply, blob.size);
}

static int keeper_inflate(keeper *self, ta_ctx *cx, ta_promise(ta_bytes) reply, size_t bytes)
{
    void *zeros = bytes <= 1 << 27 ? calloc(1, bytes + 1) : NULL;
    int status = zeros ? ta_reply(cx, ta_bytes, reply, (ta_bytes){zeros, bytes}) : TA_ENOMEM;
    free(zeros);
    return status;
}

static int keeper_garble(keeper *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    return ta_reply(cx, ta_str, reply, "caf\xe9");
}

static int keeper_refuse(keeper *self, ta_ctx *cx, ta_promise(void) reply, ta_str why)
{
    return ta_fail(cx, reply, "shop.closed", "%s", why);
}

static int keeper_forget(keeper *self, ta_ctx *cx, ta_promise(void) reply)
{
    return TA_OK;
}

static int keeper_hold(keeper *self, ta_ctx *cx, ta_promise(void) reply)
{
    self->state->held = reply;
    self->state->holds++;
    return TA_LATER;
}

TA_STEP(wake, keeper, void, (ta_promise(void), reply))
{
    return ta_done(cx, reply);
}

static int keeper_nap(keeper *self, ta_ctx *cx, ta_promise(void) reply, uint32_t ms)
{
    return ta_then(self, cx, ta_after(cx, ms), wake, reply);
}

static int keeper_whoami(keeper *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    const ta_peer *peer = ta_caller(cx);
    return ta_reply(cx, ta_str, reply,
                    peer ? ta_fmt(cx, "%s uid=%d", peer->address, (int)peer->uid) : "local");
}

static int keeper_count(keeper *self, ta_ctx *cx, int64_t number)
{
    keeper_state *state = self->state;
    int status = state->relay.id ? shop_count(cx, state->relay, number) : TA_OK;
    if (status == TA_EFULL)
        return ta_defer(cx, ta_ready(cx, state->relay));
    state->out_of_order |= number != state->next++;
    return status;
}

static int keeper_counted(keeper *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    return ta_reply(cx, int64_t, reply, self->state->out_of_order ? -1 : self->state->next);
}

/* NOLINTEND(misc-unused-parameters) */

ta_ref(shop) open_shop(ta_ctx *cx, keeper_state *state)
{
    return ta_spawn(cx, keeper, &(keeper){state});
}

order full_order(void)
{
    static const line lines[] = {{"tea", 2, size_small}, {"caf\xc3\xa9", -1, size_large}};
    static const stock_entry counts[] = {{"tea", 7}};
    static const shelves_entry places[] = {{-3, {"jar", 1, size_medium}}};
    static const double numbers[] = {0.5, 0.1};
    static const row grid[] = {{numbers, 2}, {NULL, 0}};
    static const ta_value extra[] = {{.kind = TA_BOOL, .as.boolean = true}, {.kind = TA_NIL}};
    static const order part = {.id = 2};
    return (order){UINT64_MAX,         {lines, 2},  {"ring twice", true}, {"\0\1\2", 3},
                   {86400, 5000000},   {counts, 1}, {places, 1},          {grid, 2},
                   ta_array(extra, 2), {&part, 1}};
}

const char full_order_json[] =
    "{\"id\":18446744073709551615,\"lines\":[{\"item\":\"tea\",\"quantity\":2,\"fit\":\"small\"},"
    "{\"item\":\"caf\xc3\xa9\",\"quantity\":-1,\"fit\":\"L\"}],\"note\":\"ring twice\","
    "\"seal\":\"AAEC\",\"placedAt\":\"1970-01-02T00:00:00.005Z\",\"counts\":{\"tea\":7},"
    "\"places\":{\"-3\":{\"item\":\"jar\",\"quantity\":1,\"fit\":\"medium\"}},"
    "\"grid\":[[0.5,0.1],[]],\"extra\":[true,null],\"parts\":[{\"id\":2,\"lines\":[],\"note\":null,"
    "\"seal\":\"\",\"placedAt\":\"1970-01-01T00:00:00Z\",\"counts\":{},\"places\":{},\"grid\":[],"
    "\"extra\":null,\"parts\":[]}]}";
