#include "fuzz.h"
#include "store/export_line.h"

/* A line that is accepted must be written in a form that reads back, and is then written the same.
 */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    struct line_codec codecs[4];
    struct export_line line;
    struct error error;
    ta_bytes once;
    ta_bytes twice;
    for (size_t i = 0; i < count_of(codecs); i++)
        require(tai_store_line_open(&codecs[i], &error) == TA_OK);
    if (tai_store_line_read(&codecs[0], (ta_bytes){data, length}, &line, &error) == TA_OK) {
        require(tai_store_line_write(&codecs[1], &line, &once, &error) == TA_OK);
        require(!memchr(once.data, '\n', once.size));
        require(tai_store_line_read(&codecs[2], once, &line, &error) == TA_OK);
        require(tai_store_line_write(&codecs[3], &line, &twice, &error) == TA_OK);
        require(once.size == twice.size && memcmp(once.data, twice.data, once.size) == 0);
    } else {
        require(*error.view.message);
    }
    for (size_t i = 0; i < count_of(codecs); i++)
        tai_store_line_close(&codecs[i]);
    return 0;
}
