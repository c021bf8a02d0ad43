/*
 * Serving and calling an interface that was built at run time, as a binding would: with payloads.
 * The other side is a program that has the macros' header.
 */
#include "binding/cafe.h"
#include "support.h"

static struct cafe_tables built;
static const ta_ffi_behavior *behavior;

/* The user pointer of an actor. */
struct till {
    char arguments[1024];       /* of the last call */
    const char *answer;         /* for `total` to give */
    const char *answer_to_echo; /* NULL to give the argument back */
    ta_handle waiting;
    int status; /* of the last answer */
    int destroyed;
    int released;
    struct till *branch;
};

/* A stream that is being added up. */
struct sum {
    struct till *till;
    ta_handle reply;
    long total;
};

#define JSON(text) TA_JSON, text, strlen(text)

static int add_item(void *closure, ta_ctx *cx, const ta_error *error, const void *data, size_t size,
                    const ta_handle *handles)
{
    (void)size, (void)handles;
    struct sum *sum = closure;
    sum->total += strtol(data, NULL, 10);
    if (sum->total < 0)
        return ta_ffi_raise(cx, "cafe.negative", "the sum is below zero");
    if (ta_ffi_error_code(error) != TA_END)
        return ta_ffi_error_code(error);
    const char *text = ta_fmt(cx, "%ld", sum->total);
    return ta_ffi_reply(cx, sum->reply, JSON(text), NULL);
}

static void release_sum(void *closure)
{
    ((struct sum *)closure)->till->released++;
    free(closure);
}

static int add(struct till *till, ta_ctx *cx, ta_handle reply, ta_handle numbers)
{
    struct sum *sum = malloc(sizeof *sum);
    *sum = (struct sum){till, reply, 0};
    int status = ta_ffi_each(cx, numbers, reply, TA_JSON, add_item, sum, release_sum);
    if (status != TA_LATER)
        free(sum);
    return status;
}

static int count_to(ta_ctx *cx, ta_handle sink, long last)
{
    int status = TA_OK;
    for (long i = 1; status == TA_OK && i <= labs(last); i++) {
        const char *text = i == -last ? "\"many\"" : ta_fmt(cx, "%ld", i);
        status = ta_ffi_push(cx, sink, JSON(text), NULL);
    }
    return status;
}

static int serve(void *user, void *closure, ta_ctx *cx, ta_handle reply, const void *data,
                 size_t size, const ta_handle *handles)
{
    struct till *till = user;
    const char *inside = (const char *)data + 1; /* the list of arguments, without its brackets */
    snprintf(till->arguments, sizeof till->arguments, "%s", (const char *)data);
    switch ((const ta_method **)closure - built.methods) {
    case TOTAL:
        return till->status = ta_ffi_reply(cx, reply, JSON(till->answer), NULL);
    case ECHO:
        if (till->answer_to_echo)
            return ta_ffi_reply(cx, reply, JSON(till->answer_to_echo), NULL);
        return ta_ffi_reply(cx, reply, TA_JSON, inside, size - 2, handles);
    case RING:
        till->status =
            reply ? TA_EINVAL : ta_ffi_reply(cx, till->waiting, TA_JSON, inside, size - 2, NULL);
        return TA_OK;
    case AWAIT:
        till->waiting = reply;
        return TA_LATER;
    case REFUSE:
        return ta_ffi_fail(cx, reply, "cafe.closed", "100% shut");
    case COUNT_TO:
        return count_to(cx, reply, strtol(inside, NULL, 10));
    case ADD:
        return add(till, cx, reply, handles[0]);
    case BRANCH:
        return ta_ffi_reply(
            cx, reply, JSON("{\"$actor\": 0}"),
            (ta_handle[]){ta_ffi_spawn(cx, behavior, till->branch, TA_FFI_CHILD), 0});
    default:
        ta_raw_stop(cx, ta_raw_self(cx, built.admin));
        return ta_ffi_reply(cx, reply, TA_JSON, NULL, 0, NULL);
    }
}

static void destroy(void *user, ta_ctx *cx)
{
    (void)cx;
    ((struct till *)user)->destroyed++;
}

/* The handlers are given last first, to show that their order does not matter. */
static void declare_server(void)
{
    built = build_cafe();
    behavior = ta_schema_behavior(built.schema, "till", built.cafe, TA_JSON, destroy);
    ta_schema_also(built.schema, behavior, built.admin);
    for (size_t i = METHODS; i-- > 0;)
        ta_schema_handler(built.schema, behavior, built.methods[i], serve,
                          (void *)&built.methods[i]);
}

