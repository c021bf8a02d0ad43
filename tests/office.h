/*
 * A client, and a server with a desk or a bank, at each distance in the simulator.
 */
#ifndef TESTS_OFFICE_H
#define TESTS_OFFICE_H

#include "bank.h"
#include "desk.h"
#include "distance.h"

struct layout {
    const char *url; /* NULL if the client is the server's own runtime */
    uint32_t loop;   /* of the actor; its callers are on loop 0 */
};

struct hosts {
    ta_sim *sim;
    ta_ctx *server;
    ta_ctx *cx; /* the client */
    char url[128];
};

static const struct layout native_layouts[] = {
    {"tcp://server:1", 0},
    {"tcp://server:1", 1},
    {"http://server:1/desk|encoding=json", 1},
    {"http://server:1/desk|transport=poll", 0},
};

static const struct layout other_layouts[] = {
    {NULL, 0},
    {NULL, 1},
    {"http://server:1/desk|transport=post", 0},
    {"http://server:1/desk|transport=post&encoding=json", 1},
};

#define each_layout(layout, layouts) \
    for (const struct layout *layout = (layouts); (layout) < (layouts) + COUNT(layouts); (layout)++)

static inline void keep_log(void *user, const char *line)
{
    (void)user;
    size_t used = strlen(logged);
    snprintf(logged + used, sizeof logged - used, "%s\n", line);
}

static inline ta_ctx *open_server(struct hosts *hosts, ta_limits limits)
{
    logged[0] = '\0';
    hosts->sim = ta_sim_open(&(ta_sim_options){.delay_us = 500});
    return hosts->cx = hosts->server =
               ta_sim_host(hosts->sim, "server",
                           &(ta_options){.threads = 2, .log = keep_log, .limits = limits});
}

/* Publishes the actor, and gives the client a runtime of its own. */
static inline void open_client(struct hosts *hosts, const char *route, ta_handle actor,
                               ta_listen_options options)
{
    options.loop = TA_LOOP(0);
    const char *url = raw_listen_at(hosts->server, route, actor, &options);
    assert_non_null(url);
    snprintf(hosts->url, sizeof hosts->url, "%s", url);
    hosts->cx = ta_sim_host(hosts->sim, "client", &(ta_options){.log = keep_log});
}

static inline void close_hosts(struct hosts *hosts)
{
    if (hosts->cx != hosts->server)
        ta_close(hosts->cx);
    ta_close(hosts->server);
    assert_ok(ta_sim_close(hosts->sim));
}

static inline ta_str text_from(ta_ctx *cx, ta_future(ta_str) future)
{
    ta_str text;
    if (ta_wait(cx, future, &text) != TA_OK)
        fail_msg("%s", ta_last_error(cx)->message);
    return text;
}

#define assert_text(cx, future, expected) assert_string_equal(text_from(cx, future), expected)
#define let_pass(cx, ms) assert_done(cx, ta_after(cx, ms))

/* A desk, with another behind it. */

struct office {
    struct hosts hosts;
    ta_ref(desk) own;
    ta_ref(desk) desk; /* as the client reaches it */
    desk_notes notes;
};

static inline ta_ctx *open_office(struct office *office, const struct layout *layout,
                                  ta_limits limits, ta_listen_options options)
{
    *office = (struct office){0};
    ta_ctx *server = open_server(&office->hosts, limits);
    ta_ref(desk) last = open_desk(server, &office->notes, ta_cast(desk, ta_nobody), TA_LOOP(0));
    office->desk = office->own = open_desk(server, &office->notes, last, TA_LOOP(layout->loop));
    if (layout->url) {
        open_client(&office->hosts, layout->url, office->own.id, options);
        office->desk = desk_connect(office->hosts.cx, office->hosts.url);
    }
    return office->hosts.cx;
}

static inline ta_ctx *open_usual_office(struct office *office, const struct layout *layout)
{
    return open_office(office, layout, (ta_limits){0}, (ta_listen_options){0});
}

#define close_office(office) close_hosts(&(office)->hosts)

/* A bank. */

struct branch {
    struct hosts hosts;
    ta_ref(bank) own;
    ta_ref(bank) bank; /* as the client reaches it */
    bank_notes notes;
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
    branch->bank = ta_connect_with(branch->hosts.cx, bank, branch->hosts.url, &options);
}

static inline ta_ctx *open_branch(struct branch *branch, const struct layout *layout,
                                  ta_limits limits)
{
    *branch = (struct branch){0};
    ta_ctx *server = open_server(&branch->hosts, limits);
    branch->own = open_bank(server, &branch->notes, TA_LOOP(layout->loop));
    open_client(&branch->hosts, layout->url, branch->own.id, (ta_listen_options){0});
    connect_to_branch(branch);
    return branch->hosts.cx;
}

#define close_branch(branch) close_hosts(&(branch)->hosts)

/* Another connection, with the same session's id. */
static inline ta_ref(bank) another_tab(const struct branch *branch)
{
    return ta_connect_with(branch->hosts.cx, bank, branch->hosts.url,
                           &(ta_connect_options){.session = branch->session});
}

/* A reference that must come, retained. */
static inline ta_ref(bank) account_from(ta_ctx *cx, ta_future(ta_ref(bank)) future)
{
    return ta_cast(bank, lab_of(cx, (ta_future(ta_ref(lab))){future.id}));
}

#endif
