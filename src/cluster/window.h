/*
 * Flow-control windows: the credit that a broker's tunnels grant to their peers.
 *
 * - Every window is at least LEAST_WINDOW. The rest of it is a *loan* from the broker's budget, so
 *   that the server never buffers more for us than it tolerates.
 * - A window grows when the peer runs out of credit, and shrinks when it is little used.
 * - A loan is repaid when its bytes have been read, or when the peer confirms the smaller window.
 */
#ifndef CLUSTER_WINDOW_H
#define CLUSTER_WINDOW_H

#include "base/compiler.h"

#define LEAST_WINDOW (8 * KIB)

struct budget {
    size_t total;
    size_t lent;
};

/* Offsets count bytes of the peer's stream. */
struct window {
    uint64_t consumed;
    uint64_t limit;    /* the last limit that was granted */
    uint64_t promised; /* the highest limit that the peer may still act on */
    uint64_t highest;  /* the highest limit that was ever granted */
    size_t wanted;     /* the size that the window aims for */
    size_t step;       /* how far `limit` was ahead of `consumed` when it was granted */
    size_t loan;
    uint64_t consumed_by_tick; /* `consumed` at the last tick */
};

struct budget tai_window_budget(size_t max_buffer_bytes);

struct window tai_window_new(void);
void tai_window_close(struct window *window, struct budget *budget);

/* Returns the limit to put in a message that is about to be sent. */
uint64_t tai_window_grant(struct window *window, struct budget *budget);

/* Counts bytes that were read. Returns true if a new grant is due. */
bool tai_window_consume(struct window *window, struct budget *budget, size_t size);

void tai_window_widen(struct window *window);
void tai_window_tick(struct window *window);

/* Whether the peer should be probed, so that a loan can be repaid. */
static inline bool window_wants_repayment(const struct window *window)
{
    return window->loan > 0 && window->wanted == LEAST_WINDOW;
}

/* The peer says that it has at most LEAST_WINDOW of credit past `received`. */
void tai_window_on_low_credit(struct window *window, struct budget *budget, uint64_t received);

#endif
