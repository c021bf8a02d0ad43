/*
 * Finds a file's media type from its extension.
 */
#ifndef WEB_MEDIA_H
#define WEB_MEDIA_H

enum media_kind { MEDIA_DENSE, MEDIA_COMPRESSIBLE, MEDIA_PAGE, MEDIA_SCRIPT, MEDIA_STYLE };

struct media {
    const char *ending;
    const char *type;
    enum media_kind kind;
};

const struct media *tai_media_of(const char *path);

#endif
