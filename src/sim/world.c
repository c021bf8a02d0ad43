/*
 * The simulator's scheduler, its network partitions, and its table of host functions.
 */
#include "sim/world.h"

#include "base/buffer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <tellask/heap.h>

/* Each loop iteration takes this long, so that a busy loop cannot stop the clock. */
#define PASS_NS 100

/* Partitions. */

static void set_cut(ta_sim *sim, unsigned one, unsigned other, bool is_cut)
{
    uint64_t *since = &sim->machines[one].cut_since[other];
    *since = !is_cut || one == other ? NEVER : *since == NEVER ? sim->now : *since;
    sim->machines[other].cut_since[one] = *since;
    tai_sim_record(sim, one << 16 | other << 8 | is_cut);
}

static unsigned machine_named(const ta_sim *sim, const char *name)
{
    unsigned index = 0;
    while (index < sim->machine_count && (!name || strcmp(sim->machines[index].name, name) != 0))
        index++;
    return index;
}

int ta_sim_partition(ta_sim *sim, const char *one, const char *other, bool is_cut)
{
    unsigned machines[] = {machine_named(sim, one), machine_named(sim, other)};
    if (machines[0] == sim->machine_count || machines[1] == sim->machine_count)
        return TA_EINVAL;
    set_cut(sim, machines[0], machines[1], is_cut);
    return TA_OK;
}

static void plan_partition(ta_sim *sim)
{
    uint64_t usual = sim->options.partition_ms * MILLISECOND;
    sim->partition_due = usual > 0 ? sim->now + 1 + tai_sim_random_up_to(sim, 2 * usual) : NEVER;
}

static void toggle_partition(ta_sim *sim)
{
    sim->is_partitioned = !sim->is_partitioned;
    for (size_t i = 0; sim->is_partitioned && i < count_of(sim->partitioned); i++)
        sim->partitioned[i] = (unsigned)tai_sim_random_up_to(sim, sim->machine_count - 1);
    set_cut(sim, sim->partitioned[0], sim->partitioned[1], sim->is_partitioned);
    plan_partition(sim);
}

/* Scheduling. */

static uint64_t events_due(struct node *node)
{
    uint64_t job_due = list_is_empty(&node->jobs) ? NEVER : node->job_due;
    return node->is_woken ? 0 : u64_min(job_due, tai_sim_network_due(node));
}

static void fire_events(struct node *node)
{
    ta_sim *sim = node->sim;
    node->is_woken = false;
    if (!list_is_empty(&node->jobs) && node->job_due <= sim->now) {
        struct pool_job *job = container_of(list_take(&node->jobs), struct pool_job, link);
        node->job_due = tai_sim_arrival_time(sim, 0);
        job->run(job);
        job->done(job);
    }
    tai_sim_network_fire(node);
}

/*
 * Picks a random other node that is ready to run. It also lowers `*next` to the earliest due time.
 */
static struct node *pick(ta_sim *sim, uint64_t *next, size_t ready)
{
    struct node *chosen = NULL;
    list_each (link, &sim->nodes) {
        struct node *node = container_of(link, struct node, link);
        if (!node->runner || node->is_waiting)
            continue;
        uint64_t due = node->runner->due(node->runner);
        due = u64_min(due, events_due(node));
        *next = u64_min(*next, due);
        if (due <= sim->now && tai_sim_random_up_to(sim, ready++) == 0)
            chosen = node;
    }
    return chosen;
}

static void run_iteration(struct node *node)
{
    node->is_waiting = true;
    if (!node->runner->pass(node->runner, false))
        node->runner = NULL;
    node->is_waiting = false;
}

/*
 * Asking a node for its due time may send to another node. So the clock advances only after two
 * rounds in which no node is ready.
 */
static void drive(struct node *self, uint64_t until)
{
    ta_sim *sim = self->sim;
    for (bool is_sure = false;;) {
        if (sim->partition_due <= sim->now)
            toggle_partition(sim);
        uint64_t next = u64_min(until, events_due(self));
        bool is_ready = next <= sim->now;
        struct node *other = pick(sim, &next, is_ready);
        if (other)
            run_iteration(other);
        else if (is_ready)
            return;
        is_sure = !other && !is_sure;
        if (other || is_sure)
            continue;
        self->host.is_stuck = next == NEVER && !sim->is_partitioned;
        if (self->host.is_stuck)
            return;
        sim->now = u64_max(sim->now, u64_min(next, sim->partition_due));
    }
}

static void wait(struct host *host, int timeout_ms)
{
    struct node *self = node_of(host);
    ta_sim *sim = self->sim;
    if (!self->is_waiting) {
        self->is_waiting = true;
        drive(self, timeout_ms < 0 ? NEVER : sim->now + (uint64_t)timeout_ms * MILLISECOND);
        self->is_waiting = false;
    }
    sim->now += PASS_NS;
    tai_sim_record(sim, self->id);
    fire_events(self);
}

static void join(struct host *host)
{
    while (node_of(host)->runner)
        run_iteration(node_of(host));
}

/* The remaining host functions. */

static uint64_t now(struct host *host)
{
    return node_of(host)->sim->now;
}

static int64_t date(struct host *host)
{
    return (int64_t)(now(host) / MILLISECOND);
}

static bool fill_randomly(struct host *host, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)ta_sim_random(node_of(host)->sim);
    return true;
}

static void wake(struct host *host)
{
    node_of(host)->is_woken = true;
}

static int no_descriptor(struct host *host)
{
    (void)host;
    return -1;
}

static bool is_eager(struct host *host)
{
    (void)host;
    return false;
}

static bool start(struct host *host, struct runner *runner)
{
    node_of(host)->runner = runner;
    return true;
}

