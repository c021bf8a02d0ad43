/*
 * The features that a build can leave out. CMake sets each to 0 if its option is off.
 *
 * A URL that needs a missing feature is refused, so nothing reaches that feature's code. Calls into
 * HTTP are still guarded by HAS_HTTP, so that the linker can drop it.
 */
#ifndef BASE_FEATURES_H
#define BASE_FEATURES_H

#ifndef HAS_TLS
#define HAS_TLS 1
#endif

#ifndef HAS_ZLIB
#define HAS_ZLIB 1
#endif

#ifndef HAS_HTTP
#define HAS_HTTP 1
#endif

#define TLS_ABSENT "it needs TLS, and tellask was built without OpenSSL (TELLASK_TLS=OFF)"
#define ZLIB_ABSENT "compress=on needs zlib, and tellask was built without it (TELLASK_ZLIB=OFF)"
#define HTTP_ABSENT "it needs HTTP, and tellask was built without it (TELLASK_HTTP=OFF)"

#endif
