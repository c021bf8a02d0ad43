/*
 * The limit for the order: limit.c's loop, with a codec written by hand for these two messages.
 *
 * The wire is MessagePack-RPC, with arrays for structs and numbers for the method and the enum. The
 * writer measures and copies C strings. The reader checks each type, count and length, the UTF-8
 * and the map's keys. It fills in a struct, and leaves the strings in place.
 */
#include "limit.h"
#include "order.h"

/* With so few items, a reader overruns by less than SLACK. */
enum { MOST_ITEMS = 8, MOST_TEXT_BYTES = 255, PLACE = 3 };

struct text {
    const char *bytes;
    size_t size; /* set by the reader alone */
};

struct order {
    int64_t id;
    struct text customer;
    int64_t priority;
    struct text coupon; /* absent if `bytes` is NULL */
    size_t attribute_count;
    struct text keys[MOST_ITEMS];
    struct text values[MOST_ITEMS];
    size_t line_count;
    struct line {
        struct text sku;
        struct text title;
        int64_t quantity;
        double price;
    } lines[MOST_ITEMS];
};

struct receipt {
    int64_t id;
    double total;
    size_t count;
    double amounts[MOST_ITEMS];
};

HOT uint8_t *put_string(uint8_t *out, const char *text)
{
    size_t size = strlen(text);
    bench_check(size <= MOST_TEXT_BYTES, "a string's size");
    if (size >= 32)
        *out++ = 0xd9;
    *out++ = (uint8_t)(size >= 32 ? size : 0xa0 + size);
    return mempcpy(out, text, size);
}

static uint8_t *put_order(uint8_t *out, const struct order *order)
{
    *out++ = 0x96;
    out = put_int64_t(out, order->id);
    out = put_string(out, order->customer.bytes);
    out = put_int64_t(out, order->priority);
    if (order->coupon.bytes)
        out = put_string(out, order->coupon.bytes);
    else
        *out++ = 0xc0;
    *out++ = (uint8_t)(0x80 + order->attribute_count);
    for (size_t i = 0; i < order->attribute_count; i++)
        out = put_string(put_string(out, order->keys[i].bytes), order->values[i].bytes);
    *out++ = (uint8_t)(0x90 + order->line_count);
    for (size_t i = 0; i < order->line_count; i++) {
        const struct line *line = &order->lines[i];
        *out++ = 0x94;
        out = put_string(put_string(out, line->sku.bytes), line->title.bytes);
        out = put_double(put_int64_t(out, line->quantity), line->price);
    }
    return out;
}

HOT uint8_t *put_receipt(uint8_t *out, const struct receipt *receipt)
{
    *out++ = 0x93;
    out = put_double(put_int64_t(out, receipt->id), receipt->total);
    *out++ = (uint8_t)(0x90 + receipt->count);
    for (size_t i = 0; i < receipt->count; i++)
        out = put_double(out, receipt->amounts[i]);
    return out;
}

/* Once `at` is past `end`, the message has not all arrived, and `is_bad` means nothing. */
struct reader {
    const uint8_t *at;
    const uint8_t *end;
    bool is_bad;
};

HOT void require(struct reader *in, bool holds)
{
    if (__builtin_expect(!holds, 0))
        in->is_bad = true;
}

HOT void get_tag(struct reader *in, uint8_t tag)
{
    require(in, *in->at++ == tag);
}

HOT size_t get_count(struct reader *in, unsigned first_tag)
{
    size_t count = *in->at++ - first_tag;
    require(in, count <= MOST_ITEMS);
    return count <= MOST_ITEMS ? count : 0;
}

HOT int64_t get_integer(struct reader *in)
{
    uint8_t tag = *in->at++;
    if ((int8_t)tag >= -32)
        return (int8_t)tag;
    if (tag >= 0xcc && tag <= 0xce)
        return (int64_t)get_wide(&in->at, 1U << (tag - 0xcc));
    require(in, tag == 0xd3);
    return (int64_t)get_wide(&in->at, 8);
}

HOT double get_double(struct reader *in)
{
    get_tag(in, 0xcb);
    uint64_t bits = get_wide(&in->at, 8);
    double value;
    memcpy(&value, &bits, 8);
    return value;
}

