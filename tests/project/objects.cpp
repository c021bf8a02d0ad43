/*
 * C++ objects and exceptions in every place where the library keeps a state or runs users' code.
 * test_cxx.py builds and runs this. It prints nothing unless a check fails.
 */
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <tellask/spore.h>
#include <tellask/tellask.h>
#include <vector>

static ta_ctx *loop;

#define CHECK(holds)                                                                            \
    ((holds) ? void()                                                                           \
             : (std::fprintf(stderr, "line %d: %s\nlast error: %s\nlog:\n%s", __LINE__, #holds, \
                             loop ? ta_last_error(loop)->message : "", logged.c_str()),         \
                std::abort()))

static std::mutex log_lock;
static std::string logged;

static bool has(const std::string &text, const char *part)
{
    return text.find(part) != std::string::npos;
}

/* Throws the first time that a place is reached after `armed` has named it. */
static std::atomic<const char *> armed{""};

static void reach(const char *place TA_UNUSED_)
{
#ifdef __cpp_exceptions
    if (std::string(armed) == place && *armed.exchange(""))
        throw std::runtime_error(std::string("secret of ") + place);
#endif
}

static void open_loop(uint32_t threads = 1)
{
    ta_options options = {};
    options.threads = threads;
    options.log = [](void *, const char *line) {
        reach("log");
        std::lock_guard<std::mutex> hold(log_lock);
        logged += std::string(line) + "\n";
    };
    options.on_undelivered = [](void *, const char *, const ta_error *) { reach("undelivered"); };
    logged.clear();
    loop = ta_open(&options);
}

/* Counts the living, and knows if it has been moved as bytes. */
struct tracer {
    static inline std::atomic<int> alive{0};
    static inline std::atomic<int> throws_in{0};
    const tracer *const home = this;

    tracer()
    {
        reach("constructor");
        if (--throws_in == 0) {
            armed = "copy";
            reach("copy");
        }
        alive++;
    }
    tracer(const tracer &) : tracer()
    {
    }
    ~tracer()
    {
        CHECK(home == this);
        alive--;
    }
};

static void close_loop()
{
    ta_close(loop);
    loop = nullptr;
    CHECK(tracer::alive == 0);
    CHECK(!*armed);
}

/* Types. */

enum class mood : uint8_t { calm = 1, wild = 250 };
enum class span : int64_t { before = -1, after = 1 };
struct weather {
    mood now = mood::wild;
    const span *spans = nullptr;
    short count = 0;
};
TA_EXISTING_ENUM(mood, mood::calm, mood::wild);
TA_EXISTING_ENUM(span, span::before, span::after);
TA_EXISTING(weather, (mood, now), (ta_list(span), spans, TA_COUNTED_BY(count)));

struct ticket {
    int number;
};

static const char *pack_ticket(ta_space *, const ticket *value, int *number)
{
    reach("pack");
    *number = value->number;
    return nullptr;
}

static const char *unpack_ticket(ta_space *, int number, ticket *value)
{
    reach("unpack");
    value->number = number;
    return nullptr;
}

TA_CUSTOM(ticket, int, pack_ticket, unpack_ticket);

/* Actors. */

#define diary_METHODS                   \
    TA_ASK(ta_str, add, (ta_str, word)) \
    TA_ASK(int, later)                  \
    TA_ASK(int, work)                   \
    TA_ASK(int, punch, (ticket, one))   \
    TA_TELL(quit)                       \
    TA_STREAM(ta_value, search, (ta_spore, spore))
TA_INTERFACE(diary);

struct alignas(128) writer {
    tracer trace;
    std::string text = "dear";
    std::list<int> numbers{1, 2};
    int record = 7;
};
TA_ACTOR(writer, diary, TA_ON_START(writer_start), TA_ON_STOP(writer_stop));

static int writer_start(writer *self, ta_ctx *)
{
    CHECK(self->trace.home == &self->trace && (uintptr_t)self % 128 == 0);
    reach("start");
    return TA_OK;
}

static void writer_stop(writer *self, ta_ctx *)
{
    CHECK(self->numbers.back() == 2);
    reach("stop");
}

static int writer_add(writer *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str word)
{
    reach("handler");
    if (std::string(word) == "crash")
        return ta_crash(cx, "diary.torn", "torn");
    return ta_reply(cx, ta_str, reply, (self->text += word).c_str());
}

TA_STEP_OK(writer_woke, writer, void, (ta_promise(int), reply))
{
    reach("step");
    return ta_reply(cx, int, reply, 1);
}

