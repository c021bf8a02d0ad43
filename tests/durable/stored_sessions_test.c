/*
 * Stored sessions: a login survives a restart, and a session that has ended never comes back.
 */
#include "base/sha256.h"
#include "durable/disk.h"
#include "durable/door.h"

#define LOBBY "http://server:1/lobby"

/* A server, and the host of its clients. */
struct site {
    ta_options options;
    ta_listen_options listening;
    const char *path;  /* where logins go: the ordinary actor or the durable one */
    const char *query; /* chooses the clients' transport */
    uint64_t seed;

    ta_sim *sim;
    ta_ctx *server;
    ta_ctx *cx;
    ta_ref(door) accounts;
};

struct user {
    ta_ref(door) door;
    char id[65];
};

static void start(struct site *s)
{
    ta_ctx *cx = s->server = boot(s->sim, s->options);
    s->accounts = ta_keyed(cx, account, "accounts");
    assert_ok(ta_listen_with(cx, LOBBY, ta_spawn(cx, lobby, &(lobby){s->accounts}), &s->listening));
    assert_ok(ta_listen_with(cx, "http://server:1/accounts", s->accounts, &s->listening));
}

static void open_site(struct site *s)
{
    s->path = s->path ? s->path : "lobby";
    s->query = s->query ? s->query : "";
    s->sim = open_sim(s->seed + 1);
    s->cx = ta_sim_host(s->sim, "client", &(ta_options){.log = ignore_log});
    start(s);
}

static void close_site(struct site *s)
{
    ta_close(s->cx);
    assert_ok(ta_close(s->server));
    close_sim(s->sim);
}

/* From this instant, nothing more reaches the disk. */
static void crash(struct site *s)
{
    disk.failure = TA_ENOTSENT;
    ta_close(s->server);
    disk.failure = 0;
}

static void crash_and_start(struct site *s)
{
    crash(s);
    start(s);
}

static void keep_id(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)cx;
    if (event->kind == TA_EVENT_SESSION && event->session)
        snprintf(((struct user *)user)->id, 65, "%s", event->session);
}

static void dial(struct site *s, struct user *user)
{
    char url[128];
    snprintf(url, sizeof url, "http://server:1/%s%s", s->path, s->query);
    user->door = ta_connect_with(s->cx, door, url,
                                 &(ta_connect_options){.on_event = keep_id,
                                                       .user = user,
                                                       .session = *user->id ? user->id : NULL,
                                                       .token = s->listening.token});
}

static void hang_up(struct site *s, struct user *user)
{
    assert_ok(ta_disconnect(s->cx, user->door));
    pass_time(s->cx, 100);
}

static int act(struct site *s, struct user *user, ta_str name, ta_str script)
{
    return ta_wait(s->cx, door_act(s->cx, user->door, name, script), NULL);
}

static void log_in(struct site *s, struct user *user, ta_str name, ta_str script)
{
    *user = (struct user){0};
    dial(s, user);
    assert_ok(act(s, user, name, script));
    assert_int_equal(strlen(user->id), 64);
}

/* Shows an id on a new connection, and returns the name that it gives. */
static const char *name_for(struct site *s, const char *id)
{
    static char name[64];
    ta_ref(door) door = ta_connect_with(
        s->cx, door, LOBBY, &(ta_connect_options){.session = id, .token = s->listening.token});
    ta_str answer;
    if (ta_wait(s->cx, door_act(s->cx, door, "", ""), &answer) != TA_OK)
        fail_msg("%s", ta_last_error(s->cx)->message);
    snprintf(name, sizeof name, "%s", answer);
    hang_up(s, &(struct user){.door = door});
    return name;
}

#define assert_name(s, id, name) assert_string_equal(name_for(s, id), name)

static ta_ref(door) actor_of(struct site *s, struct user *user)
{
    ta_ref(door) own;
    dial(s, user);
    assert_ok(ta_wait(s->cx, ta_session(s->cx, door, user->door), &own));
    return own;
}