static void set_lock(struct host *host, enum host_lock lock, bool is_locked)
{
    (void)host;
    (void)lock;
    (void)is_locked;
}

static void take_signals(struct host *host, void (*handler)(void *owner), void *owner)
{
    (void)host;
    (void)handler;
    (void)owner;
}

static int submit(struct host *host, struct pool_job *job, struct error *error)
{
    (void)error;
    struct node *self = node_of(host);
    if (list_is_empty(&self->jobs))
        self->job_due = tai_sim_arrival_time(self->sim, 0);
    list_append(&self->jobs, &job->link);
    return TA_OK;
}

static int no_stdio(struct host *host, struct pipe **pipe, struct error *error)
{
    (void)host;
    (void)pipe;
    return tai_error_set(error, TA_EINVAL, "a simulated host has no standard input");
}

static int no_fd_watcher(struct host *host, int descriptor, unsigned events,
                         struct fd_watcher **fd_watcher, struct error *error)
{
    (void)host;
    (void)events;
    (void)fd_watcher;
    return tai_error_set(error, TA_EINVAL, "a simulated host has no descriptor %d", descriptor);
}

static void write_log(struct host *host, const char *line)
{
    const struct node *self = node_of(host);
    fprintf(stderr, "tellask: %s at %" PRIu64 " ms: %s\n", self->sim->machines[self->machine].name,
            self->sim->now / MILLISECOND, line);
}

static void close_node(struct host *host)
{
    struct node *self = node_of(host);
    for (struct list *link; (link = list_take(&self->jobs));)
        container_of(link, struct pool_job, link)
            ->abandon(container_of(link, struct pool_job, link));
    self->sim->machines[self->machine].is_up &= !self->is_first;
    list_remove(&self->link);
    ta_free(self);
}

static struct host *open_sibling(struct host *host);

static struct host *open_node(ta_sim *sim, unsigned machine, bool is_first)
{
    struct node *self = ta_alloc(sizeof *self);
    if (!self) {
        errno = ENOMEM;
        return NULL;
    }
    *self =
        (struct node){.sim = sim, .machine = machine, .id = ++sim->last_id, .is_first = is_first};
    self->host = (struct host){
        .now = now,
        .tick = now,
        .date = date,
        .random = fill_randomly,
        .wait = wait,
        .wake = wake,
        .descriptor = no_descriptor,
        .is_eager = is_eager,
        .open_sibling = open_sibling,
        .start = start,
        .join = join,
        .lock = set_lock,
        .take_signals = take_signals,
        .submit = submit,
        .resolve = tai_sim_resolve,
        .listen = tai_sim_listen,
        .connect = tai_sim_connect,
        .stdio = no_stdio,
        .watch_fd = no_fd_watcher,
        .log = write_log,
        .close = close_node,
        .disk = &sim->machines[machine].disk,
    };
    snprintf(self->host.name, sizeof self->host.name, "%.64s", sim->machines[machine].name);
    list_init(&self->jobs);
    list_init(&self->ends);
    list_init(&self->acceptors);
    list_append(&sim->nodes, &self->link);
    sim->machines[machine].is_up = true;
    return &self->host;
}

static struct host *open_sibling(struct host *host)
{
    return open_node(node_of(host)->sim, node_of(host)->machine, false);
}

struct host *tai_sim_open_host(ta_sim *sim, const char *name)
{
    unsigned index = machine_named(sim, name);
    if (!name || !*name || strlen(name) >= NAME_BYTES || index == MAX_MACHINES ||
        sim->machines[index].is_up) {
        errno = EINVAL;
        return NULL;
    }
    if (index == sim->machine_count) {
        struct sim_machine *machine = &sim->machines[sim->machine_count++];
        memcpy(machine->name, name, strlen(name) + 1);
        memset(machine->cut_since, 0xff, sizeof machine->cut_since);
    }
    sim->machines[index].is_killed = false;
    return open_node(sim, index, true);
}

struct host *tai_sim_find_host(ta_sim *sim, const char *name, bool *is_running)
{
    unsigned machine = machine_named(sim, name);
    struct host *first = NULL;
    *is_running = false;
    list_each (link, &sim->nodes) {
        struct node *node = container_of(link, struct node, link);
        if (node->machine != machine)
            continue;
        first = node->is_first ? &node->host : first;
        *is_running |= node->is_waiting || node_is_killed(node);
    }
    return first;
}

/* Only `wait` finishes a job. So the jobs stay in their lists, and closing abandons them. */
void tai_sim_kill_host(struct host *host)
{
    ta_sim *sim = node_of(host)->sim;
    sim->machines[node_of(host)->machine].is_killed = true;
    tai_sim_record(sim, node_of(host)->id);
    list_each (link, &sim->nodes) {
        struct node *node = container_of(link, struct node, link);
        if (node->machine != node_of(host)->machine)
            continue;
        list_each (each, &node->jobs) {
            struct pool_job *job = container_of(each, struct pool_job, link);
            if (tai_sim_random_up_to(sim, 1))
                job->run(job);
        }
    }
}

ta_sim *ta_sim_open(const ta_sim_options *options)
{
    ta_sim *sim = tai_alloc_zeroed(sizeof *sim);
    if (!sim)
        return NULL;
    if (options)
        sim->options = *options;
    tai_sim_seed(sim, sim->options.seed);
    sim->now = MILLISECOND;
    list_init(&sim->nodes);
    plan_partition(sim);
    return sim;
}

int ta_sim_close(ta_sim *sim)
{
    if (sim && !list_is_empty(&sim->nodes))
        return TA_EINVAL;
    for (unsigned i = 0; sim && i < sim->machine_count; i++)
        if (sim->machines[i].disk.contents)
            sim->machines[i].disk.release(sim->machines[i].disk.contents);
    ta_free(sim);
    return TA_OK;
}
