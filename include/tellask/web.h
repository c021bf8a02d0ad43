/*
 * Whole web apps, from the library tellask-web. docs/web.md is its manual.
 *
 *     ta_serve(cx, "http://localhost:8080/",
 *              &(ta_site_options){.folders = ta_list_of(ta_str, "app", "library")});
 *
 * These block while they open folders or read a pack, so call them before the loop has work. They
 * copy what they are given. A failure is logged, and its cause is in ta_last_error.
 */
#ifndef TELLASK_WEB_H
#define TELLASK_WEB_H

#include <tellask/http.h>
#include <tellask/net.h>

TA_BEGIN_

/* A Content Security Policy under which only what a page has in it, or names, can run. */
#define TA_SITE_POLICY                                                                     \
    "script-src 'self' {scripts}; style-src 'self' {styles}; object-src 'none'; base-uri " \
    "'self'"

typedef struct ta_site_options {
    /* The resource path. The first folder that has a file gives it. */
    ta_list(ta_str) folders;

    /* Pages are inlined, minified, compressed and kept. Otherwise they reload on each change. */
    bool production;

    /* The page for an address that names no file, such as "index.html"; or NULL for a 404. */
    const char *fallback;

    /* In production, a page's Content-Security-Policy. {scripts} and {styles} become its sources.
     */
    const char *policy;

    /* The program that bundles and minifies. The default is TELLASK_ESBUILD, or esbuild on PATH. */
    const char *esbuild;

    /* As for ta_listen_with, or NULL. */
    const ta_listen_options *listen;

    /* Development answers only local requests, since it shows sources. This opens it to all. */
    bool expose_development;
} ta_site_options;

/*
 * int ta_serve(ta_ctx *cx, const char *url, const ta_site_options *options);
 *
 * Serves the folders at an http:// or https:// URL, until ta_unlisten or ta_close.
 */
#define ta_serve(cx, url, ...) ta_raw_serve(cx, url, __VA_ARGS__)

/*
 * int ta_pack(ta_ctx *cx, const char *file, const char *prefix, const ta_site_options *options);
 *
 * Writes all that production would serve to one file, or leaves that file as it was. `prefix` is
 * the path of the URL that it is meant for, or NULL for "/"; it matters only with a fallback, or if
 * the pages have URLs that begin with a slash.
 */
#define ta_pack(cx, file, prefix, ...) ta_raw_pack(cx, file, prefix, __VA_ARGS__)

/*
 * int ta_serve_pack(ta_ctx *cx, const char *url, const char *file,
 *                   const ta_listen_options *listen);
 * int ta_serve_packed(ta_ctx *cx, const char *url, ta_bytes pack,
 *                     const ta_listen_options *listen);
 *
 * Serve a pack, from a file or from bytes that outlive the runtime. They need no esbuild, and link
 * nothing that builds pages. A damaged pack is refused. `listen` may be NULL.
 */
#define ta_serve_pack(cx, url, file, ...) ta_raw_serve_pack(cx, url, file, __VA_ARGS__)
#define ta_serve_packed(cx, url, ...) ta_raw_serve_packed(cx, url, __VA_ARGS__)

/*
 * TA_EMBED(app, "app.pack");
 *
 * Links a file in, and defines `ta_bytes app(void)`. The assembler finds the file from where the
 * compiler runs, and your build must know to compile again when it changes; in CMake, tellask_pack
 * sees to both.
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