static bool count_row(void *count, struct actor_name name)
{
    (void)name;
    return ++*(int *)count > 0;
}

static int stored_rows(void)
{
    int count = 0;
    struct error error;
    disk_enter(NULL);
    assert_ok(disk_list(NULL, "tellask.sessions", "", "", count_row, &count, &error));
    disk_leave(NULL);
    return count;
}

/* Runs a check with each kind of actor, each transport, and one or three loops. */
static void on_every_site(void (*check)(struct site *s))
{
    static const char *const queries[] = {"", "?transport=post", "?transport=poll"};
    for (unsigned i = 0; i < 8 * COUNT(queries); i++) {
        struct site s = {.options.threads = i & 1 ? 3 : 1,
                         .path = i & 2 ? "accounts" : "lobby",
                         .query = queries[i / 8],
                         .seed = i};
        open_site(&s);
        check(&s);
        close_site(&s);
    }
}

/* Surviving. */

static void check_login_survives(struct site *s)
{
    struct user ada;
    log_in(s, &ada, "ada", "+i");
    crash_and_start(s);
    hang_up(s, &ada);
    assert_name(s, ada.id, "ada");
    ta_ref(door) own = actor_of(s, &ada);
    ta_retain(s->cx, own);
    assert_int_equal(answer_of(s->cx, door_deeds(s->cx, own, "ada")), *s->path == 'a');
    assert_int_equal(ta_wait(s->cx, door_deeds(s->cx, own, "bob"), NULL), TA_EDENIED);
    ta_release(s->cx, own);
    hang_up(s, &ada);
}

TEST(an_answered_login_survives_a_crash_with_its_bound_reference)
{
    on_every_site(check_login_survives);
}

TEST(only_the_name_survives_of_a_login_with_another_actor)
{
    static const char *const scripts[] = {"n", "k"};
    struct site s = {0};
    struct user ada;
    open_site(&s);
    for (size_t i = 0; i < COUNT(scripts); i++) {
        log_in(&s, &ada, "ada", scripts[i]);
        hang_up(&s, &ada);
        crash_and_start(&s);
        assert_name(&s, ada.id, "ada");
        assert_int_equal(actor_of(&s, &ada).id, 0);
        hang_up(&s, &ada);
    }
    close_site(&s);
}

static void check_shutdown(struct site *s)
{
    struct user ada;
    log_in(s, &ada, "ada", "i");
    for (int i = 0; i < 2; i++) {
        assert_ok(ta_close(s->server));
        start(s);
    }
    hang_up(s, &ada);
    assert_name(s, ada.id, "ada");
}

TEST(a_shutdown_ends_no_stored_session)
{
    on_every_site(check_shutdown);
}

/* Ending. */

static void check_ends(struct site *s)
{
    static const char *const scripts[] = {"o", "+o", "r", "+r", "i", "+i"};
    struct user ada;
    for (size_t i = 0; i < COUNT(scripts); i++) {
        log_in(s, &ada, "ada", "i");
        struct user old = ada;
        assert_ok(act(s, &ada, "ada", scripts[i]));
        crash_and_start(s);
        hang_up(s, &ada);
        assert_name(s, old.id, "guest");
    }
}

TEST(a_session_that_was_logged_out_revoked_or_replaced_stays_ended)
{
    on_every_site(check_ends);
}

static void check_end_on_full_disk(struct site *s)
{
    static const char *const scripts[] = {"o", "+o", "r", "i"};
    struct user ada;
    for (size_t i = 0; i < COUNT(scripts); i++) {
        log_in(s, &ada, "ada", "i");
        struct user old = ada;
        disk.failure = TA_ENOTSENT;
        assert_true(act(s, &ada, "ada", scripts[i]) < 0);
        hang_up(s, &ada);

        /* The client must not take a second try, which finds no session, for a success. */
        dial(s, &old);
        assert_true(act(s, &old, "ada", "o") < 0);
        hang_up(s, &old);
        assert_contains(logged, "sessions cannot be stored: the disk is full");
        assert_int_equal(stored_rows(), 1);

        disk.failure = 0;
        pass_time(s->cx, 1000);
        assert_int_equal(stored_rows(), 0);
        crash_and_start(s);
        assert_name(s, old.id, "guest");
    }
}

