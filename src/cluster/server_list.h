/*
 * The NATS servers that a connection may use: those given in the URL, and those discovered from a
 * server's INFO.
 *
 * - A *round* tries each server once. The given ones come first, because discovered ones may be out
 *   of reach behind NAT. That order is reversed while a discovered server was the last to work.
 * - A discovered server must show a certificate for the name of the last given server that was
 *   tried.
 */
#ifndef CLUSTER_SERVER_LIST_H
#define CLUSTER_SERVER_LIST_H

#include "plugin/pipe.h"

struct rotation {
    size_t next;
    size_t tried; /* in this round */
};

struct server_list {
    struct url url;               /* with only the options that concern a server */
    char *source;                 /* the same URL as text, with its login */
    char *discovered;             /* "host:port,host:port", or NULL */
    struct rotation rotations[2]; /* over the given servers, and over the discovered ones */
    bool prefers_discovered;

    /* The current server. */
    struct url current; /* as tcp:// */
    bool is_discovered;
    char name[MAX_SERVER_URL]; /* that its certificate must have */
};

/* The current server as "host:port", for messages. */
static inline const char *server_list_address(const struct server_list *servers)
{
    return servers->current.text ? servers->current.text + strlen("tcp://") : "?";
}

size_t tai_server_list_count(const struct server_list *servers);

/* Replaces the discovered servers. It changes nothing if none is usable, or memory runs out. */
void tai_server_list_set_discovered(struct server_list *servers, const char *const *addresses,
                                    size_t count);

void tai_server_list_begin_round(struct server_list *servers);
bool tai_server_list_has_untried(const struct server_list *servers);

/* Makes the next server the current one. It fails if that server's address is malformed. */
int tai_server_list_next(struct server_list *servers, struct error *error);

/* Makes the current server the next one too. */
void tai_server_list_repeat(struct server_list *servers);

void tai_server_list_free(struct server_list *servers);

#endif
