/*
 * Tests that run against a lab at every distance.
 */
#ifndef TESTS_DISTANCE_H
#define TESTS_DISTANCE_H

#include "lab.h"
#include "support.h"

struct distance {
    const char *name;
    const char *url; /* NULL for none */
    uint32_t threads;
    ta_format format;
};

struct scene {
    ta_ctx *cx;
    const struct distance *distance;
    char url[160];
    lab_notes notes;
    ta_ref(lab) own; /* the lab as it was spawned */
    ta_ref(lab) lab; /* and as it is reached */
};

typedef void scene_fn(struct scene *scene, ta_ctx *cx);

/* Credit is small, so that a few thousand items need some. */
void open_scene(struct scene *scene, const struct distance *distance, ta_when_slow when_slow);
void register_scenes(const char *name, scene_fn *test, bool needs_channel, ta_when_slow when_slow);

#define SCENES_(name, needs_channel, when_slow)                    \
    static scene_fn name;                                          \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        register_scenes(#name, name, needs_channel, when_slow);    \
    }                                                              \
    static void name(struct scene *scene, ta_ctx *cx)

#define TEST_EVERYWHERE(name) SCENES_(name, false, TA_SLOW_LATEST)
#define TEST_FROM_AFAR(name) SCENES_(name, true, TA_SLOW_LATEST)
#define TEST_TOPIC(name, when_slow) SCENES_(name, false, when_slow)

/* The value of a future that must succeed. */
int64_t number_of(ta_ctx *cx, ta_future(int64_t) future);

/* A reference that must come, retained. */
ta_ref(lab) lab_of(ta_ctx *cx, ta_future(ta_ref(lab)) future);

/* The future must succeed; if not, its error is shown. */
#define assert_done(cx, future)                         \
    do {                                                \
        if (ta_wait(cx, future, NULL) != TA_OK)         \
            fail_msg("%s", ta_last_error(cx)->message); \
    } while (0)

#endif
