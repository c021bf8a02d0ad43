#include "stored_sessions/rows.h"

#include "base/sha256.h"
#include "session/index.h"

struct secret tai_row_digest(const struct secret *id)
{
    return tai_sha256(&(struct span){id, sizeof *id}, 1);
}

static uint64_t key_of(const ta_ctx *cx, const struct secret *digest)
{
    return tai_registry_key(cx, (struct span){digest, sizeof *digest});
}

/* Two digests have the same key too rarely for that to need an error of its own. */
struct session_row *tai_row_add(ta_ctx *cx, struct stored_sessions *self,
                                const struct secret *digest, struct span kind, struct span key)
{
    uint64_t hash = key_of(cx, digest);
    struct table *shard = secret_table_shard(&self->rows, hash);
    struct session_row *row = tai_alloc_zeroed(sizeof *row + kind.size + key.size + 2);
    if (!row || table_find(shard, hash) || !tai_table_set(shard, hash, (uintptr_t)row)) {
        ta_free(row);
        return NULL;
    }
    row->digest = *digest;
    if (kind.size > 0)
        memcpy(row->texts, kind.bytes, kind.size);
    if (key.size > 0)
        memcpy(row->texts + kind.size + 1, key.bytes, key.size);
    self->row_count++;
    return row;
}

struct session_row *tai_row_find(ta_ctx *cx, struct stored_sessions *self,
                                 const struct secret *digest)
{
    uint64_t hash = key_of(cx, digest);
    struct session_row *row = table_get(secret_table_shard(&self->rows, hash), hash);
    return row && secret_equal(&row->digest, digest) ? row : NULL;
}

void tai_row_free(ta_ctx *cx, struct stored_sessions *self, struct session_row *row)
{
    tai_secret_table_remove(cx, &self->rows, &row->digest);
    list_remove(&row->in_changed);
    list_remove(&row->in_new);
    list_remove(&row->in_use);
    self->row_count--;
    ta_free(row);
}

void tai_row_free_all(ta_ctx *cx, struct stored_sessions *self)
{
    for (size_t i = 0; i < count_of(self->rows.shards); i++) {
        table_each(entry, &self->rows.shards[i])
        {
            struct session_row *row = load_pointer(&entry->value);
            if (row->session) {
                row->session->row = NULL;
                if (list_is_linked(&row->session->by_age))
                    tai_session_unregister(cx, row->session);
                session_unref(row->session);
            }
            ta_free(row);
        }
        tai_table_free(&self->rows.shards[i]);
    }
}

void tai_row_note_change(struct stored_sessions *self, struct session_row *row)
{
    row->change = ++self->last_change;
    list_remove(&row->in_changed);
    list_append(&self->changed, &row->in_changed);
}

void tai_row_note_use(struct stored_sessions *self, struct session_row *row)
{
    if (row->is_refresh_due)
        return;
    row->is_refresh_due = true;
    list_remove(&row->in_use);
    list_append(&self->used, &row->in_use);
}
