#include "base/retry_tag.h"

#include "base/secret.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_DIGITS = 18 };

bool tai_client_id_is_valid(struct span text)
{
    uint8_t bytes[CLIENT_ID_DIGITS / 2];
    return tai_hex_read(text, bytes, sizeof bytes);
}

/* Reads a dot and a number. Returns their end, or NULL. */
static const char *read_number(const char *text, int64_t *number)
{
    size_t digits = text && *text == '.' ? strspn(text + 1, "0123456789") : 0;
    if (digits == 0 || digits > MOST_DIGITS)
        return NULL;
    *number = strtoll(text + 1, NULL, 10);
    return text + 1 + digits;
}

bool tai_retry_tag_read(const char *text, struct retry_tag *tag)
{
    struct span client = {text, strcspn(text, ".")};
    if (!tai_client_id_is_valid(client))
        return false;
    *tag = (struct retry_tag){0};
    memcpy(tag->client, text, CLIENT_ID_DIGITS);
    text = read_number(read_number(text + client.size, &tag->sequence), &tag->sent_ms);
    return text && !*text && tag->sequence > 0;
}

struct retry_tag_text tai_retry_tag_write(const struct retry_tag *tag)
{
    struct retry_tag_text out;
    snprintf(out.text, sizeof out.text, "%s.%" PRId64 ".%" PRId64, tag->client, tag->sequence,
             tag->sent_ms);
    return out;
}
