#include "spore/chunk.h"

#include "spore/convert.h"
#include "spore/library.h"

/* The slots of the main thread's stack. The spore's thread has the first two as well. */
enum { CHUNK = 1, GLOBALS, THREAD };

/* Some sources take quadratic time to compile, and compiling cannot pause. */
enum { PIECE_BYTES = 256, MAX_COMPILING_MS = 100 };

/* Compiling. */

struct source_reader {
    struct spore_job *job;
    const char *rest;
    size_t size;
    uint64_t began;
};

static const char *next_piece(lua_State *lua, void *data, size_t *size)
{
    (void)lua;
    struct source_reader *source_reader = data;
    if (ta_now(source_reader->job->api.cx) - source_reader->began > MAX_COMPILING_MS * MILLISECOND)
        tai_job_failf(source_reader->job, TA_ELIMIT, NULL, "the spore takes over %d ms to compile",
                      MAX_COMPILING_MS);
    *size = source_reader->job->failure ? 0 : size_min(source_reader->size, PIECE_BYTES);
    source_reader->rest += *size;
    source_reader->size -= *size;
    return source_reader->rest - *size;
}

static void fail_with_message(struct spore_job *job, const char *name, const char *where,
                              lua_State *lua)
{
    size_t size;
    const char *message = lua_tolstring(lua, -1, &size);
    char shown[480];
    size_t taken = tai_text_escape(shown, sizeof shown, message, size, false);
    tai_job_failf(job, TA_EFAILED, name, "%s%s%s", strncmp(message, "spore:", 6) == 0 ? "" : where,
                  shown, taken < size ? "..." : "");
}

static int set_up(lua_State *lua)
{
    lua_settop(lua, CHUNK);
    tai_views_open(lua);
    lua_createtable(lua, 0, 4);
    lua_createtable(lua, 0, 1);
    tai_library_push(lua);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, GLOBALS);
    lua_pushvalue(lua, GLOBALS);
    lua_setupvalue(lua, CHUNK, 1);
    lua_pushnil(lua);
    return THREAD;
}

/* A Lua name has only one spelling, so a source that does not contain it cannot use it. */
static bool mentions(const struct sandbox *sandbox, const char *name)
{
    return memmem(sandbox->source, sandbox->source_size, name, strlen(name)) != NULL;
}

