/*
 * The pool of fibers.
 *
 * - An idle fiber is parked in fiber_main, so reusing it takes only a switch.
 * - Idle fibers are reused last in, first out. So those that a trim finds aged were not needed.
 */
#include "fiber/fiber.h"
#include "fiber/system.h"
#include "fiber/tools.h"

#include <tellask/heap.h>

/* At worst each is the last of its mapping, and unmapping that takes about 20 µs. */
enum { STACKS_PER_TRIM = 128 };

/* Tells debuggers and unwinders that the calling function is the outermost one. */
#if !defined(__GCC_HAVE_DWARF2_CFI_ASM)
#define END_BACKTRACES_HERE() (void)0
#elif defined(__x86_64__)
#define END_BACKTRACES_HERE() __asm__ volatile(".cfi_undefined rip")
#elif defined(__aarch64__)
#define END_BACKTRACES_HERE() __asm__ volatile(".cfi_undefined x30")
#elif defined(__arm__)
#define END_BACKTRACES_HERE() __asm__ volatile(".cfi_undefined lr")
#else
#define END_BACKTRACES_HERE() (void)0
#endif

static void fiber_main(struct fcontext_transfer from)
{
    END_BACKTRACES_HERE();
    struct fiber *fiber = from.data;
    void (*entry)(struct fiber *) = fiber->pool->entry;
    fiber->context = from.context;
    for (;;) {
        entry(fiber);
        fiber_suspend(fiber);
    }
}

static struct fiber *make_fiber(struct fiber_pool *pool, struct stack stack)
{
    struct fiber *fiber = (struct fiber *)(void *)stack.top - 1;
    fiber->pool = pool;
    fiber->stack = stack;
    fiber->tools = NULL;
    char *top = tai_fiber_tools_attach(fiber);
    fiber->context = tai_make_fcontext(top, (size_t)(top - stack.bottom), fiber_main);
    return fiber;
}

struct fiber_pool *tai_fiber_pool_new(size_t stack_bytes, void (*entry)(struct fiber *fiber),
                                      struct error *error)
{
    if (tai_fiber_has_shadow_stack()) {
        tai_error_set(error, TA_EINVAL,
                      "functions cannot await on a thread that has a hardware shadow stack; "
                      "turn that off in GLIBC_TUNABLES");
        return NULL;
    }
    struct fiber_pool *pool = ta_alloc(sizeof *pool);
    if (!pool) {
        tai_error_no_memory(error);
        return NULL;
    }
    *pool = (struct fiber_pool){.entry = entry};
    tai_stacks_init(&pool->stacks, stack_bytes);
    return pool;
}

struct fiber *tai_fiber_take_slowly(struct fiber_pool *pool, struct error *error)
{
    struct fiber *fiber = pool->aged;
    if (fiber) {
        pool->aged = fiber->next_idle;
        return fiber;
    }
    struct stack stack;
    if (tai_stacks_take(&pool->stacks, &stack, error) != TA_OK)
        return NULL;
    return make_fiber(pool, stack);
}

void tai_fiber_abandon(struct fiber_pool *pool, struct fiber *fiber)
{
    tai_fiber_tools_detach(fiber);
    fiber_give(pool, make_fiber(pool, fiber->stack));
}

/* Releases up to `most` fibers of a list, and returns the rest of it. */
static struct fiber *release_fibers(struct fiber_pool *pool, struct fiber *fiber, size_t most)
{
    for (; fiber && most > 0; most--) {
        struct fiber *next = fiber->next_idle;
        tai_fiber_tools_detach(fiber);
        tai_stacks_give(&pool->stacks, fiber->stack);
        fiber = next;
    }
    tai_stacks_purge(&pool->stacks);
    return fiber;
}

bool tai_fiber_pool_trim(struct fiber_pool *pool)
{
    pool->aged = release_fibers(pool, pool->aged, STACKS_PER_TRIM);
    pool->is_behind = pool->aged != NULL;
    if (!pool->is_behind) {
        pool->aged = pool->recent;
        pool->recent = NULL;
    }
    return pool->aged != NULL;
}

void tai_fiber_pool_free(struct fiber_pool *pool)
{
    if (!pool)
        return;
    release_fibers(pool, pool->aged, SIZE_MAX);
    release_fibers(pool, pool->recent, SIZE_MAX);
    ta_free(pool);
}

size_t tai_fiber_pool_capacity(const struct fiber_pool *pool, const char **limit_name)
{
    const char *tool;
    size_t by_tool = tai_fiber_tools_capacity(&tool);
    size_t by_system = tai_stacks_capacity(&pool->stacks, limit_name);
    if (by_tool < by_system)
        *limit_name = tool;
    return size_min(by_tool, by_system);
}

size_t tai_fiber_pool_weight(const struct fiber_pool *pool)
{
    return tai_stacks_weight(&pool->stacks);
}
