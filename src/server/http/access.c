#include "server/http/access.h"

#include "server/access.h"
#include "server/http/response.h"
#include "session/quota.h"

static struct span last_item(struct span *list)
{
    size_t start = list->size;
    while (start > 0 && span_text(*list)[start - 1] != ',')
        start--;
    struct span item = span_from(*list, start);
    list->size = start - (start > 0);
    return tai_span_cut(&item, ',');
}

/*
 * Each proxy appends the address of its own peer. So the list is read from the end, and only as far
 * as the proxies are trusted. Returns the host that the client asked for.
 */
static struct span read_forwarded_fields(struct http_connection *http, struct span host)
{
    struct http_exchange *exchange = &http->exchange;
    struct pipe_peer *peer = &exchange->admission.peer;
    struct span addresses = http_field(&http->request, FIELD_FORWARDED_FOR);
    struct span schemes = http_field(&http->request, FIELD_FORWARDED_PROTO);
    struct span hosts = http_field(&http->request, FIELD_FORWARDED_HOST);
    while (tai_peer_parse_address(http->io.cx->host, last_item(&addresses), peer) &&
           tai_listener_trusts(exchange->listener, peer))
        continue;
    if (schemes.size > 0)
        exchange->origin.is_secure = span_is(last_item(&schemes), "https");
    return hosts.size > 0 ? last_item(&hosts) : host;
}

/* By default nginx adds no header, but it does use HTTP/1.0. */
bool tai_access_is_local(const struct http_connection *http)
{
    struct span name;
    struct span value;
    if (http->peer.is_remote || http->request.is_old)
        return false;
    for (struct span lines = http->request.lines; tai_http_next_field(&lines, &name, &value);)
        if (tai_span_begins(name, "X-Forwarded-") || span_is(name, "Forwarded") ||
            span_is(name, "X-Real-IP") || span_is(name, "Via"))
            return false;
    return true;
}

static bool is_listed(const struct listener *listener, const char *option, struct span value)
{
    const char *listed;
    for (size_t i = 0; (listed = tai_url_setting(&listener->url, option, i)); i++)
        if (span_is(value, listed))
            return true;
    return false;
}

/* This stops DNS rebinding, in which a foreign page has its own name resolve to this server. */
static bool is_our_host(const struct http_connection *http, struct span host)
{
    const struct listener *listener = http->exchange.listener;
    struct span port = host;
    struct span name = tai_span_cut(&port, ':');
    size_t digits = 0;
    while (digits < name.size &&
           (span_text(name)[digits] == '.' || (unsigned)(span_text(name)[digits] - '0') < 10))
        digits++;
    return digits == name.size || *span_text(name) == '[' || span_is(name, "localhost") ||
           span_is(name, http->io.cx->host->name) || span_is(name, listener->url.place) ||
           is_listed(listener, "host", name) || is_listed(listener, "host", host) ||
           is_listed(listener, "host", span_of("*"));
}

/* An https origin is accepted without TLS, since an unlisted proxy may have terminated it. */
static bool is_own_origin(const struct http_exchange *exchange, struct span origin,
                          struct span host)
{
    bool is_secure = tai_span_begins(origin, "https://");
    const char *default_port = is_secure ? ":443" : ":80";
    if (!is_secure && (exchange->origin.is_secure || !tai_span_begins(origin, "http://")))
        return false;
    if (host.size > strlen(default_port) &&
        span_is(span_from(host, host.size - strlen(default_port)), default_port))
        host.size -= strlen(default_port);
    return tai_span_equal_nocase(span_from(origin, strlen("http://") + is_secure), host);
}

static bool identify_peer(struct http_connection *http, struct span *host)
{
    ta_ctx *cx = http->io.cx;
    struct http_exchange *exchange = &http->exchange;
    struct admission *admission = &exchange->admission;
    exchange->origin.is_secure = http->socket->url.is_secure;
    if (exchange->origin.is_secure && !http->peer.certificate)
        tai_layer_peer(&http->io.pipe, &http->peer);
    admission->peer = http->peer;
    if (!tai_listener_trusts(exchange->listener, &http->peer))
        return true;
    *host = read_forwarded_fields(http, *host);
    uint32_t quota = tai_quota_of(cx, &admission->peer);
    struct error error;
    if (tai_quota_enter(cx, quota, &error) == TA_OK) {
        admission->quota = quota;
        return true;
    }
    tai_response_refuse(http, 429, "%s", error.view.message);
    return false;
}

