/*
 * clerk-client NUMBER URL: makes numbered calls until its input ends, and then waits for their
 * ends.
 *
 * Of each three, the first is a tell, the second an ask, and the third an idempotent ask. Each byte
 * of input is answered with a line, "calls made, asks ended". At the end it prints a letter for
 * each call: t for a tell, o for an answer, n for TA_ENOTSENT, l for TA_ELOST, and ? for none.
 */
#include "clerk.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_CALLS = 1 << 24, CALLS_A_BEAT = 60, MOST_IN_FLIGHT = 2000 };

typedef struct {
    ta_ref(clerk) service;
    int64_t number;
    char *outcomes;
    int64_t made;
    int64_t asked;
    int64_t ended;
    bool stops;
} caller;

static void stop_if_done(caller *self, ta_ctx *cx)
{
    if (self->stops && self->ended == self->asked)
        ta_quit(cx, 0);
}

TA_STEP(on_end, caller, int64_t, (int64_t, serial))
{
    int outcome = !error                       ? 'o'
                  : error->code == TA_ENOTSENT ? 'n'
                  : error->code == TA_ELOST    ? 'l'
                                               : 0;
    if (!outcome || (!error && value != -serial) || self->outcomes[serial] != '?') {
        fprintf(stderr, "call %lld ended wrongly or twice: %s\n", (long long)serial,
                error ? error->message : "");
        abort();
    }
    self->outcomes[serial] = (char)outcome;
    self->ended++;
    stop_if_done(self, cx);
    return TA_OK;
}

static bool make_call(caller *self, ta_ctx *cx)
{
    int64_t serial = self->made;
    if (serial % 3 == 0) {
        self->outcomes[serial] = 't';
        return clerk_file(cx, self->service, self->number, serial) == TA_OK;
    }
    ta_future(int64_t) answer =
        (serial % 3 == 1 ? clerk_stamp : clerk_look_up)(cx, self->service, self->number, serial);
    if (ta_status(cx, answer) == TA_EFULL)
        return ta_cancel(cx, answer) != TA_OK;
    self->outcomes[serial] = '?';
    self->asked++;
    return ta_then(self, cx, answer, on_end, serial) == TA_LATER;
}

TA_STEP(on_beat, caller, uint64_t)
{
    for (int i = 0; i < CALLS_A_BEAT && !error && !self->stops && self->made < MOST_CALLS &&
                    self->asked - self->ended < MOST_IN_FLIGHT && make_call(self, cx);
         i++)
        self->made++;
    return TA_OK;
}

TA_STEP(on_input, caller, int)
{
    char byte;
    if (error || read(STDIN_FILENO, &byte, 1) != 1) {
        self->stops = true;
        stop_if_done(self, cx);
        return TA_OK;
    }
    printf("%lld %lld\n", (long long)self->made, (long long)self->ended);
    fflush(stdout);
    return ta_then(self, cx, ta_when(cx, STDIN_FILENO, TA_READABLE), on_input);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    ta_ctx *cx = ta_open(NULL);
    caller self = {clerk_connect(cx, argv[2]), strtol(argv[1], NULL, 10),
                   .outcomes = malloc(MOST_CALLS)};
    ta_each(&self, cx, ta_every(cx, 5), on_beat);
    ta_then(&self, cx, ta_when(cx, STDIN_FILENO, TA_READABLE), on_input);
    int status = ta_run(cx);
    ta_close(cx);
    printf("%.*s\n", (int)self.made, self.outcomes);
    free(self.outcomes);
    return status;
}
