/*
 * What a login obtained ends with that login, and no caller gets another's.
 */
#include "office.h"

static struct branch branch;

static ta_ctx *begin_as_alice(const struct layout *layout, ta_limits limits)
{
    ta_ctx *cx = open_branch(&branch, layout, limits);
    assert_done(cx, bank_login(cx, branch.bank, "alice"));
    return cx;
}

/* The items that had already left come first. */
static int end_of(ta_ctx *cx, ta_stream(ta_str) stream)
{
    int status = TA_OK;
    for (int i = 0; i < 10 && status == TA_OK; i++)
        status = ta_wait(cx, ta_next(cx, stream), NULL);
    return status;
}

TEST(the_callers_of_a_relay_share_no_login_and_no_reference)
{
    static const char *const routes[] = {"tcp://relay:1", "tcp://relay:1|dialect=plain",
                                         "http://relay:1/|transport=poll"};
    for (size_t i = 0; i < COUNT(routes); i++) {
        ta_ctx *cx = open_branch(&branch, &native_layouts[0], (ta_limits){0});
        ta_ctx *relay = ta_sim_host(branch.hosts.sim, "relay", &(ta_options){.threads = 2});
        char url[128];
        snprintf(url, sizeof url, "%s",
                 listen_at(relay, routes[i], ta_connect(relay, void, branch.hosts.url), NULL));
        ta_ref(bank) alice = bank_connect(cx, url);
        ta_ref(bank) bob = bank_connect(cx, url);
        assert_done(cx, bank_login_after(cx, alice, "alice", 0));
        assert_text(cx, bank_who(cx, bob), "");
        assert_done(cx, bank_login_after(cx, bob, "bob", 0));
        assert_text(cx, bank_who(cx, alice), "alice");
        assert_ok(ta_disconnect(cx, alice));
        assert_text(cx, bank_who(cx, bank_connect(cx, url)), "");
        assert_text(cx, bank_who(cx, bob), "bob");
        ta_close(relay);
        close_branch(&branch);
    }
}

TEST(the_callers_of_a_relay_do_not_get_its_own_login)
{
    ta_ctx *cx = begin_as_alice(&native_layouts[0], (ta_limits){0});
    assert_ok(ta_listen(cx, "http://client:1/", another_tab(&branch)));
    assert_text(cx, bank_who(cx, bank_connect(cx, "http://client:1/")), "");
    ta_ref(bank) posts = bank_connect(cx, "http://client:1/?transport=post");
    assert_done(cx, bank_login_after(cx, posts, "bob", 0));
    assert_text(cx, bank_who(cx, bank_connect(cx, "http://client:1/?transport=post")), "");
    assert_text(cx, bank_who(cx, branch.bank), "alice");
    close_branch(&branch);
}

TEST(nobody_logs_in_over_a_connection_that_was_passed_on)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = open_branch(&branch, layout, (ta_limits){0});
        bank_notes notes = {0};
        ta_ctx *far = ta_sim_host(branch.hosts.sim, "far", NULL);
        assert_ok(ta_listen(far, "tcp://far:1", open_bank(far, &notes, 0)));
        assert_ok(ta_listen(far, "tcp://far:2", bank_connect(far, "tcp://far:1")));
        const char *url = layout->loop ? "tcp://far:2" : "tcp://far:1";
        ta_ref(bank) alice = account_from(cx, bank_partner(cx, branch.bank, url));
        ta_ref(bank) bob =
            account_from(cx, bank_partner(cx, bank_connect(cx, branch.hosts.url), url));
        assert_fails(cx, ta_wait(cx, bank_login(cx, alice, "alice"), NULL), TA_EDENIED,
                     "passed on");
        assert_text(cx, bank_who(cx, bob), "");
        assert_int_equal(notes.accounts, 0);
        ta_close(far);
        close_branch(&branch);
    }
}

