/*
 * Heap-allocated copies of errors. They are kept out of error.c, because the heap uses that file
 * and so it must not allocate.
 */
#include "base/error.h"

#include <tellask/heap.h>

size_t tai_error_size(const ta_error *error)
{
    return sizeof *error + strlen(error->name) + strlen(error->message) + 2;
}

ta_error *tai_error_copy_to(void *block, const ta_error *error)
{
    ta_error *copy = block;
    char *name = (char *)(copy + 1);
    char *message = stpcpy(name, error->name) + 1;
    stpcpy(message, error->message);
    *copy = (ta_error){error->code, name, message};
    return copy;
}

ta_error *tai_error_copy(const ta_error *error)
{
    void *block = ta_alloc(tai_error_size(error));
    return block ? tai_error_copy_to(block, error) : (ta_error *)&tai_out_of_memory;
}

void tai_error_free(ta_error *copy)
{
    if (copy != &tai_out_of_memory)
        ta_free(copy);
}
