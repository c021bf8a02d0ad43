/*
 * Runs a child process to completion.
 *
 * - Completion is detected by the end of the child's standard error, because the program may reap
 *   children itself or ignore SIGCHLD.
 */
#include "io/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ERRORS = 16 * KIB };

/* The child's environment has only `variable` and PATH. */
static int spawn(pid_t *child, const char *const *words, const char *folder, const char *variable,
                 int errors)
{
    const char *variables[] = {variable, NULL, NULL};
    for (char **each = environ; each && *each; each++)
        if (strncmp(*each, "PATH=", 5) == 0)
            variables[1] = *each;

    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    bool is_ready =
        !posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO) &&
        !posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) &&
        !posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) &&
        !posix_spawn_file_actions_addchdir_np(&actions, folder);
    int problem = is_ready ? posix_spawnp(child, words[0], &actions, &attributes,
                                          (char *const *)words, (char *const *)variables)
                           : ENOMEM;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return problem;
}

static int read_errors(int descriptor, unsigned seconds, struct buffer *errors)
{
    for (;;) {
        char piece[KIB];
        struct pollfd wanted = {descriptor, POLLIN, 0};
        int ready = poll(&wanted, 1, (int)seconds * 1000);
        if (ready == 0)
            return ETIMEDOUT;
        ssize_t size = ready > 0 ? read(descriptor, piece, sizeof piece) : -1;
        if (size == 0 || (size < 0 && errno != EINTR))
            return size == 0 ? 0 : errno;
        if (size > 0 && errors->size < MAX_ERRORS &&
            !tai_buffer_append(errors, piece, (size_t)size))
            return ENOMEM;
    }
}

int tai_child_run(const char *const *words, const char *folder, const char *variable,
                  unsigned seconds, struct buffer *errors)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    pid_t child = 0;
    int problem = spawn(&child, words, folder, variable, ends[1]);
    close(ends[1]);
    if (!problem) {
        if ((problem = read_errors(ends[0], seconds, errors)))
            kill(child, SIGKILL);
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    close(ends[0]);
    return problem;
}