static ta_ctx *cx;
static struct till till;
static struct till branch;
static ta_handle actor;

/* Returns a reference over the native dialect. */
static ta_ref(cafe) open_cafe(void)
{
    declare_server();
    assert_ok(ta_schema_finish(built.schema));
    cx = open_runtime(NULL);
    branch = (struct till){.answer = "7"};
    till = (struct till){.answer = "42", .branch = &branch};
    actor = ta_ffi_spawn(cx, behavior, &till, 0);
    assert_ok(ta_ffi_listen(cx, "tcp://127.0.0.1:0", actor, "secret"));
    return ta_connect_with(cx, cafe, ta_listener_url(cx, 0),
                           &(ta_connect_options){.token = "secret"});
}

static void close_cafe(void)
{
    assert_ok(ta_close(cx));
    assert_int_equal(till.destroyed, 1);
    assert_ok(ta_schema_close(built.schema));
}

TEST(a_client_with_the_header_calls_a_server_without_it)
{
    ta_ref(cafe) remote = open_cafe();
    ta_ref(cafe) both[] = {remote, {actor}};
    for (size_t i = 0; i < COUNT(both); i++) {
        int64_t total;
        assert_ok(ta_wait(cx, cafe_total(cx, both[i], ta_list_of(line, {"tea", 2, cup_small}), 5),
                          &total));
        assert_int_equal(total, 42);
        assert_string_equal(till.arguments,
                            "[[{\"item\":\"tea\",\"quantity\":2,\"size\":\"small\"}],5]");

        ta_str text;
        ta_future(ta_str) later = cafe_await(cx, both[i]);
        assert_ok(cafe_ring(cx, both[i], "ready"));
        assert_ok(ta_wait(cx, later, &text));
        assert_string_equal(text, "ready");

        assert_fails(cx, ta_wait(cx, cafe_refuse(cx, both[i]), NULL), TA_EFAILED, "100% shut");
        assert_string_equal(ta_ffi_error_name(ta_last_error(cx)), "cafe.closed");

        int32_t item;
        ta_stream(int32_t) items = cafe_count(cx, both[i], 3);
        for (int32_t expected = 1; expected <= 3; expected++) {
            assert_ok(ta_wait(cx, ta_next(cx, items), &item));
            assert_int_equal(item, expected);
        }
        assert_int_equal(ta_wait(cx, ta_next(cx, items), &item), TA_END);
    }
    close_cafe();
}

TEST(every_kind_of_value_passes_through_a_handler)
{
    ta_ref(cafe) remote = open_cafe();
    line tea = {"tea", 2, cup_none};
    order part = {.note = "part", .who = {{"", ""}}};
    order given = {
        .till = {"ab"},
        .paid = ta_some(bool, true),
        .place = {{1, -2, 3}},
        .parts = {&part, 1},
        .tip = ta_some(int64_t, INT64_MIN),
        .labels = {(ta_str[]){"hot", "soon"}, 2},
        .by_size = {(prices_entry[]){{-1, 2.5}}, 1},
        .least = ta_case(narrow, one, {9}),
        .extra = ta_case(choice, all,
                         {.h = {1, 5},
                          .j = ta_int(4),
                          .l = UINT64_MAX,
                          .n = {"\xff", 1},
                          .o = ta_object_of(line, &tea)}),
        .who = {{"Ann", "Bob"}},
        .first = ta_some(line, tea),
        .note = "caf\xc3\xa9",
    };
    order got;
    assert_ok(ta_wait(cx, cafe_echo(cx, remote, given), &got));
    assert_true(ta_equal(order, &got, &given));

    given.courier = ta_some(ta_ref(void), {actor});
    given.from.items[1].id = ta_ffi_spawn(cx, behavior, &branch, 0);
    assert_ok(ta_wait(cx, cafe_echo(cx, remote, given), &got));
    assert_contains(till.arguments, "\"courier\":{\"$actor\":0},\"from\":[null,{\"$actor\":1}]");
    assert_true(ta_equal(order, &got, &given));
    close_cafe();
}

