/*
 * Telling others about fibers: the sanitizers, Valgrind, and the C++ runtime.
 *
 * - Each is found at run time, because a program may have one although the library was built
 * without.
 * - All is done on the thread's side of a switch, so suspending a fiber checks nothing.
 */
#include "fiber/tools.h"

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_STACK_REGISTER(bottom, top) 0U
#define VALGRIND_STACK_DEREGISTER(id) (void)0
#define VALGRIND_MAKE_MEM_UNDEFINED(start, size) 0
#define VALGRIND_MAKE_MEM_NOACCESS(start, size) ((void)(start), 0)
#endif

/* NOLINTBEGIN(*reserved-identifier,cert-dcl*) */
#define WEAK __attribute__((weak, visibility("default")))
WEAK void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t size);
WEAK void __sanitizer_finish_switch_fiber(void *fake_stack, const void **bottom, size_t *size);
WEAK void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address, void **start, void **end);
WEAK void __asan_unpoison_memory_region(const volatile void *start, size_t size);
WEAK void __lsan_register_root_region(const void *start, size_t size);
WEAK void __lsan_unregister_root_region(const void *start, size_t size);
WEAK void *__tsan_get_current_fiber(void);
WEAK void *__tsan_create_fiber(unsigned flags);
WEAK void __tsan_destroy_fiber(void *fiber);
WEAK void __tsan_switch_to_fiber(void *fiber, unsigned flags);
WEAK struct exceptions *__cxa_get_globals(void);
/* NOLINTEND(*reserved-identifier,cert-dcl*) */

/* The C++ ABI's __cxa_eh_globals: the exceptions that a thread is throwing or handling. */
struct exceptions {
    void *caught;
    unsigned uncaught;
#if defined(__arm__)
    void *propagating;
#endif
};

struct region {
    const char *start;
    size_t size;
};

/* A stack that is not running, as AddressSanitizer and LeakSanitizer know it. */
struct inactive_stack {
    struct region bounds;
    void *fake_stack;       /* has the locals, under detect_stack_use_after_return */
    struct region roots[2]; /* the live frames of the stack, and of the fake stack */
};

struct fiber_tools {
    _Alignas(16) struct exceptions exceptions; /* of the side that is not running */
    struct inactive_stack stack;
    void *tsan_fiber;
    unsigned valgrind_id;
};

static void swap_exceptions(struct fiber_tools *tools)
{
    struct exceptions *current = __cxa_get_globals();
    struct exceptions other = tools->exceptions;
    tools->exceptions = *current;
    *current = other;
}

/* Returns a region that spans the fake frames which these real ones point to. */
__attribute__((no_sanitize_address)) static struct region find_fake_frames(void *fake_stack,
                                                                           struct region frames)
{
    char *low = NULL;
    char *high = NULL;
    void *const *words = (void *const *)(const void *)frames.start;
    for (size_t i = 0; i < frames.size / sizeof *words; i++) {
        void *start;
        void *end;
        if (!__asan_addr_is_in_fake_stack(fake_stack, words[i], &start, &end))
            continue;
        if (!low || (char *)start < low)
            low = start;
        if (!high || (char *)end > high)
            high = end;
    }
    return (struct region){low, low ? (size_t)(high - low) : 0};
}

/* LeakSanitizer looks for pointers only in the stack that is running, unless it is told of others.
 */
static void add_roots(struct inactive_stack *stack, const char *lowest_frame)
{
    /* The program may run its loop on a stack that it made itself, and did not announce. */
    const char *top = stack->bounds.start + stack->bounds.size;
    if (lowest_frame < stack->bounds.start || lowest_frame >= top)
        return;
    stack->roots[0] = (struct region){lowest_frame, (size_t)(top - lowest_frame)};
    if (stack->fake_stack)
        stack->roots[1] = find_fake_frames(stack->fake_stack, stack->roots[0]);
    for (size_t i = 0; i < count_of(stack->roots); i++) {
        if (stack->roots[i].size > 0 && __lsan_register_root_region)
            __lsan_register_root_region(stack->roots[i].start, stack->roots[i].size);
    }
}

static void remove_roots(struct inactive_stack *stack)
{
    for (size_t i = 0; i < count_of(stack->roots); i++) {
        if (stack->roots[i].size > 0 && __lsan_unregister_root_region)
            __lsan_unregister_root_region(stack->roots[i].start, stack->roots[i].size);
        stack->roots[i].size = 0;
    }
}

