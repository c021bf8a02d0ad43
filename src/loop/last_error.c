/*
 * The loop's last error, which ta_last_error gives to user code.
 */
#include "loop/loop.h"

#include <stdio.h>

int tai_loop_adopt_error(ta_ctx *cx, const ta_error *error)
{
    if (error == &cx->error.view)
        return error->code;

    /* Build the text in a separate buffer, because `error` may point into the last error. */
    struct error *last = &cx->error;
    char joined[sizeof last->text];
    size_t name_size = strlen(error->name) + 1;
    size_t size = size_add(name_size, strlen(error->message) + 1);
    struct buffer long_text = {0};
    char *text = size > sizeof joined ? buffer_extend(&long_text, size) : NULL;
    if (!text) {
        text = joined;
        size = size_min(size, sizeof joined);
        name_size = size_min(name_size, sizeof joined / 2);
    }
    memcpy(text, error->name, name_size - 1);
    text[name_size - 1] = '\0';
    snprintf(text + name_size, size - name_size, "%s", error->message);

    if (text == joined)
        text = memcpy(last->text, joined, size);
    tai_buffer_free(&cx->error_text);
    cx->error_text = long_text;
    last->view = (ta_error){error->code, text, text + name_size};
    return last->view.code;
}
