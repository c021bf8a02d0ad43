#include "server.h"

#include "base/compiler.h"
#include "link.h"

enum {
    END,
    CALL,
    REPLY,
    ERROR,
    REFUSAL,
    METHOD,
    SHAPE,
    CREDIT,
    ACK,
    CLOSE,
    ITEM,
    MORE,
    CANCEL,
    RELEASE
};
enum {
    HAS_ID = 1,
    HAS_DEADLINE = 2,
    HAS_LIST = 4,
    HAS_MARKS = 8,
    WANTS_ACK = 16,
    WANTS_ITEMS = 32,
    HAS_METADATA = 64
};

static const char *const kinds[] = {"END",    "CALL",    "REPLY",   "ERROR",  "REFUSAL", "METHOD",
                                    "SHAPE",  "CREDIT",  "ACK",     "CLOSE",  "ITEM",    "MORE",
                                    "CANCEL", "RELEASE", "SESSION", "LEAVING"};

struct frame {
    unsigned kind;
    unsigned flags;
    unsigned number;
    uint32_t subject;
    uint32_t id;
    uint32_t deadline;
    ta_bytes metadata;
    ta_bytes list;
    ta_bytes body;
};

/* A frame that may come at any time, kept until a step expects it. */
struct signal {
    unsigned kind;
    uint32_t subject;
    uint32_t amount;
};

static struct {
    char *methods[4096];
    struct signal signals[256];
    size_t signal_count;
    unsigned last_kind;
    uint64_t owed; /* what an ACK must cover: all that was sent but for ACKs at the end */
} server;

void server_begin_channel(void)
{
    for (size_t i = 0; i < COUNT(server.methods); i++)
        free(server.methods[i]);
    memset(&server, 0, sizeof server);
}

static unsigned kind_of(const ta_value *step, const char *verb)
{
    for (unsigned kind = 0; kind < COUNT(kinds); kind++)
        if (says(step, verb, kinds[kind]))
            return kind;
    return number_at(step, verb);
}

/* Sending. */

static ta_bytes body_of(const ta_value *step, unsigned kind)
{
    static uint8_t number[8];
    ta_bytes bytes = text_of(text_at(step, "text"));
    if (ta_find(step, "hex"))
        return unhex(text_at(step, "hex"));
    if (ta_find(step, "body")) {
        ta_value value = value_of(ta_find(step, "body"));
        assert_ok(ta_encode(link_state.codec, ta_value, &value, &bytes));
    } else if (ta_find(step, "amount")) {
        store_le32(number, number_at(step, "amount"));
        bytes = (ta_bytes){number, 4};
    } else if (kind == ACK) {
        store_le64(number, link_state.received);
        bytes = (ta_bytes){number, 8};
    }
    return bytes;
}

/* The bytes last until the next call. */
static ta_bytes metadata_of(const ta_value *step)
{
    static char bytes[9000];
    const ta_value *texts = ta_find(step, "metadata");
    size_t size = 0;
    for (size_t i = 0; texts && i < texts->count; i++) {
        ta_value text = value_of(&texts->as.items[i]);
        check(text.count < sizeof bytes - size, "the vector's metadata is too large");
        memcpy(bytes + size, text.as.string, text.count);
        size += text.count;
        bytes[size++] = '\0';
    }
    return (ta_bytes){bytes, size};
}

struct draft {
    uint8_t bytes[10000];
    size_t size;
};

static void add(struct draft *frame, ta_bytes bytes)
{
    check(bytes.size <= sizeof frame->bytes - frame->size, "the vector's frame is too large");
    memcpy(frame->bytes + frame->size, bytes.data, bytes.size);
    frame->size += bytes.size;
}

static void add_word(struct draft *frame, size_t number)
{
    uint8_t word[4];
    store_le32(word, (uint32_t)number);
    add(frame, (ta_bytes){word, sizeof word});
}

