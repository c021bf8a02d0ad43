#include "fuzz.h"
#include "heap/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    char *text = strndup((const char *)data, length);
    struct overrides found = {-1, -1, -1};
    const char *wrong = tai_settings_parse(text, &found);
    require(found.budget >= -1 && found.budget <= (int64_t)1 << 40);
    require(!wrong || (*wrong && found.budget == -1 && found.erases == -1 && found.checks == -1));
    free(text);
    return 0;
}
