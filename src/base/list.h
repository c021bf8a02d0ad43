/*
 * An intrusive, circular, doubly linked list.
 *
 * - An unlinked node has `next` NULL, so zeroed memory is a valid node.
 * - A head needs list_init.
 */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include "base/compiler.h"

struct list {
    struct list *next;
    struct list *previous;
};

static inline void list_init(struct list *head)
{
    head->next = head;
    head->previous = head;
}

static inline bool list_is_empty(const struct list *head)
{
    return head->next == head;
}

static inline bool list_is_linked(const struct list *node)
{
    return node->next != NULL;
}

static inline void list_append(struct list *head, struct list *node)
{
    node->next = head;
    node->previous = head->previous;
    head->previous->next = node; /* NOLINT(*NullDereference): a head's links are never NULL */
    head->previous = node;
}

/* Does nothing to a node that is in no list. */
static inline void list_remove(struct list *node)
{
    if (!node->next)
        return;
    node->previous->next = node->next;
    node->next->previous = node->previous;
    node->next = NULL;
}

/* Removes and returns the first node; NULL if there is none. */
static inline struct list *list_take(struct list *head)
{
    struct list *node = head->next;
    if (node == head)
        return NULL;
    head->next = node->next;
    node->next->previous = head;
    node->next = NULL;
    return node;
}

/* Makes `to` the head of all of `from`'s nodes, and leaves `from` empty. */
static inline void list_move(struct list *to, struct list *from)
{
    list_init(to);
    if (list_is_empty(from))
        return;
    *to = *from;
    to->next->previous = to;
    to->previous->next = to;
    list_init(from);
}

/* The body must not remove nodes. */
#define list_each(node, head) \
    for (struct list *node = (head)->next; node != (head); node = node->next)

#endif
