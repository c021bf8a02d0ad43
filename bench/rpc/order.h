/*
 * The order: the realistic call, as data that every contestant in C or C++ puts in its own types.
 *
 * Order number n has the id n, a customer, a priority, a coupon that is optional, a map of three
 * attributes and five lines. Its receipt has the id, a total, and each line's amount. The total is
 * the sum of the amounts, the priority's number and the first byte of each string, so a server
 * must reach every field.
 */
#ifndef BENCH_ORDER_H
#define BENCH_ORDER_H

#include "../bench.h"

enum { ORDER_ATTRIBUTES = 3, ORDER_LINES = 5 };

#define ORDER_CUSTOMER "Zoë Müller-Lindström"
#define ORDER_COUPON "WINTER-15"

static const struct order_attribute {
    const char *key;
    const char *value;
} order_attributes[ORDER_ATTRIBUTES] = {
    {"channel", "web"},
    {"currency", "EUR"},
    {"warehouse", "rotterdam-2"},
};

static const struct order_line {
    const char *sku;
    const char *title;
    double price;
} order_lines[ORDER_LINES] = {
    {"KB-1042-BLK", "Mechanical keyboard", 89.99},
    {"MS-2210-GRY", "Wireless mouse", 24.95},
    {"CB-0307-2M", "USB-C cable, braided, 2 m", 9.49},
    {"MN-2701-QHD", "27-inch monitor with adjustable stand", 279.01},
    {"LP-0088-WHT", "Desk lamp", 34.9},
};

/* 0 is standard, and 1 is express. There is also 2, overnight. */
static inline int order_priority(int64_t n)
{
    return (int)(n & 1);
}

static inline int32_t order_quantity(int64_t n, int line)
{
    return (int32_t)(n & 7) + line + 1;
}

/* The compiler makes a constant of this. */
static inline int order_first_bytes(void)
{
    int sum = ORDER_CUSTOMER[0] + ORDER_COUPON[0];
#pragma GCC unroll 8
    for (int i = 0; i < ORDER_ATTRIBUTES; i++)
        sum += order_attributes[i].key[0] + order_attributes[i].value[0];
#pragma GCC unroll 8
    for (int i = 0; i < ORDER_LINES; i++)
        sum += order_lines[i].sku[0] + order_lines[i].title[0];
    return sum;
}

/* The total has a tolerance, because a compiler may fuse a multiplication with an addition. */
static inline void check_receipt(int64_t n, int64_t id, double total, const double *amounts,
                                 size_t count)
{
    bench_check(id == n && count == ORDER_LINES, "a receipt");
    double excess = total - (order_first_bytes() + order_priority(n));
#pragma GCC unroll 8
    for (int i = 0; i < ORDER_LINES; i++) {
        bench_check(amounts[i] == order_quantity(n, i) * order_lines[i].price, "an amount");
        excess -= amounts[i];
    }
    bench_check(excess > -1e-6 && excess < 1e-6, "a total");
}

#endif
