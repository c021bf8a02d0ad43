/*
 * What a dynamic leaf becomes when it is written as JSON and read back without a declared type.
 */
#ifndef CODEC_JSON_NORMALIZE_H
#define CODEC_JSON_NORMALIZE_H

#include "value/compare.h"

respell_fn tai_json_respell;

#endif
