/*
 * tellask's topics behind WebSocket, as shipped. It prints its port first. Each value begins with
 * its number, which has 32 bits on the wire, and is otherwise like the one before.
 */
#include "../rpc/service.h"
#include "broadcast.h"

TA_STRUCT(tick, (int64_t, id), (double, price), (ta_str, symbol));
TA_STRUCT(blob, (int64_t, id), (ta_bytes, data));

#define feeds_METHODS                 \
    TA_STREAM(tick, tick)             \
    TA_STREAM(order, order)           \
    TA_STREAM(blob, blob)             \
    TA_ASK(void, restart)             \
    TA_TELL(send_tick, (int, count))  \
    TA_TELL(send_order, (int, count)) \
    TA_TELL(send_blob, (int, count))
TA_INTERFACE(feeds);

enum { BACKLOG = 100 };

typedef struct {
    ta_topic(tick) ticks;
    ta_topic(order) orders;
    ta_topic(blob) blobs;
    int64_t next_id;
} publisher;
TA_ACTOR(publisher, feeds, TA_ON_START(publisher_start));

static int publisher_start(publisher *self, ta_ctx *cx)
{
    self->ticks = ta_topic_open(cx, tick, TA_SLOW_FAILS, BACKLOG);
    self->orders = ta_topic_open(cx, order, TA_SLOW_FAILS, BACKLOG);
    self->blobs = ta_topic_open(cx, blob, TA_SLOW_FAILS, BACKLOG);
    return TA_OK;
}

static int publisher_tick(publisher *self, ta_ctx *cx, ta_sink(tick) out)
{
    return ta_subscribe(cx, self->ticks, out);
}

static int publisher_order(publisher *self, ta_ctx *cx, ta_sink(order) out)
{
    return ta_subscribe(cx, self->orders, out);
}

static int publisher_blob(publisher *self, ta_ctx *cx, ta_sink(blob) out)
{
    return ta_subscribe(cx, self->blobs, out);
}

static int publisher_restart(publisher *self, ta_ctx *cx, ta_promise(void) reply)
{
    self->next_id = FIRST_ID;
    return ta_done(cx, reply);
}

static int publisher_send_tick(publisher *self, ta_ctx *cx, int count)
{
    for (int i = 0; i < count; i++)
        bench_check(ta_publish(cx, tick, self->ticks, (tick){self->next_id++, 101.37, "ACME5"}) ==
                        TA_OK,
                    "ta_publish");
    return TA_OK;
}

static int publisher_send_order(publisher *self, ta_ctx *cx, int count)
{
    for (int i = 0; i < count; i++) {
        struct order_parts parts;
        order value = order_of(0, &parts);
        value.id = self->next_id++;
        bench_check(ta_publish(cx, order, self->orders, value) == TA_OK, "ta_publish");
    }
    return TA_OK;
}

static int publisher_send_blob(publisher *self, ta_ctx *cx, int count)
{
    static uint8_t data[1 << 20];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)(i % 251);
    for (int i = 0; i < count; i++)
        bench_check(ta_publish(cx, blob, self->blobs,
                               (blob){self->next_id++, {data, sizeof data}}) == TA_OK,
                    "ta_publish");
    return TA_OK;
}

int main(void)
{
    ta_ctx *cx = ta_open(NULL);
    bench_check(cx, "ta_open");
    bench_check(ta_listen(cx, "http://127.0.0.1:0/", publisher_spawn(cx)) == TA_OK, "ta_listen");
    bench_report(strtod(strrchr(ta_listener_url(cx, 0), ':') + 1, NULL));
    return ta_run(cx);
}
