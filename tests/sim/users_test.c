/*
 * The rules of identity and loss, over many seeds. Users log in, log out and are revoked, directly
 * and through a relay, at an actor and at groups, from any loop; and the server drains at any
 * moment.
 *
 * - No user sees another's name, nor reaches anything of a login that it knows to have ended.
 * - Every ask ends.
 * - Unless links break, a sender is told of exactly those tells that did not run.
 */
#include "bank.h"
#include "sim/seeds.h"

enum { USERS = 3, PORTS = 3 };

/* Each login has a name of its own: the user's letter, and a number that counts up from 1. */
typedef struct {
    char letter;
    ta_ref(bank) bank;
    ta_ref(bank) courier; /* for tells: a logout would close it, and then it could learn nothing */
    ta_ref(bank) account; /* the last that it got; retained */
    int logins;
    int ended; /* it knows that its logins up to this one have ended */
} user;

static struct world {
    ta_sim *sim;
    ta_ctx *server;
    ta_ctx *relay;
    ta_ctx *client;
    bank_notes notes;
    user users[USERS];
    int open;        /* acts that have not ended */
    int64_t tells;   /* that were accepted */
    int64_t refused; /* at once, and counted as undelivered */
} world;

static uint32_t draw(uint64_t below)
{
    return (uint32_t)(ta_sim_random(world.sim) % below);
}

#define agent_METHODS TA_TELL(act)
TA_INTERFACE(agent);

typedef struct {
    user *user;
} deputy;
TA_ACTOR(deputy, agent);

static int end(void)
{
    world.open--;
    return TA_OK;
}

static void check_name(const user *self, ta_str name, int ended)
{
    check(!*name || (*name == self->letter && strtol(name + 1, NULL, 10) > ended));
}

TA_STEP(named, deputy, ta_str, (int, ended))
{
    if (!error)
        check_name(self->user, value, ended);
    return end();
}

TA_STEP(stated, deputy, ta_str, (int, ended), (ta_stream(ta_str), stream))
{
    if (error)
        return end();
    check_name(self->user, value, ended);
    return draw(8) == 0 && ta_cancel(cx, stream) != TA_OK ? end() : TA_OK;
}

TA_STEP(opened, deputy, ta_ref(bank), (int, login))
{
    user *own = self->user;
    if (error)
        return end();
    own->ended = login - 1 > own->ended ? login - 1 : own->ended;
    ta_retain(cx, value);
    ta_release(cx, own->account);
    own->account = value;
    return end();
}

TA_STEP(worked, deputy, void)
{
    uint64_t before = ta_undelivered(cx);
    for (uint32_t i = draw(60); i > 0; i--)
        world.tells += bank_work(cx, self->user->courier, 5) == TA_OK;
    world.refused += (int64_t)(ta_undelivered(cx) - before);
    return end();
}

static int deputy_act(deputy *self, ta_ctx *cx)
{
    user *own = self->user;
    ta_ref(bank) to = own->bank;
    ta_stream(ta_str) stream;
    switch (draw(8)) {
    case 0:
    case 1:
        own->logins++;
        return ta_then(self, cx, bank_login(cx, to, ta_fmt(cx, "%c%d", own->letter, own->logins)),
                       opened, own->logins);
    case 2:
        return ta_then(self, cx, draw(2) ? bank_open(cx, to, draw(2)) : bank_open_after(cx, to, 5),
                       opened, 0);
    case 3:
        return ta_then(self, cx, bank_owner(cx, own->account), named, own->ended);
    case 4:
        return ta_then(self, cx, bank_who_after(cx, to, draw(10)), named, own->ended);
    case 5:
        stream = bank_statements(cx, to);
        return ta_each(self, cx, stream, stated, own->ended, stream);
    case 6:
        return ta_then(self, cx, ta_after(cx, 0), worked);
    default:
        return ta_then(self, cx, bank_leave(cx, to), named, own->ended);
    }
}

static void let_pass(uint64_t ms)
{
    ta_wait(world.client, ta_after(world.client, ms), NULL);
}

