/*
 * Parses the paths in JSON references.
 */
#include "codec/common/path.h"

#include "base/text.h"

/* Finds the first unescaped `one` or `other`. Returns NULL if the text ends in a backslash. */
static const char *name_end(const char *in, const char *end, char one, char other)
{
    for (; in < end && *in != one && *in != other; in++)
        if (*in == '\\' && ++in == end)
            return NULL;
    return in;
}

static const char *bracketed(const char *in, const char *end, struct path_step *step)
{
    bool quoted = in < end && (*in == '\'' || *in == '"');
    const char *last = quoted ? name_end(in + 1, end, *in, *in) : in;
    while (!quoted && last < end && *last >= '0' && *last <= '9')
        last++;
    if (!last || last == in || end - last < 1 + quoted || last[quoted] != ']')
        return NULL;
    *step = (struct path_step){in + quoted, (size_t)(last - in) - quoted, !quoted};
    return last + quoted + 1;
}

const char *tai_path_step(const char *in, const char *end, struct path_step *step)
{
    if (in == end || (*in != '.' && *in != '['))
        return NULL;
    if (*in++ == '[')
        return bracketed(in, end, step);
    const char *last = name_end(in, end, '.', '[');
    if (!last)
        return NULL;
    *step = (struct path_step){in, (size_t)(last - in), false};

    /* "$..a" and "$.*" are queries, and do not name a single value. */
    return (last == in && last < end) || text_is(in, step->size, "*") ? NULL : last;
}

bool tai_path_is_valid(const char *path, size_t size)
{
    if (size == 0 || *path != '$')
        return text_is(path, size, "@") || text_is(path, size, "..");
    const char *end = path + size;
    struct path_step step;
    for (path++; path && path < end;)
        path = tai_path_step(path, end, &step);
    return path != NULL;
}

size_t tai_path_key_dollars(const char *key, size_t size)
{
    size_t dollars = 0;
    while (dollars < size && key[dollars] == '$')
        dollars++;
    return text_is(key + dollars, size - dollars, "ref") ? dollars : 0;
}
