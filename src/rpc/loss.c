#include "rpc/loss.h"

#include "rpc/hub.h"

void tai_loss_report(ta_ctx *cx, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(&hub_of(cx)->undelivered, code, format, arguments);
    va_end(arguments);
    ta_log(cx, "%s", hub_of(cx)->undelivered.view.message);
}

int tai_loss_take(ta_ctx *cx)
{
    ta_error *loss = &hub_of(cx)->undelivered.view;
    int status = loss->code == TA_OK ? TA_OK : tai_loop_adopt_error(cx, loss);
    loss->code = TA_OK;
    return status;
}
