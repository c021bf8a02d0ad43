#include "transport/url_nats.h"

#include "base/text.h"

#include <stdio.h>

enum { MAX_NAME = 200 };

static struct span cut_before(struct span *rest, const char *stops)
{
    size_t size = 0;
    while (size < rest->size && !strchr(stops, span_text(*rest)[size]))
        size++;
    struct span part = {rest->bytes, size};
    *rest = span_from(*rest, size);
    return part;
}

/* A part may be left out of some members of a list, but must not differ. */
static bool merge_part(struct span *known, struct span given)
{
    if (known->size == 0)
        *known = given;
    return given.size == 0 || bytes_order(known->bytes, known->size, given.bytes, given.size) == 0;
}

static struct span skip_to_next(struct span rest)
{
    rest = span_from(rest, rest.size > 0);
    while (rest.size > 0 && *span_text(rest) == ' ')
        rest = span_from(rest, 1);
    return rest;
}

const char *tai_url_join_nats(struct span list, char *joined, char *login)
{
    struct text out = {joined, 0, list.size};
    struct span user = {0};
    struct span path = {0};
    struct span query = {0};
    text_add(&out, "nats://");
    for (struct span rest = list; rest.size > 0; rest = skip_to_next(rest)) {
        text_add(&out, rest.bytes == list.bytes ? "" : ",");
        rest = span_from(rest, url_is_nats(rest) ? 7 : 0);
        struct span host = cut_before(&rest, "/?,");
        const char *at_sign = host.size > 0 ? memrchr(host.bytes, '@', host.size) : NULL;
        size_t skipped = at_sign ? (size_t)(at_sign - span_text(host)) : 0;
        text_add_span(&out, span_from(host, at_sign ? skipped + 1 : 0));
        if (!merge_part(&user, (struct span){host.bytes, skipped}) ||
            !merge_part(&path, cut_before(&rest, "?,")) ||
            !merge_part(&query, cut_before(&rest, ",")))
            return "the servers of a list must agree in login, service and options";
    }
    text_add_span(&out, path);
    text_add_span(&out, query);
    joined[out.size] = '\0';
    snprintf(login, list.size + 1, "%.*s", (int)user.size, user.size > 0 ? span_text(user) : "");
    return strchr(joined, '@')
               ? "a / ? or , in a login needs a percent escape, as does an @ after it"
               : NULL;
}

bool tai_url_next_server(struct span *servers, char out[MAX_SERVER_URL])
{
    struct span host = tai_span_cut(servers, ',');
    const char *text = span_text(host);
    bool has_port = host.size > 0 && text[host.size - 1] != ']' && memchr(text, ':', host.size);
    return snprintf(out, MAX_SERVER_URL, "tcp://%.*s%s", (int)size_min(host.size, MAX_SERVER_URL),
                    host.size > 0 ? text : "", has_port ? "" : ":4222") < MAX_SERVER_URL;
}

bool tai_url_is_name(const char *name, bool has_dots)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    for (const char *at = name;; at++) {
        size_t size = strspn(at, letters);
        at += size;
        if (size == 0 || *at != '.' || !has_dots)
            return size > 0 && !*at && at - name <= MAX_NAME;
    }
}
