/*
 * Logins over each transport, in the simulator, where hours take no time.
 */
#include "club.h"
#include "distance.h"

static const char *const routes[] = {"tcp://server:1", "http://server:1/club",
                                     "http://server:1/club|transport=poll&encoding=json",
                                     "http://server:1/club|transport=post"};

static struct {
    ta_sim *sim;
    ta_ctx *server;
    club_notes notes;
    char url[128];
    char id[80]; /* the last that a client was told */
    bool has_channels;
    int disconnects;
} world;

static void note(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)user;
    (void)cx;
    world.disconnects += event->kind == TA_EVENT_DISCONNECTED;
    if (event->kind == TA_EVENT_SESSION)
        snprintf(world.id, sizeof world.id, "%s", event->session ? event->session : "");
}

/* The club is on one of the server's loops, and its connections on each in turn. */
static ta_ctx *begin(const char *route, ta_limits limits, const ta_listen_options *options)
{
    memset(&world, 0, sizeof world);
    world.sim = ta_sim_open(&(ta_sim_options){.delay_us = 500});
    world.server = ta_sim_host(world.sim, "server",
                               &(ta_options){.threads = 2, .log = ignore_log, .limits = limits});
    const char *url =
        listen_at(world.server, route, open_club(world.server, &world.notes, 0), options);
    assert_non_null(url);
    snprintf(world.url, sizeof world.url, "%s", url);
    world.has_channels = !strstr(route, "post");
    return ta_sim_host(world.sim, "client", &(ta_options){.log = ignore_log});
}

static void end(ta_ctx *cx)
{
    ta_close(cx);
    ta_close(world.server);
    assert_ok(ta_sim_close(world.sim));
    assert_int_equal(world.notes.actors, 0);
}

static ta_ref(club) visit(ta_ctx *cx, const char *session)
{
    return ta_connect_with(cx, club, world.url,
                           &(ta_connect_options){.on_event = note, .session = session});
}

static void pass(ta_ctx *cx, uint64_t seconds)
{
    assert_done(cx, ta_after(cx, seconds * 1000));
}

static ta_ref(club) club_of(ta_ctx *cx, ta_future(ta_ref(club)) future)
{
    return ta_cast(club, lab_of(cx, (ta_future(ta_ref(lab))){future.id}));
}

static ta_str text_from(ta_ctx *cx, ta_future(ta_str) future)
{
    ta_str text;
    if (ta_wait(cx, future, &text) != TA_OK)
        fail_msg("%s", ta_last_error(cx)->message);
    return text;
}

#define assert_user(cx, club, name) assert_string_equal(text_from(cx, club_who(cx, club)), name)

