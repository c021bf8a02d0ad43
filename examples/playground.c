/*
 * Publishes one playground at every URL given.
 *
 *     playground tcp://localhost:7000 unix:///tmp/playground.sock
 */
#include "playground.h"

#include "announce.h"

#include <inttypes.h>

TA_STRUCT(person, (ta_str, name), (ta_list(int64_t), salaries));

static const person people[] = {{"Heinz", {(const int64_t[]){4000, 5000, 6000}, 3}}};

typedef struct {
    int64_t total;
} player;
TA_ACTOR(player, playground, TA_ASYNC(count));

static int overflow(ta_ctx *cx, ta_promise(int64_t) reply, int64_t a, char sign, int64_t b)
{
    return ta_fail(cx, reply, "playground.overflow", "%" PRId64 " %c %" PRId64 " overflows int64",
                   a, sign, b);
}

static int player_sum(player *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t a, int64_t b)
{
    (void)self;
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        return overflow(cx, reply, a, '+', b);
    return ta_reply(cx, int64_t, reply, sum);
}

static int player_subtract(player *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t minuend,
                           int64_t subtrahend)
{
    (void)self;
    int64_t difference;
    if (__builtin_sub_overflow(minuend, subtrahend, &difference))
        return overflow(cx, reply, minuend, '-', subtrahend);
    return ta_reply(cx, int64_t, reply, difference);
}

/* A tell has nobody to fail to. One that would overflow is logged, and changes nothing. */
static int player_add(player *self, ta_ctx *cx, int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum) || __builtin_add_overflow(self->total, sum, &sum))
        return ta_raise(cx, "playground.overflow", "the total would overflow int64");
    self->total = sum;
    return TA_OK;
}

static int player_total(player *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    return ta_reply(cx, int64_t, reply, self->total);
}

static int player_half(player *self, ta_ctx *cx, ta_promise(double) reply, double x)
{
    (void)self;
    return ta_reply(cx, double, reply, x / 2);
}

static int player_echo(player *self, ta_ctx *cx, ta_promise(ta_value) reply, ta_value value)
{
    (void)self;
    return ta_reply(cx, ta_value, reply, value);
}

static int player_fail(player *self, ta_ctx *cx, ta_promise(void) reply, ta_str message)
{
    (void)self;
    return ta_fail(cx, reply, "playground.failed", "%s", message);
}

TA_STEP(wake, player, void, (ta_promise(void), reply))
{
    return ta_done(cx, reply);
}

/*
 * Very many calls may sleep at once, so this uses a step, which needs no stack. A timer knows of no
 * cancel, so the race ends it when the caller gives up.
 */
static int player_sleep(player *self, ta_ctx *cx, ta_promise(void) reply, uint32_t ms)
{
    ta_future(void) ends[] = {ta_after(cx, ms), ta_canceled(cx, reply)};
    return ta_then(self, cx, ta_race(cx, void, ends, 2), wake, reply);
}

static int player_count(player *self, ta_ctx *cx, ta_sink(int64_t) out, int64_t n)
{
    (void)self;
    for (int64_t i = 0; i < n; i++)
        TA_TRY(ta_push(cx, int64_t, out, i));
    return TA_OK;
}

typedef struct {
    ta_str name;
} member;
TA_ACTOR(member, account, TA_ON_START(member_start, (ta_str, name)));

static int member_start(member *self, ta_ctx *cx, ta_str name)
{
    return ta_assign(cx, ta_str, &self->name, name);
}

static int member_whoami(member *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    return ta_reply(cx, ta_str, reply, self->name);
}

static int member_logout(member *self, ta_ctx *cx, ta_promise(void) reply)
{
    (void)self;
    int status = ta_logout(cx);
    ta_stop(cx, ta_self(cx, account));
    return status == TA_OK ? ta_done(cx, reply) : status;
}

static int player_login(player *self, ta_ctx *cx, ta_promise(ta_ref(account)) reply, ta_str user)
{
    (void)self;
    if (strcmp(user, "admin") == 0)
        return ta_fail(cx, reply, "playground.denied", "nobody may log in as admin");
    if (strlen(user) > 256)
        return ta_fail(cx, reply, "playground.denied", "a name has at most 256 bytes");
    ta_ref(account) own = ta_spawn_with(cx, member, NULL, NULL, user);
    TA_TRY(own.id ? ta_login(cx, user, own) : TA_ENOMEM);
    return ta_reply(cx, ta_ref(account), reply, own);
}

TA_RECORDS(only, player, person, (size_t, index))
{
    return *at == 0 ? &people[index] : NULL;
}

/* The spore {"name": "average"}, which is C. */
static int average(ta_spore_job *job)
{
    ta_list(int64_t) salaries = ((const person *)job->record)->salaries;
    double sum = 0;
    for (size_t i = 0; i < salaries.count; i++)
        sum += (double)salaries.items[i];
    return ta_spore_emit(job, ta_float(sum / (double)salaries.count));
}

static int player_with_person(player *self, ta_ctx *cx, ta_sink(ta_value) out, ta_str name,
                              ta_spore spore)
{
    static const ta_spore_native natives[] = {{.name = "average", .each = average}, {0}};
    static const ta_spore_options options = {.natives = natives};
    for (size_t i = 0; i < sizeof people / sizeof *people; i++)
        if (strcmp(people[i].name, name) == 0)
            return ta_spore_run(self, cx, out, spore, &options, only, i);
    return ta_fail(cx, out, "playground.unknown", "there is nobody of that name; try Heinz");
}

int main(int argc, char **argv)
{
    if (argc < 2 || argv[1][0] == '-') {
        bool asked = argc == 2 && strcmp(argv[1], "--help") == 0;
        fputs("usage: playground URL...\n", asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    ta_ctx *cx = ta_open(NULL);
    if (!cx) {
        perror("playground");
        return 1;
    }
    ta_ref(playground) actor = player_spawn(cx);
    int status = TA_OK;
    for (int i = 1; i < argc && status == TA_OK; i++)
        status = ta_listen_with(cx, argv[i], actor, &(ta_listen_options){.on_event = announce});

    while (status != TA_OK && ta_listener_url(cx, 0))
        ta_unlisten(cx, ta_listener_url(cx, 0));
    status = ta_run(cx);
    ta_close(cx);
    return status;
}
