/*
 * Metadata, as a frame has it and as the headers of a POST do. What is accepted in one form must
 * come back the same through the other.
 */
#include "transport/metadata_headers.h"

#include <stdlib.h>

enum { LIMIT = 1024 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_round_trip(struct span metadata)
{
    struct buffer lines = {0};
    struct buffer again = {0};
    struct error error;
    if (!tai_metadata_to_headers(metadata, &lines) ||
        tai_metadata_from_headers(metadata_in(&lines), LIMIT, &again, &error) != TA_OK ||
        again.size != metadata.size ||
        (again.size > 0 && memcmp(again.bytes, metadata.bytes, again.size) != 0))
        abort();
    tai_buffer_free(&lines);
    tai_buffer_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = {data, size};
    struct error error;
    if (tai_metadata_check(input, LIMIT, TA_EFORMAT, &error) == TA_OK)
        check_round_trip(input);

    /* The HTTP parser lets no NUL into a head. */
    struct buffer metadata = {0};
    if (!memchr(data, 0, size) &&
        tai_metadata_from_headers(input, LIMIT, &metadata, &error) == TA_OK)
        check_round_trip(metadata_in(&metadata));
    tai_buffer_free(&metadata);
    return 0;
}
