/*
 * What the peers of test_interop.py say to each other. Each is built from the same source on
 * release 1.0.0 and on this tree, and uses metadata where its library has it.
 */
#ifndef STORE_H
#define STORE_H

#include <tellask/tellask.h>

#ifdef TELLASK_METADATA_H
#define WITH_TENANT(cx, name) ta_with_metadata(cx, "tenant", name)
#define TENANT(cx) (ta_metadata(cx, "tenant") ? ta_metadata(cx, "tenant") : "")
#else
#define WITH_TENANT(cx, name) (cx)
#define TENANT(cx) ""
#endif

TA_ENUM(speed, standard, express);
TA_MAP(labels, ta_str, ta_str);
TA_STRUCT(line, (ta_str, item), (int32_t, quantity), (double, price));
TA_STRUCT(order, (uint64_t, id), (ta_str, customer), (speed, delivery), (ta_optional(ta_str), note),
          (labels, tags), (ta_list(line), lines), (ta_bytes, seal), (ta_time, placed));

#define account_METHODS TA_ASK(ta_str, name)
TA_INTERFACE(account);

#define watcher_METHODS TA_ASK(ta_str, greet, (ta_str, name)) /* gives "NAME/TENANT" */
TA_INTERFACE(watcher);

#define store_METHODS                                                                       \
    TA_ASK(int64_t, sum, (int64_t, a), (int64_t, b))                                        \
    TA_ASK(order, echo, (order, goods))                                                     \
    TA_ASK(void, refuse, (ta_str, why))                                                     \
    TA_ASK(ta_str, tenant)                                                                  \
    TA_TELL(add, (int64_t, amount))                                                         \
    TA_ASK(int64_t, take_total)                                                             \
    TA_STREAM(line, lines, (int32_t, count))            /* with the quantities 0, 1, ... */ \
    TA_ASK(void, upload, (ta_stream(int64_t), amounts)) /* adds each */                     \
    TA_ASK(void, hang)                                                                      \
    TA_ASK(void, await_hang_over) /* until the caller of a `hang` has given up */           \
    TA_ASK(ta_ref(account), login, (ta_str, name))                                          \
    TA_ASK(ta_str, user)                                                                    \
    TA_ASK(ta_str, ask_name, (ta_ref(account), of))                                         \
    TA_ASK(ta_str, call_back, (ta_ref(watcher), to), (ta_str, name))
TA_INTERFACE(store);

#endif
