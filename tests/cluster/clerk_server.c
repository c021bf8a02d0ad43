/*
 * clerk-server NAME RECORD URL: one instance. RECORD is a file, or "-".
 */
#include "clerk.h"

#include "../../examples/announce.h"

#include <fcntl.h>

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int record =
        strcmp(argv[2], "-") == 0 ? -1 : open(argv[2], O_WRONLY | O_CREAT | O_APPEND, 0600);
    ta_ctx *cx = ta_open(NULL);
    ta_listen_with(cx, argv[3], open_clerk(cx, argv[1], record),
                   &(ta_listen_options){.on_event = announce});
    int status = ta_run(cx);
    ta_close(cx);
    return status;
}
