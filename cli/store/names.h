/*
 * Kinds and keys as the command shows and takes them. Each name that it shows can be given back.
 */
#ifndef CLI_STORE_NAMES_H
#define CLI_STORE_NAMES_H

/*
 * Writes \xNN for a backslash, a control character, and a byte that is not UTF-8. The caller frees
 * the result, which is NULL if memory runs out.
 */
char *escape_name(const char *name);

/* Replaces each \xNN but \x00 with its byte, in place. It returns `word`, and accepts NULL. */
char *unescape_name(char *word);

#endif
