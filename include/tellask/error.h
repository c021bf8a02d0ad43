/*
 * Status codes and errors.
 *
 * A function that returns a status gives TA_OK on success, and a negative code on failure. Some
 * functions can also return TA_LATER or TA_END, which are positive and are not errors. After a
 * failure, ta_last_error gives the error's name and message.
 */
#ifndef TELLASK_ERROR_H
#define TELLASK_ERROR_H

#include <tellask/detail/compiler.h>

TA_BEGIN_

/* The status codes. Their numbers are part of the wire protocol, and never change. */
enum {
    TA_OK = 0,    /* Success. */
    TA_LATER = 1, /* Not an error: the answer is still to come. */
    TA_END = 2,   /* Not an error: there are no more values. */

    TA_EFAILED = -1,    /* The application failed the call, with an error name of its own. */
    TA_ENOMEM = -2,     /* Memory ran out. */
    TA_EINVAL = -3,     /* A function was used wrongly, or was given a bad URL or option. */
    TA_ESTALE = -4,     /* The reference, promise or future is no longer valid. */
    TA_EFULL = -5,      /* The target has no room, so nothing was sent. See ta_ready. */
    TA_ELIMIT = -6,     /* A value is too large or too deep. The message names the limit. */
    TA_EFORMAT = -7,    /* The bytes are not well-formed MessagePack, JSON or UTF-8. */
    TA_ETYPE = -8,      /* A value does not fit its declared type. */
    TA_ENOMETHOD = -9,  /* The actor has no such method. */
    TA_ENOACTOR = -10,  /* The actor has stopped, or was never offered to this peer. */
    TA_ENOREPLY = -11,  /* The handler neither replied nor returned TA_LATER. */
    TA_ENOTSENT = -12,  /* The call certainly did not run. */
    TA_ELOST = -13,     /* The peer has gone. The call may have run. */
    TA_EDEADLINE = -14, /* No answer came in time. The call may have run. */
    TA_ECANCELED = -15, /* Nobody waits for this answer any more. */
    TA_EDEADLOCK = -16, /* A wait could never end, or would block a handler, step or callback. */
    TA_EPROTOCOL = -17, /* The peer broke the protocol. */
    TA_ESYSTEM = -18,   /* The operating system refused an operation. */
    TA_EDENIED = -19    /* The class filter refused a type, or a token or session is missing. */
};

/* Describes a failure. Programs test the code or the name, and people read the message. */
typedef struct ta_error {
    int code;            /* One of the status codes. */
    const char *name;    /* A dotted name: "tellask.full", or your own "bank.overdrawn". */
    const char *message; /* What happened and where. It may contain text from a peer. */
} ta_error;

/*
 * Returns the dotted name of a status code, or "tellask.unknown" for any other number. The string
 * is static. Any thread may call this.
 */
TA_API const char *ta_error_name(int code);

TA_END_

#endif
