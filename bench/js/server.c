/*
 * js-server URL: publishes the recording.
 */
#include "../../examples/announce.h"
#include "../../examples/events/recording.h"

int main(int argc, char **argv)
{
    ta_ctx *cx = ta_open(NULL);
    if (!cx || argc != 2)
        return 2;
    ta_listen_with(cx, argv[1], open_recording(cx), &(ta_listen_options){.on_event = announce});
    int status = ta_run(cx);
    ta_close(cx);
    return status;
}
