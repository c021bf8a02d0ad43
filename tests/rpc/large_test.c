/*
 * Messages that are large enough to be decoded on the pool.
 */
#include "office.h"

#include <unistd.h>

/* Each takes 9 bytes in MessagePack. */
enum { ITEMS = 240000 };
#define FIRST INT64_C(5000000000)

/* Off the main thread, it holds its decoding up for as long as the gate is shut. */
typedef struct {
    int32_t number;
} latch;

static atomic_bool is_shut;
static atomic_bool is_held_up;
static atomic_int unpacked_elsewhere;

static const char *latch_pack(ta_space *space, const latch *value, int32_t *number)
{
    (void)space;
    *number = value->number;
    return NULL;
}

static const char *latch_unpack(ta_space *space, int32_t number, latch *value)
{
    (void)space;
    if (gettid() != getpid()) {
        for (int i = 0; is_shut && i < 10000; i++) {
            is_held_up = true;
            usleep(1000);
        }
        is_held_up = false;
        unpacked_elsewhere++;
    }
    value->number = number;
    return NULL;
}

TA_CUSTOM(latch, int32_t, latch_pack, latch_unpack);
TA_STRUCT(load, (latch, gate), (ta_list(int64_t), numbers));
TA_STRUCT(crew, (latch, gate), (ta_list(ta_ref(lab)), members), (ta_list(int64_t), numbers));

#define depot_METHODS                                                        \
    TA_ASK(load, echo, (load, given))                                        \
    TA_ASK(int64_t, sum, (ta_list(int64_t), numbers))                        \
    TA_ASK(load, make, (bool, has_gate))                                     \
    TA_STREAM(load, make_two)                                                \
    TA_ASK(int64_t, ask_one, (ta_ref(lab), helper), (ta_list(int64_t), all)) \
    TA_ASK(int64_t, ask_crew, (crew, given))                                 \
    TA_ASK(void, complain, (uint32_t, size))                                 \
    TA_ASK(void, pause, (uint32_t, ms))                                      \
    TA_ASK(int64_t, served)
TA_INTERFACE(depot);

static int64_t all_numbers[ITEMS];

static ta_list(int64_t) numbers(void)
{
    for (size_t i = all_numbers[0] ? ITEMS : 0; i < ITEMS; i++)
        all_numbers[i] = FIRST + (int64_t)i;
    return (ta_list(int64_t)){all_numbers, ITEMS};
}

#define SUM (ITEMS * FIRST + (int64_t)ITEMS * (ITEMS - 1) / 2)

typedef struct {
    int64_t served;
    bool has_paused;
} keeper;
TA_ACTOR(keeper, depot);

static int keeper_echo(keeper *self, ta_ctx *cx, ta_promise(load) reply, load given)
{
    self->served++;
    return ta_reply(cx, load, reply, given);
}

static int keeper_sum(keeper *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_list(int64_t) all)
{
    int64_t sum = 0;
    for (size_t i = 0; i < all.count; i++)
        sum += all.items[i];
    self->served++;
    return ta_reply(cx, int64_t, reply, sum);
}

static int keeper_make(keeper *self, ta_ctx *cx, ta_promise(load) reply, bool has_gate)
{
    (void)self;
    is_shut = has_gate;
    return ta_reply(cx, load, reply, (load){.numbers = numbers()});
}

TA_STEP_OK(push_second, keeper, void, (ta_sink(load), out))
{
    (void)self;
    int status = ta_push(cx, load, out, (load){{2}, numbers()});
    return status == TA_OK ? ta_end(cx, out) : status;
}

static int keeper_make_two(keeper *self, ta_ctx *cx, ta_sink(load) out)
{
    int status = ta_push(cx, load, out, (load){{1}, numbers()});
    return status == TA_OK ? ta_then(self, cx, ta_ready(cx, out), push_second, out) : status;
}

static int keeper_ask_one(keeper *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_ref(lab) helper,
                          ta_list(int64_t) all)
{
    (void)self;
    return ta_forward(cx, reply, lab_twice(cx, helper, (int64_t)all.count));
}

static int keeper_ask_crew(keeper *self, ta_ctx *cx, ta_promise(int64_t) reply, crew given)
{
    return keeper_ask_one(self, cx, reply, given.members.items[0], given.numbers);
}

