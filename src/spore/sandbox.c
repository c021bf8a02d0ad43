#include "spore/sandbox.h"

#include <inttypes.h>
#include <stdio.h>
#include <tellask/heap.h>

enum {
    LONGEST_INTERVAL = 1024,
    BLOCK_OVERHEAD = 16,
    STRING_HEADER = 2 * sizeof(void *) + 9, /* Lua's string header, and the NUL */
    BYTES_PER_INSTRUCTION = 16,

    /* A record's run that stays under both of these is never split. */
    UNSPLIT_INSTRUCTIONS = 100000,
    UNSPLIT_MS = 10
};

/* The hook's interval times the size of the largest string or other block stays under these. */
#define STRING_SPAN (2 * MIB)
#define BLOCK_SPAN (64 * MIB)

/* Failing. */

struct phrase tai_sandbox_where(lua_State *lua)
{
    struct phrase where = {""};
    lua_Debug frame;
    for (int level = 0; lua && !where.text[0] && lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "l", &frame) && frame.currentline > 0)
            snprintf(where.text, sizeof where.text, "spore:%d: ", frame.currentline);
    return where;
}

void tai_sandbox_explain_refusal(struct sandbox *sandbox, lua_State *lua)
{
    struct spore_job *job = sandbox->job;
    const struct {
        const char *what;
        const char *name;
        size_t limit;
    } limits[] = {
        [REFUSED_MEMORY] = {"the spore needs", "max_memory_bytes", job->options.max_memory_bytes},
        [REFUSED_STRING] = {"a string is", "max_string_bytes", job->options.max_string_bytes},
        [REFUSED_LOOP] = {"the spores under way need", "max_spore_bytes",
                          job->api.cx->options.limits.max_spore_bytes},
    };
    enum refusal refusal = sandbox->meter.refusal;
    if (refusal == REFUSED_COLLISIONS)
        tai_job_failf(job, TA_ELIMIT, NULL,
                      "%stoo many of a table's keys have the same hash; make strings of them",
                      tai_sandbox_where(lua).text);
    else if (refusal < REFUSED_MEMORY)
        tai_job_fail(job, &tai_out_of_memory);
    else
        tai_job_failf(job, TA_ELIMIT, NULL, "%s%s over %s (limit %s)", tai_sandbox_where(lua).text,
                      limits[refusal].what, tai_size_phrase(limits[refusal].limit).text,
                      limits[refusal].name);
}

void tai_sandbox_unwind(lua_State *lua)
{
    /* Any error value will do, but the stack may be empty. */
    lua_pushnil(lua);
    lua_error(lua);
    __builtin_unreachable();
}

void tai_sandbox_refuse(lua_State *lua, enum refusal refusal)
{
    sandbox_of(lua)->meter.refusal = refusal;
    tai_sandbox_explain_refusal(sandbox_of(lua), lua);
    tai_sandbox_unwind(lua);
}

