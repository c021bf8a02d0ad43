#include "spore/builder.h"

void tai_builder_add(lua_State *lua, struct builder *builder, int slot, const void *bytes,
                     size_t size)
{
    size_t limit = sandbox_of(lua)->job->options.max_string_bytes;
    if (size > limit - builder->size)
        tai_sandbox_refuse(lua, REFUSED_STRING);
    if (size > builder->capacity - builder->size) {
        size_t capacity = size_min(2 * (builder->size + size) + 64, limit);
        char *larger = lua_newuserdatauv(lua, capacity, 0);
        if (builder->size > 0)
            memcpy(larger, builder->bytes, builder->size);
        lua_replace(lua, slot);
        builder->bytes = larger;
        builder->capacity = capacity;
    }
    if (size > 0)
        memcpy(builder->bytes + builder->size, bytes, size);
    builder->size += size;
}
