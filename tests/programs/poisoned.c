/*
 * A service with a durable tell that kills its process while POISON is set. For test_bank.py.
 *
 *     poisoned URL
 */
#include "../../examples/announce.h"

#include <signal.h>
#include <stdlib.h>
#include <tellask/store.h>

#define diner_METHODS                                            \
    TA_ASK(void, serve, (ta_str, id), (ta_list(ta_str), guests)) \
    TA_ASK(ta_str, eaten, (ta_str, id))                          \
    TA_TELL(eat, (ta_str, id), (ta_str, dish))
TA_INTERFACE(diner);

TA_STRUCT(guest, (ta_str, eaten));
TA_ACTOR(guest, diner, TA_DURABLE);

/* Each guest gets the dishes a, b and c. The first guest gets X in place of b. */
static int guest_serve(guest *self, ta_ctx *cx, ta_promise(void) reply, ta_str id,
                       ta_list(ta_str) guests)
{
    (void)self, (void)id;
    for (size_t i = 0; i < guests.count; i++)
        for (const char *dish = i == 0 ? "aXc" : "abc"; *dish; dish++)
            TA_TRY(
                diner_eat(cx, ta_keyed_self(cx, diner), guests.items[i], ta_fmt(cx, "%c", *dish)));
    return ta_done(cx, reply);
}

static int guest_eaten(guest *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str id)
{
    (void)id;
    return ta_reply(cx, ta_str, reply, self->eaten ? self->eaten : "");
}

static int guest_eat(guest *self, ta_ctx *cx, ta_str id, ta_str dish)
{
    (void)id;
    if (*dish == 'X' && getenv("POISON"))
        raise(SIGKILL);
    return ta_str_append(cx, &self->eaten, dish);
}

int main(int argc, char **argv)
{
    ta_ctx *cx = argc == 2 ? ta_open(&(ta_options){.threads = 3}) : NULL;
    if (!cx)
        return 2;
    ta_listen_with(cx, argv[1], ta_keyed(cx, guest, "guests"),
                   &(ta_listen_options){.on_event = announce});
    int status = ta_run(cx);
    ta_close(cx);
    return status;
}