static int keeper_complain(keeper *self, ta_ctx *cx, ta_promise(void) reply, uint32_t size)
{
    (void)self;
    char *text = memset(calloc(size + 1, 1), 'x', size);
    ta_error complaint = {TA_EFAILED, "depot.complaint", text};
    int status = ta_reject(cx, reply, &complaint);
    free(text);
    return status;
}

static int keeper_pause(keeper *self, ta_ctx *cx, ta_promise(void) reply, uint32_t ms)
{
    self->has_paused = !self->has_paused;
    return self->has_paused ? ta_defer(cx, ta_after(cx, ms)) : ta_done(cx, reply);
}

static int keeper_served(keeper *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    return ta_reply(cx, int64_t, reply, self->served);
}

static const char *const routes[] = {
    "tcp://127.0.0.1:0",
    "tcp://127.0.0.1:0|encoding=json",
    "tcp://127.0.0.1:0|dialect=plain",
    "tcp://127.0.0.1:0|dialect=plain&encoding=json",
    "http://127.0.0.1:0/|dialect=plain&encoding=json",
    "http://127.0.0.1:0/|transport=post",
    "http://127.0.0.1:0/|transport=post&encoding=json",
};

#define each_route(route) \
    for (const char *const *route = routes; (route) < routes + COUNT(routes); (route)++)

static char url[160];

/* The client shares loop 0 with the listener. */
static ta_ctx *begin(const char *route, uint32_t loop, ta_ref(depot) *far)
{
    ta_ctx *cx = open_runtime(&(ta_options){.threads = 2, .hog_ms = 60000});
    ta_ref(depot) own = ta_spawn_with(cx, keeper, NULL, &(ta_spawn_options){.loop = TA_LOOP(loop)});
    snprintf(url, sizeof url, "%s",
             listen_at(cx, route, own, &(ta_listen_options){.loop = TA_LOOP(0)}));
    *far = depot_connect(cx, url);
    numbers();
    return cx;
}

static void assert_load(ta_ctx *cx, ta_future(load) future, int32_t gate)
{
    load got;
    if (ta_wait(cx, future, &got) != TA_OK)
        fail_msg("%s: %s", url, ta_last_error(cx)->message);
    assert_int_equal(got.gate.number, gate);
    assert_int_equal(got.numbers.count, ITEMS);
    assert_true(memcmp(got.numbers.items, all_numbers, sizeof all_numbers) == 0);
}

TEST(others_are_served_while_a_call_is_decoded_and_its_own_caller_keeps_its_order)
{
    each_route(route)
    {
        ta_ref(depot) far;
        ta_ctx *cx = begin(*route, (uint32_t)(route - routes) % 2, &far);
        is_shut = true;
        ta_future(load) echoed = depot_echo(cx, far, (load){{5}, numbers()});
        poll_until(cx, is_held_up);

        /* Elsewhere the large call has left no credit for another. */
        bool is_plain = strstr(*route, "plain");
        ta_future(int64_t) after = is_plain ? depot_served(cx, far) : (ta_future(int64_t)){0};
        assert_int_equal(number_of(cx, depot_served(cx, depot_connect(cx, url))), 0);
        assert_true(is_held_up);
        is_shut = false;
        assert_load(cx, echoed, 5);
        assert_int_equal(number_of(cx, is_plain ? after : depot_served(cx, far)), 1);
        assert_ok(ta_close(cx));
    }
}

TEST(a_client_goes_on_while_an_answer_is_decoded)
{
    each_route(route)
    {
        ta_ref(depot) far;
        ta_ctx *cx = begin(*route, 0, &far);
        ta_future(load) made = depot_make(cx, far, true);
        poll_until(cx, is_held_up);
        assert_int_equal(number_of(cx, depot_served(cx, depot_connect(cx, url))), 0);
        assert_true(is_held_up);
        is_shut = false;
        assert_load(cx, made, 0);

        ta_stream(load) two = depot_make_two(cx, far);
        assert_load(cx, ta_next(cx, two), 1);
        assert_load(cx, ta_next(cx, two), 2);
        assert_int_equal(ta_wait(cx, ta_next(cx, two), NULL), TA_END);
        assert_fails(cx, ta_wait(cx, depot_complain(cx, far, 3 << 20), NULL), TA_EFAILED, "xxx");
        assert_ok(ta_close(cx));
    }
}

