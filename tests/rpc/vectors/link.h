/*
 * The server's end of the link: its socket, the greeting, and frames as bytes.
 */
#ifndef TESTS_VECTORS_LINK_H
#define TESTS_VECTORS_LINK_H

#include "notation.h"

struct link {
    ta_format format;
    bool trickles; /* it writes a byte at a time */
    ta_codec *codec;
    uint64_t sent;     /* bytes of whole frames */
    uint64_t received; /* likewise, as far as steps have read them */
    uint32_t window;   /* the client's target_credit_bytes */
    uint32_t attempt;
};
extern struct link link_state;

/* Listens, and gives the port. */
uint16_t link_open(ta_format format, bool trickles);
void link_close(void);

/* Takes the next connection, and answers its greeting. `how` is "first", "resume" or "new". */
void link_accept(const ta_value *terms, const char *how);

/* Ends the output, and drops what has not been read. */
void link_cut(void);

/* What is written gathers until the flush. */
void link_write(const void *bytes, size_t size);
void link_flush(void);

/* The next whole frame, which is valid until the next; no bytes if the link has ended. */
ta_bytes link_read_frame(void);

#endif
