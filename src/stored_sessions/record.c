#include "stored_sessions/record.h"

#include "durable/changes.h"

/* No sum of such a time and a session's lifetime can overflow. */
#define LATEST_MS (INT64_MAX / 2)

int64_t tai_record_expiry(const ta_ctx *cx, const session_record *record)
{
    int64_t by_age = record->created_ms + (int64_t)cx->options.session_max_s * 1000;
    int64_t by_idleness = record->used_ms + (int64_t)cx->options.session_idle_s * 1000;
    return by_age < by_idleness ? by_age : by_idleness;
}

static ta_bytes bytes_of(const char *text)
{
    return (ta_bytes){text, strlen(text)};
}

static session_record record_of(ta_ctx *cx, const struct session_row *row)
{
    const struct session *session = row->session;
    int64_t date = cx->host->date(cx->host);
    uint64_t idle = list_is_linked(&session->by_idle_time) ? loop_now(cx) - session->idle_at : 0;
    session_record record = {.version = SESSION_RECORD_VERSION,
                             .user = bytes_of(session->name),
                             .scope = {&row->scope, row->has_scope ? sizeof row->scope : 0},
                             .kind = bytes_of(row->texts),
                             .key = bytes_of(row_actor_key(row)),
                             .created_ms = row->created_ms,
                             .used_ms = date - (int64_t)((idle + MILLISECOND - 1) / MILLISECOND)};
    record.expires_ms = tai_record_expiry(cx, &record);
    return record;
}

struct pending_change *tai_record_change(ta_ctx *cx, struct stored_sessions *self,
                                         const struct session_row *row)
{
    struct secret_text key = tai_secret_text(&row->digest);
    struct change change = {.kind = CHANGE_DELETE_ACTOR, .message.to = {SESSIONS_KIND, key.text}};
    if (row->session) {
        session_record record = record_of(cx, row);
        ta_bytes state;
        if (ta_raw_encode(self->codec, ta_typeof(session_record), &record, &state) != TA_OK)
            return NULL;
        change.kind = CHANGE_PUT_STATE;
        change.state = (struct span){state.data, state.size};
    }
    return tai_change_new(&change);
}

static bool is_text(ta_bytes bytes)
{
    return bytes.size == 0 || !memchr(bytes.data, '\0', bytes.size);
}

static bool is_time(int64_t milliseconds)
{
    return milliseconds > -LATEST_MS && milliseconds < LATEST_MS;
}

int tai_record_read(struct stored_sessions *self, struct span state, session_record *record)
{
    ta_bytes encoded = {state.bytes, state.size};
    int status = ta_raw_decode(self->codec, ta_typeof(session_record), encoded, record);
    if (status == TA_ENOMEM)
        return status;
    bool is_valid = status == TA_OK && record->version == SESSION_RECORD_VERSION &&
                    is_text(record->user) && is_text(record->kind) && is_text(record->key) &&
                    (record->scope.size == 0 || record->scope.size == sizeof(struct secret)) &&
                    is_time(record->created_ms) && is_time(record->used_ms);
    return is_valid ? TA_OK : TA_EFORMAT;
}
