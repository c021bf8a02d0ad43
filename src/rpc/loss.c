#include "rpc/loss.h"

#include "rpc/state.h"

void tai_loss_report(ta_ctx *cx, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(&rpc_loop(cx)->undelivered, code, format, arguments);
    va_end(arguments);
    ta_log(cx, "%s", rpc_loop(cx)->undelivered.view.message);
}

int tai_loss_take(ta_ctx *cx)
{
    ta_error *loss = &rpc_loop(cx)->undelivered.view;
    int status = loss->code == TA_OK ? TA_OK : tai_loop_adopt_error(cx, loss);
    loss->code = TA_OK;
    return status;
}
