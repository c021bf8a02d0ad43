/*
 * A client, and a desk with another behind it, at each distance in the simulator.
 */
#ifndef TESTS_OFFICE_H
#define TESTS_OFFICE_H

#include "desk.h"
#include "distance.h"

struct layout {
    const char *url; /* NULL if the client is the desk's own runtime */
    uint32_t loop;   /* of the desk; its callers are on loop 0 */
};

struct office {
    ta_sim *sim;
    ta_ctx *server;
    ta_ctx *cx; /* the client */
    ta_ref(desk) own;
    ta_ref(desk) desk; /* as the client reaches it */
    desk_notes notes;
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

static inline ta_ctx *open_office(struct office *office, const struct layout *layout,
                                  ta_limits limits, ta_listen_options options)
{
    *office = (struct office){.sim = ta_sim_open(&(ta_sim_options){.delay_us = 500})};
    ta_ctx *server = office->cx = office->server = ta_sim_host(
        office->sim, "server", &(ta_options){.threads = 2, .log = keep_log, .limits = limits});
    ta_ref(desk) last = open_desk(server, &office->notes, ta_cast(desk, ta_nobody), TA_LOOP(0));
    office->desk = office->own = open_desk(server, &office->notes, last, TA_LOOP(layout->loop));
    if (!layout->url)
        return server;
    options.loop = TA_LOOP(0);
    const char *url = listen_at(server, layout->url, office->own, &options);
    assert_non_null(url);
    snprintf(office->url, sizeof office->url, "%s", url);
    office->cx = ta_sim_host(office->sim, "client", &(ta_options){.log = keep_log});
    office->desk = desk_connect(office->cx, office->url);
    return office->cx;
}

static inline ta_ctx *open_usual_office(struct office *office, const struct layout *layout)
{
    return open_office(office, layout, (ta_limits){0}, (ta_listen_options){0});
}

static inline void close_office(struct office *office)
{
    if (office->cx != office->server)
        ta_close(office->cx);
    ta_close(office->server);
    assert_ok(ta_sim_close(office->sim));
}

static inline ta_str text_from(ta_ctx *cx, ta_future(ta_str) future)
{
    ta_str text;
    if (ta_wait(cx, future, &text) != TA_OK)
        fail_msg("%s", ta_last_error(cx)->message);
    return text;
}

#define assert_text(cx, future, expected) assert_string_equal(text_from(cx, future), expected)

#endif
