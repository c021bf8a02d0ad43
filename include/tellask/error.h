/*
 * Errors. A function that can fail returns TA_OK or one of the negative codes below.
 */
#ifndef TELLASK_ERROR_H
#define TELLASK_ERROR_H

#include <tellask/detail/compiler.h>

TA_BEGIN_

/* The numbers travel on the wire and never change. */
enum {
    TA_OK = 0,
    TA_LATER = 1, /* not an error: the answer is still to come */
    TA_END = 2,   /* not an error: there are no more values */

    TA_EFAILED = -1,    /* the application failed the call, under a name of its own */
    TA_ENOMEM = -2,     /* out of memory */
    TA_EINVAL = -3,     /* a function was used wrongly, or given a bad URL or option */
    TA_ESTALE = -4,     /* the reference, promise or future is no longer valid */
    TA_EFULL = -5,      /* the target has no room; nothing was sent; see ta_ready */
    TA_ELIMIT = -6,     /* a value is too large or too deep; the message names the limit */
    TA_EFORMAT = -7,    /* the bytes are not well-formed MessagePack, JSON or UTF-8 */
    TA_ETYPE = -8,      /* a value does not fit the type declared for it */
    TA_ENOMETHOD = -9,  /* the actor has no such method */
    TA_ENOACTOR = -10,  /* the actor has stopped, or was never offered to this peer */
    TA_ENOREPLY = -11,  /* the handler neither replied nor returned TA_LATER */
    TA_ENOTSENT = -12,  /* the call certainly did not run */
    TA_ELOST = -13,     /* the peer has gone; the call may have run */
    TA_EDEADLINE = -14, /* no answer in time; the call may have run */
    TA_ECANCELED = -15, /* nobody waits for this answer any more */
    TA_EDEADLOCK = -16, /* a wait could never end, or would block a handler, step or callback */
    TA_EPROTOCOL = -17, /* the peer broke the protocol */
    TA_ESYSTEM = -18,   /* the operating system refused */
    TA_EDENIED = -19    /* refused by the class filter, or for want of a token or a session */
};

typedef struct ta_error {
    int code;
    const char *name;    /* dotted: "tellask.full", or the application's own, "bank.overdrawn" */
    const char *message; /* what happened and where; may hold text from a peer */
} ta_error;

/* The dotted name of a code. The string is static; any thread may call this. */
TA_API const char *ta_error_name(int code);

TA_END_

#endif
