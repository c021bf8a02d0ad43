/*
 * Metadata: where it arrives, where it does not, and what bounds it.
 */
#include "office.h"

static struct office office;

static ta_ctx *tenant(ta_ctx *cx)
{
    return ta_with_metadata(cx, "Tenant", "Åsa & Co: 100%");
}

#define TENANT "- tenant=Åsa & Co: 100%"

static void check_each_place(const struct layout *layout)
{
    ta_ctx *cx = open_usual_office(&office, layout);
    for (look place = look_in_handler; place <= look_in_next; place++) {
        ta_future(ta_str) with = desk_report(tenant(cx), office.desk, place);
        ta_future(ta_str) without = desk_report(cx, office.desk, place);
        assert_text(cx, with, TENANT);
        assert_text(cx, without, "-");
    }
    assert_text(cx, desk_report(tenant(cx), office.desk, look_added_for_next),
                "- via=desk tenant=Åsa & Co: 100%");
    assert_ok(desk_note(tenant(cx), office.desk, look_after_timer));
    assert_done(cx, desk_report(tenant(cx), office.desk, look_told_to_next));
    assert_done(cx, ta_after(cx, 100));
    assert_string_equal(office.notes.text, TENANT ";" TENANT ";");

    ta_ctx *several = ta_with_metadata(ta_with_metadata(cx, "a", "old"), "traceparent", "00-1");
    several = ta_with_metadata(ta_with_metadata(several, "none", NULL), "empty", "");
    assert_text(cx,
                desk_report(ta_with_metadata(several, "A", "new"), office.desk, look_in_handler),
                "- traceparent=00-1 empty= a=new");
    close_office(&office);
}

TEST(metadata_reaches_each_place_at_each_distance)
{
    each_layout(layout, native_layouts) check_each_place(layout);
    each_layout(layout, other_layouts) check_each_place(layout);
    assert_string_equal(logged, "");
}

/* Gives the client's reference to a front on a third host: a desk before the office's, or a relay.
 */
static ta_ref(desk) open_front(ta_ctx **front, bool is_relay, const ta_listen_options *options)
{
    *front = ta_sim_host(office.hosts.sim, "front", &(ta_options){.threads = 2, .log = keep_log});
    ta_ref(desk) far = desk_connect(*front, office.hosts.url);
    ta_ref(desk) published = is_relay ? far : open_desk(*front, &office.notes, far, TA_LOOP(1));
    return desk_connect(office.hosts.cx, listen_at(*front, "tcp://front:1", published, options));
}

TEST(a_third_peer_gets_only_what_the_handler_sets)
{
    ta_ctx *cx = open_usual_office(&office, &native_layouts[0]);
    ta_ctx *front;
    ta_ref(desk) to = open_front(&front, false, NULL);
    assert_text(cx, desk_report(tenant(cx), to, look_in_next), "-");
    assert_text(cx, desk_report(tenant(cx), to, look_added_for_next), "- via=desk");
    assert_text(cx, desk_report(ta_with_metadata(tenant(cx), "b", "2"), to, look_passed_to_next),
                TENANT);
    assert_text(cx, desk_report(cx, to, look_passed_to_next), "-");
    ta_close(front);
    close_office(&office);
}

TEST(a_relay_passes_metadata_on_only_if_it_is_told_to)
{
    for (int passes = 0; passes < 2; passes++) {
        ta_ctx *cx = open_usual_office(&office, &native_layouts[0]);
        ta_ctx *front;
        ta_ref(desk) to = open_front(&front, true, &(ta_listen_options){.pass_metadata = passes});
        for (int round = 0; round < 2; round++)
            assert_text(cx, desk_report(tenant(cx), to, look_in_handler), passes ? TENANT : "-");
        ta_close(front);
        close_office(&office);
    }
}

static int need_tenant(void *user, ta_ctx *cx, const ta_call *call)
{
    (void)user;
    (void)call;
    return ta_metadata(cx, "TENANT") ? TA_OK : ta_raise(cx, "desk.tenant", "name a tenant");
}

TEST(an_interceptor_reads_metadata)
{
    const struct layout layouts[] = {native_layouts[0], other_layouts[2]};
    each_layout(layout, layouts)
    {
        ta_ctx *cx = open_office(&office, layout, (ta_limits){0},
                                 (ta_listen_options){.intercept = need_tenant});
        assert_text(cx, desk_report(tenant(cx), office.desk, look_in_handler), TENANT);
        assert_fails(cx, ta_wait(cx, desk_report(cx, office.desk, look_in_handler), NULL),
                     TA_EFAILED, "name a tenant");
        close_office(&office);
    }
}

