/*
 * For the tests of owned state: an actor that runs any function of the test in a turn of its own.
 */
#ifndef TESTS_ACTOR_FORUM_H
#define TESTS_ACTOR_FORUM_H

#include "support.h"

TA_STRUCT(post, (ta_str, text), (int64_t, likes, TA_DEFAULT(1)), (ta_list(ta_str), tags),
          (ta_list(post), replies));
TA_MAP(post_map, ta_str, post);
TA_MAP(number_map, int64_t, int64_t);
TA_SET(word_set, ta_str);

#define forum_METHODS            \
    TA_ASK(void, run)            \
    TA_ASK(ta_list(post), posts) \
    TA_ASK(void, meet, (ta_ref(void), guest))
TA_INTERFACE(forum);

TA_STRUCT(party, (ta_ref(void), host), (ta_list(ta_ref(void)), guests));

typedef struct {
    ta_list(post) posts;
    ta_list(int64_t) numbers;
    ta_list(int64_t) more_numbers;
    post_map by_author;
    number_map totals;
    word_set words;
    ta_str title;
    post pinned;
    ta_list(party) parties;
    ta_ref(void) guest; /* borrowed: the argument of `meet` */
} forum_state;
TA_ACTOR(forum_state, forum, TA_ON_STOP(forum_stopped));

typedef void forum_script(forum_state *self, ta_ctx *cx);
static forum_script *script;
static forum_script *script_on_stop;

static int forum_state_run(forum_state *self, ta_ctx *cx, ta_promise(void) reply)
{
    script(self, cx);
    return ta_done(cx, reply);
}

static int forum_state_posts(forum_state *self, ta_ctx *cx, ta_promise(ta_list(post)) reply)
{
    return ta_reply(cx, ta_list(post), reply, self->posts);
}

static int forum_state_meet(forum_state *self, ta_ctx *cx, ta_promise(void) reply,
                            ta_ref(void) guest)
{
    self->guest = guest;
    return forum_state_run(self, cx, reply);
}

static void forum_stopped(forum_state *self, ta_ctx *cx)
{
    if (script_on_stop)
        script_on_stop(self, cx);
}

static inline void run_in(ta_ctx *cx, ta_ref(forum) actor, forum_script *function)
{
    script = function;
    assert_ok(ta_wait(cx, forum_run(cx, actor), NULL));
}

static inline void run_in_new_actor(const forum_state *first, forum_script *function)
{
    ta_ctx *cx = open_runtime(&(ta_options){.hog_ms = 60000});
    run_in(cx, ta_spawn(cx, forum_state, first), function);
    ta_close(cx);
}

/* A test whose body runs in a new actor, and sees `self` and `cx`. */
#define ACTOR_TEST(name)                       \
    static forum_script name##_script;         \
    TEST(name)                                 \
    {                                          \
        run_in_new_actor(NULL, name##_script); \
    }                                          \
    static void name##_script(forum_state *self __attribute__((unused)), ta_ctx *cx)

#endif
