#include "actor/core/names.h"
#include "actor/send.h"
#include "rpc/outgoing.h"

#include <inttypes.h>
#include <tellask/heap.h>
#include <tellask/value.h>

/* With its slot, and its places in the tables. */
#define IMPORT_BYTES (sizeof(struct import) + 12 * sizeof(struct table_entry))

static struct import *import_of(struct proxy *proxy)
{
    return container_of(proxy, struct import, proxy);
}

/* Calls may go on while the channel drains, since the calls that it waits for may need them. */
static int check_channel(const struct channel *channel)
{
    if (channel->phase < PHASE_PARTING &&
        !(channel->input_ended | channel->output_lost | channel->doomed))
        return TA_OK;
    return loop_fail(channel->cx, TA_ENOTSENT, "the channel to %s is closing",
                     channel->peer.address);
}

static NOINLINE int send_plain(struct import *import, const struct outgoing_call *request)
{
    struct channel *channel = import->channel;
    char name[MAX_NAME_BYTES + 16];
    struct outgoing_call plain = *request;
    snprintf(name, sizeof name, "%" PRIu32 ".%s", import->target.number, request->name);
    plain.name = name;
    plain.name_size = strlen(name);
    return channel->dialect->call(channel, &import->target, &plain);
}

static int send(struct proxy *proxy, const struct outgoing_call *request)
{
    struct import *import = import_of(proxy);
    struct channel *channel = import->channel;
    if (!channel_is_sound(channel) && check_channel(channel) != TA_OK)
        return TA_ENOTSENT;
    if (unlikely(!channel_is_native(channel)))
        return send_plain(import, request);
    if (request->future)
        request->future->callee.handle = channel->references.signals;
    return channel->dialect->call(channel, &import->target, request);
}

static int readiness(struct proxy *proxy, struct task *task)
{
    struct import *import = import_of(proxy);
    struct channel *channel = import->channel;
    if (check_channel(channel) != TA_OK)
        return TA_ENOTSENT;
    if (outgoing_has_room(channel, &import->target))
        return TA_OK;
    bool lacks_credit = channel_is_native(channel) && !credit_is_available(&import->target.credit);
    return wait_in(lacks_credit ? &import->waiting : &channel->out.waiting, task);
}

static void wake_waiting(ta_ctx *cx, struct task *task)
{
    struct import *import = container_of(task, struct import, waking);
    if (credit_is_available(&import->target.credit) && tai_loop_wake_some(cx, &import->waiting))
        task_queue(&cx->tasks, task);
}

/* A call may outlast its import, so its cancel and its credit go by a proxy of the channel's. */
static void signal(struct proxy *proxy, const struct future *future, size_t credit)
{
    tai_outgoing_signal(container_of(proxy, struct channel, references.signaler), future, credit);
}

static void free_import(struct import *import)
{
    struct channel *channel = import->channel;
    list_remove(&import->waking.link);
    tai_loop_wake_all(channel->cx, &import->waiting);
    tai_reference_close(channel->cx, import->name);
    account_refund(&channel->account, IMPORT_BYTES);
    ta_free(import);
}

void tai_import_release(struct import *import)
{
    struct channel *channel = import->channel;
    ta_value numbers[] = {ta_int(import->target.number), ta_int(import->count)};
    struct named_call call = {"rpc.release", ta_array(numbers, count_of(numbers))};
    struct outgoing_call request = outgoing_call_of(&tai_builtin_ask_by_name, &call, NULL);
    if (channel_is_native(channel))
        tai_native_send_number(channel, FRAME_RELEASE, import->target.number, import->count);
    else if (check_channel(channel) == TA_OK &&
             channel->dialect->write_call(channel, &import->target, &request, 0) == TA_OK)
        channel_queued(channel);
    tai_table_remove(&channel->references.imports, channel_key(channel, import->target.number));
    free_import(import);
}

static void release(struct proxy *proxy)
{
    tai_import_release(import_of(proxy));
}

static const struct proxy_ops ops = {
    .send = send, .readiness = readiness, .signal = signal, .release = release};

static bool open_signaler(struct channel *channel)
{
    struct references *references = &channel->references;
    references->signaler.ops = &ops;
    if (!references->signals)
        references->signals = tai_reference_open(channel->cx, 0, NULL, &references->signaler);
    return references->signals != 0;
}

bool tai_imports_take_signals(struct channel *channel)
{
    if (!open_signaler(channel))
        return false;
    for (size_t i = 0; i < channel->asks.capacity; i++) {
        struct future *future = future_pending(channel->cx, channel->asks.places[i].future);
        if (future)
            future->callee.handle = channel->references.signals;
    }
    return true;
}

static struct import *open_import(struct channel *channel, uint32_t number)
{
    ta_ctx *cx = channel->cx;
    struct table *imports = &channel->references.imports;
    if (!open_signaler(channel))
        return NULL;
    struct import *import =
        imports->count < channel->limits->max_references ? ta_alloc(sizeof *import) : NULL;
    if (!import)
        return NULL;
    *import = (struct import){.proxy.ops = &ops,
                              .channel = channel,
                              .waking.run = wake_waiting,
                              .target = {number, credit_of(channel->native.window)},
                              .name = tai_names_new(cx, cx->number, NAME_COUNTED)};
    list_init(&import->waiting);
    if (!tai_reference_open(cx, import->name, NULL, &import->proxy)) {
        ta_free(import);
        return NULL;
    }
    account_charge(&channel->account, IMPORT_BYTES);
    if (tai_names_record(cx, import->name, 0) &&
        tai_table_set(imports, channel_key(channel, number), (uintptr_t)import))
        return import;
    free_import(import);
    return NULL;
}

bool tai_import_pin(struct channel *channel, uint32_t number)
{
    struct import *import = import_find(channel, number);
    if (!import && !(import = open_import(channel, number)))
        return false;

    /* One that is held for long gives back the rest of its count before that could wrap. */
    if (++import->count == UINT32_MAX && channel_is_native(channel)) {
        tai_native_send_number(channel, FRAME_RELEASE, number, UINT32_MAX - 1);
        import->count = 1;
    }
    import->pins++;
    import->serial = channel->in.serial;
    return tai_reference_retain(channel->cx, import->name);
}

void tai_import_unpin(struct import *import)
{
    import->pins--;
    tai_reference_release(import->channel->cx, import->name);
}

struct import *tai_import_named(struct channel *channel, ta_handle handle)
{
    const struct reference *reference =
        handle_is_counted(handle) ? reference_find(channel->cx, handle) : NULL;
    struct import *import = reference ? import_of(reference_proxy(reference)) : NULL;
    return import && import->channel == channel ? import : NULL;
}

void tai_imports_free(struct channel *channel)
{
    table_each(entry, &channel->references.imports) free_import(load_pointer(&entry->value));
    tai_table_free(&channel->references.imports);
    if (channel->references.signals)
        tai_reference_close(channel->cx, channel->references.signals);
}