TEST(each_actor_has_its_own_pointer_which_is_destroyed_once)
{
    ta_ref(cafe) remote = open_cafe();
    ta_ref(cafe) child;
    int64_t total;
    assert_ok(ta_wait(cx, cafe_branch(cx, remote), &child));
    assert_ok(ta_wait(cx, cafe_total(cx, child, (ta_list(line)){0}, 1), &total));
    assert_int_equal(total, 7);
    assert_int_equal(ta_schema_close(built.schema), TA_EINVAL);
    assert_contains(ta_schema_error(built.schema)->message, "2 of its actors still run");
    assert_int_equal(till.destroyed + branch.destroyed, 0);

    assert_ok(ta_wait(cx, admin_shut(cx, ta_cast(admin, remote)), NULL));
    poll_until(cx, till.destroyed && branch.destroyed);
    close_cafe();
    assert_int_equal(branch.destroyed, 1);
}

TEST(a_step_reads_a_stream_and_is_released_however_it_ends)
{
    ta_ref(cafe) remote = open_cafe();
    int64_t total;
    assert_ok(ta_wait(cx, cafe_add(cx, remote, cafe_count(cx, remote, 100)), &total));
    assert_int_equal(total, 5050);
    assert_int_equal(till.released, 1);

    ta_sink(int32_t) sink;
    ta_future(int64_t) sum = cafe_add(cx, remote, ta_stream_open(cx, int32_t, &sink));
    assert_ok(ta_push(cx, int32_t, sink, -1));
    assert_fails(cx, ta_wait(cx, sum, NULL), TA_EFAILED, "the sum is below zero");
    assert_int_equal(till.released, 2);

    sum = cafe_add(cx, remote, ta_stream_open(cx, int32_t, &sink));
    assert_ok(ta_wait(cx, admin_shut(cx, ta_cast(admin, remote)), NULL));
    assert_int_equal(ta_wait(cx, sum, NULL), TA_ENOACTOR);
    assert_int_equal(till.released, 3);
    close_cafe();
}

TEST(an_answer_of_the_wrong_type_fails_both_sides)
{
    ta_ref(cafe) remote = open_cafe();
    till.answer = "\"lots\"";
    assert_fails(cx, ta_wait(cx, cafe_total(cx, remote, (ta_list(line)){0}, 1), NULL), TA_ETYPE,
                 "cafe.total: the reply: expected an integer, got the string \"lots\"");
    assert_string_equal(ta_last_error(cx)->name, ta_error_name(TA_ETYPE));
    assert_int_equal(till.status, TA_ETYPE);

    ta_stream(int32_t) items = cafe_count(cx, remote, -2);
    assert_ok(ta_wait(cx, ta_next(cx, items), NULL));
    assert_fails(cx, ta_wait(cx, ta_next(cx, items), NULL), TA_ETYPE,
                 "cafe.count: an item: expected an integer");

    assert_fails(cx, ta_ffi_wait(cx, actor, TA_JSON, NULL, NULL, NULL), TA_ESTALE,
                 "not that of a future");
    assert_fails(cx, ta_ffi_reply(cx, 0, JSON("1"), NULL), TA_ESTALE, "has been ended");
    assert_fails(cx, ta_ffi_push(cx, actor, JSON("1"), NULL), TA_ESTALE, "has been ended");
    assert_fails(
        cx,
        ta_wait(cx, cafe_total(cx, (ta_ref(cafe)){actor}, ta_list_of(line, {.item = "\xff"}), 1),
                NULL),
        TA_EFORMAT, "cafe.total: argument 1 (lines): [0].item");
    close_cafe();
}

TEST(another_loop_may_reply)
{
    ta_ref(cafe) remote = open_cafe();
    ta_ctx *other = ta_attach(cx);
    const char *const answers[] = {"\"done\"", "5"};
    for (size_t i = 0; i < COUNT(answers); i++) {
        till.waiting = 0;
        ta_future(ta_str) later = cafe_await(cx, remote);
        poll_until(cx, till.waiting);
        assert_ok(ta_ffi_reply(other, till.waiting, JSON(answers[i]), NULL));
        assert_ok(ta_poll(other, 0));
        ta_str text;
        assert_int_equal(ta_wait(cx, later, &text), i == 0 ? TA_OK : TA_ETYPE);
        assert_string_equal(text, i == 0 ? "done" : "");
    }
    assert_ok(ta_close(other));
    close_cafe();
}

/* Calling. */

static const ta_handle *got_handles;

