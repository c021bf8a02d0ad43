/*
 * The actor that answers the calls of service.h.
 */
#include "service.h"

/* One order in so many has its strings compared whole. It is odd, to meet every quantity. */
enum { AUDIT_PERIOD = 1001 };

typedef struct {
    int64_t total;
    ta_ref(bench) backend;
} server;
TA_ACTOR(server, bench);

ta_ref(bench) service_spawn(ta_ctx *cx)
{
    return ta_spawn(cx, server, &(server){.backend = server_spawn(cx)});
}

static int64_t allocations;

static void *count_alloc(void *user, size_t size)
{
    (void)user;
    allocations++;
    return malloc(size);
}

static void count_free(void *user, void *block)
{
    (void)user;
    free(block);
}

void service_count_allocations(void)
{
    ta_set_allocator(&(ta_allocator){count_alloc, count_free, NULL});
}

int64_t service_allocations(void)
{
    return allocations;
}

#define ADD_FIELD(type, name, value) +(int64_t)entry->name

static int64_t digest_of(const flat *entry)
{
    return (int64_t)(strlen(entry->item) + strlen(entry->note)) FLAT_NUMBERS(ADD_FIELD);
}

static int64_t weight_of(ta_bytes blob)
{
    return (int64_t)blob.size + (blob.size > 0 ? ((const uint8_t *)blob.data)[blob.size - 1] : 0);
}

static int server_sum(server *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t a, int64_t b)
{
    (void)self;
    return ta_reply(cx, int64_t, reply, a + b);
}

static int server_digest(server *self, ta_ctx *cx, ta_promise(int64_t) reply, flat entry)
{
    (void)self;
    return ta_reply(cx, int64_t, reply, digest_of(&entry));
}

static int server_weigh(server *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_bytes blob)
{
    (void)self;
    return ta_reply(cx, int64_t, reply, weight_of(blob));
}

static int server_add(server *self, ta_ctx *cx, int64_t a, int64_t b)
{
    (void)cx;
    add_wrapping(&self->total, a + b);
    return TA_OK;
}

static int server_file(server *self, ta_ctx *cx, flat entry)
{
    return server_add(self, cx, digest_of(&entry), 0);
}

static int server_store(server *self, ta_ctx *cx, ta_bytes blob)
{
    return server_add(self, cx, weight_of(blob), 0);
}

static int server_total(server *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    return ta_reply(cx, int64_t, reply, self->total);
}

static int server_allocations(server *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    (void)self;
    return ta_reply(cx, int64_t, reply, allocations);
}

static void audit(const order *entry)
{
    bool same = strcmp(entry->customer, ORDER_CUSTOMER) == 0 && entry->coupon.present &&
                strcmp(entry->coupon.value, ORDER_COUPON) == 0 &&
                entry->attributes.count == ORDER_ATTRIBUTES;
    for (size_t i = 0; same && i < ORDER_ATTRIBUTES; i++)
        same = strcmp(entry->attributes.items[i].key, order_attributes[i].key) == 0 &&
               strcmp(entry->attributes.items[i].value, order_attributes[i].value) == 0;
    for (size_t i = 0; same && i < entry->lines.count; i++)
        same = strcmp(entry->lines.items[i].sku, order_lines[i].sku) == 0 &&
               strcmp(entry->lines.items[i].title, order_lines[i].title) == 0;
    bench_check(same, "an order's strings");
}

static int server_place(server *self, ta_ctx *cx, ta_promise(receipt) reply, order entry)
{
    (void)self;
    bench_check(entry.lines.count <= ORDER_LINES, "an order's lines");
    if (entry.id % AUDIT_PERIOD == 0)
        audit(&entry);

    int fee = (int)entry.priority + entry.customer[0];
    if (entry.coupon.present)
        fee += entry.coupon.value[0];
    for (size_t i = 0; i < entry.attributes.count; i++)
        fee += entry.attributes.items[i].key[0] + entry.attributes.items[i].value[0];

    double amounts[ORDER_LINES];
    double total = 0;
    for (size_t i = 0; i < entry.lines.count; i++) {
        const line *item = &entry.lines.items[i];
        fee += item->sku[0] + item->title[0];
        amounts[i] = item->quantity * item->price;
        total += amounts[i];
    }
    return ta_reply(cx, receipt, reply,
                    (receipt){entry.id, total + fee, {amounts, entry.lines.count}});
}

static int server_pick_line(server *self, ta_ctx *cx, ta_promise(double) reply, ta_list(line) lines,
                            size_t index)
{
    (void)self;
    bench_check(index < lines.count, "an index");
    return ta_reply(cx, double, reply, line_digest(&lines.items[index]));
}

static int server_pick_double(server *self, ta_ctx *cx, ta_promise(double) reply,
                              ta_list(double) values, size_t index)
{
    (void)self;
    bench_check(index < values.count, "an index");
    return ta_reply(cx, double, reply, values.items[index]);
}

static int server_pick_byte(server *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str text,
                            size_t index)
{
    (void)self;
    bench_check(index < strlen(text), "an index");
    return ta_reply(cx, int64_t, reply, (uint8_t)text[index]);
}

TA_STEP_OK(summed, server, int64_t, (ta_promise(int64_t), reply))
{
    (void)self;
    return ta_reply(cx, int64_t, reply, value);
}

static int server_delegate_sum(server *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t a,
                               int64_t b)
{
    return ta_then(self, cx, bench_sum(cx, self->backend, a, b), summed, reply);
}

static int server_backend(server *self, ta_ctx *cx, ta_promise(ta_ref(bench)) reply)
{
    return ta_reply(cx, ta_ref(bench), reply, self->backend);
}