static bool is_utf8(const uint8_t *at, const uint8_t *end)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    while (at < end) {
        uint32_t point = *at++;
        if (point < 0x80)
            continue;
        int more = point >= 0xf0 ? 3 : point >= 0xe0 ? 2 : 1;
        if (point < 0xc0 || point >= 0xf8 || end - at < more)
            return false;
        point &= 0x3FU >> more;
        for (int i = 0; i < more; i++) {
            if ((*at & 0xc0) != 0x80)
                return false;
            point = point << 6 | (*at++ & 0x3FU);
        }
        if (point < least[more] || point > 0x10ffff || point >> 11 == 0xd800 >> 11)
            return false;
    }
    return true;
}

/* Eight bytes at a time. It reads past the end, and shifts those bytes out. */
HOT bool is_ascii(const uint8_t *at, size_t size)
{
    uint64_t bits = 0;
    for (; size > 8; size -= 8)
        bits |= get_wide(&at, 8);
    if (size > 0)
        bits |= get_wide(&at, (unsigned)size);
    return (bits & 0x8080808080808080) == 0;
}

HOT struct text get_string(struct reader *in)
{
    size_t size = *in->at++ - 0xA0U;
    if (size >= 32) {
        require(in, size == 0xd9 - 0xa0);
        size = *in->at++;
    }
    const uint8_t *bytes = in->at;
    if (size > (size_t)(in->end - bytes) || bytes > in->end) {
        in->at = in->end + 1;
        return (struct text){"", 0};
    }
    in->at += size;
    require(in, is_ascii(bytes, size) || is_utf8(bytes, in->at));
    return (struct text){(const char *)bytes, size};
}

