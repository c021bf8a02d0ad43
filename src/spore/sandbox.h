/*
 * A machine: one Lua state for one source, and the budgets of the job that it serves.
 *
 * - Every byte that Lua allocates is counted, and every instruction.
 * - One instruction can cost as much as the largest string or table, so the larger those are, the
 *   more often the clock is read.
 * - A spent budget fails the job first and raises a Lua error second; pcall looks at the job.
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
    uint64_t work;         /* in instructions, over the machine's life */
    uint64_t next_check;   /* of `work` */
    uint64_t record_work;  /* `work` when the record began */
    uint64_t hooked;       /* the last run in which the hook fired */
    uint64_t timed;        /* and in which the clock was read */
    uint64_t record_began; /* on the clock, put forward by its pauses */
    int interval;          /* instructions between hooks */
    int least_interval;    /* for the compiled source alone */
    enum refusal refusal;
    bool must_pause; /* not every caller of a check can pause */
    bool hooks_next; /* the hook fires at the next instruction */
};

struct sandbox {
    struct spore_job *job; /* NULL while it is idle */
    uint64_t run;          /* counts runs of the chunk and of state.done */
    struct meter meter;
    struct views views;
    lua_State *main;
    lua_State *thread; /* on which the spore runs; NULL if it needs a new one */
    size_t bytes;
    struct collisions collisions;

    /* Whether the source has a way to reach the table of globals, and `state`. */
    bool sees_globals;
    bool sees_state;

    bool is_finishing; /* finish() was called */
    bool is_paused;
    uint64_t random;
    const ta_value *captures; /* until they are read */
    ta_error *raised;         /* the last error of a ta_spore_function */
    struct table exported;

    const void *key;
    struct list link;
    size_t source_size;
    char source[];
};

static inline struct sandbox *sandbox_of(lua_State *lua)
{
    return load_pointer(lua_getextraspace(lua));
}

/* A bare state, attached to the job. If there is none, the job has failed. */
struct sandbox *tai_sandbox_open(struct spore_job *job, const char *source, size_t size);
void tai_sandbox_close(struct sandbox *sandbox);
void tai_sandbox_attach(struct sandbox *sandbox, struct spore_job *job);
void tai_sandbox_detach(struct sandbox *sandbox);

/* Before the thread is resumed, and after it has paused. */
void tai_sandbox_resume_clock(struct sandbox *sandbox);
void tai_sandbox_pause_clock(struct sandbox *sandbox);

static inline void sandbox_begin_run(struct sandbox *sandbox)
{
    sandbox->run++;
    sandbox->meter.record_work = sandbox->meter.work;
    sandbox->views.light_count = 0;
}

/* Raises an error if a budget is spent. True if the spore should pause as soon as it can. */
bool tai_sandbox_check(lua_State *lua);

/* The same, for a C function that has done, or is about to do, the work of so many instructions. */
static inline bool sandbox_spend(lua_State *lua, uint64_t work)
{
    struct meter *meter = &sandbox_of(lua)->meter;
    meter->work += work;
    return meter->work >= meter->next_check ? tai_sandbox_check(lua) : meter->must_pause;
}

/* "spore:3: ", for the innermost function of the spore's; "" if none is running. */
struct phrase tai_sandbox_where(lua_State *lua);

/* Fails the job, with the line, because of what the allocator last refused. */
void tai_sandbox_explain_refusal(struct sandbox *sandbox, lua_State *lua);

/* These fail the job, and raise an error that cannot be caught. */
_Noreturn void tai_sandbox_refuse(lua_State *lua, enum refusal refusal);
_Noreturn void tai_sandbox_exceed(lua_State *lua, const char *format, ...) PRINTF(2, 3);

/* Raises that error, once the job has failed or is finishing. */
_Noreturn void tai_sandbox_unwind(lua_State *lua);

#endif
