/*
 * The tree of files that esbuild sees in the work folder, when it bundles a page's modules.
 *
 *     site/           the resource path as one tree, made of symbolic links
 *     node_modules    the nearest one above the first folder
 *     own/tellask/    the client, for a page that does not bring its own
 *     paths.json      the page's import map, and URLs that begin with a slash
 */
#ifndef WEB_BUNDLE_TREE_H
#define WEB_BUNDLE_TREE_H

#include "web/page.h"

/*
 * Creates the tree. `folders` lists paths, each with a trailing slash. Those become real folders
 * that hold only what may be served, so files can be written in them. A star after the slash
 * includes the subfolders.
 *
 * It appends esbuild's arguments to `words`, and returns the real path of node_modules, or NULL.
 */
const char *tai_bundle_tree_create(struct html_page *page, const struct buffer *folders,
                                   struct buffer *words);

/* Quotes text as a string literal that is valid in both JSON and JavaScript. */
const char *tai_quote_js(struct build *build, const char *text);

#endif
