/*
 * References that choose an instance for each call.
 */
#include "rig.h"

#include <signal.h>

static struct nats nats;
static pid_t clerks[3];
static ta_ctx *cx;

static ta_ref(clerk) begin(const char *route)
{
    nats = start_nats("", 0);
    for (size_t i = 0; i < COUNT(clerks); i++)
        clerks[i] = start_clerk(&nats, (char[]){(char)('a' + i), '\0'});
    cx = open_runtime(NULL);
    return clerk_connect(cx, nats_url(&nats, route));
}

static void kill_clerk(size_t index)
{
    stop_clerk(clerks[index], SIGKILL);
    clerks[index] = 0;
}

static void end(void)
{
    ta_close(cx);
    for (size_t i = 0; i < COUNT(clerks); i++)
        if (clerks[i])
            assert_int_equal(stop_clerk(clerks[i], SIGTERM), 0);
    stop_nats(&nats);
}

static void await_answer(ta_ref(clerk) far, const char *name)
{
    poll_until(cx, strcmp(answer_of(cx, clerk_name(cx, far)), name) == 0);
}

TEST(spread_takes_each_in_turn_and_passes_over_the_dead)
{
    ta_ref(clerk) far = begin("clerks?route=spread");
    for (const char *name = "a\0b\0c\0"; *name; name += 2)
        await_answer(far, name);
    int counts[3] = {0};
    for (int i = 0; i < 30; i++)
        counts[*answer_of(cx, clerk_name(cx, far)) - 'a']++;
    assert_true(counts[0] == 10 && counts[1] == 10 && counts[2] == 10);

    kill_clerk(1);
    ta_future(ta_str) asked[30];
    for (size_t i = 0; i < COUNT(asked); i++)
        asked[i] = clerk_dawdle_safely(cx, far, "", 1);
    for (size_t i = 0; i < COUNT(asked); i++)
        assert_non_null(strchr("ac", *answer_of(cx, asked[i])));
    clerks[1] = start_clerk(&nats, "d");
    await_answer(far, "d");
    end();
}

TEST(spread_does_not_always_begin_with_the_same_instance)
{
    ta_ref(clerk) unused = begin("clerks");
    ta_disconnect(cx, unused);
    unsigned seen = 0;
    for (int i = 0; i < 100 && seen != 7; i++) {
        ta_ref(clerk) far = clerk_connect(cx, nats_url(&nats, "clerks?route=spread"));
        seen |= 1U << (*answer_of(cx, clerk_name(cx, far)) - 'a');
        ta_disconnect(cx, far);
    }
    assert_int_equal(seen, 7);
    end();
}

TEST(an_instance_whose_actor_has_stopped_leaves_the_service)
{
    nats = start_nats("", 0);
    cx = open_runtime(NULL);
    ta_ref(clerk) older = open_clerk(cx, "a", -1);
    assert_ok(ta_listen(cx, nats_url(&nats, "clerks"), older));
    ta_ref(clerk) far = clerk_connect(cx, nats_url(&nats, "clerks?route=standby"));
    await_answer(far, "a");

    /* Instances are ordered by a coarse clock, which must move on before the second starts. */
    for (uint32_t before = ta_date(cx).nanoseconds; ta_date(cx).nanoseconds == before;)
        ta_poll(cx, 1);
    assert_ok(ta_listen(cx, nats_url(&nats, "clerks"), open_clerk(cx, "b", -1)));
    ta_stop(cx, older);
    await_answer(far, "b");
    assert_contains(logged, "its actor has stopped");
    ta_list(ta_instance) left;
    assert_ok(ta_wait(cx, ta_nats_instances(cx, nats_url(&nats, "clerks")), &left));
    assert_int_equal(left.count, 1);
    ta_close(cx);
    stop_nats(&nats);
}

