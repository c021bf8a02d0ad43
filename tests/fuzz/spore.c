/*
 * The first byte picks the records for the source that follows; or has the rest split at its line
 * ends into a subject, a pattern and a replacement, on which the sandbox must agree with plain Lua.
 */
#include "fuzz.h"
#include "spore/compare.h"

static void compare_patterns(ta_ctx *cx, ta_ref(archive) archive, const char *text, size_t size)
{
    ta_value texts[3];
    size = size < 120 ? size : 120;
    for (size_t i = 0; i < 3; i++) {
        const char *end = memchr(text, '\n', size);
        size_t taken = end ? (size_t)(end - text) : size;
        texts[i] = ta_binary(text, taken);
        text += taken + (end != NULL);
        size -= taken + (end != NULL);
    }
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    require(compare_with_lua(cx, archive, lua, PATTERN_CALLS, texts) != DIFFERENT);
    lua_close(lua);
}

static void run_source(ta_ctx *cx, ta_ref(archive) archive, uint8_t choice, const char *source)
{
    ta_spore spore = {source, ta_captures(ta_capture("n", ta_int(3))), NULL};
    for (int round = 0; round < 2; round++) {
        ta_stream(ta_value) stream = choice == 0   ? archive_on_specimen(cx, archive, spore)
                                     : choice == 1 ? archive_on_accounts(cx, archive, spore)
                                                   : archive_on_numbers(cx, archive, 3, spore);
        while (ta_wait(cx, ta_next(cx, stream), NULL) == TA_OK)
            continue;
    }
    require(ta_wait(cx, archive_visits(cx, archive), NULL) == TA_OK);
}

static void ignore(void *user, const char *line)
{
    (void)user;
    (void)line;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    if (length == 0)
        return 0;
    ta_ctx *cx = ta_open(&(ta_options){.log = ignore, .limits.target_credit_bytes = 4096});
    ta_ref(archive) archive = archive_open(
        cx, (ta_spore_options){.max_record_instructions = 300000, .max_memory_bytes = 256 << 10});
    char *source = strndup((const char *)data + 1, length - 1);
    if (data[0] % 4 == 3)
        compare_patterns(cx, archive, (const char *)data + 1, length - 1);
    else
        run_source(cx, archive, data[0] % 4, source);
    free(source);
    ta_close(cx);
    return 0;
}
