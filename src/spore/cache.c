#include "spore/cache.h"

#include "spore/chunk.h"

/* One that has grown beyond this is cheaper to make again than to keep. */
#define MAX_KEPT_BYTES (512 * KIB)

/* Two sources with one key only take each other's place. */
static const void *key_of(const struct spores *spores, const char *source, size_t size)
{
    uint64_t hash = spores->secret ^ size;
    for (; size >= 8; source += 8, size -= 8) {
        hash = (hash ^ load_le64(source)) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    uint64_t rest = 0;
    memcpy(&rest, source, size);
    return table_key((uintptr_t)table_secret_key(hash ^ rest, spores->secret) | 1);
}

static void take_out(struct spores *spores, struct machine *machine)
{
    tai_table_remove(&spores->cached, machine->key);
    list_remove(&machine->link);
    spores->idle_bytes -= machine->bytes;
}

static void close_oldest(struct spores *spores)
{
    struct machine *oldest = container_of(spores->idle.next, struct machine, link);
    take_out(spores, oldest);
    tai_machine_close(oldest);
}

void tai_cache_take(struct spore_job *job, const char *source, size_t size)
{
    struct spores *spores = job->spores;
    const void *key = key_of(spores, source, size);
    struct machine *machine = table_get(&spores->cached, key);
    if (machine && machine->source_size == size && memcmp(machine->source, source, size) == 0) {
        take_out(spores, machine);
        tai_machine_attach(machine, job);
    } else if ((machine = tai_machine_open(job, source, size))) {
        machine->key = key;
        tai_chunk_compile(machine);
    }
}

void tai_cache_put(struct spores *spores, struct machine *machine)
{
    size_t room = machine->job->shown.cx->options.limits.max_spore_bytes / 16;
    bool is_kept = machine->bytes <= size_min(MAX_KEPT_BYTES, room) &&
                   !table_find(&spores->cached, machine->key) && tai_chunk_clear(machine);
    tai_machine_detach(machine);
    if (!is_kept || !tai_table_set(&spores->cached, machine->key, (uintptr_t)machine)) {
        tai_machine_close(machine);
        return;
    }
    list_append(&spores->idle, &machine->link);
    spores->idle_bytes += machine->bytes;
    while (spores->idle_bytes > room)
        close_oldest(spores);
}

void tai_cache_free(struct spores *spores)
{
    while (!list_is_empty(&spores->idle))
        close_oldest(spores);
    tai_table_free(&spores->cached);
}