TEST(several_at_once_take_turns_and_a_wrong_one_fails_alone)
{
    ta_ref(depot) far;
    ta_ctx *cx = begin(routes[0], 1, &far);
    static const char *const options[] = {"", "?dialect=plain", "?dialect=plain&encoding=json"};
    static ta_value words[ITEMS];
    for (size_t i = 0; i < ITEMS; i++)
        words[i] = i < ITEMS - 1 ? ta_int(FIRST) : ta_string("many");
    ta_future(int64_t) sums[COUNT(options)];
    ta_future(ta_value) wrong[COUNT(options)];
    for (size_t i = 0; i < COUNT(options); i++) {
        far = depot_connect(cx, ta_fmt(cx, "%s%s", url, options[i]));
        wrong[i] = ta_ask_by_name(cx, ta_connect(cx, void, ta_fmt(cx, "%s%s", url, options[i])),
                                  "sum", ta_array((ta_value[]){ta_array(words, ITEMS)}, 1));
        sums[i] = depot_sum(cx, far, numbers());
    }
    for (size_t i = 0; i < COUNT(options); i++) {
        assert_int_equal(number_of(cx, sums[i]), SUM);
        assert_fails(cx, ta_wait(cx, wrong[i], NULL), TA_ETYPE, "[239999]");
    }
    assert_ok(ta_close(cx));
}

TEST(references_in_a_large_call_can_be_called)
{
    for (uint32_t i = 0; i < 4; i++) {
        lab_notes notes = {0};
        ta_ref(depot) far;
        ta_ctx *cx = begin(routes[i % 2], i / 2, &far);
        ta_ref(lab) ours = open_lab(cx, &notes, NULL);
        assert_int_equal(number_of(cx, depot_ask_one(cx, far, ours, numbers())), 2 * ITEMS);

        /* It is the second decoding that counts, and that one is on the pool too. */
        ta_ref(lab) both[] = {open_lab(cx, &notes, NULL), ours};
        unpacked_elsewhere = 0;
        assert_int_equal(number_of(cx, depot_ask_crew(cx, far, (crew){{0}, {both, 2}, numbers()})),
                         2 * ITEMS);
        assert_int_equal(unpacked_elsewhere, 2);
        assert_ok(ta_close(cx));
    }
}

TEST(a_number_in_a_large_call_must_have_been_handed_over)
{
    ta_ref(depot) far;
    ta_ctx *cx = begin(routes[2], 0, &far);
    static char padding[3 << 20];
    ta_value forged = ta_dict(&(ta_pair){ta_string("$actor"), ta_int(2)}, 1);
    const ta_pair fields[] = {{ta_string("members"), ta_array(&forged, 1)},
                              {ta_string("padding"), ta_binary(padding, sizeof padding)}};
    ta_value given = ta_dict(fields, COUNT(fields));
    assert_fails(cx, ta_wait(cx, ta_ask_by_name(cx, far, "ask_crew", ta_array(&given, 1)), NULL),
                 TA_ENOACTOR, "was not handed over");
    assert_ok(ta_close(cx));
}

TEST(a_stream_that_comes_as_a_large_list_is_read_to_its_end_or_dropped)
{
    static ta_value items[ITEMS];
    for (size_t i = 0; i < ITEMS; i++)
        items[i] = ta_int(FIRST + (int64_t)i);
    ta_value list = ta_array(items, ITEMS);
    for (uint32_t loop = 0; loop < 2; loop++) {
        lab_notes notes = {0};
        ta_ctx *cx = open_runtime(&(ta_options){.threads = 2, .hog_ms = 60000});
        ta_ref(lab) own = open_lab(cx, &notes, &(ta_spawn_options){.loop = TA_LOOP(loop)});
        ta_ref(lab) far = lab_connect(
            cx, listen_at(cx, routes[2 + loop], own, &(ta_listen_options){.loop = TA_LOOP(0)}));
        ta_value total;
        assert_ok(ta_wait(cx, ta_ask_by_name(cx, far, "total", ta_array(&list, 1)), &total));
        assert_int_equal(total.as.integer, SUM);

        ta_stream(int64_t) counted = lab_count(cx, far, 500000, false);
        for (int64_t n = 1; n <= 1000; n++)
            assert_int_equal(number_of(cx, ta_next(cx, counted)), n);
        assert_ok(ta_close(cx));
    }
}

