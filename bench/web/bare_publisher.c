/*
 * The bare loop: an epoll server that only sends ready WebSocket frames, and reads what comes back.
 *
 *     web-bare-publisher SUBSCRIBERS ITEM_BYTES BURST
 *
 * It prints its port, and accepts the subscribers and then one more connection. Whenever that one
 * speaks, it sends each subscriber a burst of items in one frame.
 */
#include "broadcast.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { MOST_SUBSCRIBERS = 4096, EVENTS = 64 };

static int listen_on_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    bench_check(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
                    listen(listener, MOST_SUBSCRIBERS) == 0 &&
                    getsockname(listener, (struct sockaddr *)&address, &size) == 0,
                "listening");
    bench_report(ntohs(address.sin_port));
    return listener;
}

static int accept_one(int listener, int poller)
{
    int peer = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    bench_check(peer >= 0, "accept");
    setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct epoll_event event = {.events = EPOLLIN, .data.fd = peer};
    bench_check(epoll_ctl(poller, EPOLL_CTL_ADD, peer, &event) == 0, "epoll_ctl");
    return peer;
}

/* Gives the size of the WebSocket frame. */
static size_t make_burst(uint8_t *frame, size_t item_bytes, size_t burst)
{
    static uint32_t next_id = FIRST_ID;
    size_t size = item_bytes * burst;
    uint8_t head[] = {0x82, size < 126 ? (uint8_t)size : 126, (uint8_t)(size >> 8), (uint8_t)size};
    size_t head_size = size < 126 ? 2 : 4;
    memcpy(frame, head, head_size);
    for (uint8_t *item = frame + head_size; burst-- > 0; item += item_bytes) {
        put_frame_head(item, (uint32_t)item_bytes, FRAME_ITEM, 0, SUBSCRIPTION);
        memcpy(item + ID_OFFSET, &(uint32_t){htonl(next_id++)}, sizeof(uint32_t));
    }
    return head_size + size;
}

int main(int argc, char **argv)
{
    static int subscribers[MOST_SUBSCRIBERS];
    static uint8_t frame[4 + UINT16_MAX];
    bench_check(argc == 4, "the arguments; see bare_publisher.c");
    size_t count = strtoul(argv[1], NULL, 10);
    size_t item_bytes = strtoul(argv[2], NULL, 10);
    size_t burst = strtoul(argv[3], NULL, 10);
    bench_check(count <= MOST_SUBSCRIBERS && item_bytes * burst <= UINT16_MAX, "the sizes");
    int listener = listen_on_loopback();
    int poller = epoll_create1(0);
    for (size_t i = 0; i < count; i++)
        subscribers[i] = accept_one(listener, poller);
    int trigger = accept_one(listener, poller);

    for (;;) {
        struct epoll_event events[EVENTS];
        for (int i = 0, ready = epoll_wait(poller, events, EVENTS, -1); i < ready; i++) {
            uint8_t input[4096];
            if (recv(events[i].data.fd, input, sizeof input, 0) <= 0)
                return 0;
            if (events[i].data.fd != trigger)
                continue;
            size_t size = make_burst(frame, item_bytes, burst);
            for (size_t k = 0; k < count; k++)
                bench_check(send(subscribers[k], frame, size, 0) == (ssize_t)size, "send");
        }
    }
}
