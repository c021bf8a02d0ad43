#include "rpc/imports.h"

#include "actor/core/names.h"
#include "rpc/outgoing.h"

#include <tellask/heap.h>

/* An import's memory, including its handle slot and its table entries. */
#define IMPORT_BYTES (sizeof(struct import) + 12 * sizeof(struct table_entry))

static struct import *import_of(struct proxy *proxy)
{
    return container_of(proxy, struct import, proxy);
}

/* Calls may go on while the endpoint drains, since the calls that it waits for may need them. */
static int check_endpoint(const struct endpoint *endpoint)
{
    if (endpoint_can_write(endpoint) && !endpoint->input_ended)
        return TA_OK;
    return loop_fail(endpoint->cx, TA_ENOTSENT, "the channel to %s is closing",
                     endpoint->peer.address);
}

static int send(struct proxy *proxy, const struct outgoing_call *call)
{
    struct import *import = import_of(proxy);
    struct endpoint *endpoint = import->endpoint;
    if (!endpoint_is_open(endpoint) && check_endpoint(endpoint) != TA_OK)
        return TA_ENOTSENT;

    if (call->future)
        call->future->callee.handle = endpoint->references.signal_handle;
    return endpoint->dialect->call(endpoint, &import->target, call);
}

static int readiness(struct proxy *proxy, struct task *task)
{
    struct import *import = import_of(proxy);
    struct endpoint *endpoint = import->endpoint;
    if (check_endpoint(endpoint) != TA_OK)
        return TA_ENOTSENT;
    if (endpoint->dialect->has_room(endpoint, &import->target))
        return TA_OK;
    bool lacks_credit =
        endpoint->dialect->has_credit && !credit_is_available(&import->target.credit);
    return wait_in(lacks_credit ? &import->waiting : &endpoint->out.waiting, task);
}

static void wake_waiting(ta_ctx *cx, struct task *task)
{
    struct import *import = container_of(task, struct import, waking);
    if (credit_is_available(&import->target.credit) && tai_loop_wake_some(cx, &import->waiting))
        task_queue(&cx->tasks, task);
}

/* A call may outlast its import, so its cancel and its credit go through the endpoint's proxy. */
static void signal(struct proxy *proxy, const struct future *future, size_t credit)
{
    tai_outgoing_signal(container_of(proxy, struct endpoint, references.signal_proxy), future,
                        credit);
}

static void free_import(struct import *import)
{
    struct endpoint *endpoint = import->endpoint;
    list_remove(&import->waking.link);
    tai_loop_wake_all(endpoint->cx, &import->waiting);
    tai_reference_close(endpoint->cx, import->name);
    account_refund(&endpoint->account, IMPORT_BYTES);
    ta_free(import);
}

void tai_import_release(struct import *import)
{
    struct endpoint *endpoint = import->endpoint;
    endpoint->dialect->release(endpoint, &import->target, import->count);
    tai_table_remove(&endpoint->references.imports, endpoint_key(endpoint, import->target.number));
    free_import(import);
}

static void release(struct proxy *proxy)
{
    tai_import_release(import_of(proxy));
}

static const struct proxy_ops ops = {
    .send = send, .readiness = readiness, .signal = signal, .release = release};

static bool open_signal_proxy(struct endpoint *endpoint)
{
    struct references *references = &endpoint->references;
    references->signal_proxy.ops = &ops;
    if (!references->signal_handle)
        references->signal_handle =
            tai_reference_open(endpoint->cx, 0, NULL, &references->signal_proxy);
    return references->signal_handle != 0;
}

bool tai_imports_adopt_asks(struct endpoint *endpoint)
{
    if (!open_signal_proxy(endpoint))
        return false;
    for (size_t i = 0; i < endpoint->asks.capacity; i++) {
        struct future *future = future_pending(endpoint->cx, endpoint->asks.slots[i].future);
        if (future)
            future->callee.handle = endpoint->references.signal_handle;
    }
    return true;
}

static struct import *open_import(struct endpoint *endpoint, uint32_t number)
{
    ta_ctx *cx = endpoint->cx;
    struct table *imports = &endpoint->references.imports;
    if (!open_signal_proxy(endpoint))
        return NULL;
    struct import *import =
        imports->count < endpoint->limits->max_references ? ta_alloc(sizeof *import) : NULL;
    if (!import)
        return NULL;
    *import = (struct import){.proxy.ops = &ops,
                              .endpoint = endpoint,
                              .waking.run = wake_waiting,
                              .target = {number, credit_of(endpoint_caller(endpoint)->window)},
                              .name = tai_names_new(cx, cx->number, NAME_COUNTED)};
    list_init(&import->waiting);
    if (!tai_reference_open(cx, import->name, NULL, &import->proxy)) {
        ta_free(import);
        return NULL;
    }
    account_charge(&endpoint->account, IMPORT_BYTES);
    if (tai_names_record(cx, import->name, 0) &&
        tai_table_set(imports, endpoint_key(endpoint, number), (uintptr_t)import))
        return import;
    free_import(import);
    return NULL;
}

bool tai_import_pin(struct endpoint *endpoint, uint32_t number)
{
    struct import *import = import_find(endpoint, number);
    if (!import && !(import = open_import(endpoint, number)))
        return false;

    /* A long-lived import releases all but one of its count before the count could wrap. */
    if (++import->count == UINT32_MAX) {
        endpoint->dialect->release(endpoint, &import->target, UINT32_MAX - 1);
        import->count = 1;
    }
    import->pins++;
    import->serial = endpoint->calls.serial;
    return tai_reference_retain(endpoint->cx, import->name);
}

void tai_import_unpin(struct import *import)
{
    import->pins--;
    tai_reference_release(import->endpoint->cx, import->name);
}

struct import *tai_import_of_handle(struct endpoint *endpoint, ta_handle handle)
{
    struct proxy *proxy = handle_is_counted(handle) ? proxy_find(endpoint->cx, handle) : NULL;
    struct import *import = proxy && proxy->ops == &ops ? import_of(proxy) : NULL;
    return import && import->endpoint == endpoint ? import : NULL;
}

void tai_imports_free(struct endpoint *endpoint)
{
    table_each(entry, &endpoint->references.imports) free_import(load_pointer(&entry->value));
    tai_table_free(&endpoint->references.imports);
    if (endpoint->references.signal_handle)
        tai_reference_close(endpoint->cx, endpoint->references.signal_handle);
}
