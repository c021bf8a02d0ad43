/*
 * simdjson On-Demand, reading the order, for C.
 */
#ifndef BENCH_PEER_ONDEMAND_H
#define BENCH_PEER_ONDEMAND_H

#include "../bench.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The order of service.h, member for member. That header is not C++. */

struct peer_attribute {
    const char *key;
    const char *value;
};

struct peer_line {
    const char *sku;
    const char *title;
    int32_t quantity;
    double price;
};

struct peer_order {
    int64_t id;
    const char *customer;
    int priority;
    const char *coupon;
    bool has_coupon;
    const struct peer_attribute *attributes;
    size_t attribute_count;
    const struct peer_line *lines;
    size_t line_count;
};

enum { ONDEMAND_TEXTS = 3 };

void ondemand_load(size_t slot, const char *text, size_t size);

/* The result lasts until the next call, and points into neither the text nor the parser. */
void ondemand_read(size_t slot, struct peer_order *result);

#ifdef __cplusplus
}
#endif

#endif
