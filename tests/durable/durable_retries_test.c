/*
 * Automatic retries: a native client's ask to a durable kind runs once, across a lost connection.
 */
#include "durable/purse.h"
#include "sim/seeds.h"
#include "store/sqlite_backend.h"

#define URL "tcp://server:1"

enum { DELAY_MS = 20, LINK_BREAKS_MS = 31000 };

struct visit {
    struct shop shop;
    ta_listen_options listening;
    ta_ctx *cx;
    ta_ref(purses) remote;
};

static void serve(struct visit *v)
{
    open_shop(&v->shop);
    assert_ok(ta_listen_with(v->shop.cx, URL, v->shop.purses, &v->listening));
}

static ta_future(int64_t) ask(struct visit *v, ta_str script)
{
    return purses_act_slowly(v->cx, v->remote, "ada", script);
}

static void begin(struct visit *v, const char *url)
{
    disk = (struct disk){0};
    v->shop.sim = ta_sim_open(&(ta_sim_options){.delay_us = 1000 * DELAY_MS, .jitter_us = 2000});
    serve(v);
    v->cx =
        ta_sim_host(v->shop.sim, "client", &(ta_options){.log = ignore_log, .resume_ms = 700000});
    v->remote = purses_connect(v->cx, url);
    assert_int_equal(answer_of(v->cx, ask(v, "")), 0);
}

static void end(struct visit *v)
{
    ta_close(v->cx);
    close_shop(&v->shop);
}

static void cut(struct visit *v, bool is_cut)
{
    assert_ok(ta_sim_partition(v->shop.sim, "client", "server", is_cut));
}

/* The calls that have just been made arrive and run for this long. None of the answers gets back.
 */
static void kill_server_after(struct visit *v, uint32_t ms)
{
    pass_time(v->cx, DELAY_MS + 5);
    cut(v, true);
    pass_time(v->cx, ms);
    assert_ok(ta_sim_kill(v->shop.sim, "server"));
    pass_time(v->cx, LINK_BREAKS_MS);
    cut(v, false);
}

static void restart_after(struct visit *v, uint32_t ms)
{
    kill_server_after(v, ms);
    serve(v);
}

static int64_t rows_of_completions(void)
{
    struct sqlite_backend *real = container_of(disk.real, struct sqlite_backend, backend);
    int64_t count = -1;
    struct error error;
    assert_ok(
        tai_store_execute(&real->database, "SELECT count(*) FROM completions", &count, &error));
    return count;
}

#define for_each_visit(name)                                                                \
    for (struct visit name = {.shop.options.threads = 1}; (name).shop.options.threads <= 3; \
         (name) = (struct visit){.shop.options.threads = (name).shop.options.threads + 2})

TEST(a_call_that_was_stored_gets_its_answer_and_has_no_second_effect)
{
    static const char *const scripts[] = {"+", "+r", "+w", "w+", "+t", "+d", "+rw"};
    for_each_visit(v)
    {
        begin(&v, URL);
        for (int64_t i = 1; i <= (int64_t)COUNT(scripts); i++) {
            ta_future(int64_t) asked = ask(&v, scripts[i - 1]);
            restart_after(&v, 200);
            assert_int_equal(answer_of(v.cx, asked), i);
            assert_int_equal(disk.completion_lookups, i);
            assert_int_equal(act(&v.shop, "ada", ""), i);
            assert_int_equal(seen.count, 0);
        }
        end(&v);
    }
}

TEST(a_call_whose_only_effect_is_an_output_or_a_later_step_is_not_run_again)
{
    static const char *const scripts[] = {"nt", "np", "nd", "nrw", "n+D"};
    struct visit v = {0};
    begin(&v, URL);
    for (size_t i = 0; i < COUNT(scripts); i++) {
        ta_future(int64_t) asked = ask(&v, scripts[i]);
        restart_after(&v, 200);
        assert_ok(ta_wait(v.cx, asked, NULL));
        assert_int_equal(disk.completion_lookups, i + 1);
        assert_int_equal(seen.count, 0);
    }
    end(&v);
}

TEST(a_call_that_stored_nothing_runs_on_the_next_server_in_order)
{
    for_each_visit(v)
    {
        begin(&v, URL);
        ta_future(int64_t) asked[] = {ask(&v, "+"), ask(&v, "w+"), ask(&v, "+"), ask(&v, "")};
        restart_after(&v, 50);
        ta_future(int64_t) later = ask(&v, "+");
        for (size_t i = 0; i < COUNT(asked); i++)
            assert_int_equal(answer_of(v.cx, asked[i]), i < 3 ? i + 1 : 3);
        assert_int_equal(answer_of(v.cx, later), 4);
        end(&v);
    }
}

