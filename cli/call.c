/*
 * tellask call and tellask tell.
 */
#include "arguments.h"

static int ask(const struct target *target, const char *method, double timeout)
{
    ta_ctx *cx = ta_within(target->cx, (uint32_t)(timeout * 1000));
    ta_value result;
    if (ta_wait(cx, ta_ask_by_name(cx, target->actor, method, *target->arguments), &result) !=
        TA_OK)
        return report_error(ta_last_error(cx));
    return print_json(target->out, &result);
}

/* Output is flushed before each wait, so that a slow stream's items appear as they arrive. */
static int follow(const struct target *target, const char *method, double timeout)
{
    ta_ctx *cx = ta_within(target->cx, (uint32_t)(timeout * 1000));
    ta_stream(ta_value) items = ta_stream_by_name(cx, target->actor, method, *target->arguments);
    int status = EXIT_DONE;
    while (status == EXIT_DONE && !ferror(target->out)) {
        ta_future(ta_value) next = ta_next(cx, items);
        ta_value item;
        if (ta_status(cx, next) == TA_LATER)
            fflush(target->out);
        int outcome = ta_wait(cx, next, &item);
        if (outcome != TA_OK)
            return outcome == TA_END ? EXIT_DONE : report_error(ta_last_error(cx));
        status = print_json(target->out, &item);
    }
    ta_cancel(cx, items);
    return status;
}

static int run_call(const struct invocation *invocation)
{
    double timeout = 0;
    if (!option_number(invocation, "timeout", 0.001, 4e6, &timeout))
        return EXIT_USAGE;
    struct target target;
    int status = target_open_for_call(&target, invocation);
    if (status == EXIT_DONE)
        status = (is_string(ta_find(target.method, "kind"), "stream") ? follow : ask)(
            &target, target.name, timeout);
    return target_close(&target, status);
}

static int run_tell(const struct invocation *invocation)
{
    struct target target;
    int status = target_open_for_call(&target, invocation);
    if (status == EXIT_DONE &&
        (ta_tell_by_name(target.cx, target.actor, target.name, *target.arguments) != TA_OK ||
         ta_flush(target.cx) != TA_OK))
        status = report_error(ta_last_error(target.cx));

    /* Any change to the session arrives before the answer. */
    if (status == EXIT_DONE && target.access.session_file)
        ta_wait(
            target.cx,
            ta_ask_by_name(ta_within(target.cx, CONNECT_MS), target.actor, "rpc.session", ta_nil()),
            NULL);
    return target_close(&target, status);
}

const struct command call_command = {
    .name = "call",
    .operands = "URL METHOD [ARG...]",
    .min = 2,
    .max = SIZE_MAX,
    .summary = "ask, and print the result as JSON",
    .details = "Calls a method, and prints its result as one line of JSON. For a stream, it\n"
               "prints one line for each item. With ?route=all on NATS, the result is a list\n"
               "with one item for each instance.\n"
               "\n" ARGUMENTS_HELP
               "\n  tellask call tcp://localhost:7000 subtract minuend=5 subtrahend=3\n",
    .options = {{"timeout", "SECONDS", "give up on the answer after this long (default: never)"},
                ACCESS_OPTIONS},
    .run = run_call,
};

const struct command tell_command = {
    .name = "tell",
    .operands = "URL METHOD [ARG...]",
    .min = 2,
    .max = SIZE_MAX,
    .summary = "send a call that has no answer",
    .details = "Sends a call without asking for a result, and waits until it has "
               "arrived.\n\n" ARGUMENTS_HELP "\n  tellask tell tcp://localhost:7000 add 1 2\n",
    .options = {ACCESS_OPTIONS},
    .run = run_tell,
};
