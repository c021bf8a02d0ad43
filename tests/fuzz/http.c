/*
 * A stranger's bytes into a listener at an http URL, or back to a client of one, in the simulator.
 *
 * The first byte picks the side, the client's transport and how reads are split. After it, 0xf5 and
 * a letter stand for what the input cannot know or do: L for the last link's id, S for the last
 * session's, A for the answer to the client's WebSocket key, N to go on over the next connection, E
 * to end this one's output, and W to wait for some seconds.
 */
#include "club.h"
#include "fuzz.h"
#include "transport/websocket_pipe.h"

#include <tellask/sim.h>

enum { TO_CLIENT = 1, SPLITS = 8, ESCAPE = 0xf5, CONNECTIONS = 4 };

static struct stranger {
    ta_ctx *cx;
    struct acceptor *acceptor; /* if it plays the server */
    struct pipe *pipes[CONNECTIONS];
    size_t current;
    char link[65];
    char session[65];
    char key[25];
} self;

static void remember(const char *text, const char *before, char *value, size_t size)
{
    const char *found = strstr(text, before);
    if (found)
        snprintf(value, size, "%s", found + strlen(before));
}

static void on_ready(void *owner, unsigned events)
{
    struct pipe *pipe = owner;
    struct error error;
    char text[4096];
    ptrdiff_t size = events & PIPE_READ ? pipe->ops->read(pipe, text, sizeof text - 1, &error) : 0;
    if (size == 0 || size == PIPE_FAILED)
        pipe->ops->want(pipe, 0, &error);
    text[size > 0 ? size : 0] = '\0';
    remember(text, "Tellask-Link: ", self.link, sizeof self.link);
    remember(text, "Tellask-Session: ", self.session, sizeof self.session);
    remember(text, "Sec-WebSocket-Key: ", self.key, sizeof self.key);
}

static void wait_for(uint64_t milliseconds)
{
    ta_wait(self.cx, ta_after(self.cx, milliseconds), NULL);
}

static struct address address_of(uint16_t port)
{
    struct addresses addresses;
    struct error error;
    require(self.cx->host->resolve("host", false, &addresses, &error) == TA_OK);
    addresses.items[0].port = port;
    return addresses.items[0];
}

/* NULL if the client has made no connection for it. */
static struct pipe *current_pipe(void)
{
    struct pipe **pipe = &self.pipes[self.current % CONNECTIONS];
    struct address address = address_of(1);
    struct error error;
    if (*pipe)
        return *pipe;
    if (self.acceptor)
        self.acceptor->ops->accept(self.acceptor, pipe, &error);
    else
        self.cx->host->connect(self.cx->host, &address, pipe, &error);
    if (*pipe) {
        (*pipe)->ready = on_ready;
        (*pipe)->owner = *pipe;
        (*pipe)->ops->want(*pipe, PIPE_READ, &error);
    }
    wait_for(1);
    return *pipe;
}

static void say(struct span bytes)
{
    struct pipe *pipe = current_pipe();
    struct error error;
    if (pipe && bytes.size > 0)
        pipe->ops->write(pipe, &bytes, 1, &error);
    wait_for(1);
}

static void act(uint8_t letter)
{
    if (letter == 'L' || letter == 'S')
        say(span_of(letter == 'L' ? self.link : self.session));
    else if (letter == 'A')
        say(span_of(tai_websocket_accept(span_of(self.key)).text));
    else if (letter == 'N')
        self.current++;
    else if (letter == 'E' && current_pipe())
        current_pipe()->ops->shutdown(current_pipe(), NULL);
    else if (letter == 'W')
        wait_for(40);
    else
        say((struct span){&letter, 1});
}

static void call_stranger(ta_ctx *cx, unsigned transport)
{
    static const char *const options[] = {"transport=websocket", "transport=poll", "transport=post",
                                          "dialect=plain"};
    struct address address = address_of(2);
    struct error error;
    require(cx->host->listen(cx->host, &address, &self.acceptor, &error) == TA_OK);
    ta_ref(club) club = club_connect(
        cx, ta_fmt(cx, "http://host:2/?encoding=json&compress=on&%s", options[transport]));
    club_who(cx, club);
    club_login(cx, club, "ada");
    wait_for(1);
}

static void check_log(void *user, const char *text)
{
    (void)user;
    require(!strpbrk(text, "\n\r\033"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    if (length == 0)
        return 0;
    club_notes notes = {0};
    ta_sim *sim = ta_sim_open(&(ta_sim_options){.splits_reads = data[0] & SPLITS});
    ta_options options = {.memory_budget = 1 << 20, .threads = 2, .log = check_log};
    options.drain_ms = options.request_ms = options.resume_ms = 30;
    options.heartbeat_ms = 10;
    ta_ctx *cx = ta_sim_host(sim, "host", &options);
    self = (struct stranger){.cx = cx};
    if (data[0] & TO_CLIENT)
        call_stranger(cx, data[0] >> 1 & 3);
    require(ta_listen(cx, "http://host:1/?compress=on&origin=http://a", open_club(cx, &notes, 0)) ==
            TA_OK);
    require(ta_listen(cx, "http://host:1/site?compress=on", open_site(cx)) == TA_OK);

    for (const uint8_t *in = data + 1, *end = data + length; in < end;) {
        const uint8_t *escape = memchr(in, ESCAPE, (size_t)(end - in) - 1);
        say((struct span){in, (size_t)((escape ? escape : end) - in)});
        if (escape)
            act(escape[1]);
        in = escape ? escape + 2 : end;
    }
    for (size_t i = 0; i < CONNECTIONS; i++)
        if (self.pipes[i])
            self.pipes[i]->ops->close(self.pipes[i]);
    if (self.acceptor)
        self.acceptor->ops->close(self.acceptor);
    ta_close(cx);
    require(ta_sim_close(sim) == TA_OK && notes.actors == 0);
    return 0;
}
