#include "cluster/server_list.h"

#include <stdio.h>
#include <tellask/heap.h>

enum { MOST_SERVERS = 256 };

static size_t count_in(struct span list)
{
    size_t count = 0;
    for (; list.size > 0; count++)
        tai_span_cut(&list, ',');
    return count;
}

static size_t given_count(const struct server_list *servers)
{
    return size_max(count_in(servers->url.authority), 1);
}

size_t tai_server_list_count(const struct server_list *servers)
{
    return given_count(servers) + count_in(span_of(servers->discovered));
}

static bool has_untried(const struct server_list *servers, bool is_discovered)
{
    return servers->rotations[is_discovered].tried <
           (is_discovered ? count_in(span_of(servers->discovered)) : given_count(servers));
}

void tai_server_list_begin_round(struct server_list *servers)
{
    servers->rotations[0].tried = servers->rotations[1].tried = 0;
}

static bool is_given(const struct server_list *servers, const char *server)
{
    char given[MAX_SERVER_URL];
    for (struct span rest = servers->url.authority; rest.size > 0;)
        if (tai_url_next_server(&rest, given) && strcmp(given + strlen("tcp://"), server) == 0)
            return true;
    return false;
}

void tai_server_list_set_discovered(struct server_list *servers, const char *const *addresses,
                                    size_t count)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:[]";
    struct buffer list = {0};
    bool is_whole = true;
    for (size_t i = 0; i < size_min(count, MOST_SERVERS); i++) {
        size_t size = strlen(addresses[i]);
        if (size > 0 && size < MAX_SERVER_URL - sizeof "tcp://:4222" &&
            strspn(addresses[i], letters) == size && !is_given(servers, addresses[i]))
            is_whole &=
                tai_buffer_append(&list, addresses[i], size) && tai_buffer_append(&list, ",", 1);
    }
    if (!is_whole || list.size == 0) {
        tai_buffer_free(&list);
        return;
    }
    list.bytes[list.size - 1] = '\0';
    ta_free(servers->discovered);
    servers->discovered = (char *)list.bytes;
}

int tai_server_list_next(struct server_list *servers, struct error *error)
{
    bool is_discovered =
        has_untried(servers, true) && (servers->prefers_discovered || !has_untried(servers, false));
    struct rotation *rotation = &servers->rotations[is_discovered];
    struct span rest = is_discovered ? span_of(servers->discovered) : servers->url.authority;
    size_t index = rotation->next++ % size_max(count_in(rest), 1);
    char text[MAX_SERVER_URL];
    for (size_t i = 0; i <= index; i++)
        tai_url_next_server(&rest, text);
    rotation->tried++;
    servers->is_discovered = is_discovered;
    tai_url_free(&servers->current);
    int status = tai_url_parse(&servers->current, span_of(text), URL_TO_DIAL, error);
    if (status == TA_OK && !is_discovered)
        snprintf(servers->name, sizeof servers->name, "%s",
                 *servers->current.place ? servers->current.place : "localhost");
    return status;
}

bool tai_server_list_has_untried(const struct server_list *servers)
{
    return has_untried(servers, false) || has_untried(servers, true);
}

void tai_server_list_repeat(struct server_list *servers)
{
    servers->rotations[servers->is_discovered].next--;
    servers->rotations[servers->is_discovered].tried--;
}

void tai_server_list_free(struct server_list *servers)
{
    tai_url_free(&servers->current);
    tai_url_free(&servers->url);
    ta_free(servers->discovered);
    ta_free(servers->source);
}
