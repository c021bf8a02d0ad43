#include "net/url.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    char *text = strndup((const char *)data, length);
    struct url url;
    struct error error;
    size_t first = tai_url_first(text);
    require(first <= strlen(text));
    if (tai_url_parse(&url, text, first, &error) == TA_OK) {
        require(strlen(url.text) == first && url.port_at <= first && url.mode <= 0777);
        tai_url_free(&url);
    }
    free(text);
    return 0;
}
