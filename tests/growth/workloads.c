/*
 * workloads NAME COUNT: runs one workload with so many actors, on the simulator's clock.
 */
#include <stdio.h>
#include <stdlib.h>
#include <tellask/sim.h>
#include <tellask/tellask.h>

#define job_METHODS                        \
    TA_TELL(take, (ta_bytes, load))        \
    TA_TELL(pass_on, (ta_ref(void), next)) \
    TA_TELL(crash)                         \
    TA_ASK(ta_ref(void), hire)             \
    TA_ASK(void, work)
TA_INTERFACE(job);

typedef struct {
    bool has_rested;
} worker;
TA_ACTOR(worker, job);

static long taken;

static int worker_take(worker *self, ta_ctx *cx, ta_bytes load)
{
    (void)load;
    self->has_rested = !self->has_rested;
    if (self->has_rested)
        return ta_defer(cx, ta_after(cx, 1));
    taken++;
    return TA_OK;
}

static int worker_pass_on(worker *self, ta_ctx *cx, ta_ref(void) next)
{
    (void)self;
    static const char load[1000];
    int status = job_take(cx, ta_cast(job, next), (ta_bytes){load, sizeof load});
    return status == TA_EFULL ? ta_defer(cx, ta_ready(cx, next)) : status;
}

static int worker_crash(worker *self, ta_ctx *cx)
{
    (void)self;
    return ta_crash(cx, "job.failed", "as asked");
}

static int worker_hire(worker *self, ta_ctx *cx, ta_promise(ta_ref(void)) reply)
{
    (void)self;
    return ta_reply(cx, ta_ref(void), reply, ta_cast(void, worker_spawn(cx)));
}

TA_STEP(finish, worker, void, (ta_promise(void), reply))
{
    return ta_done(cx, reply);
}

static int worker_work(worker *self, ta_ctx *cx, ta_promise(void) reply)
{
    return ta_then(self, cx, ta_after(cx, 10), finish, reply);
}

static void check(ta_ctx *cx, int status)
{
    if (status == TA_OK)
        return;
    fprintf(stderr, "%s\n", ta_last_error(cx)->message);
    exit(1);
}

static ta_ref(job) spawn(ta_ctx *cx, ta_spawn_options options)
{
    options.loop = TA_LOOP(0);
    return ta_spawn_with(cx, worker, NULL, &options);
}

static void defer_on(ta_ctx *cx, ta_ref(job) target, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        check(cx, job_pass_on(cx, spawn(cx, (ta_spawn_options){0}), ta_cast(void, target)));
    while (taken < count)
        check(cx, ta_wait(cx, ta_after(cx, 100), NULL));
}

static void defer_here(ta_ctx *cx, uint32_t count)
{
    defer_on(cx, spawn(cx, (ta_spawn_options){0}), count);
}

static void defer_on_another_loop(ta_ctx *cx, uint32_t count)
{
    defer_on(cx, ta_spawn_with(cx, worker, NULL, &(ta_spawn_options){.loop = TA_LOOP(1)}), count);
}

static void defer_on_a_connection(ta_ctx *cx, uint32_t count)
{
    check(cx, ta_listen(cx, "tcp://host:1", spawn(cx, (ta_spawn_options){0})));
    defer_on(cx, job_connect(cx, "tcp://host:1"), count);
}

static void defer_on_a_peers_actor(ta_ctx *cx, uint32_t count)
{
    ta_ref(void) hired;
    check(cx, ta_listen(cx, "tcp://host:1", spawn(cx, (ta_spawn_options){0})));
    check(cx, ta_wait(cx, job_hire(cx, job_connect(cx, "tcp://host:1")), &hired));
    check(cx, ta_retain(cx, hired));
    defer_on(cx, ta_cast(job, hired), count);
}

static void crash_siblings(ta_ctx *cx, uint32_t count)
{
    ta_ref(job) last = {0};
    for (uint32_t i = 0; i < count; i++) {
        last = spawn(cx, (ta_spawn_options){.restart = TA_RESTART_ALL});
        check(cx, job_crash(cx, last));
    }
    check(cx, ta_wait(cx, job_work(cx, last), NULL));
}

static void fill_serial_group(ta_ctx *cx, uint32_t count)
{
    ta_ref(job) pool = spawn(cx, (ta_spawn_options){.group = count, .serial = true});
    ta_future(void) last = {0};
    for (uint32_t i = 0; i < 4 * count; i++)
        last = job_work(cx, pool);
    check(cx, ta_wait(cx, last, NULL));
}

typedef struct {
    ta_sink(ta_bytes) sink;
} outlet;

TA_STEP(push_when_ready, outlet, void)
{
    static const char load[1000];
    int status = ta_push(cx, ta_bytes, self->sink, (ta_bytes){load, sizeof load});
    return status == TA_EFULL ? ta_then(self, cx, ta_ready(cx, self->sink), push_when_ready)
                              : status;
}

static void wait_for_one_sink(ta_ctx *cx, uint32_t count)
{
    static outlet shared;
    ta_stream(ta_bytes) stream = ta_stream_open(cx, ta_bytes, &shared.sink);
    for (uint32_t i = 0; i < count; i++)
        ta_then(&shared, cx, ta_ready(cx, shared.sink), push_when_ready);
    for (uint32_t i = 0; i < count; i++)
        check(cx, ta_wait(cx, ta_next(cx, stream), NULL));
}

static void subscribe_to_one_topic(ta_ctx *cx, uint32_t count)
{
    ta_topic(int64_t) topic = ta_topic_open(cx, int64_t, TA_SLOW_BLOCKS, 4);
    ta_stream(int64_t) last = {0};
    for (uint32_t i = 0; i < count; i++) {
        ta_sink(int64_t) sink;
        last = ta_stream_open(cx, int64_t, &sink);
        ta_subscribe(cx, topic, sink);
    }
    for (int64_t value = 0; value < 10; value++) {
        check(cx, ta_publish(cx, int64_t, topic, value));
        check(cx, ta_wait(cx, ta_next(cx, last), NULL));
    }
}

static void ignore(void *user, const char *text)
{
    (void)user;
    (void)text;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(ta_ctx *cx, uint32_t count);
    } workloads[] = {{"defer_here", defer_here},
                     {"defer_on_another_loop", defer_on_another_loop},
                     {"defer_on_a_connection", defer_on_a_connection},
                     {"defer_on_a_peers_actor", defer_on_a_peers_actor},
                     {"crash_siblings", crash_siblings},
                     {"fill_serial_group", fill_serial_group},
                     {"wait_for_one_sink", wait_for_one_sink},
                     {"subscribe_to_one_topic", subscribe_to_one_topic}};
    ta_options options = {.threads = 2,
                          .log = ignore,
                          .limits = {.max_mailbox_bytes = 4096, .target_credit_bytes = 4096}};
    for (size_t i = 0; argc == 3 && i < sizeof workloads / sizeof *workloads; i++) {
        if (strcmp(argv[1], workloads[i].name) != 0)
            continue;
        ta_sim *sim = ta_sim_open(NULL);
        ta_ctx *cx = ta_sim_host(sim, "host", &options);
        workloads[i].run(cx, (uint32_t)strtoul(argv[2], NULL, 10));
        ta_close(cx);
        return ta_sim_close(sim) != TA_OK;
    }
    return 2;
}
