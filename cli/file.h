/*
 * Reading a whole file, as bytes or as text.
 */
#ifndef CLI_FILE_H
#define CLI_FILE_H

#include "cli.h"

/*
 * Reads a file into the turn's scratch memory. "-" is standard input. Text loses its byte-order
 * mark, and UTF-16 becomes UTF-8. On failure it prints an error and returns false.
 */
bool read_file(ta_ctx *cx, const char *path, bool as_text, ta_bytes *contents);

#endif