TEST(an_end_is_not_answered_on_a_full_disk_and_is_stored_later)
{
    on_every_site(check_end_on_full_disk);
}

static void check_revoke_by_another(struct site *s)
{
    struct user ada;
    struct user admin = {0};
    log_in(s, &ada, "ada", "i");
    hang_up(s, &ada);
    crash_and_start(s);
    disk.failure = TA_ENOTSENT;
    for (int i = 0; i < 3; i++) {
        dial(s, &admin);
        assert_true(ta_wait(s->cx,
                            i % 2 ? door_act(s->cx, admin.door, "ada", "r")
                                  : door_delegate(s->cx, admin.door, "ada", "r"),
                            NULL) < 0);
        hang_up(s, &admin);
    }
    dial(s, &admin);
    assert_ok(act(s, &admin, "ada", ""));
    disk.failure = 0;
    assert_ok(ta_wait(s->cx, door_delegate(s->cx, admin.door, "ada", "r"), NULL));
    crash_and_start(s);
    hang_up(s, &admin);
    assert_name(s, ada.id, "guest");
}

TEST(a_revoke_reaches_a_restored_session_and_holds_whoever_waits_for_it)
{
    on_every_site(check_revoke_by_another);
}

TEST(a_plain_connection_gets_no_answer_before_the_commit)
{
    static const char *const urls[] = {"tcp://server:2?dialect=plain",
                                       "tcp://server:2?dialect=plain&encoding=json"};
    for (size_t i = 0; i < COUNT(urls); i++) {
        struct site s = {0};
        open_site(&s);
        assert_ok(ta_listen(s.server, "tcp://server:2", s.accounts));
        struct user ada = {.door = ta_connect(s.cx, door, urls[i])};
        assert_ok(act(&s, &ada, "ada", "i"));
        assert_int_equal(stored_rows(), 1);
        disk.failure = TA_ENOTSENT;
        assert_int_equal(act(&s, &ada, "ada", "o"), TA_ELOST);
        disk.failure = 0;
        close_site(&s);
    }
}

static void note_close(void *has_closed, ta_ctx *cx, const ta_event *event)
{
    (void)cx;
    if (event->kind == TA_EVENT_DISCONNECTED)
        *(int *)has_closed = stored_rows() == 0 ? 1 : -1;
}

TEST(a_connection_with_nothing_to_write_closes_only_after_the_commit)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct site s = {.seed = seed};
        int has_closed = 0;
        open_site(&s);
        struct user ada = {.door = ta_connect_with(
                               s.cx, door, "ws://server:1/lobby?dialect=plain",
                               &(ta_connect_options){.on_event = note_close, .user = &has_closed})};
        assert_ok(act(&s, &ada, "ada", "i"));
        assert_int_equal(ta_revoke(s.server, "ada"), 1);
        pass_time(s.cx, 1000);
        assert_int_equal(has_closed, 1);
        close_site(&s);
    }
}

TEST(closing_stores_a_revoke_or_reports_that_it_could_not)
{
    for (uint32_t threads = 1; threads <= 3; threads += 2) {
        struct site s = {.options.threads = threads};
        struct user ada;
        open_site(&s);
        log_in(&s, &ada, "ada", "i");
        hang_up(&s, &ada);
        disk.failure = TA_ENOTSENT;
        assert_int_equal(ta_revoke(s.server, "ada"), 1);
        assert_int_equal(ta_close(s.server), TA_ELOST);
        disk.failure = 0;
        start(&s);
        assert_int_equal(ta_revoke(s.server, "ada"), 1);
        assert_ok(ta_close(s.server));
        assert_int_equal(stored_rows(), 0);
        start(&s);
        close_site(&s);
    }
}

