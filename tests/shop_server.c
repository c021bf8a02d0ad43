/*
 * The shop as a program, for the tests of the command-line tool.
 */
#include "../examples/announce.h"
#include "shop.h"

TA_STEP(watch, keeper_state, void)
{
    if (self->holds == 0)
        return ta_then(self, cx, ta_after(cx, 5), watch);
    puts("holding");
    fflush(stdout);
    return TA_OK;
}

int main(int argc, char **argv)
{
    keeper_state keeper = {0};
    ta_ctx *cx = ta_open(NULL);
    ta_listen_with(cx, argv[argc - 1], open_shop(cx, &keeper),
                   &(ta_listen_options){.on_event = announce});
    ta_then(&keeper, cx, ta_after(cx, 0), watch);
    int status = ta_run(cx);
    ta_close(cx);
    return status;
}