TEST(a_key_has_one_owner_and_moves_only_with_it)
{
    ta_ref(clerk) far = begin("clerks?route=key");
    ta_ref(clerk) by_field =
        clerk_connect(cx, nats_url(&nats, "clerks?route=key&by=form.customer"));
    char owners[121] = "";
    for (int i = 0; i < 120; i++) {
        char key[16];
        snprintf(key, sizeof key, "%d", i - 60);
        owners[i] = *answer_of(cx, clerk_by_text(cx, far, key));
        assert_int_equal(*answer_of(cx, clerk_by_number(cx, far, (int16_t)(i - 60))), owners[i]);
        assert_int_equal(*answer_of(cx, clerk_by_form(cx, by_field, i, (parcel_form){i, key})),
                         owners[i]);
        ta_value named;
        assert_ok(ta_wait(
            cx, ta_ask_by_name(cx, far, "by_number", ta_array((ta_value[]){ta_int(i - 60)}, 1)),
            &named));
        assert_int_equal(*named.as.string, owners[i]);
    }
    assert_true(strchr(owners, 'a') && strchr(owners, 'b') && strchr(owners, 'c'));
    assert_fails(cx, ta_wait(cx, clerk_name(cx, far), NULL), TA_EINVAL,
                 "as the first argument, or ?by=NAME");
    assert_fails(cx, ta_wait(cx, clerk_by_text(cx, by_field, "x"), NULL), TA_EINVAL,
                 "the argument \"form.customer\"");

    kill(clerks[1], SIGTERM);
    poll_until(cx, *answer_of(cx, clerk_by_number(cx, far,
                                                  (int16_t)(strchr(owners, 'b') - owners - 60))) !=
                       'b');
    for (int i = 0; i < 120; i++) {
        char owner = *answer_of(cx, clerk_by_number(cx, far, (int16_t)(i - 60)));
        assert_true(owners[i] == 'b' ? owner == 'a' || owner == 'c' : owner == owners[i]);
    }
    ta_disconnect(cx, by_field);
    end();
}

TEST(a_standby_takes_over_from_the_oldest)
{
    ta_ref(clerk) far = begin("clerks?route=standby");
    for (int i = 0; i < 10; i++)
        assert_string_equal(answer_of(cx, clerk_name(cx, far)), "a");
    kill_clerk(0);
    ta_future(ta_str) once = clerk_name(cx, far);
    assert_string_equal(answer_of(cx, clerk_dawdle_safely(cx, far, "", 1)), "b");
    assert_string_equal(answer_of(cx, once), "!tellask.lost");
    clerks[0] = start_clerk(&nats, "a");
    for (int i = 0; i < 10; i++)
        assert_string_equal(answer_of(cx, clerk_name(cx, far)), "b");
    end();
}

TEST(the_first_answer_counts_and_failures_do_not)
{
    ta_ref(clerk) far = begin("clerks?route=first");
    assert_non_null(strchr("bc", *answer_of(cx, clerk_dawdle(cx, far, "a", 600000))));
    assert_string_equal(answer_of(cx, clerk_refuse(cx, far, "c")), "c");
    assert_string_equal(answer_of(cx, clerk_refuse(cx, far, "")), "!clerk.refused");
    assert_string_equal(answer_of(cx, clerk_dawdle(ta_within(cx, 30), far, "", 600000)),
                        "!tellask.deadline");
    assert_fails(cx, ta_wait(cx, ta_next(cx, clerk_count(cx, far, 1)), NULL), TA_EINVAL,
                 "take none");
    assert_fails(cx, ta_wait(cx, ta_every_answer(cx, ta_str, clerk_name(cx, far)), NULL), TA_EINVAL,
                 "route=all");
    kill_clerk(0);
    assert_non_null(strchr("bc", *answer_of(cx, clerk_name(cx, far))));
    for (size_t i = 1; i < COUNT(clerks); i++)
        kill_clerk(i);
    assert_string_equal(answer_of(cx, clerk_name(cx, far)), "!tellask.lost");
    end();
}

