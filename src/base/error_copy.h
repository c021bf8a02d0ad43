/*
 * Copying an error, with its texts, into memory that the caller provides.
 */
#ifndef BASE_ERROR_COPY_H
#define BASE_ERROR_COPY_H

#include "base/error.h"

size_t tai_error_size(const ta_error *error);

/* The block must have tai_error_size bytes. Returns it. */
ta_error *tai_error_copy_to(void *block, const ta_error *error);

#endif
