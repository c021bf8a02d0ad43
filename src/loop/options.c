#include "loop/options.h"

#include "loop/loop.h"

/* A quarter of the address space, which is 1 GiB on a 32-bit machine. */
#define MAX_SIZE (SIZE_MAX / 4 + 1)

/*
 * Gives an unset limit its default. That is `usual` for a budget of 1 GiB, and never below `least`.
 */
static void scale(size_t *limit, size_t budget, size_t usual, size_t least)
{
    double scaled = (double)usual * ((double)budget / (double)GIB);
    if (*limit == 0)
        *limit = size_max((size_t)scaled, least);
}

static void fill(uint32_t *option, uint32_t usual)
{
    if (*option == 0)
        *option = usual;
}

static void cap(size_t *limit, size_t most)
{
    *limit = size_min(*limit, most);
}

/*
 * The budget must also cover the program, its sessions, and memory that the heap cannot return at
 * once. So buffers get an eighth. They get up to a quarter if a growing message in each direction
 * needs that.
 */
static size_t buffer_share(size_t budget, const ta_limits *limits)
{
    return size_min(size_max(size_multiply(limits->max_message_bytes, 4), budget / 8), budget / 4);
}

void tai_options_complete(ta_options *options)
{
    bool has_budget = options->memory_budget > 0;
    if (!has_budget)
        options->memory_budget = GIB;
    fill(&options->drain_ms, 5000);
    fill(&options->pool_threads, 4);
    fill(&options->hog_ms, 100);
    fill(&options->heartbeat_ms, 5000);
    fill(&options->resume_ms, 30000);
    fill(&options->request_ms, 10000);
    fill(&options->session_idle_s, 30 * 60);
    fill(&options->session_max_s, 12 * 60 * 60);
    options->stack_bytes =
        options->stack_bytes ? size_min(size_max(options->stack_bytes, 32 * KIB), GIB) : 256 * KIB;
    options->threads = (uint32_t)size_min(size_max(options->threads, 1), MAX_THREADS);

    ta_limits *limits = &options->limits;
    size_t budget = size_min(options->memory_budget, MAX_SIZE);
    scale(&limits->max_depth, GIB, 1024, 0);
    scale(&limits->max_message_bytes, budget, 64 * MIB, 16 * KIB);

    /* JSON is parsed and then decoded, and each of the two may reach this limit. */
    scale(&limits->max_decoded_bytes, has_budget ? budget / 2 : budget, 512 * MIB, 128 * KIB);
    scale(&limits->max_mailbox_bytes, budget, 1 * MIB, 4 * KIB);
    scale(&limits->target_credit_bytes, budget, 256 * KIB, 4 * KIB);
    scale(&limits->channel_credit_bytes, budget, 16 * MIB, 16 * KIB);
    scale(&limits->max_unacked_bytes, budget, 4 * MIB, 16 * KIB);
    scale(&limits->max_buffer_bytes, has_budget ? buffer_share(budget, limits) : budget, 1 * GIB,
          1 * MIB);
    scale(&limits->max_asks, budget, 65536, 64);
    scale(&limits->max_references, budget, 65536, 64);
    scale(&limits->max_tasks, budget, 1024, 16);
    scale(&limits->max_waiting_handlers, has_budget ? budget / 8 : budget, 131072, 16);
    scale(&limits->max_key_bytes, GIB, 512, 0);
    scale(&limits->max_loaded_bytes, has_budget ? budget / 2 : budget, 256 * MIB, 128 * KIB);
    scale(&limits->max_state_bytes, size_min(budget, GIB), 16 * MIB, 16 * KIB);
    scale(&limits->max_outbox_tells, GIB, 10000, 0);
    scale(&limits->max_spore_bytes, budget, 256 * MIB, 4 * MIB);
    scale(&limits->max_head_bytes, size_min(budget, GIB), 64 * KIB, 8 * KIB);
    scale(&limits->max_metadata_bytes, size_min(budget, GIB), 8 * KIB, 1 * KIB);
    scale(&limits->max_sessions, has_budget ? budget / 16 : budget, 2000000, 64);
    scale(&limits->max_session_actors, size_min(budget, GIB), 1024, 64);
    scale(&limits->max_address_connections, GIB, 256, 0);
    scale(&limits->max_address_sessions, GIB, 120, 0);

    /* An error must always fit into a message. */
    limits->max_message_bytes = size_max(limits->max_message_bytes, KIB);

    /* The wire protocol counts these in 32 bits. */
    cap(&limits->max_message_bytes, size_min(2 * GIB, MAX_SIZE));
    cap(&limits->max_head_bytes, GIB);
    cap(&limits->max_metadata_bytes, MIB);
    cap(&limits->target_credit_bytes, GIB);
    cap(&limits->channel_credit_bytes, GIB);
    cap(&limits->max_asks, (size_t)1 << HANDLE_SLOT_BITS);
    cap(&limits->max_references, (size_t)1 << HANDLE_SLOT_BITS);
}

int tai_options_choose_loop(ta_ctx *cx, uint32_t *loop)
{
    if (*loop == 0)
        return TA_OK;
    if (*loop < TA_LOOP(0))
        return loop_fail(cx, TA_EINVAL, "the option loop takes TA_LOOP(%u), not a bare number",
                         *loop);
    uint32_t number = *loop - TA_LOOP(0);
    if (number >= cx->options.threads && number != cx->number)
        return loop_fail(cx, TA_EINVAL, "there is no loop %u (option threads)", number);
    *loop = number + 1;
    return TA_OK;
}

const ta_limits *ta_get_limits(const ta_ctx *cx)
{
    return &loop_of(cx)->options.limits;
}
