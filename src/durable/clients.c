#include "durable/clients.h"

#include "base/secret.h"
#include "durable/completions.h"
#include "durable/worker.h"

#include <tellask/heap.h>

struct known_client {
    struct durable_client client;
    struct store *store;
};

/* The digits after the store's id are random, and the table has only ids that we chose. */
static uint64_t table_key_of(const char *id)
{
    uint8_t bytes[8] = {0};
    tai_hex_read((struct span){id + STORE_ID_DIGITS, 2 * sizeof bytes}, bytes, sizeof bytes);
    return load_le64(bytes) | 1;
}

static void free_client(struct durable_client *client)
{
    struct store *store = container_of(client, struct known_client, client)->store;
    lock_take(&store->clients_lock);
    tai_table_remove(&store->clients, table_key_of(client->id));
    lock_release(&store->clients_lock);
    ta_free(client);
    tai_store_release(store);
}

static bool add_client(struct store *store, struct known_client *known)
{
    uint64_t key = table_key_of(known->client.id);
    lock_take(&store->clients_lock);
    bool is_added =
        !table_find(&store->clients, key) && tai_table_set(&store->clients, key, (uintptr_t)known);
    lock_release(&store->clients_lock);
    return is_added;
}

struct durable_client *tai_clients_open(ta_ctx *cx, ta_handle kind, uint64_t first_serial)
{
    uint8_t secret[(CLIENT_ID_DIGITS - STORE_ID_DIGITS) / 2];
    const ta_behavior *behavior = tai_actor_behavior(cx, kind);
    if (!behavior || !behavior->durable || !tai_durable_loop_open(cx) ||
        !cx->host->random(cx->host, secret, sizeof secret))
        return NULL;
    struct known_client *known = tai_alloc_zeroed(sizeof *known);
    if (!known)
        return NULL;
    struct store *store = known->store = durable_loop(cx)->store;
    struct durable_client *client = &known->client;
    client->free = free_client;
    client->kind = keyed_number(kind);
    client->first_serial = first_serial;
    memcpy(client->id, store->backend->id, STORE_ID_DIGITS);
    tai_hex_write(client->id + STORE_ID_DIGITS, secret, sizeof secret);
    if (!add_client(store, known)) {
        ta_free(known);
        return NULL;
    }
    atomic_fetch_add(&store->users, 1);
    return client;
}

void tai_clients_leave(ta_ctx *cx, struct durable_client *client)
{
    if (client->has_completions)
        tai_completions_drop_settled(cx, client);
}

void tai_clients_replace(struct store *store, const char *id)
{
    lock_take(&store->clients_lock);
    struct durable_client *client = table_get(&store->clients, table_key_of(id));
    if (client && tai_secret_matches(span_of(client->id), span_of(id)))
        client->is_replaced = true;
    lock_release(&store->clients_lock);
}
