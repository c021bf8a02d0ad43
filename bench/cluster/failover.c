/*
 * cluster-failover server URL    prints its process id once it is served
 * cluster-failover client URL    kills the instance that answers it; prints the seconds until
 * others have answered a hundred asks in a row
 */
#include "../bench.h"

#include <signal.h>
#include <tellask/tellask.h>
#include <unistd.h>

#define process_METHODS TA_ASK(int, id)
TA_INTERFACE(process);

typedef struct {
    int id;
} instance;
TA_ACTOR(instance, process);

static int instance_id(instance *self, ta_ctx *cx, ta_promise(int) reply)
{
    return ta_reply(cx, int, reply, self->id);
}

static void announce(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)user;
    (void)cx;
    if (event->kind == TA_EVENT_LISTENING)
        bench_report(getpid());
}

int main(int argc, char **argv)
{
    bench_check(argc == 3, "the arguments");
    ta_ctx *cx = ta_open(NULL);
    if (strcmp(argv[1], "server") == 0) {
        ta_listen_with(cx, argv[2], ta_spawn(cx, instance, &(instance){getpid()}),
                       &(ta_listen_options){.on_event = announce});
        return ta_run(cx);
    }
    ta_ref(process) service = process_connect(cx, argv[2]);
    int victim = 0;
    for (double start = bench_now(); bench_now() - start < 0.3;)
        bench_check(ta_wait(cx, process_id(cx, service), &victim) == TA_OK && victim > 1,
                    "an answer");

    double killed = bench_now();
    bench_check(kill(victim, SIGKILL) == 0, "kill");
    for (int in_a_row = 0, id; in_a_row < 100;) {
        int status = ta_wait(cx, process_id(cx, service), &id);
        bench_check(status == TA_OK || status == TA_ELOST, ta_last_error(cx)->message);
        in_a_row = status == TA_OK && id != victim ? in_a_row + 1 : 0;
    }
    bench_report(bench_now() - killed);
    return ta_close(cx);
}