void server_send(const ta_value *step)
{
    if (says(step, "send", "BYTES")) {
        ta_bytes bytes = unhex(text_at(step, "hex"));
        link_write(bytes.data, bytes.size);
        return;
    }
    const ta_value *list = ta_find(step, "lists");
    unsigned kind = kind_of(step, "send");
    unsigned flags = number_at(step, "flags") | (ta_find(step, "id") ? HAS_ID : 0) |
                     (ta_find(step, "deadline") ? HAS_DEADLINE : 0) | (list ? HAS_LIST : 0) |
                     (ta_find(step, "metadata") ? HAS_METADATA : 0);
    struct draft frame = {.size = 4};
    add_word(&frame, kind | flags << 8 | number_at(step, "number") << 16);
    add_word(&frame, number_at(step, "subject"));
    if (ta_find(step, "id"))
        add_word(&frame, number_at(step, "id"));
    if (ta_find(step, "deadline"))
        add_word(&frame, number_at(step, "deadline"));
    if (ta_find(step, "metadata")) {
        ta_bytes metadata = metadata_of(step);
        add_word(&frame, metadata.size);
        add(&frame, metadata);
    }
    if (list)
        add_word(&frame, list->count);
    for (size_t i = 0; list && i < list->count; i++)
        add_word(&frame, number_for(&list->as.items[i]));
    add(&frame, body_of(step, kind));
    store_le32(frame.bytes, (uint32_t)frame.size);

    link_write(frame.bytes, ta_find(step, "part") ? number_at(step, "part") : frame.size);
    link_state.sent += ta_find(step, "part") ? 0 : frame.size;
    server.owed = kind == ACK ? server.owed : link_state.sent;
}

/* Expecting. */

static ta_bytes take(ta_bytes *rest, size_t size)
{
    check(size <= rest->size, "a frame is too short");
    ta_bytes taken = {rest->data, size};
    *rest = (ta_bytes){(const uint8_t *)rest->data + size, rest->size - size};
    return taken;
}

static uint32_t take_word(ta_bytes *rest)
{
    return load_le32(take(rest, 4).data);
}

static struct frame parse(ta_bytes rest)
{
    take_word(&rest);
    uint32_t word = take_word(&rest);
    struct frame frame = {.kind = word & 0xff, .flags = word >> 8 & 0xff, .number = word >> 16};
    check(frame.kind >= CALL && frame.kind <= RELEASE && frame.flags < 128, "a header has %x",
          word);
    frame.subject = take_word(&rest);
    frame.id = frame.flags & HAS_ID ? take_word(&rest) : 0;
    frame.deadline = frame.flags & HAS_DEADLINE ? take_word(&rest) : 0;
    frame.metadata = take(&rest, frame.flags & HAS_METADATA ? take_word(&rest) : 0);
    frame.list = take(&rest, frame.flags & HAS_LIST ? (size_t)4 * take_word(&rest) : 0);
    frame.body = rest;
    return frame;
}

static bool is_signal(unsigned kind)
{
    return kind == CREDIT || kind == MORE || kind == CANCEL || kind == RELEASE;
}

static bool is_ordered(unsigned kind)
{
    return !is_signal(kind) && kind != ACK && kind != METHOD && kind != SHAPE;
}

/* No call of this runner has a struct, so it need not learn shapes. */
static struct frame read_frame(void)
{
    ta_bytes bytes = link_read_frame();
    struct frame frame =
        bytes.size > 0 ? parse(bytes) : (struct frame){.kind = END, .body = text_of("")};
    check(frame.kind != CLOSE || server.last_kind == ACK, "CLOSE follows no ACK");
    server.last_kind = frame.kind;
    if (frame.kind == METHOD) {
        check(frame.number < COUNT(server.methods), "a method has the number %u", frame.number);
        free(server.methods[frame.number]);
        server.methods[frame.number] = strndup(frame.body.data, frame.body.size);
    } else if (frame.kind == ACK) {
        check(frame.body.size == 8 && load_le64(frame.body.data) <= link_state.sent,
              "an ACK is wrong");
    } else if (is_signal(frame.kind)) {
        check(frame.body.size == (frame.kind == CANCEL ? 0 : 4), "%s has a wrong size",
              kinds[frame.kind]);
        check(server.signal_count < COUNT(server.signals), "there are too many signals");
        server.signals[server.signal_count++] = (struct signal){
            frame.kind, frame.subject, frame.kind == CANCEL ? 0 : load_le32(frame.body.data)};
    }
    return frame;
}

static struct frame read_unordered(void)
{
    struct frame frame = read_frame();
    check(!is_ordered(frame.kind), "got %s", kinds[frame.kind]);
    return frame;
}

static void await_ack(uint64_t least)
{
    struct frame frame = read_unordered();
    while (frame.kind != ACK || load_le64(frame.body.data) < least)
        frame = read_unordered();
}

