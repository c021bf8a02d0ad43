/*
 * What a NATS server sends, and a file of credentials.
 */
#include "cluster/credentials.h"
#include "cluster/nats_protocol.h"
#include "cluster/tunnel_header.h"
#include "fuzz.h"

enum { MAX_PAYLOAD = 500 };

static bool lies_in(struct span part, struct span whole)
{
    return part.size == 0 || (span_text(part) >= span_text(whole) &&
                              span_text(part) + part.size <= span_text(whole) + whole.size);
}

static void check_text(struct span text)
{
    char shown[200];
    tai_nats_protocol_scrub(shown, sizeof shown, text);
    require(!strpbrk(shown, "\r\n") && lies_in(tai_nats_protocol_forbidden_subject(text), text));
}

/* An operation needs all of its bytes, and none after them. */
static void check_operation(struct span bytes, const struct operation *operation)
{
    struct operation again;
    struct error error;
    struct tunnel_header header;
    void *copy = memcpy(malloc(bytes.size), bytes.bytes, bytes.size);
    require(tai_nats_protocol_parse((struct span){copy, bytes.size - 1}, MAX_PAYLOAD, &again,
                                    &error) == 0);
    require(tai_nats_protocol_parse((struct span){copy, bytes.size}, MAX_PAYLOAD, &again, &error) ==
            (ptrdiff_t)bytes.size);
    require(again.kind == operation->kind && again.body.size == operation->body.size);
    free(copy);
    require(lies_in(operation->body, bytes) && lies_in(operation->subject, bytes) &&
            lies_in(operation->reply, bytes));
    for (size_t i = 0; i < operation->reply.size; i++)
        require(span_text(operation->reply)[i] > ' ');
    require(tai_tunnel_header_read(operation, &header) == (operation->body.size >= HEADER_BYTES));
    check_text(operation->body);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    struct operation operation;
    struct error error;
    struct span rest = {data, length};
    for (ptrdiff_t size;
         (size = tai_nats_protocol_parse(rest, MAX_PAYLOAD, &operation, &error)) > 0;
         rest = span_from(rest, (size_t)size))
        check_operation((struct span){rest.bytes, (size_t)size}, &operation);

    struct credentials credentials = {0};
    struct proof proof;
    if (tai_credentials_read(&credentials, (struct span){data, length}, &error) == TA_OK)
        require(credentials.has_seed
                    ? tai_credentials_sign(&credentials, "nonce", &proof, &error) == TA_OK
                    : credentials.user || credentials.token);
    tai_credentials_free(&credentials);
    return 0;
}
