#include "spore/machine.h"

#include <inttypes.h>
#include <stdio.h>
#include <tellask/heap.h>

enum {
    LONGEST_INTERVAL = 1024,
    BLOCK_OVERHEAD = 16,
    STRING_HEADER = 25, /* Lua's own, and the NUL */
    BYTES_AN_INSTRUCTION = 16,

    /* A record's run that stays under both of these is never split. */
    UNSPLIT_INSTRUCTIONS = 100000,
    UNSPLIT_MS = 10
};

/* The interval times the largest string, or the largest other block, stays under these. */
#define STRING_SPAN (2 * MIB)
#define BLOCK_SPAN (64 * MIB)

/* Failing. */

struct phrase tai_machine_where(lua_State *lua)
{
    struct phrase where = {""};
    lua_Debug frame;
    for (int level = 0; lua && !where.text[0] && lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "l", &frame) && frame.currentline > 0)
            snprintf(where.text, sizeof where.text, "spore:%d: ", frame.currentline);
    return where;
}

void tai_machine_explain_refusal(struct machine *machine, lua_State *lua)
{
    struct spore_job *job = machine->job;
    const struct {
        const char *what;
        const char *name;
        size_t limit;
    } limits[] = {
        [REFUSED_MEMORY] = {"the spore needs", "max_memory_bytes", job->options.max_memory_bytes},
        [REFUSED_STRING] = {"a string is", "max_string_bytes", job->options.max_string_bytes},
        [REFUSED_LOOP] = {"the spores under way need", "max_spore_bytes",
                          job->shown.cx->options.limits.max_spore_bytes},
    };
    enum refusal refusal = machine->meter.refusal;
    if (refusal == REFUSED_CROWDING)
        tai_job_failf(job, TA_ELIMIT, NULL,
                      "%stoo many of a table's keys have the same hash; make strings of them",
                      tai_machine_where(lua).text);
    else if (refusal < REFUSED_MEMORY)
        tai_job_fail(job, &tai_out_of_memory);
    else
        tai_job_failf(job, TA_ELIMIT, NULL, "%s%s over %s (limit %s)", tai_machine_where(lua).text,
                      limits[refusal].what, tai_size_phrase(limits[refusal].limit).text,
                      limits[refusal].name);
}

void tai_machine_unwind(lua_State *lua)
{
    /* Whatever is on the stack will do, but there may be nothing. */
    lua_pushnil(lua);
    lua_error(lua);
    __builtin_unreachable();
}

void tai_machine_refuse(lua_State *lua, enum refusal refusal)
{
    machine_of(lua)->meter.refusal = refusal;
    tai_machine_explain_refusal(machine_of(lua), lua);
    tai_machine_unwind(lua);
}