void tai_sandbox_exceed(lua_State *lua, const char *format, ...)
{
    char message[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    tai_job_failf(sandbox_of(lua)->job, TA_ELIMIT, NULL, "%s%s", tai_sandbox_where(lua).text,
                  message);
    tai_sandbox_unwind(lua);
}

/* Instructions and time. */

static bool check_budgets(lua_State *lua)
{
    struct sandbox *sandbox = sandbox_of(lua);
    struct meter *meter = &sandbox->meter;
    struct spore_job *job = sandbox->job;
    uint64_t now = tai_job_check(job);
    if (meter->timed != sandbox->run)
        meter->record_began = now;
    meter->timed = sandbox->run;
    meter->next_check = meter->work + LONGEST_INTERVAL;

    uint64_t work = meter->work - meter->record_work;
    uint64_t milliseconds = (now - meter->record_began) / MILLISECOND;
    if (work > job->options.max_record_instructions)
        tai_sandbox_exceed(
            lua, "one run took over %" PRIu64 " instructions (limit max_record_instructions)",
            job->options.max_record_instructions);
    if (milliseconds >= job->options.max_record_ms)
        tai_sandbox_exceed(lua, "one run took over %" PRIu32 " ms (limit max_record_ms)",
                           job->options.max_record_ms);
    bool pauses = job->slice.is_over && (work > UNSPLIT_INSTRUCTIONS || milliseconds >= UNSPLIT_MS);
    meter->must_pause = pauses;
    return pauses;
}

static void on_count(lua_State *lua, lua_Debug *frame);

/* This restarts the instruction count, so calling it in every iteration would starve the hook. */
static void set_hook(struct sandbox *sandbox, bool hooks_next)
{
    sandbox->meter.hooks_next = hooks_next;
    if (sandbox->thread)
        lua_sethook(sandbox->thread, on_count, LUA_MASKCOUNT,
                    hooks_next ? 1 : sandbox->meter.interval);
}

bool tai_sandbox_check(lua_State *lua)
{
    bool pauses = check_budgets(lua);
    if (pauses && !sandbox_of(lua)->meter.hooks_next)
        set_hook(sandbox_of(lua), true);
    return pauses;
}

/* A run's first hook adds no work, because its instructions may have been those of earlier runs. */
static void on_count(lua_State *lua, lua_Debug *frame)
{
    (void)frame;
    struct sandbox *sandbox = sandbox_of(lua);
    struct meter *meter = &sandbox->meter;
    if (meter->hooked == sandbox->run)
        meter->work += (uint64_t)meter->interval;
    meter->hooked = sandbox->run;
    if (meter->hooks_next)
        set_hook(sandbox, false);
    if (check_budgets(lua))
        lua_yield(lua, 0);
}

void tai_sandbox_resume_clock(struct sandbox *sandbox)
{
    if (sandbox->is_paused)
        sandbox->meter.record_began += ta_now(sandbox->job->api.cx);
    if (!sandbox->is_paused || sandbox->meter.hooks_next)
        set_hook(sandbox, false);
    sandbox->is_paused = false;
    sandbox->meter.must_pause = false;
}

void tai_sandbox_pause_clock(struct sandbox *sandbox)
{
    sandbox->meter.record_began -= ta_now(sandbox->job->api.cx);
    sandbox->is_paused = true;
}

/* Memory. */

static enum refusal check_limits(const struct sandbox *sandbox, size_t size, size_t growth,
                                 bool is_string)
{
    const struct spore_job *job = sandbox->job;
    if (is_string && size > job->options.max_string_bytes + STRING_HEADER)
        return REFUSED_STRING;
    if (size_add(sandbox->bytes, growth) > job->options.max_memory_bytes)
        return REFUSED_MEMORY;
    if (size_add(job->spores->bytes, growth) > job->api.cx->options.limits.max_spore_bytes)
        return REFUSED_LOOP;
    return REFUSED_NOTHING;
}

static NOINLINE enum refusal watch(struct sandbox *sandbox, void *block, size_t size)
{
    if (tai_collisions_too_many(&sandbox->collisions, block, size, &sandbox->meter.work))
        return REFUSED_COLLISIONS;

    /* The prediction took time, and so will the rehash. Check the clock at the next instruction. */
    set_hook(sandbox, true);
    return tai_collisions_add(&sandbox->collisions, block, size) ? REFUSED_NOTHING : REFUSED_SYSTEM;
}

static void *grant(struct sandbox *sandbox, size_t size, size_t old_size, bool is_string)
{
    struct meter *meter = &sandbox->meter;
    enum refusal refusal =
        size > old_size ? check_limits(sandbox, size, size - old_size, is_string) : REFUSED_NOTHING;
    void *block = refusal ? NULL : ta_alloc(size);
    if (unlikely(collisions_watch_size(size)) && block && !is_string)
        refusal = watch(sandbox, block, size);
    if (unlikely(!block || refusal)) {
        ta_free(block);

        /*
         * Lua now collects all garbage and tries again. Charge for that, since a spore can repeat
         * it.
         */
        meter->refusal = refusal ? refusal : REFUSED_SYSTEM;
        meter->work += sandbox->bytes / BYTES_PER_INSTRUCTION;
        set_hook(sandbox, true);
        return NULL;
    }
    meter->work += size / BYTES_PER_INSTRUCTION;
    int interval = meter->interval;
    while (interval > 2 && size > (is_string ? STRING_SPAN : BLOCK_SPAN) / (size_t)interval)
        interval /= 2;
    if (unlikely(interval != meter->interval)) {
        meter->interval = interval;
        set_hook(sandbox, meter->hooks_next);
    }
    return block;
}

/* For a new block, Lua passes its type as the old size. An idle sandbox may only free. */
static void *allocate(void *owner, void *old, size_t old_size, size_t size)
{
    struct sandbox *sandbox = owner;
    size_t before = old ? old_size : 0;
    void *block = NULL;
    if (size > 0) {
        block = sandbox->job ? grant(sandbox, size, before, !old && old_size == LUA_TSTRING) : NULL;
        if (!block)
            return NULL;
        if (old)
            memcpy(block, old, size_min(before, size));
    }
    if (unlikely(collisions_watch_size(before)))
        tai_collisions_remove(&sandbox->collisions, old);
    ta_free(old);
    size_t change = (block ? size + BLOCK_OVERHEAD : 0) - (old ? before + BLOCK_OVERHEAD : 0);
    sandbox->bytes += change;
    if (sandbox->job)
        sandbox->job->spores->bytes += change;
    return block;
}

/* Opening and closing. */

void tai_sandbox_attach(struct sandbox *sandbox, struct spore_job *job)
{
    sandbox->job = job;
    job->sandbox = sandbox;
    job->spores->bytes += sandbox->bytes;
    sandbox->meter.interval = sandbox->meter.least_interval;
    sandbox->meter.refusal = REFUSED_NOTHING;
    sandbox->meter.next_check = sandbox->meter.work + LONGEST_INTERVAL;
    sandbox->is_finishing = false;
    sandbox->random = 0;
}

void tai_sandbox_detach(struct sandbox *sandbox)
{
    sandbox->job->spores->bytes -= sandbox->bytes;
    sandbox->job = NULL;
    if (sandbox->raised)
        tai_error_free(sandbox->raised);
    sandbox->raised = NULL;
}

struct sandbox *tai_sandbox_open(struct spore_job *job, const char *source, size_t size)
{
    struct sandbox *sandbox = tai_alloc_zeroed(sizeof *sandbox + size);
    if (!sandbox) {
        tai_job_fail(job, &tai_out_of_memory);
        return NULL;
    }
    memcpy(sandbox->source, source, size);
    sandbox->source_size = size;
    sandbox->bytes = sizeof *sandbox + size;
    sandbox->meter.least_interval = LONGEST_INTERVAL;
    tai_sandbox_attach(sandbox, job);
    sandbox->main = lua_newstate(allocate, sandbox);
    if (!sandbox->main) {
        tai_sandbox_explain_refusal(sandbox, NULL);
        return NULL;
    }
    store_pointer(lua_getextraspace(sandbox->main), sandbox);
    return sandbox;
}

void tai_sandbox_close(struct sandbox *sandbox)
{
    sandbox->thread = NULL;
    if (sandbox->main)
        lua_close(sandbox->main);
    tai_table_free(&sandbox->exported);
    tai_buffer_free(&sandbox->collisions.blocks);
    ta_free(sandbox);
}