TEST(all_are_told_and_all_answer)
{
    ta_ref(clerk) far = begin("clerks?route=all");
    ta_list(ta_str) names;
    assert_ok(ta_wait(cx, ta_every_answer(cx, ta_str, clerk_dawdle(cx, far, "a", 20)), &names));
    assert_string_equal(json_of(ta_list(ta_str), names), "[\"a\",\"b\",\"c\"]");
    assert_string_equal(answer_of(cx, clerk_name(cx, far)), "a");
    assert_string_equal(answer_of(cx, clerk_refuse(cx, far, "a")), "!clerk.refused");
    assert_fails(cx,
                 ta_wait(cx,
                         ta_every_answer(cx, int64_t, (ta_future(int64_t)){clerk_name(cx, far).id}),
                         NULL),
                 TA_ETYPE, "not int64");

    for (int64_t told = 0; told < 50000;) {
        int status = clerk_file(cx, far, 0, told);
        told += status == TA_OK;
        assert_ok(status == TA_EFULL ? ta_wait(cx, ta_ready(cx, far), NULL) : status);
    }
    assert_ok(ta_wait(cx, ta_ready(cx, far), NULL));
    ta_value filed;
    assert_ok(ta_wait(cx, ta_ask_by_name(cx, far, "filed", ta_nil()), &filed));
    assert_string_equal(json_of(ta_value, filed), "[50000,50000,50000]");
    ta_list(ta_value) list;
    assert_ok(ta_wait(cx, ta_every_answer(cx, ta_value, ta_ask_by_name(cx, far, "name", ta_nil())),
                      &list));
    assert_string_equal(json_of(ta_list(ta_value), list), "[\"a\",\"b\",\"c\"]");

    kill_clerk(1);
    assert_string_equal(answer_of(cx, clerk_name(cx, far)), "!tellask.lost");
    assert_ok(ta_wait(cx, ta_every_answer(cx, ta_str, clerk_name(cx, far)), &names));
    assert_string_equal(json_of(ta_list(ta_str), names), "[\"a\",\"c\"]");
    end();
}

TEST(a_new_caller_waits_for_an_instance_that_is_paused)
{
    enum { KEYS = 60 };
    ta_ref(clerk) settled = begin("clerks?route=key");
    char owners[KEYS + 1] = "";
    for (int i = 0; i < KEYS; i++)
        owners[i] = *answer_of(cx, clerk_by_number(cx, settled, (int16_t)i));

    pause_process(clerks[0]);
    ta_ref(clerk) all = clerk_connect(cx, nats_url(&nats, "clerks?route=all"));
    ta_ref(clerk) by_key = clerk_connect(cx, nats_url(&nats, "clerks?route=key"));
    ta_future(ta_list(ta_str)) every = ta_every_answer(cx, ta_str, clerk_name(cx, all));
    ta_future(ta_str) oldest =
        clerk_name(cx, clerk_connect(cx, nats_url(&nats, "clerks?route=standby")));
    ta_future(ta_list(ta_instance)) listed = ta_nats_instances(cx, nats_url(&nats, "clerks"));
    ta_future(ta_str) keyed[KEYS];
    for (int i = 0; i < KEYS; i++)
        keyed[i] = clerk_by_number(cx, by_key, (int16_t)i);
    assert_ok(ta_wait(cx, ta_after(cx, 1000), NULL));
    kill(clerks[0], SIGCONT);

    ta_list(ta_str) names;
    assert_ok(ta_wait(cx, every, &names));
    assert_string_equal(json_of(ta_list(ta_str), names), "[\"a\",\"b\",\"c\"]");
    assert_string_equal(answer_of(cx, oldest), "a");
    for (int i = 0; i < KEYS; i++)
        assert_int_equal(*answer_of(cx, keyed[i]), owners[i]);
    ta_list(ta_instance) instances;
    assert_ok(ta_wait(cx, listed, &instances));
    assert_int_equal(instances.count, 3);
    end();
}