void tai_machine_exceed(lua_State *lua, const char *format, ...)
{
    char message[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    tai_job_failf(machine_of(lua)->job, TA_ELIMIT, NULL, "%s%s", tai_machine_where(lua).text,
                  message);
    tai_machine_unwind(lua);
}

/* Instructions and time. */

static bool check_budgets(lua_State *lua)
{
    struct machine *machine = machine_of(lua);
    struct meter *meter = &machine->meter;
    struct spore_job *job = machine->job;
    uint64_t now = tai_job_check(job);
    if (meter->timed != machine->run)
        meter->record_began = now;
    meter->timed = machine->run;
    meter->next_check = meter->work + LONGEST_INTERVAL;

    uint64_t work = meter->work - meter->record_work;
    uint64_t milliseconds = (now - meter->record_began) / MILLISECOND;
    if (work > job->options.max_record_instructions)
        tai_machine_exceed(
            lua, "one run took over %" PRIu64 " instructions (limit max_record_instructions)",
            job->options.max_record_instructions);
    if (milliseconds >= job->options.max_record_ms)
        tai_machine_exceed(lua, "one run took over %" PRIu32 " ms (limit max_record_ms)",
                           job->options.max_record_ms);
    bool pauses = job->slice.is_over && (work > UNSPLIT_INSTRUCTIONS || milliseconds >= UNSPLIT_MS);
    meter->owes_pause = pauses;
    return pauses;
}

static void on_count(lua_State *lua, lua_Debug *frame);

/* This starts the count anew, so it must not happen at every turn of a loop, except to hurry. */
static void set_hook(struct machine *machine, bool is_hurried)
{
    machine->meter.is_hurried = is_hurried;
    if (machine->thread)
        lua_sethook(machine->thread, on_count, LUA_MASKCOUNT,
                    is_hurried ? 1 : machine->meter.interval);
}

bool tai_machine_check(lua_State *lua)
{
    bool pauses = check_budgets(lua);
    if (pauses && !machine_of(lua)->meter.is_hurried)
        set_hook(machine_of(lua), true);
    return pauses;
}

/* The instructions before a run's first hook may have been those of earlier runs. */
static void on_count(lua_State *lua, lua_Debug *frame)
{
    (void)frame;
    struct machine *machine = machine_of(lua);
    struct meter *meter = &machine->meter;
    if (meter->hooked == machine->run)
        meter->work += (uint64_t)meter->interval;
    meter->hooked = machine->run;
    if (meter->is_hurried)
        set_hook(machine, false);
    if (check_budgets(lua))
        lua_yield(lua, 0);
}

void tai_machine_wake(struct machine *machine)
{
    if (machine->is_paused)
        machine->meter.record_began += ta_now(machine->job->shown.cx);
    if (!machine->is_paused || machine->meter.is_hurried)
        set_hook(machine, false);
    machine->is_paused = false;
    machine->meter.owes_pause = false;
}

void tai_machine_rest(struct machine *machine)
{
    machine->meter.record_began -= ta_now(machine->job->shown.cx);
    machine->is_paused = true;
}

/* Memory. */

static enum refusal judge(const struct machine *machine, size_t size, size_t growth, bool is_string)
{
    const struct spore_job *job = machine->job;
    if (is_string && size > job->options.max_string_bytes + STRING_HEADER)
        return REFUSED_STRING;
    if (size_add(machine->bytes, growth) > job->options.max_memory_bytes)
        return REFUSED_MEMORY;
    if (size_add(job->spores->bytes, growth) > job->shown.cx->options.limits.max_spore_bytes)
        return REFUSED_LOOP;
    return REFUSED_NOTHING;
}

static NOINLINE enum refusal watch(struct machine *machine, void *block, size_t size)
{
    if (tai_crowding_forbids(&machine->crowding, block, size, &machine->meter.work))
        return REFUSED_CROWDING;

    /* Looking has taken time, and so will growing. */
    set_hook(machine, true);
    return tai_crowding_add(&machine->crowding, block, size) ? REFUSED_NOTHING : REFUSED_SYSTEM;
}

static void *grant(struct machine *machine, size_t size, size_t old_size, bool is_string)
{
    struct meter *meter = &machine->meter;
    enum refusal refusal =
        size > old_size ? judge(machine, size, size - old_size, is_string) : REFUSED_NOTHING;
    void *block = refusal ? NULL : ta_alloc(size);
    if (unlikely(crowding_watches(size)) && block && !is_string)
        refusal = watch(machine, block, size);
    if (unlikely(!block || refusal)) {
        ta_free(block);

        /* Lua now collects all garbage and tries again, which any later instruction may repeat. */
        meter->refusal = refusal ? refusal : REFUSED_SYSTEM;
        meter->work += machine->bytes / BYTES_AN_INSTRUCTION;
        set_hook(machine, true);
        return NULL;
    }
    meter->work += size / BYTES_AN_INSTRUCTION;
    int interval = meter->interval;
    while (interval > 2 && size > (is_string ? STRING_SPAN : BLOCK_SPAN) / (size_t)interval)
        interval /= 2;
    if (unlikely(interval != meter->interval)) {
        meter->interval = interval;
        set_hook(machine, meter->is_hurried);
    }
    return block;
}

/* For a new block, Lua passes its type as the old size. An idle machine only frees. */
static void *allocate(void *owner, void *old, size_t old_size, size_t size)
{
    struct machine *machine = owner;
    size_t before = old ? old_size : 0;
    void *block = NULL;
    if (size > 0) {
        block = machine->job ? grant(machine, size, before, !old && old_size == LUA_TSTRING) : NULL;
        if (!block)
            return NULL;
        if (old)
            memcpy(block, old, size_min(before, size));
    }
    if (unlikely(crowding_watches(before)))
        tai_crowding_remove(&machine->crowding, old);
    ta_free(old);
    size_t change = (block ? size + BLOCK_OVERHEAD : 0) - (old ? before + BLOCK_OVERHEAD : 0);
    machine->bytes += change;
    if (machine->job)
        machine->job->spores->bytes += change;
    return block;
}

/* Its life. */

void tai_machine_attach(struct machine *machine, struct spore_job *job)
{
    machine->job = job;
    job->machine = machine;
    job->spores->bytes += machine->bytes;
    machine->meter.interval = machine->meter.least_interval;
    machine->meter.refusal = REFUSED_NOTHING;
    machine->meter.next_check = machine->meter.work + LONGEST_INTERVAL;
    machine->is_finishing = false;
    machine->random = 0;
}

void tai_machine_detach(struct machine *machine)
{
    machine->job->spores->bytes -= machine->bytes;
    machine->job = NULL;
    if (machine->raised)
        tai_error_free(machine->raised);
    machine->raised = NULL;
}

struct machine *tai_machine_open(struct spore_job *job, const char *source, size_t size)
{
    struct machine *machine = tai_alloc_zeroed(sizeof *machine + size);
    if (!machine) {
        tai_job_fail(job, &tai_out_of_memory);
        return NULL;
    }
    memcpy(machine->source, source, size);
    machine->source_size = size;
    machine->bytes = sizeof *machine + size;
    machine->meter.least_interval = LONGEST_INTERVAL;
    tai_machine_attach(machine, job);
    machine->main = lua_newstate(allocate, machine);
    if (!machine->main) {
        tai_machine_explain_refusal(machine, NULL);
        return NULL;
    }
    store_pointer(lua_getextraspace(machine->main), machine);
    return machine;
}

void tai_machine_close(struct machine *machine)
{
    machine->thread = NULL;
    if (machine->main)
        lua_close(machine->main);
    tai_table_free(&machine->exported);
    tai_buffer_free(&machine->crowding.blocks);
    ta_free(machine);
}
