#include "lifecycle/extensions.h"

#include "base/features.h"
#include "client/state.h"
#include "observe/state.h"
#include "server/http/connections.h"
#include "server/listen.h"
#include "server/listener.h"
#include "server/state.h"
#include "session/store.h"
#include "transport/scratch.h"
#include "transport/state.h"

#include <tellask/heap.h>

/* The states share one allocation, which begins with the state of the lowest slot. */
struct network_loop {
    struct session_loop session;
    struct transport_loop transport;
    struct client_loop client;
    struct server_loop server;
    struct observe_loop observe;
};

static void free_block(ta_ctx *cx)
{
    if (cx->number == 0 && session_loop(cx)->store)
        session_store(cx)->hooks->close(cx);
    ta_free(session_loop(cx));
}

static void drain_sessions(ta_ctx *cx)
{
    if (session_store(cx))
        session_store(cx)->hooks->drain(cx);
}

static void stop_listening(ta_ctx *cx)
{
    tai_listener_stop_all(cx, false);
}

bool tai_extensions_open(ta_ctx *cx)
{
    static const struct extension_hooks session_hooks = {.drain = drain_sessions,
                                                         .close = free_block};
    static const struct extension_hooks transport_hooks = {.close = tai_scratch_close};
    static const struct extension_hooks server_hooks = {.drain = stop_listening,
                                                        .shed_load = tai_shedding_run};

    /* The timers are reserved for the sweep of expired sessions, and for storing sessions. */
    struct network_loop *all = tai_rpc_open(cx) && tai_timers_reserve(&cx->timers, 2)
                                   ? tai_alloc_zeroed(sizeof *all)
                                   : NULL;
    if (!all)
        return false;
    all->session.salt = rpc_loop(cx)->secret;
    list_init(&all->session.held);
    list_init(&all->session.scopes);
    list_init(&all->transport.closing_pipes);
    all->transport.dial_inproc = tai_listen_dial_inproc;
    list_init(&all->client.clients);
    list_init(&all->server.listeners);
    list_init(&all->server.http_connections);
    all->server.http_server = HAS_HTTP ? &tai_http_server : NULL;

    loop_extend(cx, EXTENSION_SESSION, &all->session, &session_hooks);
    loop_extend(cx, EXTENSION_TRANSPORT, &all->transport, &transport_hooks);
    loop_extend(cx, EXTENSION_CLIENT, &all->client, NULL);
    loop_extend(cx, EXTENSION_SERVER, &all->server, &server_hooks);
    loop_extend(cx, EXTENSION_OBSERVE, &all->observe, NULL);
    return true;
}
