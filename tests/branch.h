/*
 * A bank and its client, at each distance in the simulator.
 */
#ifndef TESTS_BRANCH_H
#define TESTS_BRANCH_H

#include "bank.h"
#include "office.h"

struct branch {
    ta_sim *sim;
    ta_ctx *server;
    ta_ctx *cx; /* the client */
    ta_ref(bank) own;
    ta_ref(bank) bank; /* as the client reaches it */
    bank_notes notes;
    char url[128];
    char session[65]; /* the last that `bank` was given */
};

static inline void keep_session(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)cx;
    struct branch *branch = user;
    if (event->kind == TA_EVENT_SESSION && event->session)
        snprintf(branch->session, sizeof branch->session, "%s", event->session);
}

static inline void connect_to_branch(struct branch *branch)
{
    ta_connect_options options = {.on_event = keep_session, .user = branch};
    branch->bank = ta_connect_with(branch->cx, bank, branch->url, &options);
}

static inline ta_ctx *open_branch(struct branch *branch, const struct layout *layout,
                                  ta_limits limits)
{
    *branch = (struct branch){.sim = ta_sim_open(&(ta_sim_options){.delay_us = 500})};
    logged[0] = '\0';
    ta_ctx *server = branch->server = ta_sim_host(
        branch->sim, "server", &(ta_options){.threads = 2, .log = keep_log, .limits = limits});
    branch->own = open_bank(server, &branch->notes, TA_LOOP(layout->loop));
    const char *url =
        listen_at(server, layout->url, branch->own, &(ta_listen_options){.loop = TA_LOOP(0)});
    assert_non_null(url);
    snprintf(branch->url, sizeof branch->url, "%s", url);
    branch->cx = ta_sim_host(branch->sim, "client", &(ta_options){.log = keep_log});
    connect_to_branch(branch);
    return branch->cx;
}

static inline void close_branch(struct branch *branch)
{
    ta_close(branch->cx);
    ta_close(branch->server);
    assert_ok(ta_sim_close(branch->sim));
}

/* Another connection, with the same session's id. */
static inline ta_ref(bank) another_tab(const struct branch *branch)
{
    return ta_connect_with(branch->cx, bank, branch->url,
                           &(ta_connect_options){.session = branch->session});
}

/* A reference that must come, retained. */
static inline ta_ref(bank) account_from(ta_ctx *cx, ta_future(ta_ref(bank)) future)
{
    return ta_cast(bank, lab_of(cx, (ta_future(ta_ref(lab))){future.id}));
}

#define let_pass(cx, ms) assert_done(cx, ta_after(cx, ms))

#endif
