/*
 * The copies of asks that a client keeps, to send them to another instance.
 */
#include "rig.h"
#include "teller.h"

#include <signal.h>

TEST(one_slow_ask_keeps_no_copies_of_the_answered_ones_behind_it_and_is_still_sent_again)
{
    enum { ASKS = 200 };
    static char text[20000];
    memset(text, 'x', sizeof text - 1);
    struct nats nats = start_nats("", 0);
    pid_t first = start_clerk(&nats, "a");
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(clerk) far = clerk_connect(cx, nats_url(&nats, "clerks"));
    ta_future(ta_str) slow = clerk_dawdle_safely(cx, far, "a", 600000);
    assert_string_equal(answer_of(cx, clerk_dawdle_safely(cx, far, text, 0)), "a");

    size_t before = memory.live_bytes;
    for (int i = 0; i < ASKS; i++)
        assert_string_equal(answer_of(cx, clerk_dawdle_safely(cx, far, text, 0)), "a");
    assert_in_range(memory.live_bytes, 0, before + ASKS * sizeof text / 2);

    pid_t second = start_clerk(&nats, "b");
    stop_clerk(first, SIGKILL);
    assert_string_equal(answer_of(cx, slow), "b");
    assert_ok(ta_close(cx));
    assert_int_equal(stop_clerk(second, SIGTERM), 0);
    stop_nats(&nats);
}

#ifdef HAS_TELLER
TEST(a_retry_that_another_store_refuses_holds_up_no_other_ask)
{
    static const char *const names[] = {"a", "b"};
    struct nats nats = start_nats("", 0);
    pid_t tellers[2];
    for (size_t i = 0; i < 2; i++)
        tellers[i] = start_instance(
            (const char *[]){"./teller-server", names[i], nats_url(&nats, "tellers"), NULL});
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(teller) far = teller_connect(cx, nats_url(&nats, "tellers?route=key"));
    size_t owner = *answer_of(cx, teller_name(cx, far, "ada", "")) == 'b';
    for (int key = 0;
         *answer_of(cx, teller_name(cx, far, ta_fmt(cx, "%d", key), "")) == *names[owner];)
        assert_true(++key < 1000);

    ta_future(ta_str) once = teller_name(cx, far, "ada", names[owner]);
    ta_future(ta_str) again = teller_name_safely(cx, far, "ada", names[owner]);
    assert_ok(ta_wait(cx, ta_after(cx, 100), NULL));
    stop_clerk(tellers[owner], SIGKILL);
    assert_fails(cx, ta_wait(cx, once, NULL), TA_ELOST, "does not have the store");
    assert_string_equal(answer_of(cx, again), names[!owner]);
    assert_ok(ta_close(cx));
    assert_int_equal(stop_clerk(tellers[!owner], SIGTERM), 0);
    stop_nats(&nats);
}
#endif
