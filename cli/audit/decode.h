/*
 * Removes outer encodings from the ids, because they make even random text look biased.
 */
#ifndef AUDIT_DECODE_H
#define AUDIT_DECODE_H

#include "sample.h"

/*
 * Removes quotes, URL encoding, and base64 that holds text, in place. Each is removed only if every
 * id has it. Returns the names of the encodings that it found, or "".
 */
const char *decode_sample(struct sample *sample);

#endif
