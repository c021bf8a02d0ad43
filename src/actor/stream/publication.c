#include "actor/stream/publication.h"

#include "actor/core/references.h"

#include <tellask/heap.h>

static const void *end_of(const struct publication *publication)
{
    return (const char *)publication->shared.bytes + publication->shared.size;
}

struct publication *tai_publication_new(ta_ctx *cx, const ta_type *type, const void *value)
{
    struct copy copy;
    loop_copy_init(cx, &copy);
    if (copy_measure(type, value, &copy, &cx->error) != TA_OK)
        return NULL;
    struct publication *publication = tai_shared_new(cx, sizeof *publication, copy.size);
    if (!publication)
        tai_error_no_memory(&cx->error);
    if (!publication ||
        copy_into(type, publication->shared.bytes, value, &copy, &cx->error) != TA_OK) {
        ta_free(publication);
        return NULL;
    }
    publication->type = type;
    publication->holds_references = copy.holds > 0;
    if (publication->holds_references)
        tai_reference_retain_all(cx, end_of(publication));
    return publication;
}

void tai_publication_add(struct publication *publication, struct encoding *encoding)
{
    encoding->next = NULL;
    while (!atomic_compare_exchange_weak(&publication->encodings, &encoding->next, encoding))
        continue;
}

void tai_publication_free(ta_ctx *cx, struct publication *publication)
{
    for (struct encoding *each = atomic_load(&publication->encodings), *next; each; each = next) {
        next = each->next;
        if (shared_release(&each->shared))
            ta_free(each);
    }
    if (publication->holds_references)
        tai_reference_release_all(cx, end_of(publication));
    ta_free(publication);
}
