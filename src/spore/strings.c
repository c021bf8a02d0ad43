/*
 * find, match, gmatch and gsub as in Lua's manual, but metered and able to pause. Each keeps its
 * state on Lua's stack, and is its own continuation.
 */
#include "spore/builder.h"
#include "spore/library.h"
#include "spore/pattern.h"

enum { SUBJECT = 1, PATTERN = 2, STEPS_AT_ONCE = 1024 };

static struct pattern_match *push_match(lua_State *lua, bool may_anchor)
{
    size_t subject_size;
    size_t size;
    const char *subject = luaL_checklstring(lua, SUBJECT, &subject_size);
    const char *pattern = luaL_checklstring(lua, PATTERN, &size);
    struct pattern_match *match = lua_newuserdatauv(lua, match_bytes(size), 0);
    const char *problem = tai_pattern_compile(match, pattern, size, may_anchor);
    if (problem)
        luaL_error(lua, "%s", problem);
    match->subject = (const uint8_t *)subject;
    match->size = subject_size;
    return match;
}

/* Converts an optional position to an offset, which may be beyond the end. */
static size_t start_at(lua_State *lua, int index)
{
    size_t size;
    luaL_checklstring(lua, SUBJECT, &size);
    lua_Integer position = luaL_optinteger(lua, index, 1);
    if (position >= 0)
        return position > 0 ? size_up_to((uint64_t)position - 1, SIZE_MAX) : 0;
    return position < -(lua_Integer)size ? 0 : size + (size_t)position;
}

/* Returns MATCH_UNDECIDED only if the spore must pause. */
static enum match_outcome search(lua_State *lua, struct pattern_match *match)
{
    for (;;) {
        size_t work = 0;
        enum match_outcome outcome = tai_pattern_run(match, STEPS_AT_ONCE, &work);
        if (sandbox_spend(lua, work) || outcome != MATCH_UNDECIDED)
            return outcome;
    }
}

/* In a pattern without captures, the first capture is the whole match. */
static struct capture capture_of(const struct pattern_match *match, unsigned index)
{
    return index < match->capture_count
               ? tai_pattern_capture(match, index)
               : (struct capture){match->start, match->end - match->start, false};
}

static void push_capture(lua_State *lua, const struct pattern_match *match, unsigned index)
{
    struct capture capture = capture_of(match, index);
    if (capture.is_position)
        lua_pushinteger(lua, (lua_Integer)capture.start + 1);
    else
        lua_pushlstring(lua, (const char *)match->subject + capture.start, capture.size);
}

static int push_captures(lua_State *lua, const struct pattern_match *match, unsigned least)
{
    unsigned count = match->capture_count > least ? match->capture_count : least;
    luaL_checkstack(lua, (int)count, NULL);
    for (unsigned i = 0; i < count; i++)
        push_capture(lua, match, i);
    return (int)count;
}

/* find and match. */

static int push_nothing(lua_State *lua)
{
    lua_pushnil(lua);
    return 1;
}

static int push_span(lua_State *lua, size_t start, size_t end)
{
    lua_pushinteger(lua, (lua_Integer)start + 1);
    lua_pushinteger(lua, (lua_Integer)end);
    return 2;
}

static int go_on_finding(lua_State *lua, int status, lua_KContext gives_span)
{
    (void)status;
    struct pattern_match *match = lua_touserdata(lua, -1);
    enum match_outcome outcome = search(lua, match);
    if (outcome == MATCH_UNDECIDED)
        return lua_yieldk(lua, 0, gives_span, go_on_finding);
    if (outcome == MATCH_NONE)
        return push_nothing(lua);
    int count = gives_span ? push_span(lua, match->start, match->end) : 0;
    return count + push_captures(lua, match, !gives_span);
}

static int find_pattern(lua_State *lua, bool gives_span)
{
    size_t start = start_at(lua, 3);
    struct pattern_match *match = push_match(lua, true);
    if (start > match->size)
        return push_nothing(lua);
    tai_pattern_begin(match, start, SIZE_MAX);
    return go_on_finding(lua, LUA_OK, gives_span);
}

static int match_string(lua_State *lua)
{
    return find_pattern(lua, false);
}

static bool is_plain(const char *pattern, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (pattern[i] && strchr("^$*+?.([%-", pattern[i]))
            return false;
    return true;
}

static int find_string(lua_State *lua)
{
    size_t size;
    size_t wanted_size;
    const char *subject = luaL_checklstring(lua, SUBJECT, &size);
    const char *wanted = luaL_checklstring(lua, PATTERN, &wanted_size);
    if (!lua_toboolean(lua, 4) && !is_plain(wanted, wanted_size))
        return find_pattern(lua, true);
    size_t start = start_at(lua, 3);
    if (start > size)
        return push_nothing(lua);
    const char *found = memmem(subject + start, size - start, wanted, wanted_size);
    size_t at = found ? (size_t)(found - subject) : size;
    sandbox_spend(lua, (at - start + wanted_size) / 4);
    return found ? push_span(lua, at, at + wanted_size) : push_nothing(lua);
}

/* gmatch. The iterator's upvalues are the subject, which it keeps alive, and the match. */

static int go_on_iterating(lua_State *lua, int status, lua_KContext context)
{
    (void)status;
    struct pattern_match *match = lua_touserdata(lua, lua_upvalueindex(2));
    enum match_outcome outcome = match->start > match->size ? MATCH_NONE : search(lua, match);
    if (outcome == MATCH_UNDECIDED)
        return lua_yieldk(lua, 0, context, go_on_iterating);
    if (outcome == MATCH_NONE)
        return 0;
    int count = push_captures(lua, match, 1);
    tai_pattern_begin(match, match->end, match->end);
    return count;
}

