/*
 * Credit: flow control by bytes, between one sender and one receiver.
 *
 * Each side keeps a `struct credit`, and both start with the same balance, the *window*. The sender
 * spends credit on each message. The receiver grants it back once it has consumed the message.
 *
 * - A send needs a positive balance, and may overdraw it by one message. So a message that is
 * larger than the window can still be sent.
 * - The receiver's balance is never below the sender's. A message that arrives when the receiver's
 *   balance is not positive was sent without credit.
 * - Replies and grants cost no credit, so two full peers cannot deadlock.
 * - A grant is due once over a quarter of the window has been consumed, so grants are rare.
 */
#ifndef BASE_CREDIT_H
#define BASE_CREDIT_H

#include "base/compiler.h"

struct credit {
    int64_t balance; /* the bytes that the sender may still send */
    size_t consumed; /* at the receiver only: the bytes consumed and not yet granted back */
};

static inline struct credit credit_of(size_t window)
{
    return (struct credit){.balance = (int64_t)window};
}

/* Both sides. */

static inline bool credit_is_available(const struct credit *credit)
{
    return credit->balance > 0;
}

static inline void credit_spend(struct credit *credit, size_t cost)
{
    credit->balance -= (int64_t)cost;
}

/* The sender's side: a grant has arrived. */

static inline void credit_add(struct credit *credit, size_t amount)
{
    credit->balance += (int64_t)amount;
}

/* For a grant that may be stale or too large. The balance does not rise above the window. */
static inline void credit_add_up_to(struct credit *credit, size_t amount, size_t window)
{
    int64_t room = (int64_t)window - credit->balance;
    credit->balance += (int64_t)amount < room ? (int64_t)amount : room;
}

/* For a protocol whose grants name the offset `limit` up to which the sender may send. */
static inline struct credit credit_until(uint64_t sent, uint64_t limit)
{
    return credit_of(size_up_to(u64_max(sent, limit) - sent, PTRDIFF_MAX));
}

/* The receiver's side. */

static inline void credit_consume(struct credit *credit, size_t cost)
{
    credit->consumed += cost;
}

static inline bool credit_grant_is_due(const struct credit *credit, size_t window)
{
    return credit->consumed > window / 4;
}

/* Returns the amount to grant, which is at most `most`. The caller must send that grant. */
static inline size_t credit_take_grant(struct credit *credit, size_t most)
{
    size_t amount = size_min(credit->consumed, most);
    credit->consumed -= amount;
    credit_add(credit, amount);
    return amount;
}

#endif
