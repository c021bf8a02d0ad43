#include "actor/core/context.h"

#include <tellask/heap.h>

static size_t size_of_identity(const ta_peer *peer)
{
    return sizeof(struct peer_identity) + strlen(peer->address) + span_of(peer->user).size +
           span_of(peer->certificate).size + 3;
}

static struct peer_identity *fill_identity(struct peer_identity *identity, const ta_peer *peer,
                                           ta_handle caller)
{
    identity->peer = *peer;
    identity->caller = caller;
    identity->since = 0;
    identity->own_record = (struct login_record){0};
    identity->record = &identity->own_record;
    identity->has_own_upstream = false;
    atomic_init(&identity->login, NULL);
    char *out = identity->texts;
    ta_peer *copy = &identity->peer;
    const char **texts[] = {&copy->address, &copy->user, &copy->certificate};
    for (size_t i = 0; i < count_of(texts); i++) {
        if (!*texts[i])
            continue;
        size_t size = strlen(*texts[i]) + 1;
        *texts[i] = memcpy(out, *texts[i], size);
        out += size;
    }
    return identity;
}

struct peer_identity *tai_identity_new(const ta_peer *peer, ta_handle caller)
{
    struct peer_identity *identity = ta_alloc(size_of_identity(peer));
    return identity ? fill_identity(identity, peer, caller) : NULL;
}

/* Allocates a context followed by `own_bytes` for its identity or metadata. */
static struct context *context_new(size_t own_bytes, struct context *base)
{
    struct context *context = ta_alloc(sizeof *context + own_bytes);
    if (!context)
        return NULL;
    atomic_init(&context->references, 1);
    context->identity = base ? base->identity : NULL;
    context->metadata = base ? base->metadata : NULL;
    context->size = base ? base->size : 0;
    context->own_size = base ? base->own_size : 0;
    context->is_relayed = base && base->is_relayed;
    context->base = context_retain(base);
    return context;
}

struct context *tai_context_for_peer(const ta_peer *peer, ta_handle caller, struct context *base)
{
    struct context *context = context_new(size_of_identity(peer), base);
    if (!context)
        return NULL;
    context->identity = fill_identity((struct peer_identity *)(context + 1), peer, caller);
    if (base && base->identity)
        context->identity->record = base->identity->record;
    return context;
}

struct context *tai_context_for_metadata(struct span metadata, size_t own_size, bool is_relayed,
                                         struct context *base, struct context **recent)
{
    struct context *context = *recent;
    if (context && context->base == base && context->size == metadata.size &&
        context->own_size == own_size && context->is_relayed == is_relayed &&
        memcmp(context->metadata, metadata.bytes, metadata.size) == 0)
        return context_retain(context);
    if (!(context = context_new(metadata.size, base)))
        return NULL;
    context->metadata = memcpy(context + 1, metadata.bytes, metadata.size);
    context->size = (uint32_t)metadata.size;
    context->own_size = (uint32_t)own_size;
    context->is_relayed = is_relayed;
    context_release(*recent);
    return *recent = context_retain(context);
}

void tai_context_free(struct context *context)
{
    do {
        struct context *base = context->base;
        struct peer_identity *identity = context->identity;
        if (identity == (struct peer_identity *)(context + 1)) {
            ta_free(atomic_load(&identity->login));
            if (identity->own_record.client)
                identity->own_record.client->free(identity->own_record.client);
        }
        ta_free(context);
        context = base;
    } while (context && atomic_fetch_sub(&context->references, 1) == 1);
}

void tai_context_note_login(struct call_context context, struct peer_identity *login)
{
    struct peer_identity *guest = context.shared->identity;
    struct peer_identity *none = NULL;
    login->since = context.serial;
    if (guest->peer.user || !atomic_compare_exchange_strong(&guest->login, &none, login))
        ta_free(login);
}