TEST(a_handlers_error_comes_back_as_it_was_whether_it_is_stored_or_new)
{
    struct visit v = {0};
    begin(&v, URL);
    ta_future(int64_t) stored = ask(&v, "+x");
    ta_future(int64_t) invalid = ask(&v, "+?");
    ta_future(int64_t) passed_on = ask(&v, "tN");
    ta_future(int64_t) fresh = ask(&v, "wx");
    ta_future(int64_t) fresh_passed_on = ask(&v, "N");
    restart_after(&v, 50);
    assert_fails(v.cx, ta_wait(v.cx, stored, NULL), TA_EFAILED, "the total is 1");
    assert_string_equal(ta_last_error(v.cx)->name, "purse.refused");
    assert_string_equal(ta_last_error(v.cx)->message, "the total is 1");
    assert_int_equal(ta_wait(v.cx, invalid, NULL), TA_EINVAL);
    assert_int_equal(ta_wait(v.cx, passed_on, NULL), TA_EFAILED);
    assert_int_equal(ta_wait(v.cx, fresh_passed_on, NULL), TA_EFAILED);
    assert_fails(v.cx, ta_wait(v.cx, fresh, NULL), TA_EFAILED, "the total is 2");
    assert_string_equal(ta_last_error(v.cx)->name, "purse.refused");
    end(&v);
}

TEST(a_call_that_was_cut_between_commits_or_was_forwarded_is_lost_and_not_run_again)
{
    static const char *const scripts[] = {"+w+", "+f"};
    struct visit v = {0};
    begin(&v, URL);
    for (int64_t i = 1; i <= (int64_t)COUNT(scripts); i++) {
        ta_future(int64_t) asked = ask(&v, scripts[i - 1]);
        restart_after(&v, 50);
        assert_fails(v.cx, ta_wait(v.cx, asked, NULL), TA_ELOST, "its answer was not stored");
        assert_int_equal(act(&v.shop, "ada", ""), i);
    }
    end(&v);
}

TEST(a_retry_is_itself_retried_and_still_runs_once)
{
    struct visit v = {0};
    begin(&v, URL);
    ta_future(int64_t) asked = ask(&v, "w+");
    restart_after(&v, 50);
    for (int commits = disk.commits; disk.commits == commits;)
        pass_time(v.cx, 1);
    cut(&v, true);
    restart_after(&v, 0);
    assert_int_equal(answer_of(v.cx, asked), 1);
    assert_int_equal(act(&v.shop, "ada", ""), 1);
    end(&v);
}

static int refuse_all(void *user, ta_ctx *cx, const ta_call *call)
{
    (void)user, (void)call;
    return ta_raise(cx, "shop.closed", "come back later");
}

TEST(a_retry_that_is_refused_or_finds_no_server_says_that_the_call_may_have_run)
{
    struct visit v = {0};
    begin(&v, URL);
    ta_future(int64_t) asked = ask(&v, "+");
    v.listening.intercept = refuse_all;
    restart_after(&v, 50);
    assert_fails(v.cx, ta_wait(v.cx, asked, NULL), TA_ELOST, "come back later");

    v.listening.intercept = NULL;
    restart_after(&v, 0);
    pass_time(v.cx, 5000);
    asked = ask(&v, "+");
    kill_server_after(&v, 50);
    assert_fails(v.cx, ta_wait(v.cx, asked, NULL), TA_ELOST, "cannot reach");
    serve(&v);
    assert_int_equal(answer_of(v.cx, ask(&v, "")), 2);
    end(&v);
}

TEST(a_server_with_another_store_gets_no_retry)
{
    struct visit v = {0};
    begin(&v, URL);
    ta_future(int64_t) asked = ask(&v, "+");
    kill_server_after(&v, 50);
    disk.real->id[0] = disk.real->id[0] == '0' ? '1' : '0';
    serve(&v);
    assert_fails(v.cx, ta_wait(v.cx, asked, NULL), TA_ELOST, "does not have the store");
    end(&v);
}

TEST(an_old_call_a_call_with_a_key_and_one_without_resuming_are_not_retried)
{
    struct visit v = {0};
    begin(&v, URL);
    ta_future(int64_t) asked = ask(&v, "");
    restart_after(&v, 605000);
    assert_fails(v.cx, ta_wait(v.cx, asked, NULL), TA_ELOST, "over 10 minutes ago");

    asked = purses_act(ta_with_idempotency_key(v.cx, "own"), v.remote, "ada", "+");
    restart_after(&v, 50);
    assert_fails(v.cx, ta_wait(v.cx, asked, NULL), TA_ELOST, "went before it answered");

    v.remote = purses_connect(v.cx, URL "?resume=off");
    assert_int_equal(answer_of(v.cx, ask(&v, "+")), 2);
    asked = ask(&v, "+");
    restart_after(&v, 50);
    assert_fails(v.cx, ta_wait(v.cx, asked, NULL), TA_ELOST, "went before it answered");
    assert_int_equal(disk.completion_rows, 0);
    end(&v);
}

