/*
 * tellask serve and tellask pack.
 */
#include "../cli.h"

#include <sys/stat.h>
#include <tellask/web.h>

#define SITE_OPTIONS                                                                  \
    {"fallback", "PAGE", "serve this page, such as index.html, if no file is found"}, \
        {"csp", NULL, "in production, send a Content-Security-Policy with hashes"},   \
        {"policy", "TEXT",                                                            \
         "like --csp, with this policy; {scripts} and {styles} in it are filled in"}

static ta_site_options site_of(const struct invocation *invocation)
{
    const char *policy = option_value(invocation, "policy");
    return (ta_site_options){.folders = {(const ta_str *)invocation->operands, invocation->count},
                             .production = option_value(invocation, "production"),
                             .fallback = option_value(invocation, "fallback"),
                             .policy = policy || !option_value(invocation, "csp") ? policy
                                                                                  : TA_SITE_POLICY};
}

static bool is_pack(const struct invocation *invocation)
{
    struct stat status;
    return invocation->count == 1 && stat(invocation->operands[0], &status) == 0 &&
           S_ISREG(status.st_mode);
}

/* The library logs its own failures. */
static int run_serve(const struct invocation *invocation)
{
    const ta_listen_options listen = {.on_event = announce};
    ta_site_options site = site_of(invocation);
    site.listen = &listen;
    site.expose_development = option_value(invocation, "expose-development");
    bool has_pack = is_pack(invocation);
    if (has_pack && (site.fallback || site.policy))
        return print_error(EXIT_USAGE,
                           "a pack has its own fallback and policy; give them to tellask pack");
    ta_ctx *cx = ta_open(NULL);
    if (!cx)
        return print_error(EXIT_FAILED, "the runtime cannot be started");
    int status = TA_OK;
    const char *url = option_at(invocation, "listen", 0);
    url = url ? url : "http://localhost:8080/";
    for (size_t next = 1; url && status == TA_OK; url = option_at(invocation, "listen", next++))
        status = has_pack ? ta_serve_pack(cx, url, invocation->operands[0], &listen)
                          : ta_serve(cx, url, &site);
    if (status == TA_OK)
        status = ta_run(cx);
    ta_close(cx);
    return status == TA_OK ? EXIT_DONE : EXIT_FAILED;
}

static int run_pack(const struct invocation *invocation)
{
    const char *file = option_value(invocation, "output");
    if (!file)
        return print_error(EXIT_USAGE, "usage: tellask pack [OPTION...] DIR... -o FILE");
    ta_site_options site = site_of(invocation);
    ta_ctx *cx = ta_open(NULL);
    if (!cx)
        return print_error(EXIT_FAILED, "the runtime cannot be started");
    int status = ta_pack(cx, file, option_value(invocation, "prefix"), &site);
    ta_close(cx);
    return status == TA_OK ? EXIT_DONE : EXIT_FAILED;
}

const struct command serve_command = {
    .name = "serve",
    .operands = "DIR...|PACK",
    .min = 1,
    .max = SIZE_MAX,
    .summary = "serve a web app",
    .details = "Serves a web app from one or more folders, or from a pack. If several folders\n"
               "have the same file, the first folder's is served. Without --production, the\n"
               "server is in development mode. A page then reloads when a file changes, and\n"
               ".tellask/explorer is a page for calling actors. In development mode, the server\n"
               "answers only requests from this machine.\n",
    .options = {{"listen", "URL",
                 "where to listen; may be repeated (default: http://localhost:8080/)"},
                {"production", NULL, "inline, minify, compress and cache"},
                {"expose-development", NULL, "in development, answer other machines and proxies"},
                SITE_OPTIONS},
    .run = run_serve,
};

const struct command pack_command = {
    .name = "pack",
    .operands = "DIR... -o FILE",
    .min = 1,
    .max = SIZE_MAX,
    .summary = "write a web app's production files to one file",
    .details = "Writes the files that serve --production would serve into one file, called a\n"
               "pack. Serving a pack does not need esbuild.\n",
    .options = {{"output", "FILE", "the pack to write (short form: -o)"},
                {"prefix", "PATH", "the URL path at which the pack will be served (default: /)"},
                SITE_OPTIONS},
    .run = run_pack,
};
