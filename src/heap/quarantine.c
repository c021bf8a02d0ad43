/*
 * The quarantine's queues, and eviction when they exceed the budget.
 *
 * - Each size class has its own queue and lock, which is taken before the lock of its slabs.
 * - A purge marks a queue's blocks as held in their slabs. A block is unmarked as it leaves.
 */
#include "heap/quarantine.h"

#include "heap/dirty.h"
#include "heap/lock.h"

#include <stdalign.h>

enum {
    /* A size class is idle if it freed nothing while others freed 1/16 of the budget. */
    IDLE_FRACTION = 16,
    IDLE_WEIGHT = 4,

    RUN_BLOCKS = 16,
    RUN_BYTES = 8192,

    MARKS_PER_STEP = 2048,
};

/* Idle memory is checked after each IDLE_INTERVAL freed. MIN_IDLE_BYTES is usually kept. */
#define IDLE_INTERVAL (1 * MIB)
#define MIN_IDLE_BYTES (4 * MIB)

/* A ring buffer of freed blocks. The oldest is at `head`. */
struct quarantine_queue {
    alignas(64) lock lock;
    char **ring;
    size_t capacity;
    size_t head;
    size_t count;
    uint64_t released;
    size_t scanned; /* so many of the oldest entries are known to be marked */
    size_t marked;  /* entries that are marked, wherever they are */
};

/*
 * A queue's statistics. Other threads read them without its lock, to choose a queue to evict from.
 */
struct queue_stats {
    atomic_size_t bytes;
    _Atomic uint64_t active_at;
};

/* A static initializer leaves the pages of unused queues untouched. */
__extension__ static struct quarantine_queue queues[CLASSES] = {
    [0 ... CLASSES - 1].lock = {PTHREAD_MUTEX_INITIALIZER}};
static struct queue_stats shares[CLASSES];

static struct {
    alignas(64) atomic_size_t bytes;
    _Atomic uint64_t clock; /* bytes ever admitted */
} total;

/* A block's entry in the ring also counts against the budget. */
static size_t cost_of(unsigned size_class)
{
    return size_of_class(size_class) + sizeof(char *);
}

void tai_quarantine_lock_all(bool locked)
{
    for (size_t i = 0; i < CLASSES; i++)
        lock_set(&queues[i].lock, locked);
}

static ALWAYS_INLINE char **place(const struct quarantine_queue *queue, size_t age)
{
    size_t index = queue->head + age;
    return &queue->ring[index >= queue->capacity ? index - queue->capacity : index];
}

/* Resizes the ring to 1.5 times `count`. */
static bool resize(struct quarantine_queue *queue, size_t count)
{
    size_t capacity = size_round_up(count + count / 2 + 1, tai_heap_page_size() / sizeof(char *));
    char **ring = capacity < UINT32_MAX ? tai_heap_map_fenced(capacity * sizeof *ring) : NULL;
    if (!ring)
        return false;
    for (size_t i = 0; i < queue->count; i++)
        ring[i] = *place(queue, i);
    tai_heap_unmap_fenced((void *)queue->ring, queue->capacity * sizeof *ring);
    queue->ring = ring;
    queue->capacity = capacity;
    queue->head = 0;
    return true;
}

/*
 * Removes random blocks from the older half. It takes short runs that were freed together, because
 * those tend to share pages. The oldest entries fill the gaps, so the older half is unordered.
 */
static void draw(unsigned size_class, struct rng *rng, char **drawn, size_t count)
{
    struct quarantine_queue *queue = &queues[size_class];
    size_t longest = size_max(size_min(RUN_BYTES / size_of_class(size_class), RUN_BLOCKS), 1);
    char *const *first_drawn = drawn;
    queue->released += count;
    queue->scanned -= size_min(queue->scanned, count);
    while (count > 0) {
        size_t older = (queue->count + 1) / 2;
        size_t run = size_min(size_min(count, longest), older / RUN_BLOCKS + 1);
        size_t first = rng_below(rng, older / run) * run;
        for (size_t i = 0; i < run; i++) {
            char **chosen = place(queue, first + i);
            *drawn++ = *chosen;
            *chosen = *place(queue, i);
        }
        queue->head = (size_t)(place(queue, run) - queue->ring);
        queue->count -= run;
        count -= run;
    }
    if (unlikely(queue->marked > 0))
        queue->marked -= tai_slabs_unmark(first_drawn, (size_t)(drawn - first_drawn));
}

