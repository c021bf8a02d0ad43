/*
 * The interface that tellask's programs call, and the values that they send.
 */
#ifndef BENCH_SERVICE_H
#define BENCH_SERVICE_H

#include "order.h"
#include "workload.h"

#include <tellask/tellask.h>

#define DECLARE_FIELD(type, name, value) (type, name),
#define DECLARE(...) TA_STRUCT(__VA_ARGS__)
DECLARE(flat, FLAT_NUMBERS(DECLARE_FIELD)(ta_str, item), (ta_str, note));

TA_ENUM(priority, standard, express, overnight);
TA_MAP(attributes, ta_str, ta_str);
TA_STRUCT(line, (ta_str, sku), (ta_str, title), (int32_t, quantity), (double, price));
TA_STRUCT(order, (int64_t, id), (ta_str, customer), (priority, priority),
          (ta_optional(ta_str), coupon), (attributes, attributes), (ta_list(line), lines));
TA_STRUCT(receipt, (int64_t, id), (double, total), (ta_list(double), amounts));

/*
 * The pick_ methods answer from the item at `index`. A caller that moves the index checks every
 * item in turn, and the handler's own work stays small beside the library's.
 */
TA_DECLARE_INTERFACE(bench);
#define bench_METHODS                                                       \
    TA_ASK(int64_t, sum, (int64_t, a), (int64_t, b))                        \
    TA_TELL(add, (int64_t, a), (int64_t, b))                                \
    TA_ASK(int64_t, digest, (flat, entry))                                  \
    TA_TELL(file, (flat, entry))                                            \
    TA_ASK(int64_t, weigh, (ta_bytes, blob))                                \
    TA_TELL(store, (ta_bytes, blob))                                        \
    TA_ASK(receipt, place, (order, entry))                                  \
    TA_ASK(double, pick_line, (ta_list(line), lines), (size_t, index))      \
    TA_ASK(double, pick_double, (ta_list(double), values), (size_t, index)) \
    TA_ASK(int64_t, pick_byte, (ta_str, text), (size_t, index))             \
    TA_ASK(int64_t, delegate_sum, (int64_t, a), (int64_t, b))               \
    TA_ASK(ta_ref(bench), backend)                                          \
    TA_ASK(int64_t, total)                                                  \
    TA_ASK(int64_t, allocations)
TA_DEFINE_INTERFACE(bench);

/* Spawns the actor, and a second one as its backend. */
ta_ref(bench) service_spawn(ta_ctx *cx);

/* Call it before ta_open. It makes service_allocations count the library's in this process. */
void service_count_allocations(void);
int64_t service_allocations(void);

#define SET_FIELD(type, name, value) .name = (type)(value),

static inline flat flat_of(int64_t n, ta_str item)
{
    return (flat){FLAT_NUMBERS(SET_FIELD).item = item, .note = FLAT_NOTE};
}

/* What an order points to. */
struct order_parts {
    attributes_entry attributes[ORDER_ATTRIBUTES];
    line lines[ORDER_LINES];
};

static inline line line_of(int64_t n, int index)
{
    const struct order_line *from = &order_lines[index % ORDER_LINES];
    return (line){from->sku, from->title, order_quantity(n, index), from->price};
}

static inline order order_of(int64_t n, struct order_parts *parts)
{
#pragma GCC unroll 8
    for (int i = 0; i < ORDER_ATTRIBUTES; i++)
        parts->attributes[i] =
            (attributes_entry){order_attributes[i].key, order_attributes[i].value};
#pragma GCC unroll 8
    for (int i = 0; i < ORDER_LINES; i++)
        parts->lines[i] = line_of(n, i);
    return (order){
        .id = n,
        .customer = ORDER_CUSTOMER,
        .priority = (priority)order_priority(n),
        .coupon = ta_some(ta_str, ORDER_COUPON),
        .attributes = {parts->attributes, ORDER_ATTRIBUTES},
        .lines = {parts->lines, ORDER_LINES},
    };
}

/* The answer of pick_line. */
static inline double line_digest(const line *item)
{
    return item->quantity * item->price + (double)(strlen(item->sku) + strlen(item->title));
}

#endif
