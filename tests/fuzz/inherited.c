/*
 * The variables of socket activation. The input is a name, LISTEN_FDS and LISTEN_FDNAMES, each
 * ended by a zero.
 */
#include "fuzz.h"
#include "io/io.h"

#include <stdio.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    /* setenv would keep every value, so the environment points to these. */
    static char process[32];
    static char count[64] = "LISTEN_FDS=";
    static char names[1024] = "LISTEN_FDNAMES=";
    static struct host *host;
    if (!host) {
        host = tai_io_open(1);
        snprintf(process, sizeof process, "LISTEN_PID=%d", (int)getpid());
        require(host && putenv(process) == 0 && putenv(count) == 0 && putenv(names) == 0);
    }
    char *name = calloc(length + 3, 1);
    memcpy(name, data, length);
    const char *second = name + strlen(name) + 1;
    snprintf(count, sizeof count, "LISTEN_FDS=%s", second);
    snprintf(names, sizeof names, "LISTEN_FDNAMES=%s", second + strlen(second) + 1);

    struct addresses found;
    struct error error;
    if (host->find_inherited(host, name, &found, &error) == TA_OK) {
        require(found.count > 0 && found.count <= count_of(found.items));
        for (size_t i = 0; i < found.count; i++)
            require(found.items[i].descriptor > (i > 0 ? found.items[i - 1].descriptor : -1));
    }
    free(name);
    return 0;
}
