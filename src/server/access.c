#include "server/access.h"

#include "session/registry.h"

#include <errno.h>
#include <stdio.h>

bool tai_peer_parse_address(struct host *host, struct span text, struct pipe_peer *peer)
{
    static const uint8_t mapped[12] = {[10] = 0xff, 0xff};
    char name[46] = "";
    struct addresses found;
    struct error ignored;
    if (text.size == 0 || text.size >= sizeof name)
        return false;
    memcpy(name, text.bytes, text.size);
    if (strspn(name, "0123456789abcdefABCDEF.:") < text.size ||
        host->resolve(name, false, &found, &ignored) != TA_OK || found.count == 0)
        return false;
    bool is_ipv6 = found.items[0].family == ADDRESS_IPV6;
    memcpy(peer->ip, mapped, sizeof mapped);
    memcpy(peer->ip + (is_ipv6 ? 0 : 12), found.items[0].ip, is_ipv6 ? 16 : 4);
    snprintf(peer->address, sizeof peer->address, is_ipv6 ? "[%s]:0" : "%s:0", name);
    peer->is_remote = true;
    return true;
}

bool tai_listener_trusts(const struct listener *listener, const struct pipe_peer *proxy)
{
    for (size_t i = 0; i < buffer_count(&listener->proxies, struct subnet); i++) {
        const struct subnet *subnet = &buffer_items(&listener->proxies, struct subnet)[i];
        size_t whole = subnet->bits / 8;
        if (memcmp(subnet->ip, proxy->ip, whole) == 0 &&
            (whole == 16 || (subnet->ip[whole] ^ proxy->ip[whole]) >> (8 - subnet->bits % 8) == 0))
            return true;
    }
    return false;
}

static int read_proxy(struct listener *listener, const char *text)
{
    ta_ctx *cx = listener->cx;
    bool is_unix = strcmp(text, "unix") == 0;
    text = is_unix ? "::" : text; /* the IP address of a peer that has none */
    struct span rest = span_of(text);
    struct pipe_peer peer;
    unsigned max_bits = strchr(text, ':') ? 128 : 32;
    uint64_t bits = max_bits;
    if (!tai_peer_parse_address(cx->host, tai_span_cut(&rest, '/'), &peer) ||
        (strchr(text, '/') && !tai_span_number(rest, &bits)) || bits > max_bits)
        return loop_fail(cx, TA_EINVAL,
                         "a proxy is an address or a network, as in 10.0.0.0/8, or unix");
    struct subnet subnet = {.bits = 128 - max_bits + (unsigned)bits};
    memcpy(subnet.ip, peer.ip, sizeof subnet.ip);
    return tai_buffer_append(&listener->proxies, &subnet, sizeof subnet)
               ? TA_OK
               : tai_error_no_memory(&cx->error);
}

/* Ignores a byte-order mark and a line ending, which editors add. */
static int read_token_file(struct listener *listener, const char *name)
{
    char text[sizeof listener->token + 4];
    FILE *file = fopen(name, "rbe");
    if (!file)
        return loop_fail(listener->cx, TA_EINVAL, "cannot read token_file=%.200s: %s", name,
                         strerror(errno));
    struct span rest = {text, fread(text, 1, sizeof text, file)};
    fclose(file);
    rest = span_from(rest, tai_span_begins(rest, "\xef\xbb\xbf") ? 3 : 0);
    struct span line = tai_span_cut(&rest, '\n');
    if (!memchr(line.bytes, '\0', line.size))
        memcpy(listener->token, line.bytes, size_min(line.size, sizeof listener->token - 1));
    return TA_OK;
}

static int read_token(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    const char *file = tai_url_setting(&listener->url, "token_file", 0);
    if (file && listener->options.token)
        return loop_fail(cx, TA_EINVAL, "give a token or a token_file, not both");
    if (file && read_token_file(listener, file) != TA_OK)
        return TA_EINVAL;
    if (listener->options.token)
        snprintf(listener->token, sizeof listener->token, "%s", listener->options.token);
    listener->owner.token = file || listener->options.token ? listener->token : NULL;
    return tai_token_check(listener->owner.token, &cx->error);
}

static void lower_limit(size_t *limit, size_t wanted, size_t minimum)
{
    if (wanted > 0)
        *limit = size_min(*limit, size_max(wanted, minimum));
}

static void set_limits(struct listener *listener)
{
    const ta_guest_limits *guests = &listener->options.guests;
    ta_limits *limits = &listener->guest_limits;
    *limits = listener->cx->options.limits;
    lower_limit(&limits->max_message_bytes, guests->max_message_bytes, KIB);
    lower_limit(&limits->max_decoded_bytes, guests->max_decoded_bytes, 4 * KIB);
    lower_limit(&limits->max_asks, guests->max_asks, 1);
    lower_limit(&limits->max_references, guests->max_references, 1);
    listener->locked_limits = *limits;
    lower_limit(&listener->locked_limits.max_message_bytes, 16 * KIB, 0);
    lower_limit(&listener->locked_limits.max_decoded_bytes, 512 * KIB, 0);
    listener->owner.guest_limits = limits;
    listener->owner.locked_limits = &listener->locked_limits;
}

static void hash_access_settings(struct listener *listener)
{
    struct endpoint_owner *owner = &listener->owner;
    const uint64_t parts[] = {tai_registry_key(listener->cx, span_of(owner->token)),
                              (uintptr_t)owner->intercept,
                              owner->intercept ? (uintptr_t)owner->user : 0};
    if (owner->token || owner->intercept)
        owner->access_hash =
            (uint32_t)tai_registry_key(listener->cx, (struct span){parts, sizeof parts});
}

static int add_scope(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    struct endpoint_owner *owner = &listener->owner;
    struct session_scope *scope = &listener->scope;
    struct span name = span_of(listener->options.intercept_name);
    if (name.size >= sizeof scope->intercept_name || (name.size > 0 && !owner->intercept))
        return loop_fail(cx, TA_EINVAL,
                         "intercept_name needs an interceptor, and has at most 64 bytes");
    if (!owner->access_hash)
        return TA_OK;
    *scope =
        (struct session_scope){.access_hash = owner->access_hash,
                               .token = owner->token,
                               .intercept = owner->intercept,
                               .url = owner->intercept && owner->user ? listener->url.text : NULL};
    memcpy(scope->intercept_name, name.size > 0 ? name.bytes : "", name.size);
    owner->scope = scope;
    tai_runtime_lock(cx, true);
    list_append(&session_loop(cx->runtime->loops[0])->scopes, &scope->link);
    tai_runtime_lock(cx, false);
    return TA_OK;
}

int tai_listener_read_access(struct listener *listener)
{
    const struct url *url = &listener->url;
    const char *text = tai_url_setting(url, "cookie", 0);
    set_limits(listener);
    if (text && (!tai_http_is_token(span_of(text)) || strlen(text) > 64))
        return loop_fail(listener->cx, TA_EINVAL, "a cookie's name is one word");
    for (size_t i = 0; (text = tai_url_setting(url, "origin", i)); i++)
        if (strcmp(text, "*") != 0 &&
            (!strstr(text, "://") || strchr(strstr(text, "://") + 3, '/')))
            return loop_fail(
                listener->cx, TA_EINVAL,
                "an origin is *, or has a scheme and no path, as in https://a.example");
    int status = read_token(listener);
    hash_access_settings(listener);
    if (status == TA_OK)
        status = add_scope(listener);
    for (size_t i = 0; status == TA_OK && (text = tai_url_setting(url, "proxy", i)); i++)
        status = read_proxy(listener, text);
    return status;
}
