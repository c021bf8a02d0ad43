#include "lifecycle/extensions.h"

#include "client/state.h"
#include "http/zip.h"
#include "observe/state.h"
#include "server/http/connections.h"
#include "server/listener.h"
#include "server/state.h"
#include "session/state.h"
#include "transport/layer.h"
#include "transport/state.h"

#include <tellask/heap.h>

/* They share one block, which begins with the state of the lowest slot. */
struct network_loop {
    struct session_loop session;
    struct transport_loop transport;
    struct client_loop client;
    struct server_loop server;
    struct observe_loop observe;
};

static void free_block(ta_ctx *cx)
{
    ta_free(session_loop(cx));
}

static void close_transport(ta_ctx *cx)
{
    struct scratch *scratch = transport_loop(cx)->scratch;
    if (scratch)
        tai_deflater_close(scratch->deflater);
    ta_free(scratch);
}

static void stop_listening(ta_ctx *cx)
{
    tai_listener_stop_all(cx, false);
}

bool tai_extensions_open(ta_ctx *cx)
{
    static const struct extension_hooks session_hooks = {.close = free_block};
    static const struct extension_hooks transport_hooks = {.close = close_transport};
    static const struct extension_hooks server_hooks = {.drain = stop_listening,
                                                        .shed_load = tai_shedding_run};

    /* The place for a timer is that of the sessions' sweep. */
    struct network_loop *all =
        tai_rpc_open(cx) && tai_timers_reserve(&cx->timers) ? tai_alloc_zeroed(sizeof *all) : NULL;
    if (!all)
        return false;
    all->session.salt = rpc_loop(cx)->secret;
    list_init(&all->transport.closing_pipes);
    all->transport.dial_inproc = tai_listener_dial;
    list_init(&all->client.clients);
    list_init(&all->server.listeners);
    list_init(&all->server.http_connections);
    all->server.http_server = &tai_http_server;

    loop_extend(cx, EXTENSION_SESSION, &all->session, &session_hooks);
    loop_extend(cx, EXTENSION_TRANSPORT, &all->transport, &transport_hooks);
    loop_extend(cx, EXTENSION_CLIENT, &all->client, NULL);
    loop_extend(cx, EXTENSION_SERVER, &all->server, &server_hooks);
    loop_extend(cx, EXTENSION_OBSERVE, &all->observe, NULL);
    return true;
}
