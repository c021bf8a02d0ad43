#include "distance.h"

static const struct distance distances[] = {
    {"on one loop", NULL, 1, TA_MSGPACK},
    {"across threads", NULL, 2, TA_MSGPACK},
    {"over TCP", "tcp://127.0.0.1:0", 1, TA_MSGPACK},
    {"in JSON", "tcp://127.0.0.1:0", 1, TA_JSON},
    {"over TCP and threads", "tcp://127.0.0.1:0", 3, TA_MSGPACK},
    {"over WebSocket and TLS", "https://127.0.0.1:0/lab?" AS("server") "|" TRUSTING, 1, TA_MSGPACK},
    {"by long polling and threads", "http://127.0.0.1:0/lab|transport=poll", 3, TA_MSGPACK},
};

struct entry {
    char name[128];
    scene_fn *test;
    const struct distance *distance;
    ta_when_slow when_slow;
};

static struct entry entries[256];
static size_t entry_count;

/* With three threads, the caller, the connection and the lab each have their own. */
void open_scene(struct scene *scene, const struct distance *distance, ta_when_slow when_slow)
{
    ta_ctx *cx = open_runtime(&(ta_options){
        .threads = distance->threads, .hog_ms = 60000, .limits.target_credit_bytes = 4096});
    *scene = (struct scene){.cx = cx, .distance = distance, .notes.when_slow = when_slow};
    scene->own =
        open_lab(cx, &scene->notes, &(ta_spawn_options){.loop = TA_LOOP(distance->threads - 1)});
    scene->lab = scene->own;
    if (!distance->url)
        return;
    const char *url = listen_at(cx, distance->url, scene->own,
                                &(ta_listen_options){.loop = TA_LOOP(distance->threads / 2)});
    const char *query = distance->format == TA_JSON ? "?encoding=json" : "";
    assert_non_null(url);
    snprintf(scene->url, sizeof scene->url, "%s%s", url, query);
    scene->lab = lab_connect(cx, scene->url);
    assert_done(cx, ta_ready(cx, scene->lab));
}

static void run_scene(void **state)
{
    const struct entry *entry = *state;
    static struct scene scenes[COUNT(entries)];
    struct scene *scene = &scenes[entry - entries];
    open_scene(scene, entry->distance, entry->when_slow);
    entry->test(scene, scene->cx);
    ta_close(scene->cx);
    assert_int_equal(scene->notes.starts, scene->notes.stops);
    assert_int_equal(scene->notes.out_of_order, 0);
}

void register_scenes(const char *name, scene_fn *test, bool needs_channel, ta_when_slow when_slow)
{
    for (size_t i = 0; i < COUNT(distances); i++) {
        if (distances[i].url ? !build_offers(distances[i].url) : needs_channel)
            continue;
        struct entry *entry = &entries[entry_count++];
        *entry = (struct entry){.test = test, .distance = &distances[i], .when_slow = when_slow};
        snprintf(entry->name, sizeof entry->name, "%s %s", name, distances[i].name);
        register_test(entry->name, run_scene, entry);
    }
}

int64_t number_of(ta_ctx *cx, ta_future(int64_t) future)
{
    int64_t number;
    if (ta_wait(cx, future, &number) != TA_OK)
        fail_msg("%s", ta_last_error(cx)->message);
    return number;
}

ta_ref(lab) lab_of(ta_ctx *cx, ta_future(ta_ref(lab)) future)
{
    ta_ref(lab) given;
    if (ta_wait(cx, future, &given) != TA_OK)
        fail_msg("%s", ta_last_error(cx)->message);
    assert_ok(ta_retain(cx, given));
    return given;
}