bool tai_access_check_origin(struct http_connection *http)
{
    struct http_exchange *exchange = &http->exchange;
    struct span host = http_field(&http->request, FIELD_HOST);
    struct span origin = http_field(&http->request, FIELD_ORIGIN);
    if (!identify_peer(http, &host))
        return false;
    if (!is_our_host(http, host)) {
        tai_response_refuse(http, 403, "the host %s is not this server's (option host)",
                            tai_quote(host.bytes, host.size).text);
        return false;
    }
    exchange->admission.is_page = origin.bytes && is_own_origin(exchange, origin, host);
    exchange->origin.takes_cookies =
        !origin.bytes || exchange->admission.is_page ||
        (!span_is(origin, "*") && is_listed(exchange->listener, "origin", origin));
    exchange->origin.is_foreign =
        origin.bytes && !exchange->admission.is_page && origin.size < KIB &&
        (exchange->origin.takes_cookies || is_listed(exchange->listener, "origin", span_of("*")));
    if (!origin.bytes || exchange->admission.is_page || exchange->origin.is_foreign)
        return true;
    tai_response_refuse(http, 403, "the origin %s may not call here (option origin)",
                        tai_quote(origin.bytes, origin.size).text);
    return false;
}

/* Cookies. */

/* A browser lets no other host, and no page without TLS, set a cookie with this prefix. */
static const char *cookie_prefix(const struct http_exchange *exchange)
{
    return exchange->origin.is_secure ? "__Host-" : "";
}

static const char *cookie_name(const struct http_exchange *exchange)
{
    const char *name = tai_url_setting(&exchange->listener->url, "cookie", 0);
    return name ? name : "tellask_session";
}

void tai_access_add_session(const struct http_connection *http, struct text *head,
                            const struct secret *id)
{
    const struct http_exchange *exchange = &http->exchange;
    struct secret_text text = id ? tai_secret_text(id) : (struct secret_text){""};

    /* A page's GET has no Origin, so a script could have sent it, and must not see the id. */
    bool is_safe = span_is(http->request.method, "GET") || span_is(http->request.method, "HEAD");
    if (!exchange->admission.is_page && !is_safe)
        http_add_field(head, "Tellask-Session", span_of(id ? text.text : "none"));
    if (!exchange->origin.takes_cookies)
        return;
    text_add(head, "Set-Cookie: ");
    text_add(head, cookie_prefix(exchange));
    text_add(head, cookie_name(exchange));
    text_add(head, "=");
    text_add(head, text.text);
    text_add(head, "; Path=/; HttpOnly; SameSite=Lax; Max-Age=");
    tai_text_add_number(head, id ? http->io.cx->options.session_max_s : 0, 10);
    text_add(head, exchange->origin.is_secure ? "; Secure\r\n" : "\r\n");
}

/* An invalid cookie is ignored, not refused: a browser sends it even with a new login. */
static bool check_session(struct http_connection *http, struct span named)
{
    struct http_exchange *exchange = &http->exchange;
    struct span cookies = http_field(&http->request, FIELD_COOKIE);
    exchange->admission.session = named;
    if (!named.bytes && exchange->origin.takes_cookies && cookies.bytes)
        exchange->admission.session =
            tai_http_cookie(cookies, cookie_prefix(exchange), cookie_name(exchange));
    if (!named.bytes || tai_session_exists(http->io.cx, named))
        return true;
    if (tai_session_is_ending(http->io.cx, named)) {
        tai_response_refuse(http, 503, "the end of the session is not stored yet; try again");
        return false;
    }
    struct text head = tai_response_open(http, 401);
    text_add(&head,
             "WWW-Authenticate: Bearer error=\"invalid_token\"\r\nTellask-Session: none\r\n");
    tai_response_end(http, &head, "the session has ended, or was never begun here");
    return false;
}

/* A bearer token that is not the listener's token or a session id may be the application's own. */
bool tai_access_check_credentials(struct http_connection *http, bool may_wait_for_token)
{
    struct http_exchange *exchange = &http->exchange;
    const char *token = exchange->listener->owner.token;
    struct span rest = http_field(&http->request, FIELD_AUTHORIZATION);
    struct span named = http_field(&http->request, FIELD_SESSION);
    struct span bearer =
        span_is(tai_span_cut(&rest, ' '), "Bearer") ? tai_span_cut(&rest, '\n') : (struct span){0};
    struct secret id;
    exchange->admission.has_token = token && tai_secret_matches(span_of(token), bearer);
    if (token && !exchange->admission.has_token && (bearer.bytes || !may_wait_for_token)) {
        tai_response_refuse(http, 401, "%s",
                            bearer.bytes ? "the token is wrong" : "this listener requires a token");
        return false;
    }
    return check_session(http, !named.bytes && !token && secret_read(&id, bearer) ? bearer : named);
}
