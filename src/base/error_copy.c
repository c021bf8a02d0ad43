/*
 * Heap-allocated copies of errors. They are kept out of error.c, because the heap uses that file
 * and so it must not allocate.
 */
#include "base/error.h"

#include <tellask/heap.h>

ta_error *tai_error_copy(const ta_error *error)
{
    size_t name_size = strlen(error->name) + 1;
    size_t message_size = strlen(error->message) + 1;
    ta_error *copy = ta_alloc(sizeof *copy + name_size + message_size);
    if (!copy)
        return (ta_error *)&tai_out_of_memory;
    char *text = (char *)(copy + 1);
    *copy = (ta_error){error->code, memcpy(text, error->name, name_size),
                       memcpy(text + name_size, error->message, message_size)};
    return copy;
}

void tai_error_free(ta_error *copy)
{
    if (copy != &tai_out_of_memory)
        ta_free(copy);
}