TEST(a_tag_that_is_malformed_or_on_a_tell_runs_nothing)
{
    struct visit v = {0};
    begin(&v, URL);
    char tag[128];
    snprintf(tag, sizeof tag, "%s%032d.1.0", disk.real->id, 0);
    assert_fails(
        v.cx,
        ta_wait(v.cx,
                ta_ask_by_name(ta_with_metadata(v.cx, "tellask-retry", tag), v.remote, "run",
                               ta_array((ta_value[]){ta_string("ada"), ta_string("+")}, 2)),
                NULL),
        TA_EINVAL, "only a call to an ask");
    assert_fails(
        v.cx,
        ta_wait(v.cx,
                purses_act(ta_with_metadata(v.cx, "tellask-retry", "x"), v.remote, "ada", "+"),
                NULL),
        TA_EFORMAT, "malformed");
    assert_int_equal(act(&v.shop, "ada", ""), 0);
    end(&v);
}

TEST(reads_store_nothing_and_a_completion_goes_once_it_is_settled_or_old)
{
    struct visit v = {0};
    begin(&v, URL);
    ta_stream(int64_t) totals = purses_follow(v.cx, v.remote, "ada");
    assert_ok(purses_run_slowly(v.cx, v.remote, "bob", "w"));
    assert_int_equal(answer_of(v.cx, ask(&v, "s")), 0);
    assert_int_equal(disk.commits, 0);
    for (int64_t i = 1; i <= 50; i++)
        assert_int_equal(answer_of(v.cx, ask(&v, "+")), i);
    assert_int_equal(disk.commits, 50);
    assert_in_range(rows_of_completions(), 1, 2);

    ta_cancel(v.cx, totals);
    assert_ok(ta_disconnect(v.cx, v.remote));
    pass_time(v.cx, 1000);
    act(&v.shop, "ada", "+");
    assert_int_equal(rows_of_completions(), 0);

    v.remote = purses_connect(v.cx, URL);
    assert_int_equal(answer_of(v.cx, ask(&v, "+")), 52);
    assert_ok(ta_sim_kill(v.shop.sim, "client"));
    v.cx = ta_sim_host(v.shop.sim, "client", NULL);
    pass_time(v.cx, 3600000);
    assert_int_equal(rows_of_completions(), 1);
    v.remote = purses_connect(v.cx, URL);
    for (int i = 0; i < 40; i++)
        answer_of(v.cx, ask(&v, "+"));
    assert_ok(ta_disconnect(v.cx, v.remote));
    pass_time(v.cx, 1000);
    act(&v.shop, "ada", "+");
    assert_int_equal(rows_of_completions(), 0);
    end(&v);
}

enum { KEYS = 5, ASKS = 40, ROUNDS = 6 };
static int retried;

/* Each answer is the number of that key's calls so far, so none is missing, repeated or moved. */
static uint64_t run_kills(void)
{
    static const char *const keys[KEYS] = {"a", "b", "c", "d", "e"};
    struct visit v = {.shop.options.threads = 1 + (unsigned)(seed % 3)};
    int64_t totals[KEYS] = {0};
    disk = (struct disk){0};
    ta_sim *sim = v.shop.sim = ta_sim_open(&(ta_sim_options){
        .seed = seed, .delay_us = 500, .jitter_us = 2000, .splits_reads = true, .drop_one_in = 50});
    serve(&v);
    v.cx = ta_sim_host(sim, "client", &(ta_options){.log = ignore_log});
    v.remote = purses_connect(v.cx, URL);
    for (int round = 0; round < ROUNDS; round++) {
        ta_future(int64_t) asked[ASKS];
        int64_t expected[ASKS];
        for (size_t i = 0; i < ASKS; i++) {
            size_t key = ta_sim_random(sim) % KEYS;
            asked[i] = purses_act(v.cx, v.remote, keys[key], "+");
            expected[i] = ++totals[key];
            if (ta_sim_random(sim) % 4 == 0)
                pass_time(v.cx, 1);
        }
        for (int kill = 0; kill < 2; kill++) {
            pass_time(v.cx, ta_sim_random(sim) % (kill ? 80 : 5));
            assert_ok(ta_sim_kill(sim, "server"));
            serve(&v);
        }
        for (size_t i = 0; i < ASKS; i++)
            check(answer_of(v.cx, asked[i]) == expected[i]);
    }
    retried += disk.completion_lookups;
    uint64_t trace = ta_sim_trace(sim);
    end(&v);
    return trace;
}

TEST(pipelined_calls_run_exactly_once_through_kills_at_random_instants)
{
    run_seeds_up_to(run_kills, 40);
    assert_true(retried > 0);
}
