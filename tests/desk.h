/*
 * The desk: an actor that reports the context of its calls, from each place that a call can reach.
 */
#ifndef TESTS_DESK_H
#define TESTS_DESK_H

#include <tellask/tellask.h>

/* Where a call looks at its context. */
TA_ENUM(look, in_handler, after_timer, after_ask, in_task, after_task, in_item, in_next,
        told_to_next, passed_to_next, added_for_next);

/* A report is the user or "-", and then " key=value" for each entry of the metadata. */
TA_DECLARE_INTERFACE(desk);
#define desk_METHODS                                                                       \
    TA_ASK(ta_str, login, (ta_str, name)) /* reports after it */                           \
    TA_ASK(ta_str, report, (look, place))                                                  \
    TA_TELL(note, (look, place))   /* adds its report to the notes */                      \
    TA_TELL(stall, (uint32_t, ms)) /* defers for so long */                                \
    TA_ASK(ta_ref(desk), next)                                                             \
    TA_ASK(void, sleep, (uint32_t, ms))                                                    \
    TA_ASK(void, sleep_then_ask, (uint32_t, ms), (uint32_t, next_ms))                      \
    TA_STREAM(int64_t, numbers, (int64_t, count))          /* one each 20 ms */            \
    TA_ASK(int64_t, eat, (ta_stream(int64_t), numbers))    /* gives how many there were */ \
    TA_ASK(void, eat_later, (ta_stream(int64_t), numbers)) /* answers at once, and notes that */
TA_DEFINE_INTERFACE(desk);

/* For loops that share a thread, as in the simulator. */
typedef struct {
    char text[512]; /* with a ';' after each */
    size_t count;
    uint64_t last_at;
} desk_notes;

/* `next` may be empty. `loop` is as the option. */
ta_ref(desk) open_desk(ta_ctx *cx, desk_notes *notes, ta_ref(desk) next, uint32_t loop);

#endif
