/*
 * The lab: an actor that streams, hands out references, passes calls on and crashes on request.
 */
#ifndef TESTS_LAB_H
#define TESTS_LAB_H

#include <stdatomic.h>
#include <tellask/tellask.h>

#define gauge_METHODS TA_ASK(int64_t, read)
TA_INTERFACE(gauge);

TA_DECLARE_INTERFACE(lab);
#define lab_METHODS                                                                              \
    TA_ASK(int64_t, twice, (int64_t, n))                                                         \
    TA_TELL(note, (int64_t, n)) /* which must be one more than the last */                       \
    TA_ASK(int64_t, noted)                                                                       \
    TA_ASK(uint32_t, where)                                                                      \
    TA_ASK(ta_str, who)                                                                          \
    TA_ASK(void, hang) /* until it is canceled */                                                \
    TA_ASK(void, crash)                                                                          \
    TA_STREAM(int64_t, crash_quietly)                                                            \
    TA_TELL(pour, (ta_stream(int64_t), numbers))                                                 \
    TA_ASK(void, quit)                                                                           \
    TA_STREAM(int64_t, count, (int64_t, n), (bool, then_fail))                                   \
    TA_ASK(int64_t, total, (ta_stream(int64_t), numbers))                                        \
    TA_STREAM(int64_t, doubled, (ta_stream(int64_t), numbers))                                   \
    TA_STREAM(int64_t, news)                                                                     \
    TA_ASK(int64_t, announce, (int64_t, from), (int64_t, to)) /* gives the last that went out */ \
    TA_ASK(void, close_news)                                                                     \
    TA_ASK(ta_ref(lab), login)                                                                   \
    TA_ASK(ta_ref(lab), same, (ta_ref(lab), given))                                              \
    TA_TELL(meet, (ta_ref(lab), other))                                                          \
    TA_ASK(ta_ref(lab), other)                                                                   \
    TA_ASK(int64_t, twice_by, (ta_ref(lab), helper), (int64_t, n))                               \
    TA_ASK(void, hang_on_other, (bool, detached))                                                \
    TA_STREAM(int64_t, count_by_other, (int64_t, n))
TA_DEFINE_INTERFACE(lab);

/* What the labs that share these have done, for any thread to read. */
typedef struct {
    _Atomic int64_t starts;
    _Atomic int64_t stops;
    _Atomic int64_t hanging;
    _Atomic int64_t pushed;
    _Atomic int64_t poured;    /* items, and one more for a good end */
    _Atomic int64_t abandoned; /* streams of `count` whose reader went */
    _Atomic int64_t out_of_order;
    ta_when_slow when_slow;
    int64_t most_items; /* of `count` and `announce`; 0 for no limit */
} lab_notes;

/* It is also a gauge, which reads 42. */
ta_ref(lab) open_lab(ta_ctx *cx, lab_notes *notes, const ta_spawn_options *options);

#endif