TEST(an_instance_that_stays_silent_fails_the_calls_that_need_it_until_it_counts_as_gone)
{
    ta_ref(clerk) unused = begin("clerks");
    ta_disconnect(cx, unused);
    pause_process(clerks[0]);
    ta_ref(clerk) first = clerk_connect(cx, nats_url(&nats, "clerks?route=first"));
    assert_non_null(strchr("bc", *answer_of(cx, clerk_name(cx, first))));
    ta_ref(clerk) all = ta_connect_with(cx, clerk, nats_url(&nats, "clerks?route=all"),
                                        &(ta_connect_options){.timeout_ms = 2000});
    assert_fails(cx, ta_wait(cx, clerk_name(cx, all), NULL), TA_ENOTSENT,
                 "one of its instances does not answer");

    ta_ctx *hasty = open_runtime(&(ta_options){.heartbeat_ms = 1000});
    ta_ref(clerk) standby = ta_connect_with(hasty, clerk, nats_url(&nats, "clerks?route=standby"),
                                            &(ta_connect_options){.timeout_ms = 60000});
    assert_string_equal(answer_of(hasty, clerk_name(hasty, standby)), "b");
    ta_close(hasty);
    kill(clerks[0], SIGCONT);
    end();
}

TEST(a_call_to_all_fails_if_one_instance_turns_the_caller_away)
{
    ta_ref(clerk) unused = begin("clerks");
    ta_disconnect(cx, unused);
    assert_ok(ta_listen_with(cx, nats_url(&nats, "clerks"), open_clerk(cx, "d", -1),
                             &(ta_listen_options){.token = "open"}));
    ta_ref(clerk) all = clerk_connect(cx, nats_url(&nats, "clerks?route=all"));
    assert_fails(cx, ta_wait(ta_within(cx, 30000), clerk_name(cx, all), NULL), TA_ENOTSENT,
                 "token");
    end();
}

static int say_full(void *user, ta_ctx *own, const ta_call *call)
{
    (void)user;
    (void)own;
    return strcmp(call->method, "name") == 0 ? TA_EFULL : TA_OK;
}

TEST(a_call_to_all_that_only_one_instance_had_no_room_for_is_not_safe_to_retry)
{
    ta_ref(clerk) unused = begin("clerks");
    ta_disconnect(cx, unused);
    ta_listen_options full = {.intercept = say_full};
    assert_ok(ta_listen_with(cx, nats_url(&nats, "clerks"), open_clerk(cx, "d", -1), &full));
    assert_ok(ta_listen_with(cx, nats_url(&nats, "lone"), open_clerk(cx, "e", -1), &full));
    ta_ref(clerk) lone = clerk_connect(cx, nats_url(&nats, "lone?route=all"));
    assert_int_equal(ta_wait(cx, clerk_name(cx, lone), NULL), TA_EFULL);
    ta_ref(clerk) all = clerk_connect(cx, nats_url(&nats, "clerks?route=all"));
    assert_int_equal(ta_wait(cx, clerk_name(cx, all), NULL), TA_EFAILED);
    end();
}

TEST(what_waits_is_bounded_and_leaves_after_a_disconnect)
{
    ta_ref(clerk) far = begin("clerks?route=standby");
    int64_t told = 0;
    while (clerk_file(cx, far, 0, told) == TA_OK)
        told++;
    assert_contains(ta_last_error(cx)->message, "limit target_credit_bytes");
    assert_ok(ta_disconnect(cx, far));
    assert_int_equal(clerk_file(cx, far, 0, 0), TA_ESTALE);
    assert_ok(ta_flush(cx));
    int64_t filed;
    assert_ok(ta_wait(
        cx, clerk_filed(cx, clerk_connect(cx, nats_url(&nats, "clerks?route=standby"))), &filed));
    assert_int_equal(filed, told);
    end();
}

TEST(a_route_that_needs_every_instance_fails_if_there_are_too_many)
{
    nats = start_nats("", 0);
    cx = open_runtime(NULL);
    ta_ref(clerk) own = open_clerk(cx, "a", -1);
    for (int i = 0; i < 1025; i++)
        assert_ok(ta_listen(cx, nats_url(&nats, "clerks"), own));
    ta_ref(clerk) far = clerk_connect(cx, nats_url(&nats, "clerks?route=all"));
    poll_until(cx, strstr(logged, "more instances than a route can follow"));
    assert_fails(cx, ta_wait(cx, clerk_name(cx, far), NULL), TA_ELIMIT, "1,024");
    assert_int_equal(clerk_file(cx, far, 0, 0), TA_ELIMIT);
    ta_close(cx);
    stop_nats(&nats);
}