HOT bool is_same(struct text a, struct text b)
{
    return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

HOT void get_order(struct reader *in, struct order *order)
{
    get_tag(in, 0x96);
    order->id = get_integer(in);
    order->customer = get_string(in);
    order->priority = get_integer(in);
    require(in, order->priority >= 0 && order->priority <= 2);
    order->coupon = (struct text){0};
    if (*in->at == 0xc0)
        in->at++;
    else
        order->coupon = get_string(in);
    order->attribute_count = get_count(in, 0x80);
    for (size_t i = 0; i < order->attribute_count; i++) {
        order->keys[i] = get_string(in);
        order->values[i] = get_string(in);
        for (size_t earlier = 0; earlier < i; earlier++)
            require(in, !is_same(order->keys[earlier], order->keys[i]));
    }
    order->line_count = get_count(in, 0x90);
    for (size_t i = 0; i < order->line_count; i++) {
        struct line *line = &order->lines[i];
        get_tag(in, 0x94);
        line->sku = get_string(in);
        line->title = get_string(in);
        line->quantity = get_integer(in);
        require(in, line->quantity == (int32_t)line->quantity);
        line->price = get_double(in);
    }
}

HOT void get_receipt(struct reader *in, struct receipt *receipt)
{
    get_tag(in, 0x93);
    receipt->id = get_integer(in);
    receipt->total = get_double(in);
    receipt->count = get_count(in, 0x90);
    for (size_t i = 0; i < receipt->count; i++)
        receipt->amounts[i] = get_double(in);
}

/* Keeps the compiler from working out a struct's encoding ahead of time, or skipping its fields. */
HOT void make_opaque(const void *value)
{
    __asm__ volatile("" : : "r"(value) : "memory");
}

HOT void fill_order(struct order *order, int64_t n)
{
    order->id = n;
    order->customer.bytes = ORDER_CUSTOMER;
    order->priority = order_priority(n);
    order->coupon.bytes = ORDER_COUPON;
    order->attribute_count = ORDER_ATTRIBUTES;
    for (int i = 0; i < ORDER_ATTRIBUTES; i++) {
        order->keys[i].bytes = order_attributes[i].key;
        order->values[i].bytes = order_attributes[i].value;
    }
    order->line_count = ORDER_LINES;
    for (int i = 0; i < ORDER_LINES; i++) {
        order->lines[i].sku.bytes = order_lines[i].sku;
        order->lines[i].title.bytes = order_lines[i].title;
        order->lines[i].quantity = order_quantity(n, i);
        order->lines[i].price = order_lines[i].price;
    }
    make_opaque(order);
}

HOT void fill_receipt(struct receipt *receipt, const struct order *order)
{
    make_opaque(order);
    int64_t fee = order->priority + order->customer.bytes[0];
    if (order->coupon.bytes)
        fee += order->coupon.bytes[0];
    for (size_t i = 0; i < order->attribute_count; i++)
        fee += order->keys[i].bytes[0] + order->values[i].bytes[0];
    double total = 0;
    for (size_t i = 0; i < order->line_count; i++) {
        const struct line *line = &order->lines[i];
        fee += line->sku.bytes[0] + line->title.bytes[0];
        receipt->amounts[i] = (double)line->quantity * line->price;
        total += receipt->amounts[i];
    }
    receipt->id = order->id;
    receipt->total = total + (double)fee;
    receipt->count = order->line_count;
}

static void hold_part(struct side *side, const uint8_t *at, const uint8_t *end)
{
    bench_check(end - at <= SLACK, "a message's size");
    hold_rest(side, at, end);
}

static void serve(struct side *side)
{
    for (const uint8_t *end; (end = receive(side));) {
        const uint8_t *at = side->in;
        uint8_t *out = side->out;
        while (at < end) {
            struct reader in = {at, end, false};
            struct order order;
            get_tag(&in, 0x94);
            get_tag(&in, 0);
            int64_t id = get_integer(&in);
            get_tag(&in, PLACE);
            get_tag(&in, 0x91);
            get_order(&in, &order);
            if (in.at > end)
                break;
            bench_check(!in.is_bad, "a call");
            at = in.at;

            struct receipt receipt;
            fill_receipt(&receipt, &order);
            *out++ = 0x94;
            *out++ = 1;
            out = put_int64_t(out, id);
            *out++ = 0xc0;
            out = put_receipt(out, &receipt);
        }
        hold_part(side, at, end);
        send_all(side, out);
    }
}

/* Sends one batch from call n, which stops short of call `limit`. Gives the next call's number. */
static int64_t send_orders(struct side *side, int64_t n, int64_t limit)
{
    uint8_t *out = side->out;
    for (; n < limit && out < side->out + BATCH - SLACK; n++) {
        struct order order;
        fill_order(&order, n);
        *out++ = 0x94;
        *out++ = 0;
        out = put_int64_t(out, n & UINT32_MAX);
        *out++ = PLACE;
        *out++ = 0x91;
        out = put_order(out, &order);
    }
    send_all(side, out);
    return n;
}

/* Checks the receipts that have come, from that of call n. Gives the next one's number. */
static int64_t take_receipts(struct side *side, int64_t n)
{
    const uint8_t *end = receive(side);
    bench_check(end, "the server's presence");
    const uint8_t *at = side->in;
    for (; at < end; n++) {
        struct reader in = {at, end, false};
        struct receipt receipt;
        get_tag(&in, 0x94);
        get_tag(&in, 1);
        int64_t id = get_integer(&in);
        get_tag(&in, 0xc0);
        get_receipt(&in, &receipt);
        if (in.at > end)
            break;
        bench_check(!in.is_bad && id == (n & UINT32_MAX), "a reply");
        check_receipt(n, receipt.id, receipt.total, receipt.amounts, receipt.count);
        at = in.at;
    }
    hold_part(side, at, end);
    return n;
}

int main(int argc, char **argv)
{
    static struct side side;
    if (is_server(argc, argv)) {
        accept_one(&side);
        serve(&side);
        return 0;
    }
    struct plan plan = plan_of(argv);
    bench_check(plan.workload == WORK_ORDER, "the workload");
    connect_to(&side, plan.port);
    double start_time = bench_now();
    int64_t sent = 0;
    int64_t answered = 0;
    while (bench_now() - start_time < plan.seconds) {
        if (sent - answered < plan.window)
            sent = send_orders(&side, sent, answered + plan.window);
        else
            answered = take_receipts(&side, answered);
    }
    while (answered < sent)
        answered = take_receipts(&side, answered);
    bench_report((double)sent / (bench_now() - start_time));
    return 0;
}
