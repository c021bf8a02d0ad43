/*
 * Starting, crashing and restarting, on a virtual clock.
 */
#include "distance.h"

#define MILLISECOND 1000000

typedef struct {
    lab_notes *notes;
    ta_ref(lab) children[2];
} boss;

#define family_METHODS TA_ASK(ta_ref(lab), child, (int, which))
TA_INTERFACE(family);
TA_ACTOR(boss, family, TA_ON_START(boss_start, (int, restart), (ta_str, motto)));

static int boss_start(boss *self, ta_ctx *cx, int restart, ta_str motto)
{
    if (strcmp(motto, "onward") != 0)
        return ta_raise(cx, "boss.motto", "not %s", motto);
    for (uint32_t i = 0; i < 2; i++) {
        ta_spawn_options options = {
            .loop = TA_LOOP(i), .child = true, .restart = (ta_restart)restart, .max_restarts = 3};
        self->children[i] = open_lab(cx, self->notes, &options);
    }
    return TA_OK;
}

static int boss_child(boss *self, ta_ctx *cx, ta_promise(ta_ref(lab)) reply, int which)
{
    return ta_reply(cx, ta_ref(lab), reply, self->children[which]);
}

struct household {
    ta_sim *sim;
    ta_ctx *cx;
    lab_notes notes;
    ta_ref(family) parent;
    ta_ref(lab) children[2];
};

static ta_ctx *move_in(struct household *home, ta_restart restart)
{
    home->sim = ta_sim_open(NULL);
    ta_ctx *cx = home->cx =
        ta_sim_host(home->sim, "home", &(ta_options){.threads = 2, .log = ignore_log});
    home->parent = ta_spawn_with(cx, boss, &(boss){.notes = &home->notes}, NULL, (int)restart,
                                 ta_fmt(cx, "onward"));
    for (int i = 0; i < 2; i++) {
        home->children[i] = lab_of(cx, family_child(cx, home->parent, i));
        assert_ok(lab_note(cx, home->children[i], 1));
        assert_int_equal(number_of(cx, lab_noted(cx, home->children[i])), 1);
    }
    return cx;
}

static void move_out(struct household *home)
{
    ta_close(home->cx);
    assert_ok(ta_sim_close(home->sim));
    assert_int_equal(home->notes.starts, home->notes.stops);
}

TEST(one_child_restarts_afresh_under_its_reference)
{
    struct household home = {0};
    ta_ctx *cx = move_in(&home, TA_RESTART_ONE);
    ta_future(void) watch = ta_watch(cx, home.children[1]);
    ta_future(void) owed = lab_hang(cx, home.children[1]);
    ta_future(void) crash = lab_crash(cx, home.children[1]);
    ta_future(int64_t) queued = lab_noted(cx, home.children[1]);
    assert_fails(cx, ta_wait(cx, crash, NULL), TA_EFAILED, "it blew up");
    assert_fails(cx, ta_wait(cx, owed, NULL), TA_ENOACTOR, "restarted");
    assert_int_equal(number_of(cx, queued), 0);
    assert_int_equal(number_of(cx, lab_noted(cx, home.children[0])), 1);
    assert_int_equal(ta_status(cx, watch), TA_LATER);
    assert_int_equal(home.notes.starts, 3);
    move_out(&home);
}

TEST(all_children_restart_together)
{
    struct household home = {0};
    ta_ctx *cx = move_in(&home, TA_RESTART_ALL);
    ta_wait(cx, lab_crash(cx, home.children[1]), NULL);
    assert_done(cx, ta_after(cx, 100));
    assert_int_equal(number_of(cx, lab_noted(cx, home.children[0])), 0);
    assert_int_equal(home.notes.starts, 4);
    move_out(&home);
}

TEST(children_restart_together_each_time_that_one_crashes)
{
    struct household home = {0};
    ta_ctx *cx = move_in(&home, TA_RESTART_ALL);
    for (int crashes = 1; crashes <= 4; crashes++) {
        ta_wait(cx, lab_crash(cx, home.children[crashes % 2]), NULL);
        assert_done(cx, ta_after(cx, 100));
        assert_int_equal(home.notes.starts, 2 + 2 * crashes);
    }
    move_out(&home);
}

TEST(the_backoff_doubles_and_too_many_crashes_reach_the_parent)
{
    struct household home = {0};
    ta_ctx *cx = move_in(&home, TA_RESTART_ONE);
    for (int row = 0; row < 2; row++) {
        assert_done(cx, ta_after(cx, 11000));
        for (uint64_t wait = 10; wait <= 40; wait *= 2) {
            uint64_t began = ta_now(cx);
            ta_wait(cx, lab_crash(cx, home.children[0]), NULL);
            assert_done(cx, lab_noted(cx, home.children[0]));
            assert_in_range((ta_now(cx) - began) / MILLISECOND, wait, wait + 2);
        }
    }
    ta_future(void) sibling = ta_watch(cx, home.children[1]);
    ta_future(void) parent = ta_watch(cx, home.parent);
    ta_wait(cx, lab_crash(cx, home.children[0]), NULL);
    assert_fails(cx, ta_wait(cx, parent, NULL), TA_EFAILED, "max_restarts");
    assert_done(cx, sibling);
    move_out(&home);
}

TEST(children_stop_with_their_parent)
{
    struct household home = {0};
    ta_ctx *cx = move_in(&home, TA_RESTART_NEVER);
    assert_ok(ta_stop(cx, home.parent));
    for (int i = 0; i < 2; i++)
        assert_done(cx, ta_watch(cx, home.children[i]));
    assert_int_equal(home.notes.stops, 2);
    move_out(&home);
}

TEST(a_start_that_fails_is_a_crash)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(family) parent = ta_spawn_with(cx, boss, NULL, NULL, 0, "backward");
    assert_fails(cx, ta_wait(cx, ta_watch(cx, parent), NULL), TA_EFAILED, "not backward");
    assert_contains(logged, "boss.motto");
    ta_close(cx);
}

static void on_undelivered(void *user, const char *method, const ta_error *why)
{
    assert_string_equal(method, "note");
    assert_true(why->code == TA_ENOACTOR || why->code == TA_ESTALE);
    ++*(int *)user;
}

TEST(undeliverable_tells_are_counted_and_shown)
{
    lab_notes notes = {0};
    int seen = 0;
    ta_ctx *cx = open_runtime(&(ta_options){.on_undelivered = on_undelivered, .user = &seen});
    ta_ref(lab) doomed = open_lab(cx, &notes, NULL);
    ta_future(void) quit = lab_quit(cx, doomed);
    assert_ok(lab_note(cx, doomed, 1));
    assert_done(cx, quit);
    assert_done(cx, ta_watch(cx, doomed));
    assert_int_not_equal(lab_note(cx, doomed, 2), TA_OK);
    assert_int_equal(seen, 2);
    assert_int_equal(ta_undelivered(cx), 2);
    ta_close(cx);
}