TEST(a_call_that_fails_leaves_its_metadata_to_no_other)
{
    ta_ctx *cx = open_usual_office(&office, &other_layouts[2]);
    assert_text(cx, desk_report(cx, office.desk, look_in_handler), "-");
    assert_int_equal(ta_wait(cx, desk_login(tenant(cx), office.desk, "\xff"), NULL), TA_EFORMAT);
    assert_text(cx, desk_report(cx, office.desk, look_in_handler), "-");
    close_office(&office);
}

TEST(a_plain_socket_takes_the_call_without_it_and_the_log_says_so)
{
    ta_ctx *cx = open_usual_office(&office, &(struct layout){"tcp://server:1|dialect=plain", 0});
    assert_text(cx, desk_report(tenant(cx), office.desk, look_in_handler), "-");
    assert_text(cx, desk_report(tenant(cx), office.desk, look_in_handler), "-");
    assert_contains(logged, "takes no metadata");
    assert_null(strstr(strchr(logged, '\n'), "takes no metadata"));
    close_office(&office);
}

static int status_with(ta_ctx *given)
{
    return ta_wait(office.hosts.cx, desk_report(given, office.desk, look_in_handler), NULL);
}

static const char *long_value(size_t size)
{
    static char value[16384];
    memset(value, 'v', size);
    value[size] = '\0';
    return value;
}

TEST(a_bad_entry_fails_its_call_by_name)
{
    static const char *const entries[][2] = {{"", "v"},       {"a b", "v"}, {"é", "v"},
                                             {"k", "a\r\nb"}, {"k", " v"},  {"k", "v "},
                                             {"k", "\xff"},   {NULL, "v"}};
    ta_ctx *cx = open_usual_office(&office, &other_layouts[2]);
    for (size_t i = 0; i < COUNT(entries); i++)
        assert_fails(cx, status_with(ta_with_metadata(cx, entries[i][0], entries[i][1])), TA_EINVAL,
                     "metadata \"");
    assert_ok(status_with(ta_with_metadata(cx, long_value(64), "v")));
    assert_int_equal(status_with(ta_with_metadata(cx, long_value(65), "v")), TA_EINVAL);
    close_office(&office);
}

TEST(metadata_is_held_to_the_limits_of_both_sides)
{
    ta_ctx *cx = open_usual_office(&office, &native_layouts[0]);
    assert_ok(status_with(ta_with_metadata(cx, "k", long_value(8192 - 3))));
    assert_fails(cx, status_with(ta_with_metadata(cx, "k", long_value(8192 - 2))), TA_ELIMIT,
                 "(limit max_metadata_bytes)");
    for (int count = 64; count <= 65; count++) {
        ta_ctx *many = cx;
        for (int i = 0; i < count; i++)
            many = ta_with_metadata(many, ta_fmt(cx, "k%d", i), "v");
        assert_int_equal(status_with(many), count == 64 ? TA_OK : TA_ELIMIT);
    }
    close_office(&office);

    cx = open_office(&office, &native_layouts[0], (ta_limits){.max_metadata_bytes = 100},
                     (ta_listen_options){0});
    assert_fails(cx, status_with(ta_with_metadata(cx, "k", long_value(98))), TA_ELIMIT,
                 "the peer's limit max_metadata_bytes");
    assert_ok(status_with(ta_with_metadata(cx, "k", long_value(97))));
    close_office(&office);
}

TEST(metadata_counts_against_the_queues_that_it_waits_in)
{
    const struct layout layouts[] = {other_layouts[0], other_layouts[1], native_layouts[0],
                                     native_layouts[1]};
    each_layout(layout, layouts)
    {
        ta_ctx *cx = open_usual_office(&office, layout);
        assert_ok(desk_stall(cx, office.desk, 1000));
        memory.peak_bytes = memory.live_bytes;
        size_t before = memory.live_bytes;
        size_t sent = 0;
        for (int round = 0; round < 40; round++) {
            while (desk_note(ta_with_metadata(cx, "k", long_value(8000 + sent % 2)), office.desk,
                             look_in_handler) == TA_OK)
                sent++;
            assert_done(cx, ta_after(cx, 5));
        }
        assert_in_range(sent, 128, 256);
        assert_in_range(memory.peak_bytes - before, 0, 3 << 20);
        assert_done(cx, ta_after(cx, 2000));
        assert_int_equal(office.notes.count, sent);
        close_office(&office);
    }
}
