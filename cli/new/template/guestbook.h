/*
 * The interface. A caller needs only this header.
 */
#ifndef GUESTBOOK_H
#define GUESTBOOK_H

#include <tellask/tellask.h>

TA_STRUCT(entry, (int64_t, number), (ta_str, name));

/* `sign` gives the guest's number. `watch` gives the latest entries, and then each new one. */
#define guestbook_METHODS                 \
    TA_ASK(int64_t, sign, (ta_str, name)) \
    TA_STREAM(entry, watch)
TA_INTERFACE(guestbook);

ta_ref(guestbook) start_guestbook(ta_ctx *cx);

#endif
