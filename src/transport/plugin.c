#include "transport/plugin.h"

#include "base/text.h"

/* This is NULL unless tellask-nats is linked. tellask/nats.h declares it too. */
const void *ta_raw_nats(void) __attribute__((weak, visibility("default")));

const struct transport_plugin *tai_plugin_find(struct error *error)
{
    if (ta_raw_nats)
        return ta_raw_nats();
    tai_error_set(error, TA_EINVAL, "nats:// needs the library tellask-nats; see docs/cluster.md");
    return NULL;
}
