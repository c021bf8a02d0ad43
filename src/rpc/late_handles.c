#include "rpc/late_handles.h"

struct late_handle {
    const ta_type *type;
    ta_handle *place; /* for an outer handle */
    ta_handle handle; /* for an inner handle */
    uint32_t number;
    bool is_list;
    struct sequence items;
};

#define each_handle(each, buffer)                                                              \
    for (struct late_handle *each = buffer_items(buffer, struct late_handle),                  \
                            *end_ = (each) ? (each) + buffer_count(buffer, struct late_handle) \
                                           : NULL;                                             \
         (each) != end_; (each)++)

static ta_handle placeholder(const struct late_handles *late)
{
    return late->secret | 1;
}

/* On the thread pool. */

static bool is_outer(const struct late_handles *late, const ta_handle *place)
{
    return (uintptr_t)place - (uintptr_t)late->top.bytes < late->top.size;
}

/* A field may appear twice. The last value wins. */
static bool add_outer(struct late_handles *late, struct late_handle handle, struct error *error)
{
    *handle.place = placeholder(late);
    each_handle(each, &late->outer)
    {
        if (each->place == handle.place) {
            *each = handle;
            return true;
        }
    }
    return tai_buffer_append(&late->outer, &handle, sizeof handle) || !tai_error_no_memory(error);
}

/* Until the handle has been looked up, its number stands in for it. */
static bool get_inner(struct late_handles *late, const ta_type *type, uint32_t number,
                      ta_handle *handle, struct error *error)
{
    uint64_t key = table_secret_key((uint64_t)(uintptr_t)type << 32 | number, late->secret);
    const size_t *known = table_find(&late->indexes, key);
    size_t count = buffer_count(&late->inner, struct late_handle);
    *handle = known ? buffer_items(&late->inner, struct late_handle)[*known].handle : number;
    if (known)
        return true;
    if (count == late->max_inner)
        return !tai_error_set(error, TA_ELIMIT, "too many references (limit max_references)");
    struct late_handle inner = {type, .handle = number, .number = number};
    return (tai_buffer_append(&late->inner, &inner, sizeof inner) &&
            tai_table_set(&late->indexes, key, count)) ||
           !tai_error_no_memory(error);
}

static bool get(struct handle_codec *handle_codec, const ta_type *type, uint32_t number,
                ta_handle *handle, struct error *error)
{
    struct late_handles *late = container_of(handle_codec, struct late_handles, handle_codec);
    return is_outer(late, handle)
               ? add_outer(late, (struct late_handle){type, handle, .number = number}, error)
               : get_inner(late, type, number, handle, error);
}

/* Only a stream that is itself an argument is passed on. Any other stays empty. */
static bool fill(struct handle_codec *handle_codec, const ta_type *type, struct sequence items,
                 ta_handle *handle, struct error *error)
{
    struct late_handles *late = container_of(handle_codec, struct late_handles, handle_codec);
    return !is_outer(late, handle) ||
           add_outer(late, (struct late_handle){type, handle, .is_list = true, .items = items},
                     error);
}

/* On the loop. */

void tai_late_handles_init(struct late_handles *late, struct span top, uint64_t secret,
                           size_t max_inner)
{
    *late = (struct late_handles){.handle_codec = {.get = get, .fill = fill},
                                  .top = top,
                                  .secret = secret,
                                  .max_inner = max_inner};
}

void tai_late_handles_free(struct late_handles *late)
{
    tai_buffer_free(&late->outer);
    tai_buffer_free(&late->inner);
    tai_buffer_free(&late->made);
    tai_table_free(&late->indexes);
}

bool tai_late_handles_look_up(struct late_handles *late, struct handle_codec *handle_codec,
                              struct error *error)
{
    late->are_looked_up = true;
    each_handle(each, &late->inner)
    {
        if (!handle_codec->get(handle_codec, each->type, each->number, &each->handle, error))
            return false;
    }
    return true;
}

static bool note_made(struct late_handles *late, ta_handle handle, struct error *error)
{
    return tai_buffer_append(&late->made, &handle, sizeof handle) || !tai_error_no_memory(error);
}

/* Inner handles are looked up again, since a login may have ended meanwhile. */
bool tai_late_handles_create(struct late_handles *late, struct handle_codec *handle_codec,
                             struct error *error)
{
    each_handle(each, &late->inner)
    {
        ta_handle handle;
        if (!handle_codec->get(handle_codec, each->type, each->number, &handle, error) ||
            !note_made(late, handle, error))
            return false;
        if (handle != each->handle)
            return !tai_error_set(error, TA_ENOACTOR, "the reference %u has ended", each->number);
    }
    each_handle(each, &late->outer)
    {
        if (*each->place != placeholder(late))
            continue;
        if (!(each->is_list
                  ? handle_codec->fill(handle_codec, each->type, each->items, each->place, error)
                  : handle_codec->get(handle_codec, each->type, each->number, each->place,
                                      error)) ||
            !note_made(late, *each->place, error))
            return false;
    }
    return late->made.size == 0 || note_made(late, buffer_count(&late->made, ta_handle), error);
}
