#include "actor/owned/key.h"

#include "actor/owned/canonical.h"
#include "actor/owned/container.h"
#include "value/type.h"

enum key_form { KEY_NUMBER, KEY_TEXT, KEY_BYTES };

/* The key that is being searched for. */
struct sought_key {
    const ta_type *type;
    uint64_t number;
    const char *text;
    struct buffer *bytes; /* its canonical bytes, and room for another key's */
    int status;
};

static ALWAYS_INLINE enum key_form form_of(const ta_type *type)
{
    if (type->kind <= TA_KIND_UINT64 || type->kind == TA_KIND_ENUM || type->kind == TA_KIND_REF)
        return KEY_NUMBER;
    return type->kind == TA_KIND_STRING ? KEY_TEXT : KEY_BYTES;
}

static ALWAYS_INLINE uint64_t number_of(const void *key, size_t size)
{
    return size == 8   ? load_le64(key)
           : size == 4 ? load_le32(key)
           : size == 2 ? load_le16(key)
                       : *(const uint8_t *)key;
}

static ALWAYS_INLINE const char *text_of(const void *key)
{
    const char *text = load_pointer(key);
    return text ? text : "";
}

static ALWAYS_INLINE struct sought_key begin(ta_ctx *cx, enum key_form form, const ta_type *type,
                                             const void *key, struct buffer *bytes)
{
    struct sought_key sought = {.type = type, .bytes = bytes};
    if (form == KEY_NUMBER)
        sought.number = number_of(key, type->size);
    else if (form == KEY_TEXT)
        sought.text = text_of(key);
    else
        sought.status = tai_canonical_write(type, key, &bytes[0], &cx->error);
    return sought;
}

/* Ids are often consecutive. A run of them shares one SipHash, and its slots are neighbours. */
static ALWAYS_INLINE uint32_t hash_number(struct owned_store *store, uint64_t number)
{
    uint64_t run = number / INDEX_RUN + 1;
    if (store->last_run.number != run) {
        store->last_run.number = run;
        store->last_run.hash = (uint32_t)siphash_number(store->secret, run);
    }
    return store->last_run.hash + (uint32_t)(number % INDEX_RUN);
}

static ALWAYS_INLINE uint32_t hash_of(struct owned_store *store, enum key_form form,
                                      const struct sought_key *sought)
{
    uint64_t hash;
    if (form == KEY_NUMBER)
        hash = hash_number(store, sought->number);
    else if (form == KEY_TEXT)
        hash = siphash_bytes(store->secret, sought->text, strlen(sought->text));
    else
        hash = siphash_bytes(store->secret, sought->bytes->bytes, sought->bytes->size);
    return (uint32_t)hash | 1U << 31;
}

static ALWAYS_INLINE bool matches(ta_ctx *cx, enum key_form form, struct sought_key *sought,
                                  const void *key)
{
    if (form == KEY_NUMBER)
        return number_of(key, sought->type->size) == sought->number;
    if (form == KEY_TEXT)
        return strcmp(text_of(key), sought->text) == 0;
    struct buffer *bytes = sought->bytes;
    sought->status = tai_canonical_write(sought->type, key, &bytes[1], &cx->error);
    return sought->status == TA_OK && bytes[0].size == bytes[1].size &&
           (bytes[0].size == 0 || memcmp(bytes[0].bytes, bytes[1].bytes, bytes[0].size) == 0);
}

static ALWAYS_INLINE struct key_search probe(ta_ctx *cx, enum key_form form,
                                             const struct owned_container *container,
                                             const ta_type *type, const void *key)
{
    struct sought_key sought = begin(cx, form, type, key, store_of(cx)->key_bytes);
    uint32_t hash = hash_of(store_of(cx), form, &sought);
    const struct key_index *index = &container->index;
    for (size_t at = hash; index->slots && sought.status == TA_OK; at += INDEX_STEP) {
        struct key_slot slot = index->slots[at & index->mask];
        size_t found = (uint32_t)(slot.position - container->bias - (uint32_t)container->first);
        if (slot.hash == hash && matches(cx, form, &sought, container_item(container, found)))
            return (struct key_search){TA_OK, hash, found};
        if (!slot.hash)
            break;
    }
    return (struct key_search){sought.status, hash, KEY_ABSENT};
}

static NOINLINE struct key_search probe_by_bytes(ta_ctx *cx,
                                                 const struct owned_container *container,
                                                 const ta_type *type, const void *key)
{
    struct key_search search = probe(cx, KEY_BYTES, container, type, key);
    for (size_t i = 0; i < 2; i++)
        if (store_of(cx)->key_bytes[i].capacity > 4 * KIB)
            tai_buffer_free(&store_of(cx)->key_bytes[i]);
    return search;
}

static NOINLINE struct key_search probe_by_text(ta_ctx *cx, const struct owned_container *container,
                                                const ta_type *type, const void *key)
{
    return probe(cx, KEY_TEXT, container, type, key);
}

struct key_search tai_key_find(ta_ctx *cx, const struct owned_container *container, const void *key)
{
    const ta_type *type = type_key(container->part.type);
    switch (form_of(type)) {
    case KEY_NUMBER:
        return probe(cx, KEY_NUMBER, container, type, key);
    case KEY_TEXT:
        return probe_by_text(cx, container, type, key);
    default:
        return probe_by_bytes(cx, container, type, key);
    }
}

struct key_search tai_key_scan(ta_ctx *cx, const ta_type *type, struct sequence all,
                               const void *key)
{
    struct buffer bytes[2] = {{0}};
    enum key_form form = form_of(type_key(type));
    struct sought_key sought = begin(cx, form, type_key(type), key, bytes);
    size_t found = KEY_ABSENT;
    for (size_t i = 0; i < all.count && found == KEY_ABSENT && sought.status == TA_OK; i++)
        if (matches(cx, form, &sought, (const char *)all.items + i * type->item->size))
            found = i;
    tai_buffer_free(&bytes[0]);
    tai_buffer_free(&bytes[1]);
    return (struct key_search){sought.status, 0, found};
}
