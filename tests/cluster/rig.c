#include "rig.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Gives what the child writes to this descriptor. */
static FILE *start(const char *const *words, int descriptor, pid_t *pid)
{
    int ends[2];
    assert_ok(pipe2(ends, O_CLOEXEC));
    if ((*pid = fork()) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], descriptor);
        execvp(words[0], (char *const *)words);
        _exit(127);
    }
    close(ends[1]);
    return fdopen(ends[0], "r");
}

struct nats start_nats(const char *config, int port)
{
    char name[] = "nats-XXXXXX";
    FILE *file = fdopen(mkstemp(name), "w");
    fprintf(file, "listen: \"127.0.0.1:%d\"\n%s\n", port ? port : -1, config);
    fclose(file);
    struct nats nats = {0};
    nats.log = start((const char *[]){"nats-server", "-c", name, NULL}, STDERR_FILENO, &nats.pid);
    for (char line[512]; !nats.port && fgets(line, sizeof line, nats.log);)
        if (strstr(line, "Listening for client connections"))
            nats.port = (int)strtol(strrchr(line, ':') + 1, NULL, 10);
    unlink(name);
    if (!nats.port)
        fail_msg("nats-server did not start; is it on the path?");
    return nats;
}

void stop_nats(struct nats *nats)
{
    stop_clerk(nats->pid, SIGKILL);
    fclose(nats->log);
}

const char *nats_url(const struct nats *nats, const char *rest)
{
    static char urls[4][256];
    static unsigned next;
    char *url = urls[next++ % COUNT(urls)];
    snprintf(url, sizeof urls[0], "nats://127.0.0.1:%d/%s", nats->port, rest);
    return url;
}

pid_t start_instance(const char *const *command)
{
    pid_t pid;
    char line[256] = "";
    FILE *out = start(command, STDOUT_FILENO, &pid);
    assert_non_null(fgets(line, sizeof line, out));
    fclose(out);

    /* Instances are ordered by a clock that moves in steps of up to 10 ms. */
    usleep(11000);
    return pid;
}

pid_t start_clerk(const struct nats *nats, const char *name)
{
    return start_instance(
        (const char *[]){"./clerk-server", name, "-", nats_url(nats, "clerks"), NULL});
}

void pause_process(pid_t pid)
{
    kill(pid, SIGSTOP);
    assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
}

int stop_clerk(pid_t pid, int signal)
{
    int status;
    if (signal)
        kill(pid, signal);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

const char *answer_of(ta_ctx *cx, ta_future(ta_str) asked)
{
    static char texts[4][128];
    static unsigned next;
    char *text = texts[next++ % COUNT(texts)];
    ta_str answer;
    bool is_answered = ta_wait(cx, asked, &answer) == TA_OK;
    snprintf(text, sizeof texts[0], "%s%s", is_answered ? "" : "!",
             is_answered ? answer : ta_last_error(cx)->name);
    return text;
}
