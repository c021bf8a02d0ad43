#include "actor/core/metadata.h"

#include "base/text.h"

static char lowered(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

bool tai_metadata_next(struct span *rest, struct metadata_entry *entry)
{
    if (rest->size == 0)
        return false;
    const char *key = rest->bytes;
    entry->key = span_of(key);
    entry->value = span_of(key + entry->key.size + 1);
    size_t size = entry->key.size + entry->value.size + 2;
    *rest = (struct span){key + size, rest->size - size};
    return true;
}

const char *tai_metadata_find(struct span metadata, struct span key)
{
    const char *wanted = key.bytes;
    for (struct metadata_entry entry; tai_metadata_next(&metadata, &entry);) {
        const char *known = entry.key.bytes;
        size_t same = 0;
        while (entry.key.size == key.size && same < key.size &&
               known[same] == lowered(wanted[same]))
            same++;
        if (entry.key.size == key.size && same == key.size)
            return entry.value.bytes;
    }
    return NULL;
}

static bool is_key(struct span key)
{
    return key.size > 0 && key.size <= MAX_METADATA_KEY_BYTES &&
           strspn(key.bytes, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == key.size;
}

/* These are the rules of an HTTP header, so that a value arrives the same by every transport. */
static bool is_value(struct span value)
{
    const uint8_t *text = value.bytes;
    for (size_t i = 0; i < value.size; i++)
        if (text[i] < ' ' || text[i] == 0x7f)
            return false;
    return value.size == 0 || (text[0] != ' ' && text[value.size - 1] != ' ' &&
                               tai_utf8_valid_prefix(text, value.size) == value.size);
}

static size_t count_nuls(struct span bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < bytes.size; i++)
        count += ((const char *)bytes.bytes)[i] == '\0';
    return count;
}

int tai_metadata_check(struct span metadata, size_t limit, int malformed, struct error *error)
{
    if (metadata.size > limit)
        return tai_error_set(error, TA_ELIMIT, "the metadata is over %s (limit max_metadata_bytes)",
                             tai_size_phrase(limit).text);
    const char *start = metadata.bytes;
    size_t texts = count_nuls(metadata);
    if (texts % 2 != 0 || (metadata.size > 0 && start[metadata.size - 1] != '\0'))
        return tai_error_set(error, malformed, "the metadata ends inside an entry");
    if (texts / 2 > MAX_METADATA_ENTRIES)
        return tai_error_set(error, TA_ELIMIT, "the metadata has over %d entries",
                             MAX_METADATA_ENTRIES);

    for (struct metadata_entry entry; tai_metadata_next(&metadata, &entry);) {
        struct span before = {start, (size_t)((const char *)entry.key.bytes - start)};
        const char *fault =
            !is_key(entry.key) ? "a key has 1 to 64 lower-case letters, digits, '-', '_' or '.'"
            : !is_value(entry.value)
                ? "a value is UTF-8, with no control character and no space at either end"
            : tai_metadata_find(before, entry.key) ? "the key stands twice"
                                                   : NULL;
        if (fault)
            return tai_error_set(error, malformed, "metadata %s: %s",
                                 tai_quote(entry.key.bytes, entry.key.size).text, fault);
    }
    return TA_OK;
}

static void remove_entry(struct buffer *metadata, struct span key)
{
    char *value = (char *)tai_metadata_find(metadata_in(metadata), key);
    if (!value)
        return;
    char *entry = value - key.size - 1;
    const char *next = value + strlen(value) + 1;
    memmove(entry, next, (size_t)((const char *)metadata->bytes + metadata->size - next));
    metadata->size -= (size_t)(next - entry);
}

bool tai_metadata_set(struct buffer *metadata, struct span key, struct span value)
{
    remove_entry(metadata, key);
    char *out = buffer_extend(metadata, size_add(key.size + 2, value.size));
    if (!out)
        return false;
    for (size_t i = 0; i < key.size; i++)
        *out++ = lowered(((const char *)key.bytes)[i]);
    *out++ = '\0';
    if (value.size > 0)
        memcpy(out, value.bytes, value.size);
    out[value.size] = '\0';
    return true;
}