TEST(a_revoke_before_the_store_is_open_ends_all_its_sessions)
{
    struct site s = {0};
    struct user ada;
    open_site(&s);
    log_in(&s, &ada, "ada", "i");
    hang_up(&s, &ada);
    crash(&s);
    s.server = ta_sim_host(s.sim, "server", &(ta_options){.log = ignore_log});
    assert_int_equal(ta_revoke(s.server, "ada"), 0);
    assert_ok(tai_store_open(s.server, "memory:", false, disk_open, tai_stored_sessions_open));
    assert_int_equal(stored_rows(), 0);
    close_site(&s);
}

/* Logins that fail. */

static void check_failed_login(struct site *s)
{
    static const int failures[] = {TA_ENOTSENT, TA_ELOST};
    static const char *const scripts[] = {"i", "+i", "+n"};
    for (size_t i = 0; i < COUNT(failures) * COUNT(scripts); i++) {
        struct user ada = {0};
        dial(s, &ada);
        disk.failure = failures[i % 2];
        assert_true(act(s, &ada, "ada", scripts[i / 2]) < 0);
        hang_up(s, &ada);
        disk.failure = 0;
        pass_time(s->cx, 1000);
        assert_string_equal(ada.id, "");
        assert_int_equal(stored_rows(), 0);
        assert_int_equal(ta_revoke(s->server, "ada"), 0);
    }
}

TEST(a_login_that_is_not_stored_gives_no_session)
{
    on_every_site(check_failed_login);
}

static int commit_only_sessions(struct backend *backend, const struct change *changes, size_t count,
                                struct error *error)
{
    return strcmp(changes->message.to.kind, "tellask.sessions") == 0
               ? disk_commit(backend, changes, count, error)
               : tai_error_set(error, TA_ENOTSENT, "the disk is full");
}

TEST(a_durable_actors_login_is_dropped_with_its_changes_but_its_logout_stands)
{
    for (uint32_t threads = 1; threads <= 3; threads += 2) {
        struct site s = {.options.threads = threads, .path = "accounts"};
        struct user ada = {0};
        open_site(&s);
        disk.ops.commit = commit_only_sessions;
        dial(&s, &ada);
        ta_future(ta_str) login = door_act(s.cx, ada.door, "ada", "+i");
        ta_str name;
        assert_ok(ta_wait(s.cx, door_act(s.cx, ada.door, "bob", ""), &name));
        assert_string_equal(name, "guest");
        assert_int_equal(ta_wait(s.cx, login, NULL), TA_ENOTSENT);
        assert_string_equal(ada.id, "");
        assert_int_equal(ta_revoke(s.server, "ada"), 0);

        assert_ok(act(&s, &ada, "ada", "i"));
        assert_true(act(&s, &ada, "ada", "+o") < 0);
        assert_int_equal(stored_rows(), 0);
        close_site(&s);
    }
}

static int commit_only_actors(struct backend *backend, const struct change *changes, size_t count,
                              struct error *error)
{
    return strcmp(changes->message.to.kind, "tellask.sessions") != 0
               ? disk_commit(backend, changes, count, error)
               : tai_error_set(error, TA_ENOTSENT, "the disk is full");
}

static int act_once(struct site *s, struct user *user, ta_str script)
{
    return ta_wait(
        s->cx, door_act(ta_with_idempotency_key(s->cx, script), user->door, "ada", script), NULL);
}

