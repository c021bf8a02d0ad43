/*
 * Real NATS servers on loopback, and clerks in processes of their own. None outlives the test
 * program.
 */
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include "clerk.h"
#include "support.h"

#include <sys/types.h>
#include <tellask/nats.h>

struct nats {
    pid_t pid;
    int port;
    FILE *log;
};

/* `config` is more of its configuration; a port of 0 is any. */
struct nats start_nats(const char *config, int port);
void stop_nats(struct nats *nats);

/* "nats://127.0.0.1:port/" and then `rest`. Valid for the next few calls. */
const char *nats_url(const struct nats *nats, const char *rest);

/* Returns once the program has printed a line. */
pid_t start_instance(const char *const *command);

/* An instance of the service "clerks". It returns once that listens. */
pid_t start_clerk(const struct nats *nats, const char *name);

/* Returns once the child has stopped. SIGCONT has it go on. */
void pause_process(pid_t pid);

/* Sends the signal, unless it is 0, and gives the exit status; or -1 if a signal has ended it. */
int stop_clerk(pid_t pid, int signal);

/* The answer; or "!" and the error's name. */
const char *answer_of(ta_ctx *cx, ta_future(ta_str) asked);

#endif