static int writer_later(writer *self, ta_ctx *cx, ta_promise(int) reply)
{
    return ta_then(self, cx, ta_after(cx, 0), writer_woke, reply);
}

TA_TASK(compute, int)
{
    reach("task");
    return TA_OK;
}

static int writer_work(writer *, ta_ctx *cx, ta_promise(int) reply)
{
    return ta_forward(cx, reply, ta_offload(cx, compute));
}

static int writer_punch(writer *, ta_ctx *cx, ta_promise(int) reply, ticket one)
{
    return ta_reply(cx, int, reply, one.number);
}

static int writer_quit(writer *, ta_ctx *cx)
{
#ifdef __cpp_exceptions
    (void)cx;
    throw 42;
#else
    return ta_stop(cx, ta_self(cx, diary));
#endif
}

TA_RECORDS(writer_records, writer, int)
{
    reach("records");
    return *at == 0 ? &self->record : nullptr;
}

static int writer_search(writer *self, ta_ctx *cx, ta_sink(ta_value) out, ta_spore spore)
{
    static const ta_spore_function functions[] = {
        {"host", [](ta_spore_job *, ta_list(ta_value), ta_value *) { return reach("host"), 0; }},
        {}};
    static const ta_spore_native natives[] = {
        {"native", 0, nullptr,
         [](ta_spore_job *job) { return reach("native"), ta_spore_emit(job, ta_int(7)); }, nullptr},
        {}};
    ta_spore_options options = {};
    options.functions = functions;
    options.natives = natives;
    options.max_record_ms = 100000;
    return ta_spore_run(self, cx, out, spore, &options, writer_records);
}

#define gauge_METHODS TA_ASK(int, read)
TA_INTERFACE(gauge);

#define GAUGE(name, value)                                                \
    TA_ACTOR(name, gauge);                                                \
    static int name##_read(name *self, ta_ctx *cx, ta_promise(int) reply) \
    {                                                                     \
        return ta_reply(cx, int, reply, value);                           \
    }                                                                     \
    static_assert(true)

struct preset {
    int level = 41;
};
GAUGE(preset, ++self->level);

/* Its copy constructor is declared, but would not compile. */
struct owner {
    tracer trace;
    std::vector<std::unique_ptr<int>> all;
};
GAUGE(owner, (self->all.push_back(nullptr), (int)self->all.size()));

struct locked {
    std::mutex lock;
    std::unique_ptr<int> level = std::make_unique<int>(5);
};
GAUGE(locked, *self->level);

struct configured {
    explicit configured(int given) : level(given)
    {
    }
    int level;
};
GAUGE(configured, self->level);

struct constant {
    const int level;
};
GAUGE(constant, self->level);

/* Helpers. */

static std::string add(ta_ref(diary) to, const char *word)
{
    ta_str text;
    return ta_wait(loop, diary_add(loop, to, word), &text) == TA_OK ? text
                                                                    : ta_last_error(loop)->name;
}

static int read(ta_ref(gauge) from)
{
    int level;
    return ta_wait(loop, gauge_read(loop, from), &level) == TA_OK ? level : -1;
}

static ta_spawn_options restarting()
{
    ta_spawn_options options = {};
    options.restart = TA_RESTART_ONE;
    options.max_restarts = 100;
    options.backoff_ms = options.max_backoff_ms = 1;
    return options;
}

/* State. */

static void state_is_constructed_copied_and_destroyed()
{
    open_loop(2);
    CHECK(add(writer_spawn(loop), " diary") == "dear diary");
    CHECK(add(ta_spawn(loop, writer, NULL), " diary") == "dear diary");
    std::string first(100, 'x');
    ta_spawn_options options = restarting();
    options.group = 4;
    ta_ref(diary) group;
    {
        writer given;
        given.text = first;
        group = ta_spawn_with(loop, writer, &given, &options);
        given.text = "changed";
    }
    for (const char *word : {"a", "crash", "b"})
        for (int i = 0; i < 4; i++)
            CHECK(add(group, word) == (*word == 'c' ? "diary.torn" : first + word));
    close_loop();
}

