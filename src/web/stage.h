/*
 * The tree of files that esbuild sees in the work folder, when it bundles a page's modules.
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
 * Creates the tree. `folders` lists paths, each with a trailing slash. Those become real folders
 * that hold only what may be served, so files can be written in them. A star after the slash
 * includes the subfolders.
 *
 * It appends esbuild's arguments to `words`, and returns the real path of node_modules, or NULL.
 */
const char *tai_stage(struct page *page, const struct buffer *folders, struct buffer *words);

/* Quotes text as a string literal that is valid in both JSON and JavaScript. */
const char *tai_stage_quote(struct web_job *job, const char *text);

#endif
