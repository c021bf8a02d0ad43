/*
 * tellask serve and tellask pack.
 */
#include "../cli.h"

#include <sys/stat.h>
#include <tellask/web.h>

#define SITE_OPTIONS                                                                \
    {"fallback", "PAGE", "serve this page where no file is found, as index.html"},  \
        {"csp", NULL, "in production, send a Content-Security-Policy with hashes"}, \
        {"policy", "TEXT",                                                          \
         "the same with this text, in which {scripts} and {styles} are filled in"}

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
    .details =
        "Serves the files of some folders, of which the first that has a file gives it; or a\n"
        "pack. In development a page reloads when a file changes, and .tellask/explorer is a\n"
        "page for calling actors. Development answers only requests from this machine.\n",
    .options = {{"listen", "URL", "may be repeated (default: http://localhost:8080/)"},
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
    .summary = "write a web app's production files to one",
    .details = "Writes what serve --production would serve to one file, which needs no esbuild.\n",
    .options = {{"output", "FILE", "the pack; -o is the same"},
                {"prefix", "PATH", "the path that it will be served at (default: /)"},
                SITE_OPTIONS},
    .run = run_pack,
};
