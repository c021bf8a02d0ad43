/*
 * What a client and a server both know of automatic retries. docs/protocol.md specifies them.
 *
 * The server gives each connection a *client id*, and the calls of that connection are numbered
 * from 1. A retry has a *tag* in its metadata, which names its first attempt by those two.
 */
#ifndef BASE_RETRY_TAG_H
#define BASE_RETRY_TAG_H

#include "base/span.h"

/* A client id is in hexadecimal. It begins with the id of the server's store. */
enum { STORE_ID_DIGITS = 16, CLIENT_ID_DIGITS = 48 };

/* A client retries an ask for much less time than the server keeps its outcome. */
enum { RETRIED_MS = 10 * 60 * 1000, COMPLETION_KEPT_MS = 60 * 60 * 1000 };

/* The keys of metadata. A client does not retry a call that has an idempotency key. */
#define RETRY_TAG_KEY "tellask-retry"
#define IDEMPOTENCY_KEY "idempotency-key"

/* The error that wraps the error of a retry's handler. */
#define RETRY_OUTCOME_ERROR "tellask.outcome"

struct retry_tag {
    char client[CLIENT_ID_DIGITS + 1];
    int64_t sequence;
    int64_t sent_ms; /* the date of the first attempt, by the client's clock */
};

struct retry_tag_text {
    char text[CLIENT_ID_DIGITS + 2 * sizeof ".9223372036854775807"];
};

bool tai_client_id_is_valid(struct span text);

/* Returns false if the text is malformed. */
bool tai_retry_tag_read(const char *text, struct retry_tag *tag);
struct retry_tag_text tai_retry_tag_write(const struct retry_tag *tag);

#endif