/* Tells AddressSanitizer that `to` runs. With `from` NULL, it frees the current fake stack. */
static void announce_switch(struct inactive_stack *from, const struct inactive_stack *to)
{
    __sanitizer_start_switch_fiber(from ? &from->fake_stack : NULL, to->bounds.start,
                                   to->bounds.size);
    __sanitizer_finish_switch_fiber(to->fake_stack,
                                    from ? (const void **)&from->bounds.start : NULL,
                                    from ? &from->bounds.size : NULL);
}

/* The thread's stack is a root meanwhile, since a fiber may call exit. */
NOINLINE static void run_under_asan(struct fiber *fiber)
{
    struct inactive_stack *stack = &fiber->tools->stack;
    struct inactive_stack thread = {0};
    remove_roots(stack);
    announce_switch(&thread, stack);
    add_roots(&thread, __builtin_frame_address(0));
    fiber_switch(fiber);
    remove_roots(&thread);
    announce_switch(stack, &thread);
    add_roots(stack, fiber->context);
}

static void run_under_tsan(struct fiber *fiber)
{
    void *thread = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(fiber->tools->tsan_fiber, 0);
    fiber_switch(fiber);
    __tsan_switch_to_fiber(thread, 0);
}

void tai_fiber_resume_with_tools(struct fiber *fiber)
{
    /* This puts the callers' registers on the stack, where add_roots finds them. */
    __builtin_unwind_init();
    if (__cxa_get_globals)
        swap_exceptions(fiber->tools);
    if (__sanitizer_start_switch_fiber)
        run_under_asan(fiber);
    else if (__tsan_create_fiber)
        run_under_tsan(fiber);
    else
        fiber_switch(fiber);
    if (__cxa_get_globals)
        swap_exceptions(fiber->tools);
}

static bool has_tools(void)
{
    return __cxa_get_globals || __sanitizer_start_switch_fiber || __lsan_register_root_region ||
           __tsan_create_fiber || RUNNING_ON_VALGRIND;
}

char *tai_fiber_tools_attach(struct fiber *fiber)
{
    if (!has_tools())
        return (char *)fiber;

    struct region bounds = {fiber->stack.bottom, (size_t)(fiber->stack.top - fiber->stack.bottom)};
    struct fiber_tools *tools = (struct fiber_tools *)(void *)fiber - 1;
    *tools = (struct fiber_tools){.stack.bounds = bounds};
    tools->valgrind_id = VALGRIND_STACK_REGISTER(fiber->stack.bottom, fiber->stack.top - 1);

    /* Valgrind knows nothing of guard regions. Its leak check would fault on each word of them. */
    size_t guard_bytes = fiber->pool->stacks.guard_bytes;
    (void)VALGRIND_MAKE_MEM_NOACCESS(fiber->stack.bottom - guard_bytes, guard_bytes);

    /* Without AddressSanitizer no switch is announced, so the whole stack stays a root. */
    add_roots(&tools->stack, __sanitizer_start_switch_fiber ? (char *)tools : bounds.start);
    if (__tsan_create_fiber)
        tools->tsan_fiber = __tsan_create_fiber(0);
    fiber->tools = tools;
    return (char *)tools;
}

void tai_fiber_tools_detach(struct fiber *fiber)
{
    struct fiber_tools *tools = fiber->tools;
    if (!tools)
        return;
    remove_roots(&tools->stack);
    if (tools->stack.fake_stack) {
        struct inactive_stack thread = {0};
        announce_switch(&thread, &tools->stack);
        announce_switch(NULL, &thread);
    }

    /* The frames that never returned have left their marks. */
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(fiber->context,
                                      (size_t)((char *)tools - (char *)fiber->context));
    if (tools->tsan_fiber)
        __tsan_destroy_fiber(tools->tsan_fiber);
    VALGRIND_STACK_DEREGISTER(tools->valgrind_id);
    (void)VALGRIND_MAKE_MEM_UNDEFINED(fiber->stack.bottom, (char *)tools - fiber->stack.bottom);
}

/*
 * gcc 12's ThreadSanitizer dies at 8,128 threads and fibers, and makes four mappings for each.
 * Valgrind dies at 30,000 mappings.
 */
size_t tai_fiber_tools_capacity(const char **name)
{
    *name = __tsan_create_fiber ? "ThreadSanitizer" : "Valgrind";
    return __tsan_create_fiber ? 4096 : RUNNING_ON_VALGRIND ? 8192 : SIZE_MAX;
}