static int iterate(lua_State *lua)
{
    return go_on_iterating(lua, LUA_OK, 0);
}

static int match_all(lua_State *lua)
{
    size_t start = start_at(lua, 3);
    lua_settop(lua, PATTERN);
    tai_pattern_begin(push_match(lua, false), start, SIZE_MAX);
    lua_remove(lua, PATTERN);
    lua_pushcclosure(lua, iterate, 2);
    return 1;
}

/* gsub. */

enum { REPLACEMENT = 3, MATCH, PROGRESS, OUTPUT };

struct substitution {
    struct builder output;
    size_t copied; /* how much of the subject has been copied */
    lua_Integer count;
    lua_Integer most;
};

static void add_text_on_top(lua_State *lua, struct builder *output)
{
    size_t size;
    const char *text = lua_tolstring(lua, -1, &size);
    tai_builder_add(lua, output, OUTPUT, text, size);
    lua_pop(lua, 1);
}

static void add_capture(lua_State *lua, struct builder *output, const struct pattern_match *match,
                        unsigned index)
{
    struct capture capture = capture_of(match, index);
    if (capture.is_position) {
        push_capture(lua, match, index);
        add_text_on_top(lua, output);
    } else {
        tai_builder_add(lua, output, OUTPUT, match->subject + capture.start, capture.size);
    }
}

static void add_template(lua_State *lua, struct builder *output, const struct pattern_match *match)
{
    size_t size;
    const char *at = lua_tolstring(lua, REPLACEMENT, &size);
    const char *end = at + size;
    sandbox_spend(lua, size);
    for (const char *sign; at < end && (sign = memchr(at, '%', (size_t)(end - at)));
         at = sign + 2) {
        char code = sign[1];
        tai_builder_add(lua, output, OUTPUT, at, (size_t)(sign - at) + (code == '%'));
        if (code == '0')
            add_capture(lua, output, match, MAX_CAPTURES);
        else if (code == '1' ||
                 (code > '1' && code <= '9' && (unsigned)(code - '0') <= match->capture_count))
            add_capture(lua, output, match, (unsigned)(code - '1'));
        else if (code > '1' && code <= '9')
            luaL_error(lua, "invalid capture index %%%c in replacement string", code);
        else if (code != '%')
            luaL_error(lua, "invalid use of '%%' in replacement string");
    }
    tai_builder_add(lua, output, OUTPUT, at, (size_t)(end - at));
}

/* Pops and adds the replacement that a table or a function has given for the match. */
static void add_value(lua_State *lua, struct builder *output, const struct pattern_match *match)
{
    if (lua_isstring(lua, -1)) {
        add_text_on_top(lua, output);
        return;
    }
    if (lua_toboolean(lua, -1))
        luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
    lua_pop(lua, 1);
    add_capture(lua, output, match, MAX_CAPTURES);
}

static void pass_match(struct substitution *progress, struct pattern_match *match)
{
    progress->copied = match->end;
    progress->count++;
    if (match->is_anchored)
        progress->most = 0;
    tai_pattern_begin(match, match->end, match->end);
}

static int go_on_replacing(lua_State *lua, int status, lua_KContext has_value)
{
    (void)status;
    struct pattern_match *match = lua_touserdata(lua, MATCH);
    struct substitution *progress = lua_touserdata(lua, PROGRESS);
    struct builder *output = &progress->output;
    if (has_value) {
        add_value(lua, output, match);
        pass_match(progress, match);
    }
    for (; progress->count < progress->most; pass_match(progress, match)) {
        enum match_outcome outcome = sandbox_spend(lua, 8) ? MATCH_UNDECIDED : search(lua, match);
        if (outcome == MATCH_UNDECIDED)
            return lua_yieldk(lua, 0, false, go_on_replacing);
        if (outcome == MATCH_NONE)
            break;
        tai_builder_add(lua, output, OUTPUT, match->subject + progress->copied,
                        match->start - progress->copied);
        if (lua_isstring(lua, REPLACEMENT)) {
            add_template(lua, output, match);
            continue;
        }
        if (lua_isfunction(lua, REPLACEMENT)) {
            lua_pushvalue(lua, REPLACEMENT);
            lua_callk(lua, push_captures(lua, match, 1), 1, true, go_on_replacing);
        } else {
            push_capture(lua, match, 0);
            lua_gettable(lua, REPLACEMENT);
        }
        add_value(lua, output, match);
    }
    tai_builder_add(lua, output, OUTPUT, match->subject + progress->copied,
                    match->size - progress->copied);
    lua_pushlstring(lua, output->bytes, output->size);
    lua_pushinteger(lua, progress->count);
    return 2;
}

static int replace(lua_State *lua)
{
    int type = lua_type(lua, REPLACEMENT);
    luaL_argexpected(lua, type > LUA_TBOOLEAN, REPLACEMENT, "string/function/table");
    lua_Integer most = luaL_optinteger(lua, 4, LUA_MAXINTEGER);
    lua_settop(lua, REPLACEMENT);
    tai_pattern_begin(push_match(lua, true), 0, SIZE_MAX);
    struct substitution *progress = lua_newuserdatauv(lua, sizeof *progress, 0);
    *progress = (struct substitution){.most = most};
    lua_settop(lua, OUTPUT);
    return go_on_replacing(lua, LUA_OK, false);
}

const luaL_Reg tai_spore_string_functions[] = {{"find", find_string},
                                               {"match", match_string},
                                               {"gmatch", match_all},
                                               {"gsub", replace},
                                               {NULL, NULL}};
