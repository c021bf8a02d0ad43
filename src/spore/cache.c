#include "spore/cache.h"

#include "spore/chunk.h"

/* A sandbox that has grown beyond this is cheaper to make again than to keep. */
#define MAX_KEPT_BYTES (512 * KIB)

/* If two sources have the same key, only one of them is cached at a time. */
static uint64_t key_of(const struct loop_spores *spores, const char *source, size_t size)
{
    uint64_t hash = spores->secret ^ size;
    for (; size >= 8; source += 8, size -= 8) {
        hash = (hash ^ load_le64(source)) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    uint64_t rest = 0;
    memcpy(&rest, source, size);
    return table_secret_key(hash ^ rest, spores->secret) | 1;
}

static void take_out(struct loop_spores *spores, struct sandbox *sandbox)
{
    tai_table_remove(&spores->cached, sandbox->key);
    list_remove(&sandbox->link);
    spores->idle_bytes -= sandbox->bytes;
}

static void close_oldest(struct loop_spores *spores)
{
    struct sandbox *oldest = container_of(spores->idle.next, struct sandbox, link);
    take_out(spores, oldest);
    tai_sandbox_close(oldest);
}

void tai_cache_take(struct spore_job *job, const char *source, size_t size)
{
    struct loop_spores *spores = job->spores;
    uint64_t key = key_of(spores, source, size);
    struct sandbox *sandbox = table_get(&spores->cached, key);
    if (sandbox && sandbox->source_size == size && memcmp(sandbox->source, source, size) == 0) {
        take_out(spores, sandbox);
        tai_sandbox_attach(sandbox, job);
    } else if ((sandbox = tai_sandbox_open(job, source, size))) {
        sandbox->key = key;
        tai_chunk_compile(sandbox);
    }
}

void tai_cache_put(struct loop_spores *spores, struct sandbox *sandbox)
{
    size_t room = sandbox->job->api.cx->options.limits.max_spore_bytes / 16;
    bool is_kept = sandbox->bytes <= size_min(MAX_KEPT_BYTES, room) &&
                   !table_find(&spores->cached, sandbox->key) && tai_chunk_clear(sandbox);
    tai_sandbox_detach(sandbox);
    if (!is_kept || !tai_table_set(&spores->cached, sandbox->key, (uintptr_t)sandbox)) {
        tai_sandbox_close(sandbox);
        return;
    }
    list_append(&spores->idle, &sandbox->link);
    spores->idle_bytes += sandbox->bytes;
    while (spores->idle_bytes > room)
        close_oldest(spores);
}

void tai_cache_free(struct loop_spores *spores)
{
    while (!list_is_empty(&spores->idle))
        close_oldest(spores);
    tai_table_free(&spores->cached);
}
