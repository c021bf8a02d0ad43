#include "cluster/nats_handshake.h"

#include "base/text.h"

#include <errno.h>
#include <tellask/tellask.h>

/* An instance's description must fit in one message. */
enum { LEAST_PAYLOAD = 1024 };

TA_STRUCT(server_info, (int64_t, max_payload, TA_REQUIRED), (bool, headers), (bool, tls_required),
          (bool, tls_available), (bool, ldm), (ta_str, nonce, TA_DEFAULT("")),
          (ta_list(ta_str), connect_urls));

TA_STRUCT(client_info, (bool, verbose), (bool, pedantic), (bool, tls_required), (ta_str, name),
          (ta_str, lang), (ta_str, version), (int32_t, protocol), (bool, echo), (bool, headers),
          (bool, no_responders), (ta_str, user), (ta_str, pass), (ta_str, auth_token),
          (ta_str, jwt), (ta_str, nkey), (ta_str, sig));

/* Anything after the INFO arrived unencrypted, and is dropped. */
static int start_tls(struct nats_connection *connection, struct error *error)
{
    struct server_list *servers = &connection->servers;
    struct layer *layer = &connection->layer;
    connection->in.size = 0;
    tai_layer_restart(
        layer, tai_tls_pipe(connection->loop->cx, layer->below, servers->url.tls, servers->name));
    return layer->below ? TA_OK : tai_error_no_memory(error);
}

static int send_connect(struct nats_connection *connection, const char *nonce, struct error *error)
{
    const struct credentials *credentials = &connection->credentials;
    struct proof proof = {"", ""};
    if (credentials->has_seed && tai_credentials_sign(credentials, nonce, &proof, error) != TA_OK)
        return error->view.code;
    client_info ours = {.tls_required = connection->servers.url.is_secure,
                        .name = program_invocation_short_name,
                        .lang = "c",
                        .version = "tellask " TA_VERSION,
                        .protocol = 1,
                        .echo = true,
                        .headers = true,
                        .no_responders = true,
                        .user = credentials->user,
                        .pass = credentials->password,
                        .auth_token = credentials->token,
                        .jwt = credentials->jwt,
                        .nkey = credentials->jwt ? "" : proof.nkey,
                        .sig = proof.signature};
    if (tai_utf8_valid_prefix(ours.name, strlen(ours.name)) < strlen(ours.name))
        ours.name = "";
    ta_bytes json;
    if (ta_encode(connection->json, client_info, &ours, &json) != TA_OK)
        return tai_error_no_memory(error);
    const struct span parts[] = {
        span_of("CONNECT "), {json.data, json.size}, span_of("\r\nPING\r\n")};
    for (size_t i = 0; i < count_of(parts); i++)
        tai_layer_send(&connection->layer, parts[i], i + 1 < count_of(parts));
    connection->state = NATS_LOGGING_IN;
    return tai_layer_want(&connection->layer.pipe, PIPE_READ, error);
}

static int answer(struct nats_connection *connection, const server_info *info, struct error *error)
{
    const struct url *url = &connection->servers.url;
    if (!info->headers)
        return tai_error_set(
            error, TA_EDENIED,
            "it has no headers, so it cannot say when nobody answers; use version 2.2 or later");
    if (url->is_secure && !info->tls_required && !info->tls_available)
        return tai_error_set(error, TA_EDENIED, "it offers no TLS, which the URL asks for");
    if (info->tls_required && !url->is_secure)
        return TA_END;
    if (url->is_secure && start_tls(connection, error) != TA_OK)
        return error->view.code;
    return send_connect(connection, info->nonce, error);
}

int tai_nats_handshake_on_info(struct nats_connection *connection, struct span json,
                               struct error *error)
{
    server_info info;
    if (ta_decode(connection->json, server_info, ((ta_bytes){json.bytes, json.size}), &info) !=
        TA_OK)
        return tai_error_set(error, TA_EPROTOCOL, "its INFO is malformed: %s",
                             ta_codec_error(connection->json)->message);
    if (info.max_payload < LEAST_PAYLOAD)
        return tai_error_set(error, TA_EDENIED, "its max_payload is under %d bytes", LEAST_PAYLOAD);
    connection->max_payload = size_up_to((uint64_t)info.max_payload, SIZE_MAX);
    tai_server_list_set_discovered(&connection->servers, info.connect_urls.items,
                                   info.connect_urls.count);
    connection->is_lame_duck |= info.ldm;
    if (connection->is_lame_duck && tai_server_list_count(&connection->servers) > 1)
        return TA_LATER;
    return connection->state == NATS_AWAITING_INFO ? answer(connection, &info, error) : TA_OK;
}
