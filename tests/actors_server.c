/*
 * actors-server NAME=URL...: publishes the tests' actors for the JavaScript client. A name is lab,
 * shop, zoo, desk or witness. The witness tells what the labs have seen, makes and checks graphs,
 * and tells what metadata it gets.
 */
#include "../examples/announce.h"
#include "desk.h"
#include "lab.h"
#include "shop.h"
#include "zoo.h"

enum { PARTS = 40, MOST_ITEMS = 12 };

TA_STRUCT(sightings, (int64_t, alive), (int64_t, hanging), (int64_t, pushed), (int64_t, poured),
          (int64_t, abandoned), (int64_t, out_of_order));

/* A call's metadata, as each key and then its value. */
TA_TYPEDEF(entries, ta_list(ta_str));

#define reader_METHODS        \
    TA_ASK(entries, metadata) \
    TA_TELL(note_metadata)    \
    TA_STREAM(ta_str, metadata_items)
TA_INTERFACE(reader);

#define witness_METHODS                                                          \
    TA_ASK(sightings, labs)                                                      \
    TA_ASK(ta_value, graph, (uint32_t, seed), (bool, is_text))                   \
    TA_ASK(bool, is_graph, (uint32_t, seed), (bool, is_text), (ta_value, value)) \
    TA_ASK(ta_pointer(node), nodes, (uint32_t, seed))                            \
    TA_ASK(bool, are_nodes, (uint32_t, seed), (ta_pointer(node), first))         \
    TA_ASK(park, park)                                                           \
    TA_ASK(bool, is_park, (park, place))                                         \
    TA_ASK(order, order)                                                         \
    TA_ASK(bool, is_order, (order, goods))                                       \
    TA_ASK(entries, metadata)                                                    \
    TA_TELL(note_metadata)                                                       \
    TA_ASK(entries, noted_metadata)                                              \
    TA_STREAM(ta_str, metadata_items)                                            \
    TA_ASK(entries, ask_back, (ta_ref(reader), to), (entries, metadata))         \
    TA_TELL(tell_back, (ta_ref(reader), to), (entries, metadata))                \
    TA_STREAM(ta_str, stream_back, (ta_ref(reader), to), (entries, metadata))
TA_INTERFACE(witness);

typedef struct {
    lab_notes *notes;
    uint64_t random;
    ta_value parts[PARTS];
    ta_pair pairs[PARTS][MOST_ITEMS];
    ta_value items[PARTS][MOST_ITEMS];
    node nodes[PARTS];
    node *links[PARTS][MOST_ITEMS];
    ta_str texts[2 * 64];
    entries *noted;
} judge;
TA_ACTOR(judge, witness, TA_ON_STOP(judge_stop));

static void judge_stop(judge *self, ta_ctx *cx)
{
    ta_drop(cx, self->noted);
}

static uint64_t draw(judge *self)
{
    self->random = self->random * 6364136223846793005U + 1442695040888963407U;
    return self->random ^ self->random >> 32;
}

static const char *const words[MOST_ITEMS] = {
    "a",           "",
    "__proto__",   "$ref",
    "10.0.0.1:80", "7",
    "é😀",         "$actor",
    "it's [a]\\",  "constructor",
    "$.result",    "a key that is longer than any that is remembered"};

/* JSON has no bytes, times or extensions but by a declared type. A whole double is an integer. */
static ta_value draw_leaf(judge *self, bool is_text)
{
    uint64_t bits = draw(self) >> draw(self) % 64;
    switch (draw(self) % (is_text ? 6 : 9)) {
    case 0:
        return bits % 3 ? ta_bool(bits % 3 == 1) : ta_nil();
    case 1:
        return ta_uint(bits);
    case 2:
        return ta_int(-(int64_t)(bits >> 1) - 1);
    case 3:
        return ta_float((double)(bits % 100000) + (bits % 2 ? 0.5 : 0.1));
    case 4:
    case 5:
        return ta_string(words[bits % MOST_ITEMS]);
    case 6:
        return ta_binary("\0\xff\x80", bits % 4);
    case 7:
        return ta_timestamp((int64_t)(bits >> 1) - 1000, (uint32_t)(bits % 1000000000));
    default:
        return ta_ext(bits % 2 ? 84 : 5, "ref\0\0\0\0\0\0", (size_t)bits % 10);
    }
}

