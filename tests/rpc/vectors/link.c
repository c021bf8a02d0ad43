#include "link.h"

#include "base/compiler.h"
#include "client.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

struct link link_state;

/* A link that was cut stays open to the end, since closing it could destroy what it last wrote. */
static struct {
    int acceptor;
    int links[4];
    size_t count;
    uint8_t input[1 << 16];
    size_t input_size;
    uint8_t output[1 << 20];
    size_t output_size;
} io;

uint16_t link_open(ta_format format, bool trickles)
{
    link_state = (struct link){.format = format, .trickles = trickles, .codec = open_codec(format)};
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    socklen_t size = sizeof address;
    io.count = io.output_size = 0;
    io.acceptor = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert_ok(bind(io.acceptor, (struct sockaddr *)&address, size));
    assert_ok(listen(io.acceptor, 16));
    assert_ok(getsockname(io.acceptor, (struct sockaddr *)&address, &size));
    return ntohs(address.sin_port);
}

void link_close(void)
{
    close(io.acceptor);
    while (io.count > 0)
        close(io.links[--io.count]);
    ta_codec_close(link_state.codec);
}

void link_cut(void)
{
    shutdown(io.links[io.count - 1], SHUT_WR);
}

void link_write(const void *bytes, size_t size)
{
    check(size <= sizeof io.output - io.output_size, "the vector writes too much at once");
    memcpy(io.output + io.output_size, bytes, size);
    io.output_size += size;
}

/* A client that has closed the channel need not take the rest. */
static bool write_some(size_t *done)
{
    size_t rest = io.output_size - *done;
    size_t most = !link_state.trickles ? rest : rest > 4096 ? 1001 : 1;
    ssize_t size = send(io.links[io.count - 1], io.output + *done, most, MSG_NOSIGNAL);
    *done += size > 0 ? (size_t)size : 0;
    return size > 0 || errno == EAGAIN;
}

void link_flush(void)
{
    for (size_t done = 0; done < io.output_size && write_some(&done);)
        client_turn(0);
    io.output_size = 0;
}

/* Reads no further than `size`. True once the input has that much, or has ended. */
static bool fill(size_t size)
{
    check(size <= sizeof io.input, "the client sends %zu bytes at once", size);
    if (io.input_size == size)
        return true;
    ssize_t got = recv(io.links[io.count - 1], io.input + io.input_size, size - io.input_size, 0);
    io.input_size += got > 0 ? (size_t)got : 0;
    return io.input_size == size || got == 0 || (got < 0 && errno != EAGAIN);
}

ta_bytes link_read_frame(void)
{
    io.input_size = 0;
    client_until(fill(12));
    if (io.input_size == 0)
        return (ta_bytes){0};
    size_t size = load_le32(io.input);
    check(io.input_size == 12 && size >= 12, "a frame has no whole header");
    client_until(fill(size));
    check(io.input_size == size, "the link ends in a frame");
    link_state.received += size;
    return (ta_bytes){io.input, size};
}

/* The message is valid until the codec next decodes. */
static ta_value read_greeting(void)
{
    ta_value message;
    for (io.input_size = 0;;) {
        size_t size = io.input_size + 1;
        client_until(fill(size));
        check(io.input_size == size, "the link ends in the greeting");
        if ((link_state.format == TA_MSGPACK || io.input[size - 1] == '\n') &&
            ta_decode(link_state.codec, ta_value, ((ta_bytes){io.input, size}), &message) == TA_OK)
            return message;
    }
}

static void answer_greeting(ta_value id, ta_value terms)
{
    ta_value items[] = {ta_int(1), id, ta_nil(), terms};
    ta_pair pairs[] = {{ta_string("jsonrpc"), ta_string("2.0")},
                       {ta_string("id"), id},
                       {ta_string("result"), terms}};
    ta_value response = link_state.format == TA_JSON ? ta_dict(pairs, 3) : ta_array(items, 4);
    ta_bytes bytes;
    assert_ok(ta_encode(link_state.codec, ta_value, &response, &bytes));
    link_write(bytes.data, bytes.size);
    link_write("\n", link_state.format == TA_JSON);
}

static void check_return(const ta_value *theirs, const ta_value *terms)
{
    check(says(theirs, "channel", text_at(terms, "channel")), "the channel is another");
    check(number_at(theirs, "attempt") > link_state.attempt, "the attempt is no higher");
    check(number_at(theirs, "received") == link_state.sent, "it has received %u bytes",
          number_at(theirs, "received"));
    link_state.attempt = number_at(theirs, "attempt");
}

void link_accept(const ta_value *terms, const char *how)
{
    check(io.count < COUNT(io.links), "the vector has too many links");
    client_until((io.links[io.count] = accept4(io.acceptor, NULL, NULL, SOCK_NONBLOCK)) >= 0);
    setsockopt(io.links[io.count++], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));

    ta_value greeting = read_greeting();
    bool is_list = greeting.kind == TA_LIST && greeting.count == 4;
    const ta_value *id = is_list ? &greeting.as.items[1] : ta_find(&greeting, "id");
    const ta_value *method = is_list ? &greeting.as.items[2] : ta_find(&greeting, "method");
    const ta_value *params = is_list ? &greeting.as.items[3] : ta_find(&greeting, "params");
    check(id && method && params && params->count == 1, "the greeting is no request");
    check_value(method, (ta_value[]){ta_string("rpc.hello")});
    const ta_value *theirs = params->as.items;
    check(number_at(theirs, "tellask") >= 1, "the greeting has no version");
    link_state.window = ta_find(theirs, "target_credit_bytes")
                            ? number_at(theirs, "target_credit_bytes")
                            : 256 << 10;

    ta_pair pairs[16] = {{ta_string("tellask"), ta_int(1)}};
    size_t count = 1;
    for (size_t i = 0; terms && i < terms->count; i++)
        pairs[count++] = terms->as.pairs[i];
    if (strcmp(how, "first") != 0)
        check_return(theirs, terms);
    if (strcmp(how, "resume") == 0) {
        pairs[count++] = (ta_pair){ta_string("attempt"), ta_int(link_state.attempt)};
        pairs[count++] = (ta_pair){ta_string("received"), ta_uint(link_state.received)};
    } else {
        link_state.sent = link_state.received = link_state.attempt = 0;
    }
    if (strcmp(how, "new") == 0)
        pairs[count++] = (ta_pair){ta_string("lost"), ta_string("the server has restarted")};
    answer_greeting(*id, ta_dict(pairs, count));
}