TEST(a_repeated_login_is_not_answered_as_if_it_had_a_session)
{
    struct site s = {.path = "accounts"};
    struct user first = {0};
    struct user second = {0};
    open_site(&s);
    dial(&s, &first);
    assert_ok(act_once(&s, &first, "+i"));
    dial(&s, &second);
    assert_int_equal(act_once(&s, &second, "+i"), TA_EFAILED);
    assert_string_equal(ta_last_error(s.cx)->name, "tellask.interrupted");
    assert_string_equal(second.id, "");
    assert_int_equal(answer_of(s.cx, door_deeds(s.cx, second.door, "ada")), 1);
    close_site(&s);
}

static void start_on_simulated_disk(struct site *s)
{
    s->server = ta_sim_host(s->sim, "server", &s->options);
    s->accounts = ta_keyed(s->server, account, "accounts");
    assert_ok(ta_listen(s->server, LOBBY, ta_spawn(s->server, lobby, &(lobby){s->accounts})));
}

TEST(logins_and_logouts_survive_the_kill_of_a_simulated_host)
{
    for (unsigned threads = 1; threads <= 3; threads += 2) {
        struct site s = {.options = {.threads = threads, .log = ignore_log},
                         .path = "lobby",
                         .query = "",
                         .sim = ta_sim_open(&(ta_sim_options){.seed = threads})};
        struct user ada;
        struct user bob;
        s.cx = ta_sim_host(s.sim, "client", &(ta_options){.log = ignore_log});
        start_on_simulated_disk(&s);
        log_in(&s, &ada, "ada", "i");
        log_in(&s, &bob, "bob", "+i");
        struct user was_bob = bob;
        assert_ok(act(&s, &bob, "bob", "o"));
        assert_ok(ta_sim_kill(s.sim, "server"));
        start_on_simulated_disk(&s);
        assert_name(&s, ada.id, "ada");
        assert_name(&s, was_bob.id, "guest");
        ta_close(s.cx);
        assert_ok(ta_close(s.server));
        ta_sim_close(s.sim);
    }
}

/* If the answer were stored without the end, the second call would get it and end nothing. */
TEST(a_durable_actors_changes_are_not_stored_before_its_logout_or_revoke)
{
    for (unsigned i = 0; i < 4; i++) {
        struct site s = {.options.threads = i & 1 ? 3 : 1, .path = "accounts"};
        ta_str script = i & 2 ? "+o" : "+r";
        struct user ada;
        open_site(&s);
        log_in(&s, &ada, "ada", "i");
        disk.ops.commit = commit_only_actors;
        assert_true(act_once(&s, &ada, script) < 0);
        hang_up(&s, &ada);
        crash_and_start(&s);
        dial(&s, &ada);
        assert_int_equal(answer_of(s.cx, door_deeds(s.cx, ada.door, "ada")), 0);
        assert_ok(act_once(&s, &ada, script));
        crash_and_start(&s);
        hang_up(&s, &ada);
        assert_name(&s, ada.id, "guest");
        assert_int_equal(answer_of(s.server, door_deeds(s.server, s.accounts, "ada")), 1);
        close_site(&s);
    }
}

static void check_overtaken_login(struct site *s)
{
    static const char *const scripts[] = {"+io", "+ir"};
    for (size_t i = 0; i < COUNT(scripts); i++) {
        struct user ada = {0};
        dial(s, &ada);
        act(s, &ada, "ada", scripts[i]);
        hang_up(s, &ada);
        assert_int_equal(stored_rows(), 0);
        assert_int_equal(ta_revoke(s->server, "ada"), 0);
    }
}

TEST(a_login_does_not_outlast_a_logout_or_a_revoke_in_the_same_call)
{
    on_every_site(check_overtaken_login);
}

/* Scopes. */

static int admit_all(void *user, ta_ctx *cx, const ta_call *call)
{
    (void)user, (void)cx, (void)call;
    return TA_OK;
}

static int admit_most(void *user, ta_ctx *cx, const ta_call *call)
{
    (void)user, (void)cx;
    return call ? TA_OK : TA_EDENIED;
}