static ta_value draw_graph(judge *self, uint32_t seed, bool is_text)
{
    self->random = seed;
    size_t count = 1 + (size_t)draw(self) % PARTS;
    for (size_t i = 0; i < count; i++) {
        size_t length = (size_t)draw(self) % (MOST_ITEMS + 1);
        self->parts[i] =
            draw(self) % 2 ? ta_array(self->items[i], length) : ta_dict(self->pairs[i], length);
    }
    for (size_t i = 0; i < count; i++) {
        size_t first = (size_t)draw(self) % MOST_ITEMS;
        bool is_map = !is_text && draw(self) % 4 == 0;
        for (size_t k = 0; k < MOST_ITEMS; k++) {
            ta_value key =
                is_map && k % 2 ? ta_uint(k) : ta_string(words[(first + k) % MOST_ITEMS]);
            self->items[i][k] =
                draw(self) % 4 ? draw_leaf(self, is_text) : self->parts[draw(self) % count];
            self->pairs[i][k] = (ta_pair){key, self->items[i][k]};
        }
    }
    return self->parts[0];
}

static node *draw_nodes(judge *self, uint32_t seed)
{
    self->random = seed;
    size_t count = 1 + (size_t)draw(self) % PARTS;
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < MOST_ITEMS; k++)
            self->links[i][k] = draw(self) % 8 ? &self->nodes[draw(self) % count] : NULL;
        self->nodes[i].id = (int64_t)draw(self);
        self->nodes[i].next = self->links[i][MOST_ITEMS - 1];
        self->nodes[i].links =
            (ta_list(ta_pointer(node))){self->links[i], (size_t)draw(self) % MOST_ITEMS};
    }
    return self->nodes;
}

static int judge_labs(judge *self, ta_ctx *cx, ta_promise(sightings) reply)
{
    const lab_notes *notes = self->notes;
    return ta_reply(cx, sightings, reply,
                    (sightings){notes->starts - notes->stops, notes->hanging, notes->pushed,
                                notes->poured, notes->abandoned, notes->out_of_order});
}

static int judge_graph(judge *self, ta_ctx *cx, ta_promise(ta_value) reply, uint32_t seed,
                       bool is_text)
{
    return ta_reply(cx, ta_value, reply, draw_graph(self, seed, is_text));
}

static int judge_is_graph(judge *self, ta_ctx *cx, ta_promise(bool) reply, uint32_t seed,
                          bool is_text, ta_value value)
{
    ta_value drawn = draw_graph(self, seed, is_text);
    return ta_reply(cx, bool, reply, ta_equal(ta_value, &drawn, &value));
}

static int judge_nodes(judge *self, ta_ctx *cx, ta_promise(ta_pointer(node)) reply, uint32_t seed)
{
    return ta_reply(cx, ta_pointer(node), reply, draw_nodes(self, seed));
}

static int judge_are_nodes(judge *self, ta_ctx *cx, ta_promise(bool) reply, uint32_t seed,
                           node *first)
{
    return ta_reply(cx, bool, reply, first &&ta_equal(node, draw_nodes(self, seed), first));
}

static int judge_park(judge *self, ta_ctx *cx, ta_promise(park) reply)
{
    (void)self;
    return ta_reply(cx, park, reply, full_park());
}

static int judge_is_park(judge *self, ta_ctx *cx, ta_promise(bool) reply, park place)
{
    (void)self;
    park full = full_park();
    return ta_reply(cx, bool, reply, ta_equal(park, &full, &place));
}

static int judge_order(judge *self, ta_ctx *cx, ta_promise(order) reply)
{
    (void)self;
    return ta_reply(cx, order, reply, full_order());
}

