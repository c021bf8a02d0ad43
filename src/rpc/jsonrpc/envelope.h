/*
 * Parses the envelope of a JSON-RPC message. One pass checks that it is JSON, finds its end, and
 * records its members. No tree is built. Of two equal keys, the last wins.
 *
 * If earlier members determine the type of the parameters or the result, the same pass decodes that
 * value by the type's plan. This affects only the arena. If the plan cannot decode the value, it is
 * only checked, and is decoded from its text once its call or ask is known.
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
    unsigned members;                 /* a bit for each member that is present */
    struct span values[MEMBER_OTHER]; /* their text */
    bool has_version;                 /* "jsonrpc" is present, and is "2.0" */
    ta_value id;                      /* of a string or a container, only the kind */
    ta_value method;                  /* of a container, only the kind */
    char name[2 * MAX_NAME_BYTES];    /* the method's name if it has escapes; truncated */

    enum member decoded;   /* the member that is in `value`, or MEMBER_OTHER */
    struct destination to; /* for decoded parameters; it is kept from message to message */
    size_t serial;         /* the arena's, before a result was decoded */
    uint64_t value[ARGUMENTS_ON_STACK / sizeof(uint64_t)];
};

/*
 * Parses the value at the front of the text. If `is_whole`, nothing may follow it. Returns false,
 * and sets rpc_loop's error, if the value is malformed or incomplete. Clear `message->to` before
 * the first message of a read.
 */
bool tai_jsonrpc_parse(struct endpoint *endpoint, struct span text, bool is_whole,
                       struct envelope *message);

/* Parses on the thread pool, into the dialect state's `large`. Returns as tai_large_body_run does.
 */
int tai_jsonrpc_parse_large(struct endpoint *endpoint, struct span text, bool is_whole);

static inline bool envelope_has(const struct envelope *message, enum member member)
{
    return message->members >> member & 1;
}

/* Returns the first byte of a member's value. A missing member counts as null. */
static inline uint8_t envelope_initial(const struct envelope *message, enum member member)
{
    return envelope_has(message, member) ? *(const uint8_t *)message->values[member].bytes : 'n';
}

/* Returns the message's id if it could belong to one of our asks; otherwise -1. */
static inline int64_t envelope_ask_id(const struct envelope *message)
{
    bool is_ours = message->id.kind == TA_INT && message->id.as.uinteger <= UINT32_MAX;
    return is_ours ? message->id.as.integer : -1;
}

#endif
