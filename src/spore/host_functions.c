/*
 * How a spore affects the outside: emit, finish, and the C functions that its method offers.
 */
#include "spore/convert.h"
#include "spore/library.h"
#include "spore/output.h"

/* A run is paused once its backlog is larger than this. */
#define MAX_BACKLOG_BYTES (64 * KIB)

enum { EMIT_WORK = 32 };

static int emitted(lua_State *lua, int status, lua_KContext context)
{
    (void)lua;
    (void)status;
    (void)context;
    return 0;
}

static int emit(lua_State *lua)
{
    struct spore_job *job = sandbox_of(lua)->job;
    if (lua_gettop(lua) > 1)
        return luaL_error(lua, "emit takes one value; put several in a table");
    ta_value value;
    size_t bytes = sizeof value;
    if (lua_isinteger(lua, 1)) {
        value = ta_int(lua_tointeger(lua, 1));
    } else {
        lua_settop(lua, 1);
        bytes = tai_convert_read(lua, &value, 1);
    }
    size_t limit = job->options.max_output_bytes;
    if (bytes > limit - job->output_bytes)
        tai_sandbox_exceed(lua, "the results are over %s (limit max_output_bytes)",
                           tai_size_phrase(limit).text);
    if (tai_output_send(job, &value, bytes) != TA_OK)
        tai_sandbox_unwind(lua);
    if (unlikely(job->spores->bytes > job->api.cx->options.limits.max_spore_bytes)) {
        tai_output_free(job);
        tai_sandbox_refuse(lua, REFUSED_LOOP);
    }
    bool pauses = sandbox_spend(lua, EMIT_WORK) || job->backlog.bytes > MAX_BACKLOG_BYTES;
    return pauses ? lua_yieldk(lua, 0, 0, emitted) : 0;
}

static int finish(lua_State *lua)
{
    sandbox_of(lua)->is_finishing = true;
    tai_sandbox_unwind(lua);
}

const luaL_Reg tai_spore_functions[] = {{"emit", emit}, {"finish", finish}, {NULL, NULL}};

static int raise_error(lua_State *lua, int status)
{
    struct sandbox *sandbox = sandbox_of(lua);
    ta_error error = tai_job_error_of(sandbox->job, status);
    if (sandbox->raised)
        tai_error_free(sandbox->raised);
    sandbox->raised = tai_error_copy(&error);
    lua_pushstring(lua, sandbox->raised->message);
    return lua_error(lua);
}

static int returned(lua_State *lua, int status, lua_KContext context)
{
    (void)lua;
    (void)status;
    (void)context;
    return 1;
}

/* Its upvalue is the function's position in the options. */
static int call_host_function(lua_State *lua)
{
    struct sandbox *sandbox = sandbox_of(lua);
    struct spore_job *job = sandbox->job;
    int count = lua_gettop(lua);
    if (count > TA_MAX_FIELDS)
        return luaL_error(lua, "a function takes %d arguments at most", TA_MAX_FIELDS);
    ta_value arguments[TA_MAX_FIELDS];
    tai_convert_read(lua, arguments, count);

    ta_value result = ta_nil();
    const ta_spore_function *function =
        &job->options.functions[lua_tointeger(lua, lua_upvalueindex(1))];
    ta_list(ta_value) all = {arguments, (size_t)count};
    int status = unlikely(guards()) ? tai_guarded_call(job, function, all, &result)
                                    : function->call(&job->api, all, &result);
    if (tai_job_actor_has_stopped(job))
        tai_job_failf(job, TA_ENOACTOR, NULL, "the actor has stopped");
    if (job->failure)
        tai_sandbox_unwind(lua);
    sandbox->views.epoch++;
    job_refresh_record(job);

    /* The function's work is not metered, so read the clock. */
    bool pauses = tai_sandbox_check(lua) || job->backlog.bytes > MAX_BACKLOG_BYTES;
    if (status != TA_OK)
        return raise_error(lua, status);
    lua_pushnil(lua);
    tai_convert_push(lua, &result, count + 1);
    return pauses ? lua_yieldk(lua, 0, 0, returned) : 1;
}

void tai_library_add_host_functions(lua_State *lua, int table)
{
    const ta_spore_function *functions = sandbox_of(lua)->job->options.functions;
    for (lua_Integer i = 0; functions && functions[i].name; i++) {
        lua_pushinteger(lua, i);
        lua_pushcclosure(lua, call_host_function, 1);
        lua_setfield(lua, table, functions[i].name);
    }
}