TEST(a_session_is_restored_only_behind_the_same_token_and_interceptor)
{
    static int users[2];
    static const struct {
        ta_listen_options before, after;
        bool survives;
    } cases[] = {
        {{.token = "one"}, {.token = "one"}, true},
        {{.token = "one"}, {.token = "two"}, false},
        {{.token = "one"}, {0}, false},
        {{.token = "one"}, {.token = "one", .intercept = admit_all}, false},
        {{.intercept = admit_all}, {.intercept = admit_all}, true},
        {{.intercept = admit_all}, {.intercept = admit_most}, false},
        {{.intercept = admit_all}, {0}, false},
        {{.intercept = admit_all, .user = users},
         {.intercept = admit_all, .user = users + 1},
         true},
        {{.intercept = admit_all, .user = users}, {.intercept = admit_all}, false},
        {{.intercept = admit_all, .intercept_name = "a"},
         {.intercept = admit_most, .intercept_name = "a"},
         true},
        {{.intercept = admit_all, .intercept_name = "a"},
         {.intercept = admit_all, .intercept_name = "b"},
         false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct site s = {.listening = cases[i].before};
        struct user ada;
        open_site(&s);
        log_in(&s, &ada, "ada", "i");
        hang_up(&s, &ada);
        s.listening = cases[i].after;
        crash_and_start(&s);
        assert_name(&s, ada.id, cases[i].survives ? "ada" : "guest");
        assert_int_equal(actor_of(&s, &ada).id != 0, cases[i].survives);
        assert_int_equal(stored_rows(), cases[i].survives);
        close_site(&s);
    }
}

TEST(a_restored_actor_is_out_of_reach_at_a_listener_with_another_user)
{
    static int users[2];
    struct site s = {.listening = {.intercept = admit_all, .user = users}};
    struct user ada;
    open_site(&s);
    log_in(&s, &ada, "ada", "i");
    hang_up(&s, &ada);
    s.listening.user = users + 1;
    crash_and_start(&s);
    assert_ok(ta_listen_with(s.server, "http://server:1/other", s.accounts,
                             &(ta_listen_options){.intercept = admit_all, .user = users}));
    s.path = "other";
    assert_int_equal(actor_of(&s, &ada).id, 0);
    s.path = "lobby";
    assert_int_not_equal(actor_of(&s, &ada).id, 0);
    close_site(&s);
}

/* Time. */

static void stay_down(struct site *s, uint64_t seconds)
{
    crash(s);
    pass_time(s->cx, seconds * 1000);
    start(s);
}

TEST(the_idle_time_goes_on_across_restarts)
{
    struct site s = {.options.session_idle_s = 80};
    struct user users[3];
    open_site(&s);
    for (size_t i = 0; i < COUNT(users); i++) {
        log_in(&s, &users[i], "ada", "i");
        hang_up(&s, &users[i]);
    }
    stay_down(&s, 30);
    stay_down(&s, 30);
    assert_name(&s, users[0].id, "ada");
    pass_time(s.cx, 25000);
    assert_int_equal(stored_rows(), 1);
    assert_name(&s, users[1].id, "guest");
    stay_down(&s, 40);
    assert_name(&s, users[0].id, "ada");
    assert_ok(ta_close(s.server));
    pass_time(s.cx, 81000);
    s.options.session_idle_s = 1000;
    start(&s);
    assert_name(&s, users[0].id, "guest");
    assert_int_equal(stored_rows(), 0);
    close_site(&s);
}

TEST(use_keeps_a_session_until_its_greatest_age_with_few_writes)
{
    static const char *const queries[] = {"", "?transport=post"};
    for (size_t i = 0; i < COUNT(queries); i++) {
        struct site s = {.options = {.session_idle_s = 80, .session_max_s = 300},
                         .query = queries[i]};
        struct user ada;
        open_site(&s);
        log_in(&s, &ada, "ada", "i");
        for (int k = 0; k < 200; k++) {
            assert_ok(act(&s, &ada, "ada", ""));
            pass_time(s.cx, 1000);
        }
        assert_in_range(disk.commits, 15, 25);
        crash(&s);
        hang_up(&s, &ada);
        pass_time(s.cx, 45000);
        start(&s);
        assert_name(&s, ada.id, "ada");
        pass_time(s.cx, 55000);
        assert_name(&s, ada.id, "guest");
        assert_int_equal(stored_rows(), 0);
        close_site(&s);
    }
}

/* Limits, and the rest. */

TEST(restored_sessions_count_against_max_sessions)
{
    struct site s = {0};
    struct user user;
    open_site(&s);
    for (int i = 0; i < 5; i++) {
        log_in(&s, &user, "ada", "i");
        hang_up(&s, &user);
    }
    s.options.limits.max_sessions = 3;
    crash_and_start(&s);
    assert_int_equal(stored_rows(), 3);
    user = (struct user){0};
    s.path = "accounts";
    dial(&s, &user);
    assert_fails(s.cx, act(&s, &user, "bob", "+i"), TA_ELIMIT, "max_sessions");
    assert_contains(logged, "2 stored sessions were ended");
    assert_int_equal(ta_revoke(s.server, "ada"), 3);
    assert_ok(act(&s, &user, "bob", "i"));
    close_site(&s);
}

static int fail_to_list(struct backend *backend, const char *kind, const char *prefix,
                        const char *after, name_reader *read, void *user, struct error *error)
{
    disk_list(backend, kind, prefix, after, read, user, error);
    return tai_error_set(error, TA_ESYSTEM, "the disk cannot be read");
}

static struct backend *open_unreadable(const char *url, struct error *error)
{
    struct backend *backend = disk_open(url, error);
    disk.ops.list = fail_to_list;
    return backend;
}

TEST(a_store_whose_sessions_cannot_be_restored_does_not_open)
{
    struct site s = {0};
    struct user ada;
    open_site(&s);
    for (int i = 0; i < 3; i++) {
        log_in(&s, &ada, "ada", "i");
        hang_up(&s, &ada);
    }
    crash(&s);
    ta_ctx *cx = s.server = ta_sim_host(s.sim, "server", NULL);
    assert_fails(cx,
                 tai_store_open(cx, "memory:", false, open_unreadable, tai_stored_sessions_open),
                 TA_ESYSTEM, "cannot restore the sessions: the disk cannot be read");
    int status = TA_ENOMEM;
    for (size_t i = 1; status != TA_OK; i++) {
        assert_int_equal(status, TA_ENOMEM);
        memory.fail_at = memory.allocations + i;
        status = tai_store_open(cx, "memory:", false, disk_open, tai_stored_sessions_open);
        memory.fail_at = 0;
    }
    assert_int_equal(ta_revoke(cx, "ada"), 3);
    close_site(&s);
}

TEST(reserved_and_misplaced_names_are_refused)
{
    struct site s = {0};
    open_site(&s);
    assert_int_equal(ta_keyed(s.server, account, "tellask.sessions").id, 0);
    assert_contains(ta_last_error(s.server)->message, "reserved");
    assert_fails(s.server,
                 ta_listen_with(s.server, "tcp://server:2", s.accounts,
                                &(ta_listen_options){.intercept_name = "a"}),
                 TA_EINVAL, "needs an interceptor");
    close_site(&s);
}

TEST(sha256_gives_the_digests_of_the_standard)
{
    static const char *const examples[][2] = {
        {"", "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
        {"abc", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
        {"abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq",
         "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"}};
    for (size_t i = 0; i < COUNT(examples); i++) {
        struct span text = span_of(examples[i][0]);
        struct span parts[] = {{text.bytes, text.size / 2}, span_from(text, text.size / 2)};
        struct secret digest = tai_sha256(parts, COUNT(parts));
        assert_string_equal(tai_secret_text(&digest).text, examples[i][1]);
    }
}
