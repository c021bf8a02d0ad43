/*
 * Tidying and comparing what people type.
 */
#ifndef TEXT_H
#define TEXT_H

#include <tellask/tellask.h>

/* Room for so many letters of UTF-8. */
#define TEXT_BYTES(letters) (4 * (letters) + 1)

/*
 * Copies `typed` without the spaces at its ends, and with one for each run of them. It fails with
 * "cloud.invalid" if that is empty, too long or has a control character. `what` is for the message.
 */
int tidy_text(ta_ctx *cx, const char *what, ta_str typed, char *out, size_t most_letters);

/* A word has up to 40 letters, and Unicode folds one letter into at most 18. */
enum { MOST_KEY_LETTERS = 40 * 18 };

struct key_buffer {
    int32_t letters[MOST_KEY_LETTERS + 1];
};

/*
 * The key of a tidy text, by Unicode's NFKC case folding. Texts have the same key if they differ
 * only in case, in how an accent is encoded, in width or in invisible characters.
 */
ta_str fold_case(ta_str text, struct key_buffer *buffer);

/* The same, valid until the end of the enclosing block. */
#define KEY_OF(text) fold_case(text, &(struct key_buffer){{0}})

#endif
