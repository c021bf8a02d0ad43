/*
 * The JSON parser, with the vectors that every processor has.
 */
#include "base/text.h"

#define PARSE tai_json_parse_portable
#define TARGET
#define vector_bits lanes_bits

typedef lanes vector;

#include "codec/json/parse.h"