static void revoke_one(user *own)
{
    int login = own->logins;
    if (ta_revoke(world.server, ta_fmt(world.server, "%c%d", own->letter, login)) == 0)
        return;
    let_pass(1);
    own->ended = login > own->ended ? login : own->ended;
}

static ta_ctx *open_host(const char *name, uint32_t drain_ms)
{
    ta_options options = {.threads = 1 + draw(2), .drain_ms = drain_ms, .log = ignore_log};
    options.limits.target_credit_bytes = (size_t)1024 << draw(4);
    options.limits.max_mailbox_bytes = (size_t)256 << draw(6);
    return ta_sim_host(world.sim, name, &options);
}

static void open_servers(void)
{
    ta_ctx *server = world.server = open_host("server", 200 << draw(3));
    for (uint32_t port = 1; port <= PORTS; port++)
        check(ta_listen(server, ta_fmt(server, "tcp://server:%u", port),
                        open_banks(server, &world.notes, port)) == TA_OK);
    ta_ctx *relay = world.relay = open_host("relay", 0);
    check(ta_listen(relay, "tcp://relay:1", bank_connect(relay, "tcp://server:2")) == TA_OK);
}

static ta_ref(agent) open_user(user *own, char letter)
{
    ta_ctx *cx = world.client;
    const char *direct = ta_fmt(cx, "tcp://server:%u", 1 + draw(PORTS));
    *own = (user){.letter = letter,
                  .bank = bank_connect(cx, draw(3) == 0 ? "tcp://relay:1" : direct),
                  .courier = bank_connect(cx, draw(3) == 0 ? "tcp://relay:1" : direct)};
    return ta_spawn(cx, deputy, &(deputy){own});
}

static void drain_server(void)
{
    ta_quit(world.server, 0);
    ta_run(world.server);
}

static int64_t tells_accounted_for(void)
{
    return world.notes.worked + (int64_t)ta_undelivered(world.client) - world.refused;
}

static uint64_t run(void)
{
    uint64_t state = seed;
    bool is_lossy = next_random(&state) % 3 == 0;
    world = (struct world){
        .sim = ta_sim_open(&(ta_sim_options){.seed = seed,
                                             .delay_us = (uint32_t)(next_random(&state) % 3000),
                                             .jitter_us = (uint32_t)(next_random(&state) % 3000),
                                             .drop_one_in = is_lossy ? 40 : 0,
                                             .splits_reads = next_random(&state) % 2})};
    open_servers();
    world.client = open_host("client", 0);
    ta_ref(agent) agents[USERS];
    for (int i = 0; i < USERS; i++)
        agents[i] = open_user(&world.users[i], (char)('a' + i));

    uint32_t drains_at = draw(80);
    for (uint32_t step = 0; step < 40; step++) {
        if (step == drains_at)
            drain_server();
        if (draw(12) == 0)
            revoke_one(&world.users[draw(USERS)]);
        world.open += agent_act(world.client, agents[draw(USERS)]) == TA_OK;
        if (draw(3) == 0)
            let_pass(draw(20));
    }
    for (int i = 0; i < 600 && world.open > 0; i++)
        let_pass(100 + 100 * (uint64_t)i);
    check(world.open == 0);
    drain_server();

    /* Those that wait for the server to come back fail a queue at a time. */
    for (int i = 0; i < (is_lossy ? 1 : 100) && (i == 0 || tells_accounted_for() < world.tells);
         i++)
        let_pass(5500);
    check(tells_accounted_for() == world.tells ||
          (is_lossy && tells_accounted_for() < world.tells));
    ta_close(world.client);
    ta_close(world.relay);
    ta_close(world.server);
    check(world.notes.accounts == 0);
    uint64_t trace = ta_sim_trace(world.sim);
    check(ta_sim_close(world.sim) == TA_OK);
    check(memory.live_blocks == 0);
    return trace;
}

TEST(the_rules_hold)
{
    run_seeds(run);
}