static void any_class_can_be_a_state()
{
    open_loop(2);
    ta_spawn_options options = restarting();
    const configured nine(9);
    const configured *none = nullptr;
    CHECK(read(preset_spawn(loop)) == 42);
    CHECK(read(ta_spawn_with(loop, owner, nullptr, &options)) == 1);
    CHECK(read(ta_spawn(loop, owner, NULL)) == 1);
    CHECK(read(ta_spawn(loop, locked, NULL)) == 5);
    CHECK(read(ta_spawn(loop, constant, NULL)) == 0);
    CHECK(read(ta_spawn(loop, configured, &nine)) == 9);
    CHECK(ta_spawn(loop, configured, none).id == 0);
    CHECK(has(ta_last_error(loop)->message, "configured: its state has no default constructor"));
    close_loop();
}

static void a_stop_destroys_the_state_and_its_first_copy()
{
    open_loop();
    ta_spawn_options options = restarting();
    ta_ref(diary) one = ta_spawn_with(loop, writer, std::make_unique<writer>().get(), &options);
    CHECK(add(one, "") == "dear" && tracer::alive == 2);
    ta_future(void) gone = ta_watch(loop, one);
    ta_stop(loop, one);
    CHECK(ta_wait(loop, gone, NULL) == TA_OK && tracer::alive == 0);

    /* This one is closed while it waits for its restart. */
    options.backoff_ms = options.max_backoff_ms = 100000;
    CHECK(add(ta_spawn_with(loop, writer, NULL, &options), "crash") == "diary.torn");
    close_loop();
}

static void each_allocation_of_a_spawn_may_fail()
{
    static std::atomic<int> left;
    ta_allocator failing = {
        [](void *, size_t size) { return --left == 0 ? nullptr : std::malloc(size); },
        [](void *, void *block) { std::free(block); }, nullptr};
    ta_set_allocator(&failing);
    ta_spawn_options options = restarting();
    options.group = 2;
    for (int i = 1, has_failed = 1; has_failed; i++) {
        open_loop();
        left = i;
        ta_ref(diary) group =
            ta_spawn_with(loop, writer, std::make_unique<writer>().get(), &options);
        has_failed = left.exchange(0) <= 0;
        CHECK(group.id || ta_last_error(loop)->code == TA_ENOMEM);
        close_loop();
    }
    ta_set_allocator(nullptr);
}

static void scoped_enums_travel()
{
    ta_codec_options options = {};
    options.format = TA_JSON;
    ta_codec *json = ta_codec_open(&options);
    const span both[] = {span::after, span::before};
    weather sent = {mood::wild, both, 2};
    weather got;
    ta_bytes text;
    CHECK(ta_encode(json, weather, &sent, &text) == TA_OK);
    CHECK(std::string((const char *)text.data) == R"({"now":"wild","spans":["after","before"]})");
    CHECK(ta_decode(json, weather, text, &got) == TA_OK);
    CHECK(got.now == mood::wild && got.count == 2 && got.spans[1] == span::before);
    ta_codec_close(json);
}

#ifdef __cpp_exceptions

/* The call has failed without the exception's text, which only the log has. */
static bool threw(int status, const char *place)
{
    const ta_error *error = ta_last_error(loop);
    return status == TA_EFAILED && std::string(error->name) == "tellask.exception" &&
           !has(error->message, "secret") &&
           has(logged, ("secret of " + std::string(place)).c_str());
}

static int search(ta_ref(diary) in, const char *source, const char *name)
{
    ta_stream(ta_value) found = diary_search(loop, in, ta_spore{source, ta_nil(), name});
    ta_value first;
    int status = ta_wait(loop, ta_next(loop, found), &first);
    if (status == TA_OK)
        ta_cancel(loop, found);
    return status;
}

static void an_exception_crashes_the_actor_and_it_restarts()
{
    static const struct {
        const char *place;
        int (*call)(ta_ref(diary) to);
    } cases[] = {
        {"handler", [](auto to) { return ta_wait(loop, diary_add(loop, to, ""), NULL); }},
        {"step", [](auto to) { return ta_wait(loop, diary_later(loop, to), NULL); }},
        {"records", [](auto to) { return search(to, "emit(...)", ""); }},
        {"records", [](auto to) { return search(to, "", "native"); }},
        {"host", [](auto to) { return search(to, "pcall(host) emit(1)", ""); }},
        {"native", [](auto to) { return search(to, "", "native"); }},
    };
    for (const auto &each : cases) {
        open_loop();
        ta_spawn_options options = restarting();
        ta_listen(loop, "inproc://diary", ta_spawn_with(loop, writer, NULL, &options));
        ta_ref(diary) far = diary_connect(loop, "inproc://diary");
        CHECK(each.call(far) == TA_OK && add(far, "!") == "dear!");
        armed = each.place;
        int status = each.call(far);
        CHECK(status == TA_EFAILED && has(logged, "the actor writer crashed: tellask.exception"));
        CHECK(threw(status, each.place));
        CHECK(add(far, "?") == "dear?");
        close_loop();
    }
}

