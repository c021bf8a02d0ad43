/*
 * WebSocket subscribers, for tellask and for the bare loop.
 *
 *     web-subscribers PORT PID FEED SUBSCRIBERS BURST SECONDS
 *
 * FEED is tick, order or blob; or bare, which needs no greeting. One more connection asks for a
 * burst whenever all have had the last. Each item is checked. After each read that has brought
 * items, a subscriber grants credit and acknowledges, as the C and JavaScript clients do.
 *
 * It prints the deliveries per second of the server's CPU, and an item's size.
 */
#include "broadcast.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { MOST_SUBSCRIBERS = 4096, EVENTS = 64, WARM_UP_BURSTS = 8, ITEM_CHARGE = 4 };
enum { FRAME_CALL = 1, FRAME_REPLY, FRAME_METHOD = 5, FRAME_ACK = 8, FRAME_MORE = 11 };
enum { HAS_ID = 1, WANTS_ACK = 16, WANTS_ITEMS = 32 };

struct connection {
    size_t message_head_size;
    size_t message_left;
    size_t position; /* within the native frame */
    uint64_t received;
    int socket;
    uint32_t next_id;
    uint32_t spent;
    uint8_t message_head[10]; /* of the WebSocket frame, while it is incomplete */
    uint8_t head[ID_END];     /* the start of the native frame */
    bool owes_ack;
};

static struct connection connections[MOST_SUBSCRIBERS + 1];
static uint8_t first_item[2 << 20]; /* all must be like it, behind their numbers */
static size_t first_item_known = ID_END;
static size_t item_bytes, deliveries, replies;

/* A mask of zero leaves the bytes as they are, and costs the server the same. */
static void send_message(const struct connection *to, const void *bytes, size_t size)
{
    uint8_t frame[128] = {0x82, (uint8_t)(0x80 | size)};
    memcpy(frame + 6, bytes, size);
    bench_check(send(to->socket, frame, size + 6, 0) == (ssize_t)size + 6, "send");
}

static uint8_t *put_frame(uint8_t *out, uint8_t kind, uint8_t flags, uint32_t subject,
                          const void *body, size_t size)
{
    out = put_frame_head(out, (uint32_t)(FRAME_HEAD + size), kind, flags, subject);
    return (uint8_t *)memcpy(out, body, size) + size;
}

/* With 0 for `count` it is an ask without arguments, and otherwise a tell. */
static void call(const struct connection *to, const char *method, uint8_t flags, uint8_t count)
{
    uint8_t frames[96];
    uint8_t *out = put_frame(frames, FRAME_METHOD, 0, 0, method, strlen(method));
    out = count ? put_frame(out, FRAME_CALL, 0, 0, (uint8_t[]){0x91, count}, 2)
                : put_frame(out, FRAME_CALL, flags, 0, (uint8_t[]){SUBSCRIPTION, 0, 0, 0, 0x90}, 5);
    send_message(to, frames, (size_t)(out - frames));
}

/* Reading. */

static void check_body(size_t position, const uint8_t *bytes, size_t size)
{
    bench_check(position + size <= sizeof first_item, "an item's size");
    size_t known = first_item_known - position < size ? first_item_known - position : size;
    bench_check(memcmp(first_item + position, bytes, known) == 0, "an item's value");
    memcpy(first_item + position + known, bytes + known, size - known);
    first_item_known += size - known;
}

static void end_frame(struct connection *self, uint32_t size)
{
    uint8_t kind = self->head[4];
    bench_check(kind != 3 && kind != 4 && kind != 9, "no error from the server");
    self->received += size;
    self->position = 0;
    self->owes_ack |= kind != FRAME_ACK || (self->head[5] & WANTS_ACK);
    replies += kind == FRAME_REPLY;
    if (kind != FRAME_ITEM)
        return;
    uint32_t id;
    memcpy(&id, self->head + ID_OFFSET, sizeof id);
    item_bytes = item_bytes ? item_bytes : size;
    bench_check(ntohl(id) == self->next_id++ && size == item_bytes, "an item's number and size");
    self->spent += size + ITEM_CHARGE;
    deliveries++;
}

static void read_frames(struct connection *self, const uint8_t *bytes, size_t left)
{
    while (left > 0) {
        uint32_t size = FRAME_HEAD;
        if (self->position >= FRAME_HEAD)
            memcpy(&size, self->head, sizeof size);
        size_t goal = self->position < ID_END && size > ID_END ? ID_END : size;
        size_t part = goal - self->position < left ? goal - self->position : left;
        if (self->position < ID_END)
            memcpy(self->head + self->position, bytes, part);
        else if (self->head[4] == FRAME_ITEM)
            check_body(self->position, bytes, part);
        self->position += part;
        bytes += part;
        left -= part;
        memcpy(&size, self->head, sizeof size);
        if (self->position >= FRAME_HEAD && self->position == size)
            end_frame(self, size);
    }
}

