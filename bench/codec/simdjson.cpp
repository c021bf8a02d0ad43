/*
 * simdjson's DOM, with its parser reused and its input padded beforehand.
 */
#include "peer_simdjson.h"

#include <simdjson.h>

namespace
{
simdjson::dom::parser parser;
simdjson::padded_string input;
simdjson::dom::element document;
std::string output;
} // namespace

void simdjson_load(const char *text, size_t size)
{
    input = simdjson::padded_string(text, size);
}

bool simdjson_read(void)
{
    return parser.parse(input).get(document) == simdjson::SUCCESS;
}

const char *simdjson_write(void)
{
    output = simdjson::minify(document);
    return output.c_str();
}
