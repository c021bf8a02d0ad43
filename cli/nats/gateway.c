/*
 * tellask gateway.
 */
#include "../access.h"

#include <strings.h>
#include <tellask/nats.h>

/* Any server of a list may name the service. The library reports a malformed URL later. */
static const char *usual_url(ta_ctx *cx, const char *service)
{
    const char *rest = service;
    while (*rest && *rest != '/') {
        rest += strspn(rest, ", ");
        rest += strncasecmp(rest, "nats://", 7) == 0 ? 7 : 0;
        rest += strcspn(rest, "/?,");
        rest += *rest == '?' ? strcspn(rest, ",") : 0;
    }
    return ta_fmt(cx, "http://localhost:8080%.*s", (int)strcspn(rest, "?,"), rest);
}

/* Returns the index-th URL to listen at, from the operands and then --listen, or NULL. */
static const char *url_at(const struct invocation *invocation, size_t index)
{
    size_t operands = invocation->count - 1;
    return index < operands ? invocation->operands[index + 1]
                            : option_at(invocation, "listen", index - operands);
}

/* The library logs its own failures. */
static int serve(ta_ctx *cx, const struct invocation *invocation)
{
    static const ta_listen_options announced = {.on_event = announce};
    const char *service = invocation->operands[0];
    const char *token = option_value(invocation, "service-token");
    if (token && !(token = access_token(cx, token)))
        return EXIT_FAILED;

    const char *url = url_at(invocation, 0) ? url_at(invocation, 0) : usual_url(cx, service);
    for (size_t next = 1; url; url = url_at(invocation, next++)) {
        int status = ta_nats_gateway(cx, url, service, &announced, token);
        while (status != TA_OK && ta_listener_url(cx, 0))
            ta_unlisten(cx, ta_listener_url(cx, 0));
        if (status != TA_OK)
            return status == TA_EINVAL ? EXIT_USAGE : EXIT_FAILED;
    }
    return ta_run(cx) == 0 ? EXIT_DONE : EXIT_FAILED;
}

static int run(const struct invocation *invocation)
{
    ta_ctx *cx = ta_open(NULL);
    if (!cx)
        return print_error(EXIT_FAILED, "the runtime cannot be started");
    int status = serve(cx, invocation);
    ta_close(cx);
    return status;
}

const struct command gateway_command = {
    .name = "gateway",
    .operands = "NATS_URL [URL...]",
    .min = 1,
    .max = SIZE_MAX,
    .summary = "give browsers a service on NATS",
    .details = "Listens at each URL, and gives each caller its own connection to an instance of\n"
               "the service. To require a token from callers, add ?token_file=FILE to a URL. To\n"
               "accept calls from another site's pages, add ?origin=https://app.example.\n"
               "\n  tellask gateway nats://localhost/play --listen http://localhost:8080/play\n",
    .options = {{"listen", "URL",
                 "where to listen; may be repeated (default: http://localhost:8080/SERVICE)"},
                {"service-token", "TEXT|@FILE",
                 "present this token to the service for every caller"}},
    .run = run,
};
