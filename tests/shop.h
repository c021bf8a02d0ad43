/*
 * Types and an actor with something of every kind, for the tests and the fuzz targets.
 */
#ifndef TESTS_SHOP_H
#define TESTS_SHOP_H

#include <tellask/tellask.h>

TA_ENUM(size, (small, 1), medium, (large, 10, TA_NAME("L"), TA_ALIAS("big")));
TA_STRUCT(line, (ta_str, item, TA_REQUIRED), (int32_t, quantity, TA_DEFAULT(1)), (size, fit));
TA_MAP(stock, ta_str, int32_t);
TA_MAP(shelves, int16_t, line);
TA_TYPEDEF(row, ta_list(double));
TA_STRUCT(order, (uint64_t, id), (ta_list(line), lines),
          (ta_optional(ta_str), note, TA_ALIAS("memo")), (ta_bytes, seal),
          (ta_time, placed, TA_NAME("placedAt")), (stock, counts), (shelves, places),
          (ta_list(row), grid), (ta_value, extra), (ta_list(order), parts), TA_NAME("shop.Order"));
TA_STRUCT(scalars, (bool, yes), (int8_t, i8), (int16_t, i16), (int32_t, i32), (int64_t, i64),
          (uint8_t, u8), (uint16_t, u16), (uint32_t, u32), (uint64_t, u64), (float, f32),
          (double, f64), (ta_str, text));

#define shop_METHODS                                                                   \
    TA_ASK(int64_t, sum, (int64_t, a), (int64_t, b, TA_DEFAULT(10)), TA_ALIAS("plus"), \
           TA_IDEMPOTENT)                                                              \
    TA_ASK(order, place, (order, goods))                                               \
    TA_ASK(scalars, mirror, (scalars, all))                                            \
    TA_ASK(ta_value, echo, (ta_value, value))                                          \
    TA_ASK(size_t, weigh, (ta_bytes, blob))                                            \
    TA_ASK(ta_bytes, inflate, (size_t, bytes))                                         \
    TA_ASK(ta_str, garble)                                                             \
    TA_ASK(void, refuse, (ta_str, why))                                                \
    TA_ASK(void, forget)                                                               \
    TA_ASK(void, hold)                                                                 \
    TA_ASK(void, nap, (uint32_t, ms))                                                  \
    TA_ASK(ta_str, whoami)                                                             \
    TA_TELL(count, (int64_t, number))                                                  \
    TA_ASK(int64_t, counted)
TA_INTERFACE(shop);

typedef struct {
    int64_t next; /* count(n) must come in order, from 0 */
    bool out_of_order;
    ta_ref(shop) relay; /* if set, counts are passed on to it */
    ta_promise(void) held;
    size_t holds;
} keeper_state;

/* The actor works on the state given, which the caller can watch. */
ta_ref(shop) open_shop(ta_ctx *cx, keeper_state *state);

/* An order that uses every field, and its JSON. */
order full_order(void);
extern const char full_order_json[];

#endif