/* Returns the result as JSON, or the error's message. */
static const char *outcome(ta_handle future)
{
    const void *data;
    size_t size;
    int status = ta_ffi_wait(cx, future, TA_JSON, &data, &size, &got_handles);
    assert_int_equal(strlen(data), size);
    return status == TA_OK ? data : ta_last_error(cx)->message;
}

static const char *ask(ta_handle to, size_t method, const char *arguments, const ta_handle *handles)
{
    ta_handle future;
    if (ta_ffi_call(cx, to, built.methods[method], JSON(arguments), handles, &future) == TA_OK)
        return outcome(future);
    assert_int_equal(future, 0);
    return ta_last_error(cx)->message;
}

TEST(a_client_calls_without_the_header)
{
    open_cafe();
    ta_handle remote = ta_ffi_connect(cx, built.reference, ta_listener_url(cx, 0), "secret");
    assert_string_equal(ask(remote, TOTAL, "{\"lines\": [{\"item\": \"tea\", \"n\": 2}]}", NULL),
                        "42");
    assert_string_equal(till.arguments,
                        "[[{\"item\":\"tea\",\"quantity\":2,\"size\":\"large\"}],3]");
    assert_string_equal(ask(remote, REFUSE, "", NULL), "100% shut");
    assert_string_equal(ask(remote, BRANCH, "[]", NULL), "{\"$actor\":0}");
    assert_int_equal(got_handles[1], 0);
    assert_string_equal(ask(got_handles[0], TOTAL, "[[]]", NULL), "7");

    ta_handle stream;
    assert_ok(
        ta_ffi_call(cx, remote, built.methods[COUNT_TO], TA_MSGPACK, "\x91\x04", 2, NULL, &stream));
    const void *data;
    size_t size;
    assert_ok(ta_ffi_wait(cx, ta_raw_next(cx, stream), TA_MSGPACK, &data, &size, NULL));
    assert_true(size == 1 && *(const char *)data == 1);
    assert_string_equal(ask(remote, ADD, "[{\"$stream\": 0}]", (ta_handle[]){stream, 0}), "9");

    ta_handle future;
    assert_ok(ta_ffi_call(ta_within(cx, 1), remote, built.methods[AWAIT], JSON(""), NULL, &future));
    assert_int_equal(ta_ffi_wait(cx, future, TA_JSON, NULL, NULL, NULL), TA_EDEADLINE);

    assert_ok(ta_ffi_call_by_name(cx, remote, TA_METHOD_ASK, "sum", JSON("[[], 1]"), &future));
    assert_string_equal(outcome(future), "42");
    assert_ok(ta_ffi_call_by_name(cx, remote, TA_METHOD_STREAM, "count", JSON("[1]"), &stream));
    assert_string_equal(outcome(ta_raw_next(cx, stream)), "1");
    assert_string_equal(ask(remote, SHUT, "", NULL), "null");
    close_cafe();
}

TEST(sharing_and_cycles_survive_a_payload)
{
    ta_ref(cafe) remote = open_cafe();
    const char *loop = "[{\"next\": {\"next\": {\"$ref\": \"@\"}, \"note\": \"inner\"}}]";
    till.answer_to_echo = "{\"next\": {\"next\": {\"$ref\": \"$.next\"}}}";
    assert_contains(ask(remote.id, ECHO, loop, NULL), "\"next\":{\"$ref\":\"$.next\"}");
    assert_contains(till.arguments, "\"next\":{\"$ref\":\"$[0].next\"}");
    close_cafe();
}