/* What the client would send after the first probe comes before its answer to the third. */
static void expect_nothing(void)
{
    ta_pair probe[] = {{ta_string("send"), ta_string("ACK")},
                       {ta_string("flags"), ta_int(WANTS_ACK)}};
    for (int i = 0; i < 3; i++) {
        uint64_t least = link_state.sent;
        server_send((ta_value[]){ta_dict(probe, COUNT(probe))});
        link_flush();
        await_ack(least);
    }
    for (size_t i = 0; i < server.signal_count; i++)
        check(server.signals[i].kind != RELEASE, "got RELEASE");
}

static void expect_signal(const ta_value *step, unsigned kind)
{
    struct signal *signal = server.signals;
    for (;; signal++) {
        while (signal == server.signals + server.signal_count)
            read_unordered();
        if (signal->kind == kind && signal->subject == number_at(step, "subject"))
            break;
    }
    check(ta_find(step, "amount") ? signal->amount == number_at(step, "amount")
                                  : kind == CANCEL || signal->amount > 0,
          "the amount is %u", signal->amount);
    signal->kind = END;
}

static void check_call(const ta_value *step, const struct frame *frame)
{
    const char *method =
        frame->number < COUNT(server.methods) ? server.methods[frame->number] : NULL;
    check(method && says(step, "method", method), "the method is %s",
          method ? method : "undefined");
    check(!ta_find(step, "id") == !(frame->flags & HAS_ID) &&
              !ta_find(step, "items") == !(frame->flags & WANTS_ITEMS),
          "the flags are %u", frame->flags);
    check(!ta_find(step, "id") || bind_label(ta_find(step, "id"), frame->id), "the id is %u",
          frame->id);
    check(!ta_find(step, "deadline") ||
              (frame->deadline > 0 && frame->deadline <= number_at(step, "deadline")),
          "the deadline is %u", frame->deadline);
}

static void check_metadata(const ta_value *step, const struct frame *frame)
{
    ta_bytes expected = metadata_of(step);
    check(!ta_find(step, "metadata") == !(frame->flags & HAS_METADATA), "the flags are %u",
          frame->flags);
    check(
        expected.size == frame->metadata.size &&
            (expected.size == 0 || memcmp(expected.data, frame->metadata.data, expected.size) == 0),
        "the metadata has %zu other bytes", frame->metadata.size);
}

static void check_list(const ta_value *expected, ta_bytes list)
{
    check(list.size / 4 == (expected ? expected->count : 0), "it lists %zu numbers", list.size / 4);
    for (size_t i = 0; expected && i < expected->count; i++) {
        uint32_t number = take_word(&list);
        const ta_value *item = &expected->as.items[i];
        check(bind_label(item, number) && (item->kind != TA_STRING || number % 2 == 1),
              "it lists %u", number);
    }
}

static void check_body(const ta_value *step, const struct frame *frame)
{
    if (ta_find(step, "hex") || ta_find(step, "text")) {
        bool is_marked = frame->flags & HAS_MARKS && ta_find(step, "marked");
        ta_bytes bytes = is_marked ? unhex(text_at(step, "marked")) : body_of(step, frame->kind);
        check(bytes.size == frame->body.size &&
                  memcmp(bytes.data, frame->body.data, bytes.size) == 0,
              "the body has %zu other bytes", frame->body.size);
    } else if (ta_find(step, "body") || ta_find(step, "error")) {
        ta_value value;
        check(ta_decode(link_state.codec, ta_value, frame->body, &value) == TA_OK,
              "the body is malformed");
        if (ta_find(step, "body")) {
            check_value(&value, ta_find(step, "body"));
        } else {
            check(value.kind == TA_LIST && value.count == 3, "the body is no error");
            check_value(&value.as.items[1], ta_find(step, "error"));
        }
    }
}

static void expect_in_order(const ta_value *step, unsigned kind)
{
    struct frame frame = read_frame();
    while (!is_ordered(frame.kind) || (kind == END && frame.kind == CLOSE))
        frame = read_frame();
    check(frame.kind == kind, "got %s", kinds[frame.kind]);
    check(frame.subject == number_at(step, "subject"), "the subject is %u", frame.subject);
    if (kind == CALL)
        check_call(step, &frame);
    check_metadata(step, &frame);
    check_list(ta_find(step, "lists"), frame.list);
    check_body(step, &frame);
}

void server_expect(const ta_value *step)
{
    if (says(step, "expect", "NOTHING")) {
        expect_nothing();
        return;
    }
    unsigned kind = kind_of(step, "expect");
    if (kind == ACK)
        await_ack(server.owed);
    else if (is_signal(kind))
        expect_signal(step, kind);
    else
        expect_in_order(step, kind);
}
