/*
 * Resolves a host name to its addresses.
 */
#include "io/system.h"

#include <netdb.h>
#include <strings.h>

static void add(struct addresses *addresses, const struct addrinfo *found)
{
    struct address address = {.family = found->ai_family == AF_INET6 ? ADDRESS_IPV6 : ADDRESS_IPV4};
    if (address.family == ADDRESS_IPV6) {
        const struct sockaddr_in6 *six = (const void *)found->ai_addr;
        memcpy(address.ip, &six->sin6_addr, sizeof six->sin6_addr);
        address.scope = six->sin6_scope_id;
    } else {
        const struct sockaddr_in *four = (const void *)found->ai_addr;
        memcpy(address.ip, &four->sin_addr, sizeof four->sin_addr);
    }
    for (size_t i = 0; i < addresses->count; i++)
        if (addresses->items[i].family == address.family &&
            memcmp(addresses->items[i].ip, address.ip, sizeof address.ip) == 0)
            return;
    if (addresses->count < count_of(addresses->items))
        addresses->items[addresses->count++] = address;
}

int tai_resolve_name(const char *name, bool may_block, struct addresses *addresses,
                     struct error *error)
{
    /* RFC 6761 reserves this name for loopback, whatever a resolver says. */
    if (!*name || strcasecmp(name, "localhost") == 0) {
        *addresses = (struct addresses){2,
                                        {{.family = ADDRESS_IPV4, .ip = {127, 0, 0, 1}},
                                         {.family = ADDRESS_IPV6, .ip = {[15] = 1}}}};
        return TA_OK;
    }
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM,
                             .ai_flags = may_block ? 0 : AI_NUMERICHOST};
    struct addrinfo *found;
    int failure = getaddrinfo(name, NULL, &hints, &found);
    if (failure && !may_block)
        return TA_LATER;
    if (failure)
        return tai_error_set(error, TA_ESYSTEM, "cannot look up %s: %s",
                             tai_quote(name, strlen(name)).text, gai_strerror(failure));

    addresses->count = 0;
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        add(addresses, each);
    freeaddrinfo(found);
    return TA_OK;
}