TEST(a_login_under_another_name_ends_what_the_first_obtained)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = begin_as_alice(layout, (ta_limits){0});
        int pages = 0;
        ta_ref(bank) account = account_from(cx, bank_open(cx, branch.bank, false));
        ta_stream(ta_str) statements = bank_statements(cx, branch.bank);
        assert_text(cx, ta_next(cx, statements), "alice");
        assert_done(cx, bank_enrol(cx, branch.bank, open_pager(cx, &pages)));
        assert_done(cx, bank_ring(cx, branch.bank));
        ta_future(ta_ref(bank)) late = bank_open_after(cx, branch.bank, 100);
        ta_future(ta_str) soon = bank_who_after(cx, branch.bank, 100);
        ta_future(ta_str) never = bank_who_after(cx, branch.bank, 60000);

        ta_ref(bank) bobs = account_from(cx, bank_login(cx, branch.bank, "bob"));
        assert_text(cx, bank_owner(cx, bobs), "bob");
        assert_fails(cx, ta_wait(cx, bank_owner(cx, account), NULL), TA_ENOACTOR, "its login");
        assert_int_equal(end_of(cx, statements), TA_ECANCELED);
        assert_int_not_equal(ta_wait(cx, bank_ring(cx, branch.bank), NULL), TA_OK);
        assert_fails(cx, ta_wait(cx, late, NULL), TA_EDENIED, "as another user");
        assert_text(cx, soon, "alice");
        assert_int_equal(ta_wait(cx, never, NULL), TA_ECANCELED);
        assert_int_equal(pages, 1);

        /* The same actor can be handed out again, to the new name. */
        assert_text(cx, bank_owner(cx, account_from(cx, bank_last(cx, branch.bank))), "alice");
        assert_ok(ta_release(cx, account));
        assert_text(cx, bank_who(cx, branch.bank), "bob");
        close_branch(&branch);
    }
}

TEST(it_ends_the_streams_that_the_first_was_sending)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = begin_as_alice(layout, (ta_limits){0});
        ta_sink(ta_str) slips;
        assert_done(cx, bank_upload(cx, branch.bank, ta_stream_open(cx, ta_str, &slips)));
        assert_ok(ta_push(cx, ta_str, slips, "first"));
        let_pass(cx, 100);
        assert_done(cx, bank_login(cx, branch.bank, "bob"));
        ta_push(cx, ta_str, slips, "second");
        let_pass(cx, 100);
        assert_int_equal(branch.notes.deposited, 1);
        close_branch(&branch);
    }
}

TEST(each_name_s_asks_have_their_own_drain_ms)
{
    ta_ctx *cx = begin_as_alice(&native_layouts[0], (ta_limits){0});
    ta_future(ta_str) in_time = bank_who_after(cx, branch.bank, 4500);
    ta_future(ta_str) late = bank_who_after(cx, branch.bank, 5500);
    assert_done(cx, bank_login(cx, branch.bank, "bob"));
    assert_done(cx, bank_login(cx, branch.bank, "carol"));
    let_pass(cx, 4000);
    ta_future(ta_str) carols = bank_who_after(cx, branch.bank, 3000);
    assert_done(cx, bank_login(cx, branch.bank, "dave"));
    assert_text(cx, in_time, "alice");
    assert_int_equal(ta_wait(cx, late, NULL), TA_ECANCELED);
    assert_text(cx, carols, "carol");
    close_branch(&branch);
}

TEST(the_second_of_two_logins_in_a_row_succeeds)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = begin_as_alice(layout, (ta_limits){0});
        assert_ok(bank_work(cx, branch.bank, 50));
        ta_future(ta_ref(bank)) first = bank_login(cx, branch.bank, "bob");
        ta_ref(bank) second = account_from(cx, bank_login(cx, branch.bank, "eve"));
        ta_cancel(cx, first);
        assert_text(cx, bank_owner(cx, second), "eve");
        close_branch(&branch);
    }
}

TEST(a_revoke_reaches_a_login_that_is_on_its_way)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = open_branch(&branch, layout, (ta_limits){0});
        ta_future(void) login = bank_login_and_ban(cx, branch.bank, "alice");
        ta_ref(bank) account;
        int status = ta_wait(cx, bank_open(cx, branch.bank, false), &account);
        if (status == TA_OK) {
            ta_str owner = "";
            ta_wait(cx, bank_owner(cx, account), &owner);
            assert_string_not_equal(owner ? owner : "", "alice");
        }
        ta_wait(cx, login, NULL);
        let_pass(cx, 100);
        assert_text(cx, bank_who(cx, branch.bank), "");
        assert_int_equal(ta_revoke(branch.hosts.server, "alice"), 0);
        close_branch(&branch);
    }
}

