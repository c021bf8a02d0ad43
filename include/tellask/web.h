/*
 * Serving a whole web app: its pages, scripts, styles and other files. Link the library
 * tellask-web. docs/web.md is its manual.
 *
 *     ta_serve(cx, "http://localhost:8080/",
 *              &(ta_site_options){.folders = ta_list_of(ta_str, "app", "library")});
 *
 * These functions block while they open folders or read a pack, so call them before the loop has
 * work. Call each on the thread of its `cx`. They copy their strings and options.
 *
 * Each function returns TA_OK or an error. A failure is logged, and sets ta_last_error.
 */
#ifndef TELLASK_WEB_H
#define TELLASK_WEB_H

#include <tellask/http.h>
#include <tellask/net.h>

TA_BEGIN_

/*
 * A Content Security Policy for the option `policy`. It lets a page run only the scripts and styles
 * that the page contains or names.
 */
#define TA_SITE_POLICY                                                                     \
    "script-src 'self' {scripts}; style-src 'self' {styles}; object-src 'none'; base-uri " \
    "'self'"

/* The options of ta_serve and ta_pack. A field that is zero takes its default. */
typedef struct ta_site_options {
    /* The folders to serve. A file comes from the first folder that has it. */
    ta_list(ta_str) folders;

    /*
     * If true, pages are inlined, minified, compressed and cached. If false, the site is in
     * development mode, and pages reload whenever a file changes. Default: false.
     */
    bool production;

    /* The page for an address that names no file, such as "index.html". Default: status 404. */
    const char *fallback;

    /*
     * The Content-Security-Policy of each page in production. `{scripts}` and `{styles}` are
     * replaced with the sources of the page's scripts and styles. Default: none.
     */
    const char *policy;

    /*
     * The program that bundles and minifies. Default: the environment variable TELLASK_ESBUILD, or
     * else esbuild on the PATH.
     */
    const char *esbuild;

    /* The listener's options, as for ta_listen_with. Default: none. */
    const ta_listen_options *listen;

    /*
     * If true, development mode answers requests from anywhere. Otherwise it answers only local
     * requests, because it shows source files. Default: false.
     */
    bool expose_development;
} ta_site_options;

/*
 * int ta_serve(ta_ctx *cx, const char *url, const ta_site_options *options);
 *
 * Serves the files of the folders at an http:// or https:// URL, until ta_unlisten or ta_close.
 */
#define ta_serve(cx, url, ...) ta_raw_serve(cx, url, __VA_ARGS__)

/*
 * int ta_pack(ta_ctx *cx, const char *file, const char *prefix, const ta_site_options *options);
 *
 * Writes a pack, which is one file with all that production mode would serve. On failure, `file` is
 * left as it was.
 *
 * `prefix` is the path of the URL at which the pack will be served, or NULL for "/". It matters
 * only if the site has a fallback, or if its pages have URLs that begin with a slash.
 */
#define ta_pack(cx, file, prefix, ...) ta_raw_pack(cx, file, prefix, __VA_ARGS__)

/*
 * int ta_serve_pack(ta_ctx *cx, const char *url, const char *file,
 *                   const ta_listen_options *listen);
 * int ta_serve_packed(ta_ctx *cx, const char *url, ta_bytes pack,
 *                     const ta_listen_options *listen);
 *
 * These serve a pack that ta_pack wrote. ta_serve_pack reads the pack from a file. ta_serve_packed
 * takes it from memory, and those bytes must outlive the runtime. `listen` may be NULL. A damaged
 * pack is refused.
 *
 * Neither function needs esbuild, or links the code that builds pages.
 */
#define ta_serve_pack(cx, url, file, ...) ta_raw_serve_pack(cx, url, file, __VA_ARGS__)
#define ta_serve_packed(cx, url, ...) ta_raw_serve_packed(cx, url, __VA_ARGS__)

/*
 * TA_EMBED(app, "app.pack");
 *
 * Embeds a file in the program. The example defines `ta_bytes app(void)`, which returns the file's
 * bytes. The bytes are static, so you can pass them to ta_serve_packed.
 *
 * The file's path is relative to the directory in which the compiler runs. Your build must compile
 * the source again when the file changes. In CMake, tellask_pack takes care of both.
 */
#define TA_EMBED(name, file)                                                                   \
    __asm__(".pushsection .rodata\nta_embed_" #name ":\n.incbin \"" file "\"\nta_embed_" #name \
            "_end:\n.popsection");                                                             \
    static ta_bytes name(void)                                                                 \
    {                                                                                          \
        extern const char name##_start[] __asm__("ta_embed_" #name)                            \
            __attribute__((visibility("hidden")));                                             \
        extern const char name##_end[] __asm__("ta_embed_" #name "_end")                       \
            __attribute__((visibility("hidden")));                                             \
        ta_bytes bytes = {name##_start, (uintptr_t)name##_end - (uintptr_t)name##_start};      \
        return bytes;                                                                          \
    }                                                                                          \
    TA_SEMICOLON_

/* For the macros above. */
TA_API int ta_raw_serve(ta_ctx *cx, const char *url, const ta_site_options *options);
TA_API int ta_raw_pack(ta_ctx *cx, const char *file, const char *prefix,
                       const ta_site_options *options);
TA_API int ta_raw_serve_pack(ta_ctx *cx, const char *url, const char *file,
                             const ta_listen_options *listen);
TA_API int ta_raw_serve_packed(ta_ctx *cx, const char *url, ta_bytes pack,
                               const ta_listen_options *listen);

TA_END_

#endif