TEST(a_runtime_can_close_while_the_pool_is_at_a_message)
{
    for (size_t i = 0; i < 4; i++) {
        ta_ref(depot) far;
        ta_ctx *cx = open_runtime(&(ta_options){.drain_ms = 50, .hog_ms = 60000});
        far = depot_connect(cx, listen_at(cx, routes[i], keeper_spawn(cx), NULL));
        is_shut = true;
        depot_echo(cx, far, (load){{5}, numbers()});
        poll_until(cx, is_held_up);
        ta_close(cx);
        is_shut = false;
        for (int k = 0; k < 20000 && !all_is_freed(); k++)
            usleep(1000);
        assert_true(all_is_freed());
    }
}

static atomic_bool may_end;

TA_TASK(block_the_pool, void)
{
    while (!may_end)
        usleep(1000);
    return TA_OK;
}

TEST(tasks_that_fill_the_pool_do_not_hold_a_message_up)
{
    ta_ctx *cx = open_runtime(&(ta_options){.pool_threads = 1, .hog_ms = 60000});
    ta_ref(depot) far = depot_connect(cx, listen_at(cx, routes[0], keeper_spawn(cx), NULL));
    ta_future(void) tasks[] = {ta_offload(cx, block_the_pool), ta_offload(cx, block_the_pool)};
    assert_int_equal(number_of(cx, depot_sum(ta_within(cx, 20000), far, numbers())), SUM);
    may_end = true;
    assert_done(cx, tasks[1]);
    assert_ok(ta_close(cx));
}

/* In the simulator. */

TEST(a_large_call_that_waits_in_a_mailbox_or_crosses_loops_is_not_copied)
{
    for (uint32_t loop = 0; loop < 2; loop++) {
        struct hosts hosts;
        ta_ctx *server = open_server(&hosts, (ta_limits){0});
        ta_ref(depot) own =
            ta_spawn_with(server, keeper, NULL, &(ta_spawn_options){.loop = TA_LOOP(loop)});
        open_client(&hosts, "tcp://server:1|dialect=plain", own.id, (ta_listen_options){0});
        ta_ctx *cx = hosts.cx;
        ta_ref(depot) far = depot_connect(cx, hosts.url);
        static const int64_t zeros[3 << 20];
        depot_pause(cx, far, 1000);
        let_pass(cx, 100);
        memory.peak_bytes = 0;
        assert_int_equal(number_of(cx, depot_sum(cx, far, (ta_list(int64_t)){zeros, COUNT(zeros)})),
                         0);
        assert_in_range(memory.peak_bytes, sizeof zeros, sizeof zeros * 3 / 2);
        close_hosts(&hosts);
    }
}

TEST(large_messages_survive_links_that_break_while_they_are_decoded)
{
    for (uint32_t seed = 1; seed <= 6; seed++) {
        ta_sim *sim = ta_sim_open(&(ta_sim_options){
            .seed = seed, .delay_us = 100, .jitter_us = seed * 100000, .drop_one_in = 100});
        const ta_options options = {.log = ignore_log, .heartbeat_ms = 2000, .resume_ms = 600000};
        ta_ctx *server = ta_sim_host(sim, "server", &options);
        ta_ctx *cx = ta_sim_host(sim, "client", &options);
        assert_ok(ta_listen(server, "tcp://server:1", keeper_spawn(server)));
        ta_ref(depot) far = depot_connect(cx, "tcp://server:1");
        for (int32_t round = 0; round < 2; round++)
            assert_load(cx, depot_echo(cx, far, (load){{round}, numbers()}), round);
        assert_int_equal(number_of(cx, depot_served(cx, far)), 2);
        ta_close(cx);
        ta_close(server);
        assert_ok(ta_sim_close(sim));
    }
}

TEST(the_output_for_a_text_of_escapes_grows_in_few_steps)
{
    struct hosts hosts;
    ta_ctx *server = open_server(&hosts, (ta_limits){0});
    open_client(&hosts, "tcp://server:1|dialect=plain&encoding=json", keeper_spawn(server).id,
                (ta_listen_options){0});
    ta_ref(void) far = ta_connect(hosts.cx, void, hosts.url);
    assert_done(hosts.cx, ta_ask_by_name(hosts.cx, far, "served", ta_nil()));
    static char breaks[4 << 20];
    ta_value text = ta_text(memset(breaks, '\n', sizeof breaks), sizeof breaks);
    size_t before = memory.allocations;
    ta_future(ta_value) asked = ta_ask_by_name(hosts.cx, far, "served", ta_array(&text, 1));
    assert_in_range(memory.allocations - before, 1, 30);
    assert_fails(hosts.cx, ta_wait(hosts.cx, asked, NULL), TA_ETYPE, "expected 0 arguments");
    close_hosts(&hosts);
}