void tai_chunk_compile(struct sandbox *sandbox)
{
    lua_State *lua = sandbox->main;
    struct spore_job *job = sandbox->job;
    size_t mark =
        sandbox->source_size >= 3 && memcmp(sandbox->source, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    struct source_reader source_reader = {job, sandbox->source + mark, sandbox->source_size - mark,
                                          ta_now(job->api.cx)};
    lua_pushcfunction(lua, set_up);
    int status = lua_load(lua, next_piece, &source_reader, "=spore", "t");
    if (status == LUA_OK && !job->failure)
        status = lua_pcall(lua, 1, THREAD, 0);
    if (status == LUA_ERRMEM)
        tai_sandbox_explain_refusal(sandbox, NULL);
    else if (status != LUA_OK)
        fail_with_message(job, "spore.syntax", "", lua);
    sandbox->meter.least_interval = sandbox->meter.interval;
    sandbox->sees_globals = mentions(sandbox, "_ENV");
    sandbox->sees_state = sandbox->sees_globals || mentions(sandbox, "state");
}

/* What runs on the spore's thread. */

static int concluded(lua_State *lua, int status, lua_KContext context)
{
    (void)status;
    (void)context;
    sandbox_of(lua)->job->phase = JOB_ENDED;
    return 0;
}

static int conclude(lua_State *lua)
{
    struct sandbox *sandbox = sandbox_of(lua);
    sandbox->job->phase = JOB_CONCLUDING;
    sandbox->job->api.record = NULL;
    sandbox_begin_run(sandbox);
    if (sandbox->sees_state && lua_getfield(lua, GLOBALS, "state") == LUA_TTABLE &&
        lua_getfield(lua, -1, "done") == LUA_TFUNCTION)
        lua_callk(lua, 0, 0, 0, concluded);
    return concluded(lua, LUA_OK, 0);
}

static int run_records(lua_State *lua, int status, lua_KContext context)
{
    (void)status;
    (void)context;
    struct sandbox *sandbox = sandbox_of(lua);
    struct spore_job *job = sandbox->job;
    while (likely(!job_should_pause(job))) {
        if (!job_advance(job))
            return unlikely(job->failure) ? 0 : conclude(lua);
        sandbox_begin_run(sandbox);
        lua_pushvalue(lua, CHUNK);
        tai_views_push_record(lua);
        lua_callk(lua, 1, 0, 0, run_records);
    }
    job->api.record = NULL;
    return lua_yieldk(lua, 0, 0, run_records);
}

static bool is_reserved(const struct spore_job *job, const ta_value *name)
{
    static const char *const words[] = {"emit", "finish", "state"};
    for (size_t i = 0; i < count_of(words); i++)
        if (text_is(name->as.string, name->count, words[i]))
            return true;
    for (const ta_spore_function *given = job->options.functions; given && given->name; given++)
        if (text_is(name->as.string, name->count, given->name))
            return true;
    return false;
}

static void set_captures(lua_State *lua, const ta_value *captures)
{
    lua_pushnil(lua);
    for (size_t i = 0; captures->kind == TA_DICT && i < captures->count; i++) {
        const ta_pair *pair = &captures->as.pairs[i];
        if (is_reserved(sandbox_of(lua)->job, &pair->key))
            luaL_error(lua, "a capture cannot be named %s",
                       tai_quote(pair->key.as.string, pair->key.count).text);
        sandbox_spend(lua, 8);
        tai_views_push_leaf(lua, &pair->key);
        tai_convert_push(lua, &pair->value, GLOBALS + 1);
        lua_rawset(lua, GLOBALS);
    }
    lua_pop(lua, 1);
}

/*
 * A spore that can reach a table gets a new one, since `next` and `#` reveal an emptied one's past.
 */
static void renew_tables(lua_State *lua, const struct sandbox *sandbox)
{
    if (sandbox->sees_globals) {
        lua_createtable(lua, 0, 4);
        lua_getmetatable(lua, GLOBALS);
        lua_setmetatable(lua, -2);
        lua_copy(lua, -1, GLOBALS);

        /* After finish(), another thread looks for state.done in the main thread's copy. */
        lua_pushvalue(lua, -1);
        lua_xmove(lua, sandbox->main, 1);
        lua_replace(sandbox->main, GLOBALS);
        lua_setupvalue(lua, CHUNK, 1);
    }
    if (sandbox->sees_state) {
        lua_createtable(lua, 0, 4);
        lua_setfield(lua, GLOBALS, "state");
    }
}

static int begin(lua_State *lua)
{
    struct sandbox *sandbox = sandbox_of(lua);
    sandbox_begin_run(sandbox);
    renew_tables(lua, sandbox);
    tai_library_add_host_functions(lua, GLOBALS);
    set_captures(lua, sandbox->captures);
    sandbox->job->phase = JOB_RECORDS;
    return run_records(lua, LUA_OK, 0);
}

/* Driving that thread. */

static int new_thread(lua_State *lua)
{
    lua_newthread(lua);
    return 1;
}

/* Returns the number of arguments to resume with, or -1 if the job has failed. */
static int prepare(struct sandbox *sandbox, lua_CFunction function)
{
    lua_State *lua = sandbox->main;
    if (!sandbox->thread) {
        lua_pushcfunction(lua, new_thread);
        if (lua_pcall(lua, 0, 1, 0) != LUA_OK) {
            tai_sandbox_explain_refusal(sandbox, NULL);
            return -1;
        }
        sandbox->thread = lua_tothread(lua, -1);
        lua_replace(lua, THREAD);
    }
    lua_pushcfunction(lua, function);
    lua_pushvalue(lua, CHUNK);
    lua_pushvalue(lua, GLOBALS);
    lua_xmove(lua, sandbox->thread, 1 + GLOBALS);
    return GLOBALS;
}

/* The error of a ta_spore_function keeps its name, unless the spore has caught and changed it. */
static void explain_error(struct sandbox *sandbox, lua_State *lua)
{
    struct spore_job *job = sandbox->job;
    struct phrase where = tai_sandbox_where(lua);
    if (lua_isinteger(lua, -1)) {
        tai_job_failf(job, TA_EFAILED, "spore.runtime", "%s" LUA_INTEGER_FMT, where.text,
                      lua_tointeger(lua, -1));
    } else if (lua_type(lua, -1) == LUA_TNUMBER) {
        tai_job_failf(job, TA_EFAILED, "spore.runtime", "%s" LUA_NUMBER_FMT, where.text,
                      lua_tonumber(lua, -1));
    } else if (lua_type(lua, -1) != LUA_TSTRING) {
        tai_job_failf(job, TA_EFAILED, "spore.runtime", "%sthe error is a %s, not a message",
                      where.text, luaL_typename(lua, -1));
    } else {
        const ta_error *raised = sandbox->raised;
        bool is_raised = raised && strcmp(raised->message, lua_tostring(lua, -1)) == 0;
        fail_with_message(job, is_raised ? raised->name : "spore.runtime", where.text, lua);
    }
}

static void resume(struct sandbox *sandbox, lua_CFunction function)
{
    int count = sandbox->is_paused ? 0 : prepare(sandbox, function);
    if (count < 0)
        return;
    lua_State *thread = sandbox->thread;
    tai_sandbox_resume_clock(sandbox);
    int status = lua_resume(thread, NULL, count, &count);
    if (status == LUA_YIELD)
        tai_sandbox_pause_clock(sandbox);
    if (status == LUA_OK || status == LUA_YIELD)
        return;

    /* The thread is not reused, because one that has failed in a hook never runs a hook again. */
    sandbox->thread = NULL;
    if (sandbox->job->failure || sandbox->is_finishing)
        return;
    if (status == LUA_ERRMEM && sandbox->meter.refusal)
        tai_sandbox_explain_refusal(sandbox, thread);
    else
        explain_error(sandbox, thread);
}

void tai_chunk_run(struct spore_job *job, const ta_value *captures)
{
    struct sandbox *sandbox = job->sandbox;
    sandbox->captures = captures;
    sandbox->views.epoch++;
    job_refresh_record(job);
    resume(sandbox, begin);
    if (sandbox->is_finishing && job->phase == JOB_RECORDS) {
        sandbox->is_finishing = false;
        resume(sandbox, conclude);
    }
    if (sandbox->is_finishing)
        job->phase = JOB_ENDED;
}

/* Setting a field to nil allocates nothing, and so cannot raise an error. */
static void empty(lua_State *lua, int table)
{
    for (lua_pushnil(lua); lua_next(lua, table);) {
        lua_copy(lua, -2, -1);
        lua_pushnil(lua);
        lua_rawset(lua, table);
    }
}

bool tai_chunk_clear(struct sandbox *sandbox)
{
    const ta_error *failure = sandbox->job->failure;
    lua_State *lua = sandbox->main;
    if (!lua || lua_gettop(lua) != THREAD || sandbox->is_paused ||
        (failure && failure->code != TA_EFAILED))
        return false;
    empty(lua, GLOBALS);
    return true;
}
