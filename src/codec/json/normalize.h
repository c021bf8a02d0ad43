/*
 * Converts a dynamic leaf to what it becomes after a round trip through JSON. The encoder uses this
 * to find keys that JSON would merge.
 */
#ifndef CODEC_JSON_NORMALIZE_H
#define CODEC_JSON_NORMALIZE_H

#include "value/compare.h"

normalize_fn tai_json_normalize;

#endif
