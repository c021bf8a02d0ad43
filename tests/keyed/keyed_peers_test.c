/*
 * Keyed actors that peers call: each dialect, interceptors, logins, and bound references.
 */
#include "keyed/rooms.h"

static const char *const urls[][2] = {
    {"tcp://hotel:1", "tcp://hotel:1"},
    {"tcp://hotel:1", "tcp://hotel:1?encoding=json"},
    {"tcp://hotel:1", "tcp://hotel:1?dialect=plain"},
    {"tcp://hotel:1", "tcp://hotel:1?dialect=plain&encoding=json"},
    {"http://hotel:1/rooms", "http://hotel:1/rooms?transport=post"},
};

struct visit {
    struct world world;
    ta_ctx *cx;
    ta_ref(rooms) rooms;
};

static void begin_visit(struct visit *visit, uint32_t threads, size_t route,
                        const ta_listen_options *options)
{
    struct world *world = &visit->world;
    open_world(world, (ta_options){.threads = threads}, (ta_keyed_options){.idle_ms = 1000});
    assert_ok(ta_listen_with(world->cx, urls[route][0], world->rooms, options));
    visit->cx = ta_sim_host(world->sim, "guest", &(ta_options){.log = ignore_log});
    visit->rooms = rooms_connect(visit->cx, urls[route][1]);
}

static void end_visit(struct visit *visit)
{
    ta_close(visit->cx);
    close_world(&visit->world);
}

#define for_each_route(threads, route) \
    for_1_and_3(threads) for (size_t route = 0; (route) < COUNT(urls); (route)++)

TEST(each_dialect_reaches_the_actor_of_its_key)
{
    for_each_route(threads, route)
    {
        struct visit v;
        begin_visit(&v, threads, route, NULL);
        ta_ctx *cx = v.cx;
        ta_future(int64_t) asked[40];
        for (size_t i = 0; i < COUNT(asked); i++)
            asked[i] = rooms_add(cx, v.rooms, ta_fmt(cx, "%zu", i % 10), 1);
        int64_t sum = 0;
        for (size_t i = 0; i < COUNT(asked); i++)
            sum += answer_of(cx, asked[i]);
        assert_int_equal(sum, 10 * (1 + 2 + 3 + 4));
        assert_fails(cx, ta_wait(cx, rooms_add(cx, v.rooms, "", 1), NULL), TA_EINVAL,
                     "rooms.add: the key is empty");
        assert_fails(cx, ta_wait(cx, rooms_add(cx, v.rooms, ta_fmt(cx, "%0600d", 0), 1), NULL),
                     TA_ELIMIT, "max_key_bytes");
        ta_value description;
        assert_ok(ta_wait(cx, ta_ask_by_name(cx, v.rooms, "rpc.describe", ta_nil()), &description));
        assert_contains(json_of(ta_value, description), "add_slowly");
        assert_int_equal(v.world.hotel.starts, 10);
        end_visit(&v);
    }
}

TEST(a_subscriber_that_leaves_lets_its_actor_go)
{
    for_1_and_3(threads)
    {
        struct visit v;
        begin_visit(&v, threads, 0, NULL);
        for (int i = 0; i < 10; i++) {
            ta_stream(int64_t) totals = rooms_follow(v.cx, v.rooms, ta_fmt(v.cx, "%d", i));
            assert_int_equal(answer_of(v.cx, ta_next(v.cx, totals)), 0);
            answer_of(v.cx, rooms_add(v.cx, v.rooms, ta_fmt(v.cx, "%d", i), 7));
            assert_int_equal(answer_of(v.cx, ta_next(v.cx, totals)), 7);
        }
        pass_time(v.cx, 5000);
        assert_int_equal(v.world.hotel.stops, 0);
        ta_close(v.cx);
        pass_time(v.world.cx, 5000);
        assert_int_equal(v.world.hotel.stops, 10);
        close_world(&v.world);
    }
}

static int own_room_only(void *user, ta_ctx *cx, const ta_call *call)
{
    (void)user;
    if (!call->key || strcmp(call->method, "log_in") == 0)
        return TA_OK;
    if (call->peer->user && strcmp(call->peer->user, call->key) == 0)
        return TA_OK;
    return ta_raise(cx, "room.private", "%s is not yours", call->key);
}

TEST(an_interceptor_sees_the_key_before_any_actor_starts)
{
    for_each_route(threads, route)
    {
        struct visit v;
        begin_visit(&v, threads, route, &(ta_listen_options){.intercept = own_room_only});
        ta_ctx *cx = v.cx;
        assert_fails(cx, ta_wait(cx, rooms_add(cx, v.rooms, "ada", 1), NULL), TA_EFAILED,
                     "ada is not yours");
        assert_fails(cx, ta_wait(cx, rooms_add(cx, v.rooms, "", 1), NULL), TA_EINVAL, "is empty");
        assert_int_equal(v.world.hotel.starts, 0);
        assert_ok(ta_wait(cx, rooms_log_in(cx, v.rooms, "ada"), NULL));
        assert_int_equal(answer_of(cx, rooms_add(cx, v.rooms, "ada", 1)), 1);
        assert_fails(cx, ta_wait(cx, rooms_add(cx, v.rooms, "bob", 1), NULL), TA_EFAILED,
                     "bob is not yours");
        assert_int_equal(v.world.hotel.starts, 1);
        end_visit(&v);
    }
}

