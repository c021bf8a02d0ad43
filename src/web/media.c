/*
 * The table of media types.
 */
#include "web/media.h"

#include "web/resources.h"

static const struct media known[] = {
    {".html", "text/html; charset=utf-8", MEDIA_PAGE},
    {".htm", "text/html; charset=utf-8", MEDIA_PAGE},
    {".js", "text/javascript; charset=utf-8", MEDIA_SCRIPT},
    {".mjs", "text/javascript; charset=utf-8", MEDIA_SCRIPT},
    {".cjs", "text/javascript; charset=utf-8", MEDIA_SCRIPT},
    {".css", "text/css; charset=utf-8", MEDIA_STYLE},
    {".json", "application/json", MEDIA_COMPRESSIBLE},
    {".map", "application/json", MEDIA_COMPRESSIBLE},
    {".webmanifest", "application/manifest+json", MEDIA_COMPRESSIBLE},
    {".txt", "text/plain; charset=utf-8", MEDIA_COMPRESSIBLE},
    {".md", "text/markdown; charset=utf-8", MEDIA_COMPRESSIBLE},
    {".csv", "text/csv; charset=utf-8", MEDIA_COMPRESSIBLE},
    {".vtt", "text/vtt; charset=utf-8", MEDIA_COMPRESSIBLE},
    {".xml", "application/xml", MEDIA_COMPRESSIBLE},
    {".atom", "application/atom+xml", MEDIA_COMPRESSIBLE},
    {".rss", "application/rss+xml", MEDIA_COMPRESSIBLE},
    {".svg", "image/svg+xml", MEDIA_COMPRESSIBLE},
    {".ico", "image/x-icon", MEDIA_COMPRESSIBLE},
    {".wasm", "application/wasm", MEDIA_COMPRESSIBLE},
    {".ttf", "font/ttf", MEDIA_COMPRESSIBLE},
    {".otf", "font/otf", MEDIA_COMPRESSIBLE},
    {".png", "image/png", MEDIA_DENSE},
    {".jpg", "image/jpeg", MEDIA_DENSE},
    {".jpeg", "image/jpeg", MEDIA_DENSE},
    {".gif", "image/gif", MEDIA_DENSE},
    {".webp", "image/webp", MEDIA_DENSE},
    {".avif", "image/avif", MEDIA_DENSE},
    {".woff", "font/woff", MEDIA_DENSE},
    {".woff2", "font/woff2", MEDIA_DENSE},
    {".mp4", "video/mp4", MEDIA_DENSE},
    {".webm", "video/webm", MEDIA_DENSE},
    {".mp3", "audio/mpeg", MEDIA_DENSE},
    {".m4a", "audio/mp4", MEDIA_DENSE},
    {".ogg", "audio/ogg", MEDIA_DENSE},
    {".opus", "audio/ogg", MEDIA_DENSE},
    {".wav", "audio/wav", MEDIA_DENSE},
    {".pdf", "application/pdf", MEDIA_DENSE},
    {".zip", "application/zip", MEDIA_DENSE},
    {".gz", "application/gzip", MEDIA_DENSE},
};

const struct media *tai_media_of(const char *path)
{
    static const struct media unknown = {"", "application/octet-stream", MEDIA_DENSE};
    for (size_t i = 0; i < count_of(known); i++)
        if (tai_path_has_ending(path, known[i].ending))
            return &known[i];
    return &unknown;
}