TEST(a_bad_call_is_refused_before_it_is_sent)
{
    ta_handle remote = open_cafe().id;
    ta_handle future;
    assert_contains(ask(remote, TOTAL, "[[{}]]", NULL), "cafe.total: argument 1 (lines): [0]");
    assert_contains(ask(remote, TOTAL, "[[", NULL), "cafe.total: ");
    assert_contains(ask(remote, ADD, "[[1]]", NULL), "expected {\"$stream\": n}");
    assert_contains(ask(remote, ADD, "[{\"$stream\": 0}]", NULL),
                    "there is no handles[0]; the payload has 0");
    assert_contains(ask(remote, ADD, "[{\"$stream\": 0}]", (ta_handle[]){actor, 0}),
                    "handles[0] is not a stream");
    const ta_method *method = built.methods[AWAIT];
    assert_fails(cx, ta_ffi_call(cx, remote, NULL, JSON(""), NULL, &future), TA_EINVAL, "`method`");
    assert_fails(cx, ta_ffi_call(cx, remote, method, JSON(""), NULL, NULL), TA_EINVAL, "`answer`");
    assert_fails(cx, ta_ffi_call(cx, remote, method, TA_JSON, NULL, 1, NULL, &future), TA_EINVAL,
                 "`data` is NULL");
    assert_fails(cx, ta_ffi_call(cx, remote, method, (ta_format)7, "", 0, NULL, &future), TA_EINVAL,
                 "`format`");
    assert_fails(cx, ta_ffi_call_by_name(cx, remote, (ta_method_kind)7, "a", JSON(""), &future),
                 TA_EINVAL, "`kind`");
    assert_fails(cx, ta_ffi_then(cx, 0, 0, TA_JSON, NULL, NULL, NULL), TA_EINVAL, "`step` is NULL");
    assert_int_equal(ta_ffi_then(cx, 0, 0, TA_JSON, add_item, NULL, release_sum), TA_ESTALE);
    assert_fails(cx, ta_ffi_listen(cx, NULL, actor, NULL), TA_EINVAL, "`url` is NULL");
    assert_int_equal(ta_ffi_call(NULL, remote, method, JSON(""), NULL, &future), TA_EINVAL);
    assert_int_equal(ta_ffi_connect(cx, built.string, "tcp://127.0.0.1:1", NULL), 0);
    assert_int_equal(ta_ffi_spawn(cx, behavior, &branch, 4), 0);
    assert_int_equal(ta_ffi_spawn(cx, NULL, &branch, 0), 0);
    assert_string_equal(till.arguments, "");
    close_cafe();
    assert_int_equal(branch.destroyed, 0);
}

TEST(an_unfinished_schema_cannot_be_used)
{
    declare_server();
    cx = open_runtime(NULL);
    assert_int_equal(ta_ffi_spawn(cx, behavior, NULL, 0), 0);
    assert_string_equal(ta_last_error(cx)->message,
                        "the behavior till is of a schema that is not finished");
    assert_string_equal(ask(0, TOTAL, "[[]]", NULL), "cafe.total: its schema is not finished");
    assert_int_equal(ta_ffi_connect(cx, built.reference, "tcp://127.0.0.1:1", NULL), 0);
    assert_contains(ta_last_error(cx)->message, "not finished");
    ta_handle topic = ta_raw_topic_open(cx, built.string, TA_SLOW_FAILS, 1);
    assert_fails(cx, ta_ffi_push(cx, topic, JSON("\"a\""), NULL), TA_EINVAL, "not finished");
    assert_ok(ta_close(cx));
    assert_ok(ta_schema_close(built.schema));
}

static int note_outcome(void *closure, ta_ctx *given, const ta_error *error, const void *data,
                        size_t size, const ta_handle *handles)
{
    (void)given, (void)size, (void)handles;
    snprintf(((struct till *)closure)->arguments, sizeof till.arguments, "%s",
             error ? ta_ffi_error_message(error) : (const char *)data);
    return TA_OK;
}

static void note_release(void *closure)
{
    ((struct till *)closure)->released++;
}

TEST(a_step_outside_an_actor_runs_or_is_released_at_the_close)
{
    ta_ref(cafe) remote = open_cafe();
    ta_handle futures[] = {cafe_total(cx, remote, (ta_list(line)){0}, 1).id,
                           cafe_refuse(cx, remote).id, ta_raw_after(cx, 3600000)};
    const char *const outcomes[] = {"42", "100% shut"};
    for (int i = 0; i < 3; i++) {
        assert_int_equal(
            ta_ffi_then(cx, futures[i], 0, TA_JSON, note_outcome, &branch, note_release), TA_LATER);
        poll_until(cx, i == 2 || branch.released > i);
        assert_string_equal(branch.arguments, outcomes[i > 0]);
    }
    close_cafe();
    assert_int_equal(branch.released, 3);
}

TEST(a_value_that_cannot_be_encoded_is_a_steps_last_run)
{
    open_cafe();
    for (int is_each = 0; is_each < 2; is_each++) {
        ta_sink(ta_str) sink;
        ta_stream(ta_str) stream = ta_stream_open(cx, ta_str, &sink);
        assert_ok(ta_push(cx, ta_str, sink, "\xff"));
        assert_ok(ta_push(cx, ta_str, sink, "unread"));
        ta_handle source = is_each ? stream.id : ta_next(cx, stream).id;
        assert_int_equal((is_each ? ta_ffi_each : ta_ffi_then)(cx, source, 0, TA_JSON, note_outcome,
                                                               &branch, note_release),
                         TA_LATER);
        poll_until(cx, branch.released > is_each && (!is_each || !ta_awaited(cx, sink)));
        assert_contains(branch.arguments, "UTF-8");
    }
    close_cafe();
    assert_int_equal(branch.released, 2);
}

