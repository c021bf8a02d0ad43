#include "transport/public_url.h"

#include "base/text.h"

#include <stdio.h>
#include <tellask/heap.h>

/* Adds the scheme and the host, which is `usual` if the URL has none. Returns what follows them. */
static struct span show_host(const struct url *url, const char *usual, struct text *text)
{
    const char *host = url->authority.bytes;
    size_t size = *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":/?");
    text_add_span(text, (struct span){url->text, (size_t)(host - url->text) + size});
    text_add(text, *url->place ? "" : usual);
    return span_of(host + url->authority.size);
}

static void show_port(uint16_t port, struct text *text)
{
    text_add(text, ":");
    tai_text_add_number(text, port, 10);
}

static void show_unix(const char *name, struct text *text)
{
    text_add(text, *name == '@' ? "unix:" : "unix://");
    for (; *name; name++) {
        uint8_t byte = (uint8_t)*name;
        if (byte > ' ' && byte <= '~' && !strchr("%?#,", byte)) {
            text_add_span(text, (struct span){name, 1});
            continue;
        }
        text_add(text, byte < 16 ? "%0" : "%");
        tai_text_add_number(text, byte, 16);
    }
}

/* Adds `rest`, which is a path and options, and ends the text. Spaces in a value belong to it. */
static char *show_rest(struct span rest, bool hides_fd, struct text *text)
{
    struct span place = {rest.bytes, strcspn(rest.bytes, "?")};
    text_add_span(text, place);
    rest = span_from(rest, place.size);
    for (const char *separator = "?"; rest.size > 0;) {
        const char *start = span_text(rest) + 1;
        struct span option = {start, strcspn(start, "&")};
        struct span name = {start, strcspn(start, "=&")};
        rest = span_from(rest, option.size + 1);
        if (!tai_url_option_is_public(name) || (hides_fd && text_is(name.bytes, name.size, "fd")))
            continue;
        text_add(text, separator);
        text_add_span(text, option);
        separator = "&";
    }
    text->bytes[text->size] = '\0';
    return text->bytes;
}

char *tai_url_for_clients(const struct url *url, uint16_t port)
{
    struct span rest = span_of(url->text);
    struct text text = {.capacity = rest.size + sizeof "127.0.0.1:65535"};
    if (!(text.bytes = ta_alloc(text.capacity + 1)))
        return NULL;
    if (scheme_has_port(url->scheme)) {
        const char *host = url->authority.bytes;
        const char *end = span_text(rest = show_host(url, "127.0.0.1", &text));
        if (end[-1] != ']' && memchr(host, ':', url->authority.size))
            show_port(port, &text);
    }
    return show_rest(rest, false, &text);
}

/* If no URL leads a client to the socket, the result names the descriptor again. */
char *tai_url_for_inherited(const struct url *url, const char *name, uint16_t port)
{
    struct span rest = span_of(url->text);
    struct text text = {.capacity = rest.size + 3 * strlen(name) + sizeof "unix://localhost:65535"};
    if (!(text.bytes = ta_alloc(text.capacity + 1)))
        return NULL;
    char host[64];
    snprintf(host, sizeof host, strchr(name, ':') ? "[%s]" : "%s", name);
    if (url->scheme != SCHEME_FD) {
        rest = show_host(url, port ? host : "localhost", &text);
    } else if (*name) {
        rest = span_from(rest, strcspn(url->text, "?"));
        text_add(&text, port ? "tcp://" : "");
        text_add(&text, port ? host : "");
        if (!port)
            show_unix(name, &text);
    }
    if (port)
        show_port(port, &text);
    return show_rest(rest, port > 0, &text);
}
