/*
 * JSON-RPC 2.0: one pass over a message, which checks that it is JSON, finds its end, and notes its
 * members. Nothing is built, and the last of two equal keys wins.
 *
 * If the members before the parameters or the result tell their type, the same pass decodes them by
 * that type's plan. This has no effect but on the arena, and where it stops, the value is only
 * checked, like any other. It is then decoded from its text when its call or its ask is known.
 */
#ifndef RPC_JSONRPC_ENVELOPE_H
#define RPC_JSONRPC_ENVELOPE_H

#include "rpc/dispatch.h"
#include "rpc/jsonrpc/state.h"

enum member {
    MEMBER_VERSION,
    MEMBER_ID,
    MEMBER_METHOD,
    MEMBER_PARAMS,
    MEMBER_RESULT,
    MEMBER_ERROR,
    MEMBER_OTHER
};

struct envelope {
    struct span text;
    uint8_t initial;                  /* the value's first byte */
    size_t count;                     /* of a batch's requests */
    unsigned members;                 /* a bit for each that it has */
    struct span values[MEMBER_OTHER]; /* their text */
    bool has_version;                 /* and it is "2.0" */
    ta_value id;                      /* of a string or a container, only the kind */
    ta_value method;                  /* of a container, only the kind */
    char name[2 * MAX_NAME_BYTES];    /* holds the method's, if that has escapes; cut short */

    enum member decoded;   /* the one that is in `value`, or MEMBER_OTHER */
    struct destination to; /* for decoded parameters; it is kept from message to message */
    size_t serial;         /* the arena's, before a result was decoded */
    uint64_t value[ARGUMENTS_ON_STACK / sizeof(uint64_t)];
};

/*
 * Reads the value at the front of the text, which must be all of it if `is_whole`. False, with the
 * hub's error set, if that is malformed or cut off. Before the first of a read, clear `to`.
 */
bool tai_jsonrpc_open(struct endpoint *endpoint, struct span text, bool is_whole,
                      struct envelope *message);

/* The same on the pool, into the endpoint's `large`. It returns as tai_large_run does. */
int tai_jsonrpc_open_large(struct endpoint *endpoint, struct span text, bool is_whole);

static inline bool envelope_has(const struct envelope *message, enum member member)
{
    return message->members >> member & 1;
}

/* The first byte of a member's value; that of null if there is no such member. */
static inline uint8_t envelope_initial(const struct envelope *message, enum member member)
{
    return envelope_has(message, member) ? *(const uint8_t *)message->values[member].bytes : 'n';
}

/* The id of an ask of ours, or -1. */
static inline int64_t envelope_ask_id(const struct envelope *message)
{
    bool is_ours = message->id.kind == TA_INT && message->id.as.uinteger <= UINT32_MAX;
    return is_ours ? message->id.as.integer : -1;
}

#endif