TEST(a_topic_takes_payloads)
{
    open_cafe();
    ta_handle topic = ta_raw_topic_open(cx, built.string, TA_SLOW_FAILS, 4);
    ta_handle sink;
    ta_handle stream = ta_raw_stream_open(cx, built.string, &sink);
    assert_int_equal(ta_raw_subscribe(cx, topic, sink), TA_LATER);
    assert_fails(cx, ta_ffi_push(cx, topic, JSON("1"), NULL), TA_ETYPE, "expected a string");
    assert_ok(ta_ffi_push(cx, topic, JSON("\"news\""), NULL));
    assert_string_equal(outcome(ta_raw_next(cx, stream)), "\"news\"");
    close_cafe();
}

static int give_closure(void *user, void *closure, ta_ctx *given, ta_handle reply, const void *data,
                        size_t size, const ta_handle *handles)
{
    (void)user, (void)data, (void)size, (void)handles;
    return ta_ffi_reply(given, reply, JSON((const char *)closure), NULL);
}

TEST(a_behavior_has_room_for_256_methods)
{
    static char texts[257][24];
    for (size_t count = 256; count <= 257; count++) {
        ta_schema *s = ta_schema_open();
        const ta_interface *interface = NULL;
        for (size_t i = 0; i < count; i++) {
            snprintf(texts[i], sizeof texts[i], "%zu", i);
            if (i % 60 == 0)
                interface = ta_schema_interface(s, texts[i]);
            if (i == 0)
                behavior = ta_schema_behavior(s, "wide", interface, TA_MSGPACK, NULL);
            else if (i % 60 == 0)
                ta_schema_also(s, behavior, interface);
            const ta_method *method = ta_schema_method(s, interface, TA_METHOD_ASK, texts[i], NULL,
                                                       ta_schema_builtin(s, "int32"), 0);
            ta_schema_handler(s, behavior, method, give_closure, texts[i]);
        }
        assert_int_equal(ta_schema_finish(s), count == 256 ? TA_OK : TA_ELIMIT);
        cx = open_runtime(NULL);
        actor = ta_ffi_spawn(cx, behavior, NULL, 0);
        assert_int_equal(actor != 0, count == 256);
        for (size_t i = 0; actor && i < count; i++) {
            ta_handle future;
            assert_ok(ta_ffi_call_by_name(cx, actor, TA_METHOD_ASK, texts[i], JSON(""), &future));
            assert_string_equal(outcome(future), texts[i]);
        }
        assert_ok(ta_close(cx));
        assert_ok(ta_schema_close(s));
    }
}

/* Returns whether all went well. */
static bool build_serve_and_call(void)
{
    declare_server();
    int status = ta_schema_finish(built.schema);
    assert_true(status == TA_OK || status == TA_ENOMEM);
    cx = status == TA_OK ? ta_open(&(ta_options){.log = ignore_log}) : NULL;
    till = (struct till){0};
    actor = ta_ffi_spawn(cx, behavior, &till, 0);
    ta_handle stream = 0;
    bool is_well =
        actor &&
        strstr(ask(actor, ECHO, "[{\"courier\": {\"$actor\": 0}}]", (ta_handle[]){actor, 0}),
               "\"note\":\"none\"") &&
        ta_ffi_call(cx, actor, built.methods[COUNT_TO], JSON("[3]"), NULL, &stream) == TA_OK &&
        strcmp(ask(actor, ADD, "[{\"$stream\": 0}]", (ta_handle[]){stream, 0}), "6") == 0;
    ta_close(cx);
    assert_int_equal(till.destroyed, actor != 0);
    assert_ok(ta_schema_close(built.schema));
    return is_well;
}

TEST(each_allocation_may_fail)
{
    size_t before = memory.allocations;
    assert_true(build_serve_and_call());
    size_t count = memory.allocations - before;
    size_t failures = 0;
    for (size_t i = 1; i <= count; i++) {
        memory.fail_at = memory.allocations + i;
        failures += !build_serve_and_call();
        assert_true(all_is_freed());
    }
    memory.fail_at = 0;
    assert_true(failures > count / 2);
}
