#include "cluster/window.h"

#define MOST_WINDOW (512 * KIB)

/* A quarter of a server's default max_pending. */
#define MOST_BUDGET (16 * MIB)

struct budget tai_window_budget(size_t max_buffer_bytes)
{
    return (struct budget){.total = size_min(MOST_BUDGET, max_buffer_bytes / 8)};
}

struct window tai_window_new(void)
{
    return (struct window){.limit = LEAST_WINDOW,
                           .promised = LEAST_WINDOW,
                           .highest = LEAST_WINDOW,
                           .wanted = LEAST_WINDOW,
                           .step = LEAST_WINDOW};
}

static void update_loan(struct window *window, struct budget *budget)
{
    uint64_t free_to = window->consumed + LEAST_WINDOW;
    budget->lent -= window->loan;
    window->loan = (size_t)(u64_max(window->promised, free_to) - free_to);
    budget->lent += window->loan;
}

void tai_window_close(struct window *window, struct budget *budget)
{
    window->promised = 0;
    update_loan(window, budget);
}

/* A window borrows at most a quarter of the remaining budget, so that others get some too. */
uint64_t tai_window_grant(struct window *window, struct budget *budget)
{
    size_t left = budget->total - size_min(budget->lent, budget->total);
    window->step = size_min(window->wanted, LEAST_WINDOW + window->loan + left / 4);
    window->limit = window->consumed + window->step;
    window->promised = u64_max(window->promised, window->limit);
    window->highest = u64_max(window->highest, window->limit);
    update_loan(window, budget);
    return window->limit;
}

bool tai_window_consume(struct window *window, struct budget *budget, size_t size)
{
    window->consumed += size;
    update_loan(window, budget);
    return window->consumed + window->step / 2 > window->limit;
}

void tai_window_widen(struct window *window)
{
    window->wanted = size_min(4 * window->wanted, MOST_WINDOW);
}

void tai_window_tick(struct window *window)
{
    if (window->consumed - window->consumed_by_tick < window->wanted / 4)
        window->wanted = size_max(window->wanted / 2, LEAST_WINDOW);
    window->consumed_by_tick = window->consumed;
}

/* While the window is wide, a higher limit may still be on its way to the peer. */
void tai_window_on_low_credit(struct window *window, struct budget *budget, uint64_t received)
{
    if (window->wanted > LEAST_WINDOW || window->step > LEAST_WINDOW)
        return;
    window->promised = u64_min(window->promised, received + LEAST_WINDOW);
    update_loan(window, budget);
}
