/*
 * The functions that were rewritten for the sandbox give what Lua's own give.
 */
#include "spore/bed.h"
#include "spore/compare.h"

static lua_State *open_both(void)
{
    OPEN(0);
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    return lua;
}

static void draw(char *text, uint64_t *seed, const char *const *parts, size_t count, size_t most)
{
    text[0] = '\0';
    for (size_t left = (size_t)next_random(seed) % most; left > 0; left--)
        text = stpcpy(text, parts[next_random(seed) % count]);
}

TEST(patterns_match_as_in_lua)
{
    static const char *const letters[] = {"a", "a", "b", "B", "1", " ", "(",
                                          ")", "-", "]", "^", "é", "\n"};
    static const char *const items[] = {
        "a",     "b",      ".",      "a*",     "a+",    ".-",   "b?",    ".*",      "%a",
        "%A+",   "%d",     "%s*",    "%w-",    "%p",    "%u?",  "%l",    "%x",      "%c",
        "%g+",   "%(",     "%]",     "[ab]",   "[^a]*", "[]a]", "[^]]",  "[a-]",    "[%a-]+",
        "[0-a]", "[b-a]",  "[%]-a]", "[a-%%]", "()",    "(a*)", "(.)%1", "((.)b?)", "%b()",
        "%baa",  "%f[%w]", "%f[^a]", "%f[%z]", "^",     "$",    "]",     "[é]"};
    static const char *const replacements[] = {"x", "%0", "%1", "%2", "%%", "%"};
    lua_State *lua = open_both();
    for (uint64_t seed = 1, round = 0; round < 4000; round++) {
        char texts[3][128];
        draw(texts[0], &seed, letters, COUNT(letters), 12);
        draw(texts[1], &seed, items, COUNT(items), 5);
        draw(texts[2], &seed, replacements, COUNT(replacements), 4);
        ta_value values[] = {ta_string(texts[0]), ta_string(texts[1]), ta_string(texts[2])};
        if (strstr(texts[1], "(.)%1") > strchr(texts[1], '('))
            continue;
        if (compare_with_lua(cx, the, lua, PATTERN_CALLS, values) != SAME)
            fail_msg("\"%s\", \"%s\", \"%s\"", texts[0], texts[1], texts[2]);
    }
    lua_close(lua);
    ta_close(cx);
}

TEST(the_rest_acts_as_in_lua_across_pauses_too)
{
    static const char *const sources[] = {
        SHOWING(
            "local all = {} for n = 0, 40 do local t = {} for i = 1, n do t[i] = i * 37 % 11 end "
            "table.sort(t, n % 2 == 0 and function(x, y) return x > y end or nil) "
            "all[n + 1] = table.concat(t, ' ') end return table.concat(all, '|')"),
        SHOWING("local t = {} for i = 1, 30000 do t[i] = tostring(i * 7919 % 10007) end "
                "table.sort(t, function(x, y) return x < y end) table.move(t, 1, #t, 9) "
                "local s = table.concat(t, ' ') table.sort(t) "
                "return table.concat(t), s:gsub('%d+', function(x) return #x > 3 and x + 1 end)"),
        SHOWING("local s, n = ('ab '):rep(90000), 0 for w in s:gmatch('%a+') do n = n + #w end "
                "return n, s:find('(.-)b $'), #s:gsub('a(b)', '%1%0')"),
        SHOWING("return table.sort({1, 'a'})"),
        SHOWING("return table.sort({2, 1}, 3)"),
        SHOWING("return table.concat({1, {}})"),
        SHOWING("return table.concat('x')"),
        SHOWING("return table.concat({1, 2.5, 'x'}, 0, 2), table.concat({}, 'x'), "
                "table.concat({1}, '', 3, 2), "
                "table.concat({[math.maxinteger] = 1}, '', math.maxinteger, math.maxinteger)"),
        SHOWING("local t = {1, 2, 3, 4} table.move(t, 2, 4, 1) table.move(t, 1, 2, 2) "
                "table.move(t, 3, 2, 1) "
                "return table.concat(table.move(t, 1, 4, 2, {0})), table.unpack(t)"),
        SHOWING("return table.move({}, -1, math.maxinteger, 1)"),
        SHOWING("return table.move({}, 1, 2, math.maxinteger)"),
        SHOWING("return ('ab'):rep(3, '-'), ('x'):rep(-1), (''):rep(3, 'y'), string.rep(1, 2), "
                "('%5.1f|%s'):format(1, nil)"),
        SHOWING("return string.find(123, 2), ('a\\0b'):match('%z(.)'), ('x'):find('', 2), "
                "('x'):find('', 3), ('x'):gsub('', 1)"),
        SHOWING("return ('x'):gsub('x', true)"),
        SHOWING("return ('x'):gsub('x', {x = {}})"),
        SHOWING("return pcall(pcall), pcall(error), select('#', pcall(function() return nil, nil "
                "end))"),
        SHOWING("for i = 1, 999 do assert(math.random(3) // 4 == 0 and math.random(-1, -1) == -1 "
                "and math.random() < 1) end "
                "return math.type(math.random(math.mininteger, math.maxinteger)), "
                "(pcall(math.random, 2, 1))"),
        SHOWING("return ('x'):find('x[')"),
        SHOWING("return ('x'):match('x%')"),
        SHOWING("return ('x'):match('(x')"),
        SHOWING("return ('x'):match('x)')"),
        SHOWING("return ('x'):match('%1')"),
        SHOWING("return ('x'):match('%fx')"),
        SHOWING("return ('x'):match('%bx')"),
        SHOWING("return ('x'):match(('()'):rep(33))"),
    };
    lua_State *lua = open_both();
    const ta_value texts[] = {ta_string(""), ta_string(""), ta_string("")};
    for (size_t i = 0; i < COUNT(sources); i++)
        if (compare_with_lua(cx, the, lua, sources[i], texts) != SAME)
            fail_msg("%s", strstr(sources[i], "pcall(function()"));
    lua_close(lua);
    ta_close(cx);
}
