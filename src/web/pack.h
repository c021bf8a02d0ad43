/*
 * The pack: a site's assets in one file. docs/web.md has the format.
 */
#ifndef WEB_PACK_H
#define WEB_PACK_H

#include "web/asset_cache.h"

#include <tellask/codec.h>

#define PACK_MAGIC "\x89TApack\n"

enum {
    PACK_VERSION = 1,
    PACK_VERSION_AT = 8,
    PACK_DIGEST_AT = 12,
    PACK_INDEX_SIZE_AT = 44, /* the digest covers everything from here on */
    PACK_HEAD_BYTES = 52,
};

/* An asset in the index. The sizes are of its three forms, which follow the index in this order. */
TA_STRUCT(pack_entry, (ta_str, path, TA_REQUIRED), (ta_str, type, TA_REQUIRED),
          (ta_str, tag, TA_REQUIRED), (ta_str, policy, TA_DEFAULT("")), (uint64_t, plain),
          (uint64_t, brotli), (uint64_t, gzip));
TA_STRUCT(pack_index, (ta_str, fallback, TA_DEFAULT("")), (ta_list(pack_entry), files));

/* An open pack, which points into the bytes that it was opened on. A zeroed struct is closed. */
struct pack {
    ta_codec *codec;
    pack_index index;
    asset *assets;
    struct asset_cache cache;
};

/* Returns an error message, or NULL on success. Close the pack in either case. */
const char *tai_pack_open(struct pack *pack, ta_bytes bytes);
void tai_pack_close(struct pack *pack);

#endif