static void a_watcher_learns_what_was_thrown()
{
    open_loop();
    armed = "start";
    CHECK(ta_wait(loop, ta_watch(loop, writer_spawn(loop)), NULL) == TA_EFAILED);
    CHECK(has(ta_last_error(loop)->message, "writer_start threw an exception: secret of start"));

    ta_ref(diary) one = writer_spawn(loop);
    armed = "stop";
    diary_quit(loop, one);
    CHECK(ta_wait(loop, ta_watch(loop, one), NULL) == TA_EFAILED);
    CHECK(has(ta_last_error(loop)->message, "writer_quit threw an exception: an exception that"));
    CHECK(has(logged, "writer_stop threw an exception: secret of stop") && tracer::alive == 0);
    close_loop();
}

static void a_constructor_may_throw()
{
    ta_spawn_options options = restarting();
    options.group = 2;
    for (int nth = 1; nth <= 4; nth++) {
        open_loop();
        auto given = std::make_unique<writer>();
        tracer::throws_in = nth;
        CHECK(ta_spawn_with(loop, writer, given.get(), &options).id == 0);
        CHECK(threw(TA_EFAILED, "copy") && has(ta_last_error(loop)->message, "writer: its"));
        given.reset();
        close_loop();
    }

    /* At a restart that is one more crash. */
    open_loop();
    options.group = 0;
    ta_ref(diary) one = ta_spawn_with(loop, writer, NULL, &options);
    armed = "constructor";
    CHECK(add(one, "crash") == "diary.torn" && add(one, "!") == "dear!");
    CHECK(has(logged, "secret of constructor"));

    options.max_restarts = 1;
    one = ta_spawn_with(loop, writer, NULL, &options);
    ta_future(void) gone = ta_watch(loop, one);
    armed = "constructor";
    CHECK(add(one, "crash") == "diary.torn" && threw(ta_wait(loop, gone, NULL), "constructor"));
    close_loop();
}

TA_STEP(outside, void, void)
{
    reach("outside");
    return TA_OK;
}

static void other_exceptions_crash_no_actor()
{
    open_loop();
    ta_listen_options options = {};
    options.on_event = [](void *, ta_ctx *, const ta_event *) { reach("event"); };
    options.intercept = [](void *, ta_ctx *, const ta_call *) { return reach("intercept"), 0; };
    ta_ref(diary) near = writer_spawn(loop);
    armed = "event";
    ta_listen_with(loop, "inproc://diary", near, &options);
    ta_ref(diary) far = diary_connect(loop, "inproc://diary");
    CHECK(add(far, "!") == "dear!" && has(logged, "on_event threw an exception: secret"));

    armed = "intercept";
    CHECK(threw(ta_wait(loop, diary_add(loop, far, "?"), NULL), "intercept"));
    armed = "task";
    CHECK(threw(ta_wait(loop, diary_work(loop, far), NULL), "task"));
    for (const char *place : {"pack", "unpack"}) {
        armed = place;
        CHECK(ta_wait(loop, diary_punch(loop, far, ticket{1}), NULL) == TA_ETYPE);
        CHECK(has(ta_last_error(loop)->message, "not a valid ticket: secret of "));
    }
    armed = "outside";
    ta_then(nullptr, loop, ta_after(loop, 0), outside);
    while (*armed)
        ta_poll(loop, 10);
    CHECK(has(logged, "outside threw an exception: secret"));

    ta_ref(diary) stopping = writer_spawn(loop);
    armed = "undelivered";
    diary_quit(loop, stopping);
    ta_stop(loop, stopping);
    while (*armed)
        ta_poll(loop, 10);
    CHECK(has(logged, "on_undelivered threw an exception: secret"));

    armed = "log";
    ta_log(loop, "this goes to stderr");
    CHECK(add(far, "!") == "dear!!" && !has(logged, "crashed"));
    close_loop();
}

#endif

#define sleeper_METHODS                \
    TA_ASK(void, doze, (uint32_t, ms)) \
    TA_ASK(void, snore)
TA_INTERFACE(sleeper);

struct cat {
    std::string name = "a name that is too long to be stored inline";
};
TA_ACTOR(cat, sleeper, TA_ASYNC(doze), TA_ASYNC(snore));

TA_ACTIVITY(dream, cat, (uint32_t, ms))
{
    tracer local;
    return ta_await(cx, ta_after(cx, ms), nullptr);
}

