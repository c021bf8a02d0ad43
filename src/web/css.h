/*
 * Finds the URLs and the imports in CSS. It skips everything else, and reports no errors.
 */
#ifndef WEB_CSS_H
#define WEB_CSS_H

#include "web/build.h"

/* To start, set `at` to the text and zero the other members. */
struct css_reader {
    const char *at;
    bool has_rules;     /* an import is valid only before the first rule */
    bool is_statement;  /* in an @charset or an @layer, which may come before an import */
    unsigned set_depth; /* of the brackets in an image-set(), where a bare string is a URL */
};

struct css_link {
    const char *start; /* of the url() or the string; or of the whole rule, for an import */
    const char *end;
    const char *url;
    const char *conditions; /* NULL unless it is an import */
};

bool tai_css_next(struct build *build, struct css_reader *reader, struct css_link *link);

const char *tai_css_url(struct build *build, const char *url);

#endif