static void publish_and_unlock(struct quarantine_queue *queue, unsigned size_class)
{
    if (unlikely(queue->count < queue->capacity / 4 && queue->capacity * sizeof(char *) > 64 * KIB))
        resize(queue, queue->count);
    size_t bytes = queue->count * cost_of(size_class);
    size_t change = bytes - relaxed_load(&shares[size_class].bytes);
    if (change != 0) {
        relaxed_store(&shares[size_class].bytes, bytes);
        atomic_fetch_add_explicit(&total.bytes, change, memory_order_relaxed);
    }
    lock_release(&queue->lock);
}

static void locate(char *const *blocks, struct spare_block *spares, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        spares[i] = spare_block_at(blocks[i]);
        __builtin_prefetch(spares[i].state, 1);
    }
}

static void return_to_slabs(unsigned size_class, char *const *blocks, size_t count)
{
    struct spare_block spares[BATCH];
    for (size_t done = 0; done < count; done += BATCH) {
        size_t part = size_min(count - done, BATCH);
        locate(blocks + done, spares, part);
        tai_slabs_return(size_class, spares, part);
    }
}

/* Returns up to a batch of blocks to their slabs. Returns their number. */
static size_t evict(unsigned size_class, size_t max, struct rng *rng)
{
    struct quarantine_queue *queue = &queues[size_class];
    char *drawn[BATCH];
    lock_take(&queue->lock);
    size_t count = size_min(size_min(max, BATCH), queue->count);
    draw(size_class, rng, drawn, count);
    publish_and_unlock(queue, size_class);
    return_to_slabs(size_class, drawn, count);
    return count;
}

/* The size class to evict from, and its weighted size. */
struct largest {
    unsigned size_class;
    size_t weight;
};

static struct largest find_largest(size_t budget)
{
    uint64_t clock = relaxed_load(&total.clock);
    struct largest largest = {0, 0};
    for (unsigned size_class = 0; size_class < CLASSES; size_class++) {
        int64_t silence = (int64_t)(clock - relaxed_load(&shares[size_class].active_at));
        size_t weight = relaxed_load(&shares[size_class].bytes);
        weight *= silence > (int64_t)(budget / IDLE_FRACTION) ? IDLE_WEIGHT : 1;
        if (weight > largest.weight)
            largest = (struct largest){size_class, weight};
    }
    return largest;
}

static size_t excess_over(size_t budget, size_t more)
{
    size_t bytes = relaxed_load(&total.bytes) + more;
    return bytes > budget ? bytes - budget : 0;
}

static size_t blocks_for(size_t bytes, unsigned size_class)
{
    return (bytes + cost_of(size_class) - 1) / cost_of(size_class);
}

/* Marks up to `max` more of a queue's blocks. Returns false if all were marked already. */
static bool mark_held(unsigned size_class, size_t max)
{
    struct quarantine_queue *queue = &queues[size_class];
    if (queue->scanned == queue->count)
        return false;
    char **first = place(queue, queue->scanned);
    size_t before_wrap = (size_t)(queue->ring + queue->capacity - first);
    size_t count = size_min(size_min(max, queue->count - queue->scanned), before_wrap);
    queue->marked += tai_slabs_mark(size_class, first, count);
    queue->scanned += count;
    return true;
}

/*
 * A size class that has shrunk leaves its last blocks scattered over many slabs, which pins their
 * memory. Quarantined blocks are erased, so pages without a live block can be purged without
 * releasing any block.
 */
static void give_back_idle_memory(size_t budget)
{
    size_t idle = 0;
    unsigned idlest = 0;
    for (unsigned size_class = 0; size_class < CLASSES; size_class++) {
        idle += tai_slabs_idle_bytes(size_class);
        if (tai_slabs_idle_bytes(size_class) > tai_slabs_idle_bytes(idlest))
            idlest = size_class;
    }
    if (idle <= size_max(budget / 2, memory_is_scarce() ? 0 : MIN_IDLE_BYTES))
        return;
    struct quarantine_queue *queue = &queues[idlest];
    lock_take(&queue->lock);
    while (mark_held(idlest, SIZE_MAX))
        continue;
    tai_slabs_purge_partial(idlest);
    lock_release(&queue->lock);
}

/* Makes room for `more` bytes by evicting from size classes that hold more than this one. */
static void take_from_others(unsigned size_class, size_t more, size_t budget, struct rng *rng)
{
    for (size_t excess; (excess = excess_over(budget, more)) > 0;) {
        /* A size class that is nearly the largest evicts its own blocks, which is much cheaper. */
        struct largest largest = find_largest(budget);
        size_t own = relaxed_load(&shares[size_class].bytes) + more;
        if (largest.size_class == size_class || own + own / 8 >= largest.weight ||
            evict(largest.size_class, blocks_for(excess, largest.size_class), rng) == 0)
            return;
    }
}