TEST(what_a_guest_or_the_same_name_obtained_stays)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = open_branch(&branch, layout, (ta_limits){0});
        ta_ref(bank) guests = account_from(cx, bank_open(cx, branch.bank, true));
        assert_done(cx, bank_login(cx, guests, "alice"));
        ta_ref(bank) account = account_from(cx, bank_open(cx, branch.bank, true));
        ta_stream(ta_str) statements = bank_statements(cx, branch.bank);
        assert_done(cx, bank_login(cx, guests, "alice"));
        assert_text(cx, bank_owner(cx, account), "alice");
        assert_ok(end_of(cx, statements));
        assert_done(cx, bank_login(cx, guests, "bob"));
        assert_text(cx, bank_who(cx, guests), "bob");
        close_branch(&branch);
    }
}

TEST(an_ask_that_waits_in_its_channel_is_refused_when_the_name_changes)
{
    ta_ctx *cx = open_branch(&branch, &native_layouts[0], (ta_limits){.max_mailbox_bytes = 64});
    ta_ref(bank) door = account_from(cx, bank_open(cx, branch.bank, false));
    assert_done(cx, bank_login(cx, door, "alice"));
    for (int i = 0; i < 4; i++)
        assert_ok(bank_work(cx, branch.bank, 50));
    ta_future(ta_ref(bank)) account = bank_open(cx, branch.bank, false);
    assert_done(cx, bank_login(cx, door, "bob"));
    assert_fails(cx, ta_wait(cx, account, NULL), TA_ENOTSENT, "as another user");
    let_pass(cx, 500);
    assert_int_equal(branch.notes.worked, 4);
    close_branch(&branch);
}

TEST(a_logout_ends_the_session_of_a_caller_who_has_hung_up)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = begin_as_alice(layout, (ta_limits){0});
        for (int has_joined = 0; has_joined < 2; has_joined++) {
            ta_ref(bank) tab = has_joined ? another_tab(&branch) : branch.bank;
            assert_text(cx, bank_who(cx, tab), "alice");
            assert_ok(bank_work(cx, tab, 1000));
            assert_ok(bank_logout(cx, tab));
            assert_ok(ta_disconnect(cx, tab));
            let_pass(cx, 2000);
            assert_text(cx, bank_who(cx, another_tab(&branch)), "");
            assert_int_equal(branch.notes.accounts, 0);
            connect_to_branch(&branch);
            assert_done(cx, bank_login(cx, branch.bank, "alice"));
        }
        close_branch(&branch);
    }
}

TEST(a_logout_in_a_post_ends_the_session_of_a_caller_who_has_hung_up)
{
    for (uint32_t loop = 0; loop < 2; loop++) {
        ta_ctx *cx = begin_as_alice(&(struct layout){"http://server:1/", loop}, (ta_limits){0});
        ta_ctx *page = ta_sim_host(branch.hosts.sim, "page",
                                   &(ta_options){.drain_ms = 100, .log = ignore_log});
        ta_ref(bank) posts = ta_connect_with(page, bank, "http://server:1/?transport=post",
                                             &(ta_connect_options){.session = branch.session});
        assert_text(page, bank_who(page, posts), "alice");
        assert_ok(bank_work(cx, branch.bank, 3000));
        let_pass(cx, 10);
        assert_ok(bank_logout(page, posts));
        let_pass(page, 10);
        ta_close(page);
        assert_int_equal(branch.notes.worked, 0);
        let_pass(cx, 4000);
        assert_text(cx, bank_who(cx, another_tab(&branch)), "");
        close_branch(&branch);
    }
}

TEST(logins_and_logouts_take_effect_in_the_order_sent)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = open_branch(&branch, layout, (ta_limits){0});
        ta_future(void) slow = bank_login_after(cx, branch.bank, "alice", 100);
        assert_done(cx, bank_login(cx, branch.bank, "bob"));
        assert_fails(cx, ta_wait(cx, slow, NULL), TA_EDENIED, "since it sent this call");
        assert_text(cx, bank_who(cx, branch.bank), "bob");

        assert_ok(bank_work(cx, branch.bank, 50));
        ta_future(ta_ref(bank)) login = bank_login(cx, branch.bank, "carol");
        assert_ok(bank_logout(cx, branch.bank));
        ta_wait(cx, login, NULL);
        let_pass(cx, 100);
        assert_int_equal(
            ta_revoke(branch.hosts.server, "bob") + ta_revoke(branch.hosts.server, "carol"), 0);
        close_branch(&branch);
    }
}