static int judge_is_order(judge *self, ta_ctx *cx, ta_promise(bool) reply, order goods)
{
    (void)self;
    order full = full_order();
    return ta_reply(cx, bool, reply, ta_equal(order, &full, &goods));
}

/* Metadata. */

static entries read_metadata(judge *self, ta_ctx *cx)
{
    size_t count = 0;
    for (ta_str key; (key = ta_metadata_key(cx, count / 2));) {
        self->texts[count++] = key;
        self->texts[count++] = ta_metadata(cx, key);
    }
    return (entries){self->texts, count};
}

static ta_ctx *with_metadata(ta_ctx *cx, entries metadata)
{
    for (size_t i = 0; i + 1 < metadata.count; i += 2)
        cx = ta_with_metadata(cx, metadata.items[i], metadata.items[i + 1]);
    return cx;
}

static int judge_metadata(judge *self, ta_ctx *cx, ta_promise(entries) reply)
{
    return ta_reply(cx, entries, reply, read_metadata(self, cx));
}

static int judge_note_metadata(judge *self, ta_ctx *cx)
{
    ta_drop(cx, self->noted);
    self->noted = ta_keep(cx, entries, read_metadata(self, cx));
    return self->noted ? TA_OK : TA_ENOMEM;
}

static int judge_noted_metadata(judge *self, ta_ctx *cx, ta_promise(entries) reply)
{
    return ta_reply(cx, entries, reply, self->noted ? *self->noted : (entries){0});
}

static int judge_metadata_items(judge *self, ta_ctx *cx, ta_sink(ta_str) out)
{
    entries metadata = read_metadata(self, cx);
    int status = TA_OK;
    for (size_t i = 0; i < metadata.count && status == TA_OK; i++)
        status = ta_push(cx, ta_str, out, metadata.items[i]);
    return status;
}

static int judge_ask_back(judge *self, ta_ctx *cx, ta_promise(entries) reply, ta_ref(reader) to,
                          entries metadata)
{
    (void)self;
    return ta_forward(cx, reply, reader_metadata(with_metadata(cx, metadata), to));
}

static int judge_tell_back(judge *self, ta_ctx *cx, ta_ref(reader) to, entries metadata)
{
    (void)self;
    return reader_note_metadata(with_metadata(cx, metadata), to);
}

static int judge_stream_back(judge *self, ta_ctx *cx, ta_sink(ta_str) out, ta_ref(reader) to,
                             entries metadata)
{
    (void)self;
    return ta_forward(cx, out, reader_metadata_items(with_metadata(cx, metadata), to));
}

int main(int argc, char **argv)
{
    lab_notes notes = {0};
    desk_notes reports = {0};
    keeper_state keeper = {0};
    ta_ctx *cx = ta_open(&(ta_options){.hog_ms = 60000});
    const ta_listen_options options = {.on_event = announce};
    int status = cx ? TA_OK : TA_ENOMEM;
    for (int i = 1; i < argc && status == TA_OK; i++) {
        const char *url = strchr(argv[i], '=');
        if (!url++)
            status = TA_EINVAL;
        else if (argv[i][0] == 'l')
            status = ta_listen_with(cx, url, open_lab(cx, &notes, NULL), &options);
        else if (argv[i][0] == 's')
            status = ta_listen_with(cx, url, open_shop(cx, &keeper), &options);
        else if (argv[i][0] == 'd')
            status = ta_listen_with(cx, url, open_desk(cx, &reports, ta_cast(desk, ta_nobody), 0),
                                    &options);
        else if (argv[i][0] == 'z')
            status = ta_listen_with(cx, url, open_zoo(cx), &options);
        else
            status = ta_listen_with(
                cx, url, ta_spawn_with(cx, judge, &(judge){.notes = &notes}, NULL), &options);
    }
    status = status == TA_OK ? ta_run(cx) : 1;
    ta_close(cx);
    return status;
}
