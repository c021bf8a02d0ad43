/*
 * A login service, as an ordinary actor and as a durable one. Both log a user in with that user's
 * durable actor.
 */
#ifndef TESTS_DURABLE_DOOR_H
#define TESTS_DURABLE_DOOR_H

#include <tellask/store.h>
#include <tellask/tellask.h>

/*
 * Each letter of a script is one deed. The answer is the caller's name before the deeds.
 *
 *   i  logs in, with the user's durable actor     o  logs out
 *   n  logs in, with a new ordinary actor         r  revokes the user
 *   k  logs in, with the whole kind
 *
 * `delegate` has the actor of `name` run the script, without a caller.
 */
#define door_METHODS                                           \
    TA_ASK(ta_str, act, (ta_str, name), (ta_str, script))      \
    TA_ASK(ta_str, delegate, (ta_str, name), (ta_str, script)) \
    TA_ASK(int64_t, deeds, (ta_str, name))
TA_INTERFACE(door);

typedef struct {
    ta_ref(door) accounts;
} lobby;
TA_ACTOR(lobby, door);

TA_STRUCT(account, (int64_t, deeds));
TA_ACTOR(account, door, TA_DURABLE);

static int run_script(ta_ctx *cx, ta_ref(door) accounts, ta_promise(ta_str) reply, ta_str name,
                      ta_str script)
{
    const ta_peer *caller = ta_caller(cx);
    ta_str before = ta_fmt(cx, "%s", caller && caller->user ? caller->user : "guest");
    for (const char *deed = script; *deed; deed++) {
        if (*deed == 'i')
            TA_TRY(ta_login(cx, name, ta_bind_key(cx, accounts, name)));
        if (*deed == 'n')
            TA_TRY(ta_login(cx, name, ta_spawn(cx, lobby, &(lobby){accounts})));
        if (*deed == 'k')
            TA_TRY(ta_login(cx, name, accounts));
        if (*deed == 'o')
            TA_TRY(ta_logout(cx));
        if (*deed == 'r')
            ta_revoke(cx, name);
    }
    return ta_reply(cx, ta_str, reply, before);
}

static int lobby_act(lobby *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str name, ta_str script)
{
    return run_script(cx, self->accounts, reply, name, script);
}

static int lobby_delegate(lobby *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str name,
                          ta_str script)
{
    return ta_forward(cx, reply, door_act(cx, self->accounts, name, script));
}

static int lobby_deeds(lobby *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str name)
{
    return ta_forward(cx, reply, door_deeds(cx, self->accounts, name));
}

/* A script that begins with + changes the state too. */
static int account_act(account *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str name,
                       ta_str script)
{
    self->deeds += *script == '+';
    return run_script(cx, ta_keyed_self(cx, door), reply, name, script);
}

static int account_delegate(account *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str name,
                            ta_str script)
{
    return account_act(self, cx, reply, name, script);
}

static int account_deeds(account *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str name)
{
    (void)name;
    return ta_reply(cx, int64_t, reply, self->deeds);
}

#endif