TEST(calls_under_way_finish_before_a_login_s_actor_stops)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = open_branch(&branch, layout, (ta_limits){0});
        ta_ref(bank) own = account_from(cx, bank_login(cx, branch.bank, "alice"));
        ta_future(void) transfer = bank_transfer(cx, own, 300);
        assert_ok(bank_transfer_quietly(cx, own, 600));
        assert_ok(bank_logout(cx, branch.bank));
        assert_done(cx, transfer);
        let_pass(cx, 400);
        assert_int_equal(branch.notes.deposited, 2);
        assert_int_equal(branch.notes.accounts, 0);
        close_branch(&branch);
    }
}

TEST(they_have_drain_ms_for_that)
{
    ta_ctx *cx = open_branch(&branch, &native_layouts[0], (ta_limits){0});
    ta_ref(bank) own = account_from(cx, bank_login(cx, branch.bank, "alice"));
    assert_ok(bank_transfer_quietly(cx, own, 60000));
    assert_ok(bank_logout(cx, branch.bank));
    let_pass(cx, 4900);
    assert_int_equal(branch.notes.accounts, 1);
    let_pass(cx, 200);
    assert_int_equal(branch.notes.accounts, 0);
    close_branch(&branch);
}

TEST(so_have_calls_that_the_actor_defers)
{
    for (uint32_t first_ms = 0; first_ms <= 1000; first_ms += 1000) {
        ta_ctx *cx = open_branch(&branch, &native_layouts[0], (ta_limits){0});
        ta_ref(bank) own = account_from(cx, bank_login(cx, branch.bank, "alice"));
        assert_ok(bank_work(cx, own, first_ms));
        assert_ok(bank_work(cx, own, 60000));
        assert_ok(bank_logout(cx, branch.bank));
        let_pass(cx, 4900);
        assert_int_equal(branch.notes.worked, 1);
        assert_int_equal(branch.notes.accounts, 1);
        let_pass(cx, 200);
        assert_int_equal(branch.notes.accounts, 0);
        close_branch(&branch);
    }
}

TEST(a_session_s_tied_actors_stop_with_the_connection_that_had_them)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = begin_as_alice(layout, (ta_limits){0});
        for (int i = 0; i < 110; i++) {
            ta_ref(bank) tab = another_tab(&branch);
            for (int k = 0; k < 10; k++)
                account_from(cx, bank_open(cx, tab, true));
            assert_ok(ta_disconnect(cx, tab));
        }
        let_pass(cx, 1000);
        assert_int_equal(branch.notes.accounts, 1);
        close_branch(&branch);
    }
}

TEST(a_tied_actor_stays_while_any_connection_of_its_session_has_it)
{
    ta_ctx *cx = begin_as_alice(&native_layouts[0], (ta_limits){0});
    ta_ref(bank) tab = another_tab(&branch);
    account_from(cx, bank_open(cx, tab, true));
    ta_ref(bank) shared = account_from(cx, bank_last(cx, branch.bank));
    assert_ok(ta_disconnect(cx, tab));
    let_pass(cx, 1000);
    assert_text(cx, bank_owner(cx, shared), "alice");
    assert_ok(ta_release(cx, shared));
    let_pass(cx, 1000);
    assert_int_equal(branch.notes.accounts, 1);
    close_branch(&branch);
}

TEST(a_new_login_of_the_same_name_lets_go_of_what_only_other_connections_had)
{
    ta_ctx *cx = begin_as_alice(&native_layouts[0], (ta_limits){0});
    ta_ref(bank) tab = another_tab(&branch);
    account_from(cx, bank_open(cx, tab, true));
    account_from(cx, bank_open(cx, tab, true));
    ta_ref(bank) shared = account_from(cx, bank_last(cx, branch.bank));
    assert_done(cx, bank_login(cx, branch.bank, "alice"));
    let_pass(cx, 1000);
    assert_int_equal(branch.notes.accounts, 2);
    assert_ok(ta_release(cx, shared));
    let_pass(cx, 1000);
    assert_int_equal(branch.notes.accounts, 1);
    close_branch(&branch);
}