static void read_message_head(struct connection *self, uint8_t byte)
{
    const uint8_t *head = self->message_head;
    self->message_head[self->message_head_size++] = byte;
    size_t needed = self->message_head_size < 2 || head[1] < 126 ? 2 : head[1] == 126 ? 4 : 10;
    if (self->message_head_size < needed)
        return;
    self->message_left = needed == 2 ? head[1] : 0;
    for (size_t i = 2; i < needed; i++)
        self->message_left = self->message_left << 8 | head[i];
    self->message_head_size = 0;
}

static void read_some(struct connection *self)
{
    static uint8_t input[256 * 1024];
    ssize_t got = recv(self->socket, input, sizeof input, 0);
    bench_check(got > 0, "the connection lasts");
    for (size_t at = 0, part; at < (size_t)got; at += part) {
        part = self->message_left < (size_t)got - at ? self->message_left : (size_t)got - at;
        read_frames(self, input + at, part);
        self->message_left -= part;
        if (part == 0)
            read_message_head(self, input[at++]);
    }
    if (!self->owes_ack)
        return;
    uint8_t frames[64];
    uint8_t *out = frames;
    if (self->spent > 0)
        out = put_frame(out, FRAME_MORE, 0, SUBSCRIPTION, &self->spent, sizeof self->spent);
    out = put_frame(out, FRAME_ACK, 0, 1, &self->received, sizeof self->received);
    send_message(self, frames, (size_t)(out - frames));
    self->spent = 0;
    self->owes_ack = false;
}

static void read_until(int poller, const size_t *count, size_t goal)
{
    while (*count < goal) {
        struct epoll_event events[EVENTS];
        int ready = epoll_wait(poller, events, EVENTS, 30000);
        bench_check(ready > 0, "the server goes on");
        for (int i = 0; i < ready; i++)
            read_some(events[i].data.ptr);
    }
}

/* Connecting. */

static void greet(const struct connection *self, uint16_t port)
{
    static const char hello[] =
        "\x94\x00\x01\xa9rpc.hello\x91\x82\xa7tellask\x01\xa9resume_ms\xcd\x75\x30";
    char text[1024];
    int size = snprintf(text, sizeof text,
                        "GET / HTTP/1.1\r\nHost: 127.0.0.1:%u\r\nUpgrade: websocket\r\n"
                        "Connection: Upgrade\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
                        "Sec-WebSocket-Version: 13\r\n\r\n",
                        port);
    bench_check(send(self->socket, text, (size_t)size, 0) == size &&
                    recv(self->socket, text, sizeof text, 0) > 12 &&
                    memcmp(text, "HTTP/1.1 101", 12) == 0,
                "the upgrade");
    send_message(self, hello, sizeof hello - 1);
    bench_check(recv(self->socket, text, sizeof text, 0) > 0, "the greeting");
}

static void connect_one(struct connection *self, int poller, uint16_t port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    *self = (struct connection){.socket = socket(AF_INET, SOCK_STREAM, 0), .next_id = FIRST_ID};
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = self};
    bench_check(self->socket >= 0 &&
                    connect(self->socket, (struct sockaddr *)&address, sizeof address) == 0 &&
                    epoll_ctl(poller, EPOLL_CTL_ADD, self->socket, &event) == 0,
                "connecting");
    setsockopt(self->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static double cpu_seconds(pid_t process)
{
    clockid_t clock;
    struct timespec time;
    bench_check(clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &time) == 0,
                "the server's clock");
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    bench_check(argc == 7, "the arguments; see subscribers.c");
    uint16_t port = (uint16_t)strtoul(argv[1], NULL, 10);
    pid_t server = (pid_t)strtol(argv[2], NULL, 10);
    bool is_bare = strcmp(argv[3], "bare") == 0;
    size_t count = strtoul(argv[4], NULL, 10);
    uint8_t burst = (uint8_t)strtoul(argv[5], NULL, 10);
    double seconds = strtod(argv[6], NULL);
    bench_check(count <= MOST_SUBSCRIBERS && burst > 0 && burst < 128, "the counts");

    int poller = epoll_create1(0);
    for (size_t i = 0; i <= count; i++) {
        connect_one(&connections[i], poller, port);
        if (is_bare)
            continue;
        greet(&connections[i], port);
        call(&connections[i], i < count ? argv[3] : "restart",
             HAS_ID | (i < count ? WANTS_ITEMS : 0), 0);
    }
    read_until(poller, &replies, !is_bare);

    char method[32];
    snprintf(method, sizeof method, "send_%s", argv[3]);
    double cpu = cpu_seconds(server);
    double end = 0;
    size_t uncounted = 0;
    for (size_t bursts = 1; bursts == 1 || (seconds > 0 && (!end || bench_now() < end)); bursts++) {
        call(&connections[count], method, 0, burst);
        read_until(poller, &deliveries, bursts * burst * count);
        if (bursts != WARM_UP_BURSTS)
            continue;
        cpu = cpu_seconds(server);
        end = bench_now() + seconds;
        uncounted = deliveries;
    }
    printf("%.9g %zu\n", (double)(deliveries - uncounted) / (cpu_seconds(server) - cpu),
           item_bytes);
    return 0;
}
