#include "transport/url.h"
#include "fuzz.h"
#include "transport/public_url.h"

/* What a listener shows must be a URL again. */
static void check_inherited(const struct url *url, const char *name, uint16_t port)
{
    struct url again;
    struct error error;
    char *shown = tai_url_for_inherited(url, name, port);
    require(tai_url_parse(&again, span_of(shown), URL_TO_LISTEN, &error) == TA_OK || port > 0);
    require(!again.text || !port || again.port == port);
    tai_url_free(&again);
    ta_free(shown);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    char *text = strndup((const char *)data, length);
    struct url url;
    struct error error;
    size_t first = tai_url_first(text);
    require(first <= strlen(text));
    for (enum url_use use = URL_TO_LISTEN; use <= URL_TO_DIAL; use++) {
        if (tai_url_parse(&url, (struct span){text, first}, use, &error) != TA_OK)
            continue;
        char *shown = tai_url_for_clients(&url, UINT16_MAX);
        require(url.scheme == SCHEME_NATS ? strlen(url.text) <= first : strlen(url.text) == first);
        require(url.mode <= 0777 && !strstr(shown, "?token_file=") && !strstr(shown, "?creds="));
        require(url.authority.size == 0 || !memchr(url.authority.bytes, '@', url.authority.size));
        ta_free(shown);
        if (url.inherited) {
            check_inherited(&url, "", 0);
            check_inherited(&url, "@a?b,\xff", 0);
            check_inherited(&url, "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff", UINT16_MAX);
        }
        tai_url_free(&url);
    }
    free(text);
    return 0;
}
