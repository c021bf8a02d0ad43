/*
 * Taking off what ids are wrapped in, since a wrapping makes even random text look uneven.
 */
#ifndef AUDIT_DECODE_H
#define AUDIT_DECODE_H

#include "sample.h"

/*
 * Undoes quotes, URL encoding, and base64 that holds text, in place; each only if it fits every id.
 * Returns the names of the encodings that it found, or "".
 */
const char *decode_sample(struct sample *sample);

#endif
