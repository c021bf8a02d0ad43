/*
 * A hundred HTTP clients that log in, each with one request in flight. Every answer is checked.
 *
 *     web-load fill PORT PATH METHOD COUNT
 *         COUNT logins over HTTP/1.0, whose ids must all differ
 *     web-load cycle PORT LOGIN_PATH LOGOUT_PATH SECONDS
 *         logs in and, with the cookie, out again, on connections that stay open
 *
 * It prints how many sessions it made, and in how many seconds.
 */
#include "../bench.h"

#include <arpa/inet.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CLIENTS = 100, PATIENCE_MS = 30000, COOKIE_BYTES = 96 };

#define RESULT "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":"

/* What a client has asked for. Its last logout is repeated, and must then find no session. */
enum step { STEP_LOGIN, STEP_LOGOUT, STEP_REPEAT };

struct client {
    int socket;
    enum step step;
    char cookie[COOKIE_BYTES];
    size_t size;
    char input[2048];
};

static struct client clients[CLIENTS];
static int poller;
static uint16_t port;

/* Each client has an address of its own, so that none runs out of ports. */
static void dial(struct client *client)
{
    uint32_t source = INADDR_LOOPBACK + 256 + (uint32_t)(client - clients);
    struct sockaddr_in from = {.sin_family = AF_INET, .sin_addr = {htonl(source)}};
    struct sockaddr_in to = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = client};
    int fd = client->socket = socket(AF_INET, SOCK_STREAM, 0);
    bench_check(fd >= 0, "socket");
    setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &(int){1}, sizeof(int));
    bench_check(bind(fd, (struct sockaddr *)&from, sizeof from) == 0, "bind");
    bench_check(connect(fd, (struct sockaddr *)&to, sizeof to) == 0, "connect");
    bench_check(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) == 0, "epoll_ctl");
}

static void post(struct client *client, const char *path, const char *version, const char *body)
{
    char request[1024];
    bool has_cookie = client->step != STEP_LOGIN;
    int size =
        snprintf(request, sizeof request,
                 "POST %s HTTP/%s\r\nHost: 127.0.0.1:%d\r\n%s%s%s"
                 "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                 path, version, port, has_cookie ? "Cookie: " : "",
                 has_cookie ? client->cookie : "", has_cookie ? "\r\n" : "", strlen(body), body);
    bench_check(size < (int)sizeof request, "the size of a request");
    bench_check(send(client->socket, request, (size_t)size, MSG_NOSIGNAL) == size, "send");
    client->size = 0;
}

static void log_in(struct client *client, const char *path, const char *version, const char *method,
                   long number)
{
    char body[256];
    snprintf(body, sizeof body,
             "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"%s\",\"params\":[\"user%ld\"]}", method,
             number);
    client->step = STEP_LOGIN;
    post(client, path, version, body);
}

static void log_out(struct client *client, const char *path, enum step step)
{
    client->step = step;
    post(client, path, "1.1", "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"logout\"}");
}

static struct client *next_readable(void)
{
    static struct epoll_event events[CLIENTS];
    static int count;
    static int taken;
    if (taken == count) {
        count = epoll_wait(poller, events, CLIENTS, PATIENCE_MS);
        taken = 0;
        bench_check(count > 0, "an answer in time");
    }
    return events[taken++].data.ptr;
}

/* False once the server has closed. */
static bool receive(struct client *client)
{
    size_t room = sizeof client->input - 1 - client->size;
    ssize_t size = recv(client->socket, client->input + client->size, room, 0);
    bench_check(room > 0 && size >= 0, "recv");
    client->size += (size_t)size;
    client->input[client->size] = '\0';
    return size > 0;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *field_of(const struct client *client, const char *start)
{
    const char *found = strstr(client->input, start);
    bench_check(found, start);
    return found + strlen(start);
}

/* NULL until the response is whole. */
static const char *body_of(const struct client *client)
{
    const char *gap = strstr(client->input, "\r\n\r\n");
    if (!gap)
        return NULL;
    bench_check(starts_with(client->input, "HTTP/1.1 200 "), client->input);
    size_t length = strtoul(field_of(client, "\r\nContent-Length: "), NULL, 10);
    return strlen(gap + 4) >= length ? gap + 4 : NULL;
}

static void copy_cookie(const struct client *client, char *cookie)
{
    const char *value = field_of(client, "\r\nSet-Cookie: ");
    size_t size = strcspn(value, ";\r");
    bench_check(size < COOKIE_BYTES, "the size of a cookie");
    memcpy(cookie, value, size);
    cookie[size] = '\0';
}

static int compare_cookies(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void fill(const char *path, const char *method, long count)
{
    char(*cookies)[COOKIE_BYTES] = calloc((size_t)count, COOKIE_BYTES);
    bench_check(cookies && count >= CLIENTS, "the count");
    double start = bench_now();
    long sent = 0;
    for (; sent < CLIENTS; sent++) {
        dial(&clients[sent]);
        log_in(&clients[sent], path, "1.0", method, sent);
    }
    for (long made = 0; made < count;) {
        struct client *client = next_readable();
        if (receive(client))
            continue;
        const char *body = body_of(client);
        bench_check(body && starts_with(body, RESULT), client->input);
        copy_cookie(client, cookies[made++]);
        close(client->socket);
        if (sent < count) {
            dial(client);
            log_in(client, path, "1.0", method, sent++);
        }
    }
    double seconds = bench_now() - start;
    qsort(cookies, (size_t)count, COOKIE_BYTES, compare_cookies);
    for (long i = 1; i < count; i++)
        bench_check(strcmp(cookies[i - 1], cookies[i]) != 0, "the ids are distinct");
    free(cookies);
    printf("%ld %.9g\n", count, seconds);
}

static void cycle(const char *login_path, const char *logout_path, double seconds)
{
    long made = 0;
    for (int i = 0; i < CLIENTS; i++)
        dial(&clients[i]);
    double start = bench_now();
    for (int i = 0; i < CLIENTS; i++)
        log_in(&clients[i], login_path, "1.1", "login", made++);
    for (int busy = CLIENTS; busy > 0;) {
        struct client *client = next_readable();
        bench_check(receive(client), "the connection stays open");
        const char *body = body_of(client);
        if (!body)
            continue;
        const char *expected = client->step == STEP_REPEAT ? RESULT "false}" : RESULT "true}";
        bench_check(starts_with(body, expected), client->input);
        if (client->step == STEP_LOGIN) {
            copy_cookie(client, client->cookie);
            log_out(client, logout_path, STEP_LOGOUT);
        } else if (client->step == STEP_REPEAT) {
            busy--;
        } else if (bench_now() - start < seconds) {
            log_in(client, login_path, "1.1", "login", made++);
        } else {
            log_out(client, logout_path, STEP_REPEAT);
        }
    }
    printf("%ld %.9g\n", made, bench_now() - start);
}

int main(int argc, char **argv)
{
    bench_check(argc == 6, "the arguments; see load.c");
    port = (uint16_t)strtoul(argv[2], NULL, 10);
    poller = epoll_create1(0);
    if (strcmp(argv[1], "fill") == 0)
        fill(argv[3], argv[4], strtol(argv[5], NULL, 10));
    else
        cycle(argv[3], argv[4], strtod(argv[5], NULL));
    return 0;
}
