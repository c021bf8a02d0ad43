#include "client/connect_spec.h"

#include <tellask/heap.h>

struct connect_spec *tai_connect_spec_copy(const char *text, const ta_connect_options *options)
{
    struct connect_spec copy = {text, *options};
    const char **texts[] = {&copy.text, &copy.options.token, &copy.options.session,
                            &copy.options.filter.allow, &copy.options.filter.deny};
    const ta_type *const *types = options->filter.types;
    size_t count = 0;
    while (types && types[count])
        count++;
    size_t list_size = types ? (count + 1) * sizeof(void *) : 0;
    size_t size = sizeof copy + list_size;
    for (size_t i = 0; i < count_of(texts); i++)
        size += *texts[i] ? strlen(*texts[i]) + 1 : 0;

    struct connect_spec *spec = ta_alloc(size);
    if (!spec)
        return NULL;
    if (types)
        copy.options.filter.types =
            (const ta_type *const *)memcpy(spec + 1, (const void *)types, list_size);
    char *out = (char *)(spec + 1) + list_size;
    for (size_t i = 0; i < count_of(texts); i++) {
        size_t length = *texts[i] ? strlen(*texts[i]) + 1 : 0;
        if (length > 0)
            *texts[i] = memcpy(out, *texts[i], length);
        out += length;
    }
    *spec = copy;
    return spec;
}
