/*
 * Setting the workshop up for bundling a page's modules.
 *
 *     site/           the resource path as one tree, made of symbolic links
 *     node_modules    the nearest one above the first folder
 *     own/tellask/    the client, for a page that does not bring its own
 *     paths.json      the page's import map, and URLs that begin with a slash
 */
#ifndef WEB_STAGE_H
#define WEB_STAGE_H

#include "web/page.h"

/*
 * `folders` lists paths, each with its last slash. Those folders are made real, so files can be
 * written in them, and they hold only what may be served. With a star after the slash, so are the
 * folders below. It adds what esbuild must be told to
 * `words`, and gives the real node_modules or NULL.
 */
const char *tai_stage(struct page *page, const struct buffer *folders, struct buffer *words);

/* As a string of JSON and of JavaScript. */
const char *tai_stage_quote(struct web_job *job, const char *text);

#endif