static void use_only_ada(ta_ctx *cx, ta_future(ta_ref(rooms)) asked)
{
    ta_ref(rooms) own;
    assert_ok(ta_wait(cx, asked, &own));
    assert_ok(ta_retain(cx, own));
    pass_time(cx, 5000);
    assert_int_equal(answer_of(cx, rooms_add(cx, own, "ada", 2)), 2);
    assert_fails(cx, ta_wait(cx, rooms_add(cx, own, "bob", 1), NULL), TA_EDENIED, "another key");
    assert_ok(ta_release(cx, own));
}

TEST(a_peer_that_holds_a_bound_reference_reaches_no_other_key)
{
    for_each_route(threads, route)
    {
        struct visit v;
        begin_visit(&v, threads, route, NULL);
        use_only_ada(v.cx, rooms_enter(v.cx, v.rooms, "ada"));
        end_visit(&v);
    }
}

TEST(a_session_can_have_a_bound_reference_and_its_end_stops_no_actor)
{
    for_each_route(threads, route)
    {
        struct visit v;
        begin_visit(&v, threads, route, NULL);
        ta_ctx *cx = v.cx;
        assert_ok(ta_wait(cx, rooms_log_in(cx, v.rooms, "ada"), NULL));
        use_only_ada(cx, ta_session(cx, rooms, v.rooms));
        assert_ok(ta_wait(cx, rooms_log_out(cx, v.rooms, "ada"), NULL));
        pass_time(cx, 100);
        assert_int_equal(answer_of(v.world.cx, rooms_add(v.world.cx, v.world.rooms, "ada", 0)), 2);
        end_visit(&v);
    }
}

enum ending { LOGOUT, REVOKE, OTHER_LOGIN, ENDINGS };

static void end_login(struct visit *visit, enum ending ending)
{
    if (ending == LOGOUT)
        assert_ok(ta_wait(visit->cx, rooms_log_out(visit->cx, visit->rooms, "ada"), NULL));
    else if (ending == REVOKE)
        assert_int_equal(ta_revoke(visit->world.cx, "ada"), 1);
    else
        assert_ok(ta_wait(visit->cx, rooms_log_in(visit->cx, visit->rooms, "bob"), NULL));
    pass_time(visit->cx, 100);
}

static void lose_own_room(uint32_t threads, size_t route, enum ending ending)
{
    struct visit v;
    begin_visit(&v, threads, route, NULL);
    ta_ctx *cx = v.cx;
    ta_ref(rooms) own;
    assert_ok(ta_wait(cx, rooms_log_in(cx, v.rooms, "ada"), NULL));
    assert_ok(ta_wait(cx, ta_session(cx, rooms, v.rooms), &own));
    assert_ok(ta_retain(cx, own));
    assert_int_equal(answer_of(cx, rooms_add(cx, own, "ada", 1)), 1);
    bool is_native = route < 2;
    ta_stream(int64_t) totals = is_native ? rooms_follow(cx, own, "ada") : (ta_stream(int64_t)){0};
    if (is_native)
        assert_int_equal(answer_of(cx, ta_next(cx, totals)), 1);

    end_login(&v, ending);
    assert_true(ta_wait(cx, rooms_add(cx, own, "ada", 1), NULL) < 0);
    assert_int_equal(answer_of(v.world.cx, rooms_add(v.world.cx, v.world.rooms, "ada", 0)), 1);
    if (is_native)
        assert_true(ta_wait(cx, ta_next(cx, totals), NULL) < 0);
    end_visit(&v);
}

TEST(a_client_loses_its_bound_reference_and_its_streams_with_its_login)
{
    for_each_route(threads, route)
    {
        for (enum ending ending = LOGOUT; ending < ENDINGS; ending++)
            lose_own_room(threads, route, ending);
    }
}

TEST(logins_that_have_ended_leave_no_bound_reference)
{
    for_1_and_3(threads)
    {
        struct visit v;
        begin_visit(&v, threads, 0, NULL);
        ta_ctx *server = v.world.cx;
        assert_ok(ta_wait(v.cx, rooms_log_in(v.cx, v.rooms, "ada"), NULL));
        ta_ref(rooms) first = v.world.hotel.last_login;
        pass_time(v.cx, 10);
        assert_ok(rooms_pause(server, first, "ada", 0));
        assert_ok(ta_wait(v.cx, rooms_log_in(v.cx, v.rooms, "ada"), NULL));
        assert_ok(ta_wait(server, rooms_log_in(server, v.world.rooms, "ada"), NULL));
        pass_time(v.cx, 10);
        assert_int_equal(rooms_pause(server, first, "ada", 0), TA_ESTALE);
        assert_int_equal(rooms_pause(server, v.world.hotel.last_login, "ada", 0), TA_ESTALE);
        end_visit(&v);
    }
}

TEST(a_watch_of_a_kind_ends_when_its_server_closes)
{
    struct visit v;
    begin_visit(&v, 2, 0, NULL);
    ta_future(void) watch = ta_watch(v.cx, v.rooms);
    answer_of(v.cx, rooms_add(v.cx, v.rooms, "ada", 1));
    pass_time(v.cx, 5000);
    assert_int_equal(ta_status(v.cx, watch), TA_LATER);
    uint64_t began = ta_now(v.cx);
    assert_ok(ta_close(v.world.cx));
    assert_int_equal(ta_wait(v.cx, watch, NULL), TA_ELOST);
    assert_true(ta_now(v.cx) - began < 1000000000);
    ta_close(v.cx);
    assert_ok(ta_sim_close(v.world.sim));
}
