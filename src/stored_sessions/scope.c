#include "stored_sessions/scope.h"

#include "base/sha256.h"
#include "io/code_identity.h"

static struct span with_nul(const char *text)
{
    return (struct span){text ? text : "", span_of(text).size + 1};
}

/* A `user` is an address that means nothing in another process, so the URL stands for it. */
static bool make_digest(struct session_scope *scope)
{
    bool needs_code = scope->intercept && !*scope->intercept_name;
    struct code_identity code = {0};
    if (needs_code && !tai_code_identify((uintptr_t)scope->intercept, &code))
        return false;
    const char *url = needs_code && scope->url ? scope->url : "";
    uint8_t offset[sizeof code.offset];
    store_be64(offset, code.offset);
    struct span parts[] = {with_nul(scope->token),   with_nul(scope->intercept_name),
                           {url, strcspn(url, "?")}, with_nul(""),
                           {offset, sizeof offset},  code.build};
    scope->digest = tai_sha256(parts, count_of(parts));
    return true;
}

bool tai_scope_seal(struct session_scope *scope, const struct secret *id, struct secret *sealed)
{
    scope->has_digest = scope->has_digest || make_digest(scope);
    struct span parts[] = {{&scope->digest, sizeof scope->digest}, {id, sizeof *id}};
    *sealed = tai_sha256(parts, count_of(parts));
    return scope->has_digest;
}

uint32_t tai_scope_find(const ta_ctx *cx, const struct secret *id, const struct secret *sealed)
{
    uint32_t found = 0;
    list_each (link, &session_loop(cx->runtime->loops[0])->scopes) {
        struct session_scope *scope = container_of(link, struct session_scope, link);
        struct secret candidate;
        if (!tai_scope_seal(scope, id, &candidate) || !secret_equal(sealed, &candidate))
            continue;
        if (found && found != scope->access_hash)
            return 0;
        found = scope->access_hash;
    }
    return found;
}
