/*
 * A sandbox: one Lua state for one source, and the budgets of the job that it serves.
 *
 * - Every byte that Lua allocates is counted, and so is every instruction.
 * - One instruction can cost as much as the largest string or table. So the larger those are, the
 *   more often the clock is read.
 * - A spent budget first fails the job and then raises a Lua error. pcall checks the job, so a
 *   spore cannot catch that error.
 */
#ifndef SPORE_SANDBOX_H
#define SPORE_SANDBOX_H

#include "spore/collisions.h"
#include "spore/job.h"
#include "spore/views.h"

#include <lauxlib.h>

enum refusal {
    REFUSED_NOTHING,
    REFUSED_SYSTEM,
    REFUSED_COLLISIONS,
    REFUSED_MEMORY,
    REFUSED_STRING,
    REFUSED_LOOP
};

struct meter {
    uint64_t work;         /* in instructions, over the sandbox's life */
    uint64_t next_check;   /* the value of `work` at which to check the budgets */
    uint64_t record_work;  /* `work` when the record began */
    uint64_t hooked;       /* the last run in which the hook fired */
    uint64_t timed;        /* the last run in which the clock was read */
    uint64_t record_began; /* the time, moved forward by the run's pauses */
    int interval;          /* instructions between hooks */
    int least_interval;    /* the interval that the compiled source alone needs */
    enum refusal refusal;
    bool must_pause; /* remembered, because not every caller of a check can pause */
    bool hooks_next; /* the hook fires at the next instruction */
};

struct sandbox {
    struct spore_job *job; /* NULL while it is idle */
    uint64_t run;          /* counts runs of the chunk and of state.done */
    struct meter meter;
    struct views views;
    lua_State *main;
    lua_State *thread; /* runs the spore; NULL if a new one is needed */
    size_t bytes;
    struct collisions collisions;

    /* Whether the source can reach the table of globals, and whether it can reach `state`. */
    bool sees_globals;
    bool sees_state;

    bool is_finishing; /* finish() was called */
    bool is_paused;
    uint64_t random;
    const ta_value *captures; /* valid until the first slice has read them */
    ta_error *raised;         /* the last error of a ta_spore_function */
    struct table exported;

    uint64_t key;
    struct list link;
    size_t source_size;
    char source[];
};

static inline struct sandbox *sandbox_of(lua_State *lua)
{
    return load_pointer(lua_getextraspace(lua));
}

/* Makes an empty Lua state, attached to the job. If it returns NULL, the job has failed. */
struct sandbox *tai_sandbox_open(struct spore_job *job, const char *source, size_t size);
void tai_sandbox_close(struct sandbox *sandbox);
void tai_sandbox_attach(struct sandbox *sandbox, struct spore_job *job);
void tai_sandbox_detach(struct sandbox *sandbox);

/* Call these before the thread is resumed, and after it has paused. */
void tai_sandbox_resume_clock(struct sandbox *sandbox);
void tai_sandbox_pause_clock(struct sandbox *sandbox);

static inline void sandbox_begin_run(struct sandbox *sandbox)
{
    sandbox->run++;
    sandbox->meter.record_work = sandbox->meter.work;
    sandbox->views.light_count = 0;
}

/* Raises an error if a budget is spent. Returns true if the spore must pause as soon as it can. */
bool tai_sandbox_check(lua_State *lua);

/*
 * Charges a C function's work, in instructions. Then it acts as tai_sandbox_check, if that is due.
 */
static inline bool sandbox_spend(lua_State *lua, uint64_t work)
{
    struct meter *meter = &sandbox_of(lua)->meter;
    meter->work += work;
    return meter->work >= meter->next_check ? tai_sandbox_check(lua) : meter->must_pause;
}

/* Returns a prefix such as "spore:3: " for the innermost Lua function, or "" if none is running. */
struct phrase tai_sandbox_where(lua_State *lua);

/* Fails the job with the reason for the allocator's last refusal, and the line. */
void tai_sandbox_explain_refusal(struct sandbox *sandbox, lua_State *lua);

/* These fail the job, and raise an error that cannot be caught. */
_Noreturn void tai_sandbox_refuse(lua_State *lua, enum refusal refusal);
_Noreturn void tai_sandbox_exceed(lua_State *lua, const char *format, ...) PRINTF(2, 3);

/* Raises the uncatchable error. The job must have failed, or be finishing. */
_Noreturn void tai_sandbox_unwind(lua_State *lua);

#endif
