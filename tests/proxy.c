#include "proxy.h"

#include "support.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_ENDS = 32 };

/* Ends 2n and 2n + 1 are a pair. */
struct ends {
    struct pollfd watched[MOST_ENDS + 1];
    size_t budget;
    int forgotten; /* a server's end that has been left open, as a broken path leaves it */
};

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
}

static void close_pair(struct ends *ends, size_t index, bool forgets)
{
    close(ends->watched[index & ~1U].fd);
    close(forgets ? ends->forgotten : ends->watched[index | 1].fd);
    ends->forgotten = forgets ? ends->watched[index | 1].fd : ends->forgotten;
    ends->watched[index & ~1U].fd = ends->watched[index | 1].fd = -1;
}

static void take_connection(struct cutting_proxy *proxy, struct ends *ends)
{
    struct sockaddr_in target = loopback(proxy->target);
    size_t index = 0;
    while (index < MOST_ENDS - 2 && ends->watched[index].fd >= 0)
        index += 2;
    close_pair(ends, index, false);
    ends->watched[index].fd = accept(proxy->acceptor, NULL, NULL);
    ends->watched[index + 1].fd = socket(AF_INET, SOCK_STREAM, 0);
    for (size_t i = index; i < index + 2; i++)
        setsockopt(ends->watched[i].fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(ends->watched[index + 1].fd, (struct sockaddr *)&target, sizeof target) != 0)
        close_pair(ends, index, false);
}

static void pass_on(struct cutting_proxy *proxy, struct ends *ends, size_t index)
{
    char bytes[16384];
    size_t most = ends->budget < sizeof bytes ? ends->budget : sizeof bytes;
    ssize_t size = recv(ends->watched[index].fd, bytes, most, 0);
    if (size <= 0 || send(ends->watched[index ^ 1].fd, bytes, (size_t)size, MSG_NOSIGNAL) < 0) {
        close_pair(ends, index, false);
    } else if ((ends->budget -= (size_t)size) == 0) {
        ends->budget = 1 + (size_t)next_random(&proxy->seed) % proxy->most_bytes;
        proxy->cuts++;
        close_pair(ends, index, next_random(&proxy->seed) % 2);
    }
}

static void *run(void *argument)
{
    struct cutting_proxy *proxy = argument;
    struct ends ends = {.budget = proxy->most_bytes, .forgotten = -1};
    for (size_t i = 0; i <= MOST_ENDS; i++)
        ends.watched[i] = (struct pollfd){i < MOST_ENDS ? -1 : proxy->acceptor, POLLIN, 0};
    while (!proxy->stops) {
        poll(ends.watched, MOST_ENDS + 1, 20);
        for (size_t i = 0; i < MOST_ENDS; i++)
            if (ends.watched[i].revents && ends.watched[i].fd >= 0)
                pass_on(proxy, &ends, i);
        if (ends.watched[MOST_ENDS].revents)
            take_connection(proxy, &ends);
    }
    for (size_t i = 0; i < MOST_ENDS; i += 2)
        close_pair(&ends, i, false);
    close(ends.forgotten);
    return NULL;
}

void start_proxy(struct cutting_proxy *proxy)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    proxy->acceptor = socket(AF_INET, SOCK_STREAM, 0);
    assert_ok(bind(proxy->acceptor, (struct sockaddr *)&address, size));
    assert_ok(listen(proxy->acceptor, 16));
    assert_ok(getsockname(proxy->acceptor, (struct sockaddr *)&address, &size));
    proxy->port = ntohs(address.sin_port);
    assert_ok(pthread_create(&proxy->thread, NULL, run, proxy));
}

void stop_proxy(struct cutting_proxy *proxy)
{
    proxy->stops = true;
    pthread_join(proxy->thread, NULL);
    close(proxy->acceptor);
}
