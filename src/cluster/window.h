/*
 * Windows: the credit that a broker's tunnels give their peers.
 *
 * - Each has the least window. What it has beyond that is a loan from one budget, so that the
 * server never holds more for us than it will stand for.
 * - A window grows when its peer runs out of credit, and shrinks when it is little used. The loan
 * is back once the bytes have been read, or the peer has said that it keeps to the smaller window.
 */
#ifndef CLUSTER_WINDOW_H
#define CLUSTER_WINDOW_H

#include "base/compiler.h"

#define LEAST_WINDOW (8 * KIB)

struct budget {
    size_t total;
    size_t lent;
};

/* Its offsets are in the peer's stream. */
struct window {
    uint64_t consumed;
    uint64_t limit;    /* the last that the peer was given */
    uint64_t promised; /* the highest that it may yet act on */
    uint64_t highest;  /* that it was ever given */
    size_t wanted;
    size_t step; /* how far `limit` was ahead when it was given */
    size_t loan;
    uint64_t consumed_by_tick;
};

struct budget tai_budget_of(size_t max_buffer_bytes);

struct window tai_window_new(void);
void tai_window_close(struct window *window, struct budget *budget);

/* Gives the limit for a message that is about to leave. */
uint64_t tai_window_grant(struct window *window, struct budget *budget);

/* True if a grant is due. */
bool tai_window_consume(struct window *window, struct budget *budget, size_t size);

void tai_window_widen(struct window *window);
void tai_window_tick(struct window *window);

/* Whether the peer should be asked, so that a loan can come back. */
static inline bool window_is_owed(const struct window *window)
{
    return window->loan > 0 && window->wanted == LEAST_WINDOW;
}

/* The peer has no more than the least credit past `received`. */
void tai_window_hear_low(struct window *window, struct budget *budget, uint64_t received);

#endif