static int cat_doze(cat *self, ta_ctx *cx, ta_promise(void) reply, uint32_t ms)
{
    tracer local;
    int status = ta_await(cx, ta_launch(self, cx, dream, ms), nullptr);
    CHECK(has(self->name, "too long"));
    TA_TRY(status);
    reach("doze");
    return ta_done(cx, reply);
}

static int cat_snore(cat *, ta_ctx *cx, ta_promise(void) reply)
{
    TA_TRY(ta_await(cx, ta_after(cx, 1), nullptr));
    return ta_done(cx, reply);
}

static void locals_are_destroyed_when_an_await_is_cut_short()
{
    open_loop();
    ta_ref(sleeper) tom = cat_spawn(loop);
    ta_future(void) long_doze = sleeper_doze(loop, tom, 100000);
    CHECK(ta_wait(loop, sleeper_snore(loop, tom), NULL) == TA_OK && tracer::alive == 2);
#ifdef __cpp_exceptions
    armed = "doze";
    CHECK(threw(ta_wait(loop, sleeper_doze(loop, tom, 1), NULL), "doze"));
#else
    ta_stop(loop, tom);
#endif
    CHECK(ta_wait(loop, long_doze, NULL) == TA_ENOACTOR && tracer::alive == 0);
    close_loop();
}

/* Keyed actors. */

#define shelves_METHODS                               \
    TA_ASK(ta_str, put, (ta_str, id), (ta_str, word)) \
    TA_TELL(clear, (ta_str, id))
TA_INTERFACE(shelves);

struct alignas(128) shelf {
    tracer trace;
    std::string words = "a text that is too long to be kept in place:";
};
TA_ACTOR(shelf, shelves);

static int shelf_put(shelf *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str, ta_str word)
{
    CHECK(self->trace.home == &self->trace && (uintptr_t)self % 128 == 0);
    CHECK(ta_keyed_self(cx, shelves).id != 0);
    reach("put");
    return ta_reply(cx, ta_str, reply, (self->words += word).c_str());
}

static int shelf_clear(shelf *, ta_ctx *cx, ta_str)
{
    return ta_stop(cx, ta_self(cx, shelves));
}

static std::string put(const ta_ref(shelves) &to, const char *key, const char *word)
{
    ta_ref(shelves) bound = ta_bind_key(loop, to, key);
    ta_str words;
    CHECK(ta_wait(loop, shelves_put(loop, bound, key, word), &words) == TA_OK);
    return std::string(words).substr(std::string(words).find(':') + 1);
}

static void each_keyed_actor_has_its_own_object()
{
    open_loop(2);
    const ta_ref(shelves) plain = ta_keyed(loop, shelf, "plain");
    CHECK(put(plain, "a", "x") == "x" && put(plain, "b", "y") == "y" && tracer::alive == 2);
    CHECK(shelves_clear(loop, ta_bind_key(loop, plain, "a"), "a") == TA_OK);
    CHECK(put(plain, "a", "z") == "z" && put(plain, "b", "z") == "yz" && tracer::alive == 2);
    {
        shelf first;
        first.words += "w";
        ta_keyed_options options = {};
        options.idle_ms = 60000;
        CHECK(ta_keyed_with(loop, shelf, "stocked", &first, &options).id != 0);
    }
    CHECK(put(ta_keyed(loop, shelf, "stocked"), "a", "x") == "wx" && tracer::alive == 4);
#ifdef __cpp_exceptions
    armed = "constructor";
    CHECK(ta_wait(loop, shelves_put(loop, plain, "c", "x"), NULL) < 0);
    CHECK(put(plain, "c", "y") == "y");
    armed = "put";
    CHECK(ta_wait(loop, shelves_put(loop, plain, "c", "x"), NULL) < 0);
    CHECK(put(plain, "c", "z") == "z");
#endif
    close_loop();
}

int main()
{
    each_allocation_of_a_spawn_may_fail();
    state_is_constructed_copied_and_destroyed();
    any_class_can_be_a_state();
    a_stop_destroys_the_state_and_its_first_copy();
    scoped_enums_travel();
    each_keyed_actor_has_its_own_object();
    locals_are_destroyed_when_an_await_is_cut_short();
#ifdef __cpp_exceptions
    an_exception_crashes_the_actor_and_it_restarts();
    a_watcher_learns_what_was_thrown();
    a_constructor_may_throw();
    other_exceptions_crash_no_actor();
#endif
}