#define OVER_EACH(name)                            \
    static void name(const char *route);           \
    TEST(name##_over_each_transport)               \
    {                                              \
        for (size_t i = 0; i < COUNT(routes); i++) \
            name(routes[i]);                       \
    }                                              \
    static void name(const char *route)

OVER_EACH(a_login_outlasts_its_channel_and_gives_its_actor_back)
{
    ta_ctx *cx = begin(route, (ta_limits){0}, NULL);
    ta_ref(club) first = visit(cx, NULL);
    ta_ref(club) own;
    assert_fails(cx, ta_logout(cx), TA_EINVAL, "there is no caller here");
    assert_user(cx, first, "");
    assert_ok(ta_wait(cx, ta_session(cx, club, first), &own));
    assert_int_equal(own.id, 0);
    assert_string_equal(world.id, "");

    assert_done(cx, club_login(cx, first, "ada"));
    assert_user(cx, first, "ada");
    assert_int_equal(strlen(world.id), 64);
    assert_user(cx, visit(cx, NULL), "");
    assert_ok(ta_disconnect(cx, first));
    pass(cx, 60);

    ta_ref(club) second = visit(cx, world.id);
    assert_user(cx, club_of(cx, ta_session(cx, club, second)), "ada");
    assert_int_equal(world.notes.actors, 1);
    end(cx);
}

OVER_EACH(a_login_changes_the_id_and_leaves_a_thief_with_nothing)
{
    ta_ctx *cx = begin(route, (ta_limits){0}, NULL);
    ta_ref(club) owner = visit(cx, NULL);
    assert_done(cx, club_login(cx, owner, "ada"));
    ta_ref(club) cart = club_of(cx, club_cart(cx, owner));
    char stolen[sizeof world.id];
    memcpy(stolen, world.id, sizeof stolen);
    ta_ref(club) thief = visit(cx, stolen);
    assert_user(cx, thief, "ada");

    assert_done(cx, club_login(cx, owner, "ada"));
    assert_string_not_equal(world.id, stolen);
    pass(cx, 1);
    assert_int_equal(world.disconnects, world.has_channels);
    ta_wait(cx, club_who(cx, thief), NULL);
    assert_user(cx, thief, "");
    assert_user(cx, visit(cx, stolen), "");
    assert_user(cx, cart, "ada");
    assert_int_equal(world.notes.actors, 2);

    assert_done(cx, club_login(cx, owner, "bob"));
    pass(cx, 1);
    assert_int_equal(ta_wait(cx, club_who(cx, cart), NULL), TA_ENOACTOR);
    assert_int_equal(world.notes.actors, 1);
    end(cx);
}

OVER_EACH(an_id_that_was_not_issued_is_not_adopted)
{
    static const char planted[] =
        "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
    ta_ctx *cx = begin(route, (ta_limits){0}, NULL);
    assert_done(cx, club_login(cx, visit(cx, planted), "ada"));
    assert_int_equal(strlen(world.id), 64);
    assert_string_not_equal(world.id, planted);
    assert_user(cx, visit(cx, planted), "");
    assert_fails(cx, ta_wait(cx, club_who(cx, visit(cx, "x\r\ny")), NULL), TA_EINVAL, "64 hex");
    end(cx);
}

static void end_by(const char *route, bool revokes)
{
    ta_ctx *cx = begin(route, (ta_limits){0}, NULL);
    ta_ref(club) other = visit(cx, NULL);
    assert_done(cx, club_login(cx, other, "bob"));
    ta_ref(club) first = visit(cx, NULL);
    assert_done(cx, club_login(cx, first, "ada"));
    ta_ref(club) second = visit(cx, world.id);
    club_of(cx, club_cart(cx, second));
    ta_stream(int64_t) ticks = club_ticks(cx, second, -1);
    pass(cx, 1);
    assert_int_equal(world.notes.actors, 3);

    size_t count = 1;
    assert_ok(revokes ? ta_wait(cx, club_revoke(cx, other, "ada"), &count)
                      : ta_wait(cx, club_logout(cx, first), NULL));
    assert_int_equal(count, 1);
    int status;
    while ((status = ta_wait(cx, ta_next(cx, ticks), NULL)) == TA_OK)
        continue;
    assert_int_not_equal(status, TA_END);
    pass(cx, 1);
    assert_int_equal(world.notes.actors, 1);
    assert_int_equal(world.notes.tickers, 0);
    assert_true(!world.has_channels || (world.disconnects == 2 && !*world.id));
    assert_user(cx, other, "bob");
    assert_int_equal(ta_revoke(world.server, "ada"), 0);
    end(cx);
}

OVER_EACH(logout_and_revocation_end_channels_streams_and_actors)
{
    end_by(route, false);
    end_by(route, true);
}

OVER_EACH(a_session_expires_when_idle)
{
    ta_ctx *cx = begin(route, (ta_limits){0}, NULL);
    ta_ref(club) club = visit(cx, NULL);
    assert_done(cx, club_login(cx, club, "ada"));
    for (int i = 0; i < 3; i++) {
        assert_user(cx, club, "ada");
        assert_ok(ta_disconnect(cx, club));
        pass(cx, 29 * 60UL);
        club = visit(cx, world.id);
    }
    assert_ok(ta_disconnect(cx, club));
    pass(cx, 31 * 60UL);
    assert_int_equal(world.notes.actors, 0);
    assert_user(cx, visit(cx, world.id), "");
    assert_string_equal(world.id, "");
    end(cx);
}

OVER_EACH(a_session_in_use_expires_after_twelve_hours)
{
    ta_ctx *cx = begin(route, (ta_limits){0}, NULL);
    ta_ref(club) club = visit(cx, NULL);
    assert_done(cx, club_login(cx, club, "ada"));
    for (int i = 0; i < 35; i++) {
        pass(cx, 20 * 60UL);
        assert_user(cx, club, "ada");
    }
    pass(cx, 21 * 60UL);
    assert_int_equal(world.notes.actors, 0);
    assert_int_equal(world.disconnects, world.has_channels);
    ta_wait(cx, club_who(cx, club), NULL);
    assert_user(cx, club, "");
    end(cx);
}

OVER_EACH(a_token_is_required_where_one_is_set)
{
    ta_ctx *cx = begin(route, (ta_limits){0}, &(ta_listen_options){.token = "sesame"});
    const char *tokens[] = {NULL, "sesam", "sesamee", "Sesame"};
    for (size_t i = 0; i < 2 * COUNT(tokens); i++) {
        const char *plain = i % 2 == 0               ? ""
                            : strchr(world.url, '?') ? "&dialect=plain"
                                                     : "?dialect=plain";
        ta_ref(club) club = ta_connect_with(cx, club, ta_fmt(cx, "%s%s", world.url, plain),
                                            &(ta_connect_options){.token = tokens[i / 2]});
        uint64_t start = ta_now(cx);
        assert_true(ta_wait(cx, club_cart(cx, club), NULL) < 0);
        assert_contains(ta_last_error(cx)->message, i < 2 ? "requires a token" : "token is wrong");
        assert_true(ta_now(cx) - start < 1000000000 && world.notes.actors == 0);
        assert_ok(ta_disconnect(cx, club));
        club = ta_connect_with(cx, club, ta_fmt(cx, "%s%s", world.url, plain),
                               &(ta_connect_options){.token = "sesame"});
        assert_user(cx, club, "");
    }
    end(cx);
}

OVER_EACH(guests_have_smaller_limits)
{
    ta_ctx *cx =
        begin(route, (ta_limits){0},
              &(ta_listen_options){.guests = {.max_message_bytes = 2000, .max_references = 1}});
    ta_ref(club) club = visit(cx, NULL);
    assert_done(cx, club_weigh(cx, club, ta_fmt(cx, "%1500d", 0)));
    assert_true(ta_wait(cx, club_weigh(cx, club, ta_fmt(cx, "%2500d", 0)), NULL) < 0);
    assert_contains(ta_last_error(cx)->message, "max_message_bytes");
    if (world.has_channels) {
        club_of(cx, club_cart(cx, club));
        assert_fails(cx, ta_wait(cx, club_cart(cx, club), NULL), TA_ELIMIT, "max_references");
    }
    assert_done(cx, club_login(cx, club, "ada"));
    assert_done(cx, club_weigh(cx, club, ta_fmt(cx, "%2500d", 0)));
    end(cx);
}

OVER_EACH(new_sessions_are_limited_in_all_and_by_address)
{
    ta_ctx *cx = begin(route, (ta_limits){.max_sessions = 4, .max_address_sessions = 2}, NULL);
    for (int round = 0; round < 2; round++) {
        assert_done(cx, club_login(cx, visit(cx, NULL), "ada"));
        assert_done(cx, club_login(cx, visit(cx, NULL), "ada"));
        assert_fails(cx, ta_wait(cx, club_login(cx, visit(cx, NULL), "ada"), NULL), TA_ELIMIT,
                     round == 0 ? "max_address_sessions" : "max_sessions");
        pass(cx, 60);
    }
    assert_int_equal(world.notes.actors, 4);
    assert_int_equal(ta_revoke(world.server, "ada"), 4);
    for (int i = 0; i < 4; i++)
        assert_done(world.server, club_login(world.server, visit(world.server, NULL), "near"));
    end(cx);
}

TEST(what_was_got_behind_a_token_is_of_no_use_without_it)
{
    ta_ctx *cx = begin(routes[3], (ta_limits){0}, NULL);
    const char *url = listen_at(world.server, "http://server:1/admin|transport=post",
                                open_club(world.server, &world.notes, 0),
                                &(ta_listen_options){.token = "sesame"});
    ta_ref(club) admin =
        ta_connect_with(cx, club, url, &(ta_connect_options){.on_event = note, .token = "sesame"});
    assert_user(cx, club_of(cx, club_login(cx, admin, "ada")), "ada");
    assert_user(cx, club_of(cx, ta_session(cx, club, admin)), "ada");

    ta_ref(club) open = visit(cx, world.id);
    ta_ref(club) own;
    assert_user(cx, open, "ada");
    assert_int_equal(ta_wait(cx, ta_ask_by_name(cx, open, "2.who", ta_nil()), NULL), TA_ENOACTOR);
    assert_ok(ta_wait(cx, ta_session(cx, club, open), &own));
    assert_int_equal(own.id, 0);
    end(cx);
}

TEST(connections_are_limited_by_address_but_for_loopback)
{
    ta_ctx *cx = begin(routes[0], (ta_limits){.max_address_connections = 2}, NULL);
    ta_ref(club) first = visit(cx, NULL);
    assert_user(cx, first, "");
    assert_user(cx, visit(cx, NULL), "");
    ta_ref(club) third = visit(cx, NULL);
    assert_int_equal(ta_wait(cx, club_who(cx, third), NULL), TA_ENOTSENT);
    for (int i = 0; i < 4; i++)
        assert_user(world.server, visit(world.server, NULL), "");
    assert_ok(ta_disconnect(cx, first));
    assert_user(cx, third, "");
    end(cx);
}

TEST(over_post_a_reference_begins_a_session_and_a_tell_knows_its_caller)
{
    ta_ctx *cx = begin(routes[3], (ta_limits){.max_session_actors = 4}, NULL);
    ta_ref(club) club = visit(cx, NULL);
    assert_user(cx, club, "");
    assert_string_equal(world.id, "");
    ta_ref(club) cart = club_of(cx, club_cart(cx, club));
    assert_int_equal(strlen(world.id), 64);
    club_of(cx, club_cart(cx, club));
    assert_fails(cx, ta_wait(cx, club_cart(cx, club), NULL), TA_ELIMIT, "max_session_actors");
    assert_ok(ta_release(cx, cart));
    pass(cx, 1);
    assert_int_equal(world.notes.actors, 1);

    assert_done(cx, club_login(cx, club, "ada"));
    for (int i = 0; i < 2; i++) {
        club = visit(cx, world.id);
        assert_ok(club_sign(cx, club));
        assert_string_equal(text_from(cx, club_signer(cx, club)), "ada");
    }
    end(cx);
}
