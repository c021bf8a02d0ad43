/*
 * The deposits of workload.h, as POSTs to workerd. TARGET is its port.
 *
 * WINDOW connections take turns, with one request each. Two connections keep no order between them,
 * so a call waits while another is in flight to its account.
 */
#include "workload.h"

#include <arpa/inet.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 1000 };

static int connect_to(const char *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    bench_check(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0,
                "a connection");
    return fd;
}

static void send_deposit(int fd, uint32_t account)
{
    char request[128];
    struct key_name key = key_of(account);
    int size = snprintf(request, sizeof request,
                        "POST /%s/1 HTTP/1.1\r\nHost: bank\r\nContent-Length: 0\r\n\r\n", key.text);
    bench_check(write(fd, request, (size_t)size) == size, "a request");
}

/* The body is the balance and a newline. */
static long read_balance(int fd)
{
    char response[1024];
    for (size_t size = 0;;) {
        ssize_t more = read(fd, response + size, sizeof response - 1 - size);
        bench_check(more > 0, "a response");
        size += (size_t)more;
        response[size] = '\0';
        const char *blank = strstr(response, "\r\n\r\n");
        bench_check(!blank || strncmp(response, "HTTP/1.1 200", 12) == 0, response);
        if (blank && strchr(blank + 4, '\n'))
            return strtol(blank + 4, NULL, 10);
    }
}

static bool repeats_account(const struct plan *plan, int64_t answered, int64_t n)
{
    for (int64_t other = answered; other < n; other++)
        if (account_of(plan, other) == account_of(plan, n))
            return true;
    return false;
}

int main(int argc, char **argv)
{
    static struct plan plan;
    static int fds[MOST_CONNECTIONS];
    plan = plan_of(argc, argv);
    bench_check(plan.window <= MOST_CONNECTIONS, "the window");
    note_earlier_deposits(&plan);
    for (int64_t i = 0; i < plan.window; i++)
        fds[i] = connect_to(plan.target);
    plan.began = bench_now();
    for (int64_t sent = plan.first, answered = sent; answered < plan.end; answered++) {
        int64_t limit = send_limit(&plan, sent, answered);
        for (; sent < limit && !repeats_account(&plan, answered, sent); sent++)
            send_deposit(fds[sent % plan.window], account_of(&plan, sent));
        if (answered < sent)
            bench_check(read_balance(fds[answered % plan.window]) == note_deposit(&plan, answered),
                        "a balance");
    }
    report_rate(&plan);
    return 0;
}