/* Returns true once in each IDLE_INTERVAL. */
static bool count_activity(const struct quarantine_batch *batch, size_t bytes)
{
    uint64_t clock = atomic_fetch_add_explicit(&total.clock, bytes, memory_order_relaxed) + bytes;
    relaxed_store(&shares[batch->size_class].active_at, clock);
    dirty_add(batch->freed_count, size_of_class(batch->size_class));
    return clock % IDLE_INTERVAL < bytes;
}

bool tai_quarantine_exchange(struct quarantine_batch *exchange, bool must)
{
    unsigned size_class = exchange->size_class;
    struct quarantine_queue *queue = &queues[size_class];
    size_t budget = setting(budget);
    size_t more = exchange->freed_count * cost_of(size_class);
    bool is_check_due = !exchange->is_for_purge && count_activity(exchange, more);
    take_from_others(size_class, more, budget, exchange->rng);
    if (is_check_due)
        give_back_idle_memory(budget);

    /* Fetch random numbers before locking, because that takes a system call. */
    if (exchange->rng->left < exchange->freed_count && excess_over(budget, more) > 0)
        tai_rng_refill(exchange->rng);
    if (must)
        lock_take(&queue->lock);
    else if (!lock_try(&queue->lock))
        return false;

    size_t count = queue->count + exchange->freed_count;
    bool has_room = count <= queue->capacity || resize(queue, count);
    for (size_t i = 0; has_room && i < exchange->freed_count; i++)
        *place(queue, queue->count++) = exchange->freed[i];

    char *drawn[2 * BATCH];
    size_t excess = size_min(blocks_for(excess_over(budget, more), size_class), queue->count);
    size_t released = size_min(size_min(excess, exchange->released_count), count_of(drawn));
    draw(size_class, exchange->rng, drawn, released);
    publish_and_unlock(queue, size_class);
    locate(drawn, exchange->released, released);
    exchange->released_count = released;

    /* If the ring cannot grow, memory is exhausted, so skip the quarantine. */
    if (unlikely(!has_room))
        return_to_slabs(size_class, exchange->freed, exchange->freed_count);
    for (size_t over; released < excess && (over = excess_over(budget, 0)) > 0;) {
        unsigned largest = find_largest(budget).size_class;
        if (evict(largest, blocks_for(over, largest), exchange->rng) == 0)
            break;
    }
    return true;
}

/* Purges the whole pages among the ring's entries from index `from` up to `to`. */
static void purge_entries(const struct quarantine_queue *queue, size_t from, size_t to)
{
    size_t per_page = tai_heap_page_size() / sizeof(char *);
    from = size_round_up(from, per_page);
    to -= to % per_page;
    if (from < to)
        tai_heap_purge((void *)(queue->ring + from), (to - from) * sizeof(char *));
}

bool tai_quarantine_purge_step(unsigned size_class)
{
    struct quarantine_queue *queue = &queues[size_class];
    lock_take(&queue->lock);
    bool has_worked = mark_held(size_class, MARKS_PER_STEP) || tai_slabs_purge_next(size_class);
    if (!has_worked) {
        size_t end = queue->head + queue->count;
        purge_entries(queue, end, queue->capacity);
        purge_entries(queue, end - size_min(end, queue->capacity), queue->head);
    }
    lock_release(&queue->lock);
    return has_worked;
}

/* It allows twice the need, for the blocks that an idle process frees meanwhile. */
size_t tai_quarantine_purge_steps(unsigned size_class)
{
    size_t blocks = relaxed_load(&shares[size_class].bytes) / cost_of(size_class);
    return 2 * (blocks / MARKS_PER_STEP + tai_slabs_count(size_class) + 3);
}

uint64_t tai_quarantine_admitted_bytes(void)
{
    return relaxed_load(&total.clock);
}

void tai_quarantine_drain(struct rng *rng)
{
    for (unsigned size_class = 0; size_class < CLASSES; size_class++) {
        size_t left = relaxed_load(&shares[size_class].bytes) / cost_of(size_class);
        for (size_t count; left > 0 && (count = evict(size_class, left, rng)) > 0;)
            left -= count;
    }
}

size_t tai_quarantine_bytes(void)
{
    return relaxed_load(&total.bytes);
}

ta_heap_stats tai_quarantine_statistics(unsigned size_class)
{
    struct quarantine_queue *queue = &queues[size_class];
    size_t size = size_of_class(size_class);
    lock_take(&queue->lock);
    ta_heap_stats stats = {size, queue->count, queue->count * size, queue->released,
                           queue->released * size};
    lock_release(&queue->lock);
    return stats;
}
