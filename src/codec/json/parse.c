/*
 * Chooses the JSON parser for this processor.
 */
#include "codec/json/read.h"

bool tai_json_parse(struct decoder *decoder, struct tree *tree)
{
    return tai_json_parse_from(decoder, json_text_start(decoder), tree);
}

bool tai_json_parse_from(struct decoder *decoder, const uint8_t *in, struct tree *tree)
{
    return (tai_json_has_avx2() ? tai_json_parse_avx2 : tai_json_parse_portable)(decoder, in, tree);
}
