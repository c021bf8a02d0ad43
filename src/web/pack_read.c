/*
 * Opens a pack.
 *
 * - The digest and every size are checked before an asset is served.
 */
#include "web/pack.h"

#include <openssl/sha.h>
#include <tellask/heap.h>

static const char malformed[] = "the pack's index is malformed";

static bool take(ta_bytes *rest, uint64_t size, ta_bytes *form)
{
    if (size > rest->size)
        return false;
    *form = (ta_bytes){rest->data, (size_t)size};
    *rest = (ta_bytes){(const char *)rest->data + size, rest->size - (size_t)size};
    return true;
}

static const char *read_entries(struct pack *pack, ta_bytes rest)
{
    size_t count = pack->index.files.count;
    if (!(pack->assets = ta_alloc(size_multiply(count + 1, sizeof(asset)))))
        return "out of memory";
    for (size_t i = 0; i < count; i++) {
        const pack_entry *entry = &pack->index.files.items[i];
        asset *each = &pack->assets[i];
        *each = (asset){
            .path = entry->path, .type = entry->type, .tag = entry->tag, .policy = entry->policy};
        if (!take(&rest, entry->plain, &each->plain) ||
            !take(&rest, entry->brotli, &each->brotli) || !take(&rest, entry->gzip, &each->gzip) ||
            (i > 0 && strcmp(entry[-1].path, entry->path) >= 0))
            return malformed;
        if (!tai_asset_cache_add(&pack->cache, each))
            return "out of memory";
    }
    return rest.size == 0 ? NULL : malformed;
}

const char *tai_pack_open(struct pack *pack, ta_bytes bytes)
{
    const uint8_t *head = bytes.data;
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (bytes.size < PACK_VERSION_AT || memcmp(head, PACK_MAGIC, PACK_VERSION_AT) != 0)
        return "this is not a pack; tellask pack writes one";
    if (bytes.size >= PACK_HEAD_BYTES && load_le32(head + PACK_VERSION_AT) != PACK_VERSION)
        return "the pack is damaged, or of a later version than this release of tellask reads";
    if (bytes.size < PACK_HEAD_BYTES ||
        !SHA256(head + PACK_INDEX_SIZE_AT, bytes.size - PACK_INDEX_SIZE_AT, digest) ||
        memcmp(digest, head + PACK_DIGEST_AT, sizeof digest) != 0)
        return "the pack is damaged or cut short: its checksum is wrong";

    ta_bytes rest = {head + PACK_HEAD_BYTES, bytes.size - PACK_HEAD_BYTES};
    ta_bytes index;
    if (!(pack->codec = ta_codec_open(&(ta_codec_options){
              .max_decoded_bytes = size_add(size_multiply(bytes.size, 64), MIB)})))
        return "out of memory";
    if (!take(&rest, load_le64(head + PACK_INDEX_SIZE_AT), &index) ||
        ta_decode(pack->codec, pack_index, index, &pack->index) != TA_OK)
        return malformed;
    return read_entries(pack, rest);
}

void tai_pack_close(struct pack *pack)
{
    ta_codec_close(pack->codec);
    ta_free(pack->assets);
    tai_buffer_free(&pack->cache.assets);
}
