#include "legacy.h"
#include "support.h"

/* The value survives both formats and a copy, and is this JSON. */
static void check_value(const ta_type *type, const void *value, const char *json)
{
    assert_string_equal(raw_json_of(type, value), json);
    for_each_format(format)
    {
        ta_codec *codec = open_codec(format);
        void *got = memset(malloc(type->size), 0xab, type->size);
        ta_bytes encoded;
        assert_coded(codec, ta_raw_encode(codec, type, value, &encoded));
        assert_coded(codec, ta_raw_decode(codec, type, encoded, got));
        assert_true(ta_raw_equal(type, value, got));
        void *kept = ta_raw_keep(NULL, type, got);
        free(got);
        ta_codec_close(codec);
        assert_string_equal(raw_json_of(type, kept), json);
        ta_drop(NULL, kept);
    }
}

#define assert_travels(T, value, json) check_value(ta_typeof(T), &(value), json)

/* Decodes JSON, or the same value as MessagePack. */
static int decode_as(ta_codec *codec, ta_format format, const ta_type *type, const char *text,
                     void *value)
{
    ta_bytes encoded = text_of(text);
    if (format == TA_MSGPACK) {
        ta_codec *json = open_codec(TA_JSON);
        ta_value dynamic;
        assert_coded(json, ta_decode(json, ta_value, encoded, &dynamic));
        assert_coded(codec, ta_encode(codec, ta_value, &dynamic, &encoded));
        ta_codec_close(json);
    }
    return ta_raw_decode(codec, type, encoded, memset(value, 0xab, type->size));
}

static void check_unsendable(const ta_type *type, const void *value, const char *said)
{
    for_each_format(format)
    {
        ta_codec *codec = open_codec(format);
        ta_bytes encoded;
        assert_refused(codec, ta_raw_encode(codec, type, value, &encoded), TA_ETYPE, said);
        ta_codec_close(codec);
    }
}

static struct item two_items[] = {{"bolt", GREEN}, {"nut", COLOR_BLUE}};
static const struct batch two = {2, 7, two_items};
static const char two_json[] = "{\"items\":[{\"name\":\"bolt\",\"color\":\"GREEN\"},"
                               "{\"name\":\"nut\",\"color\":\"BLUE\"}],\"other\":7}";

TEST(a_pointer_with_a_count_travels_as_a_list_or_as_bytes)
{
    assert_travels(struct batch, two, two_json);
    command_t command = {(char *[]){"ls", "-l", "left out"}, DOOR_SHUT, 2};
    assert_travels(command_t, command, "{\"words\":[\"ls\",\"-l\"],\"door\":\"DOOR_SHUT\"}");
    struct packet packet = {(uint8_t[]){1, 2, 3}, TINY_HIGH, 0, 3, TILT_LEFT, 1,
                            &(struct point){4, 5}};
    assert_travels(struct packet, packet,
                   "{\"data\":\"AQID\",\"tiny\":\"TINY_HIGH\",\"tilt\":\"TILT_LEFT\","
                   "\"corners\":[{\"x\":4,\"y\":5}]}");
    struct packet empty = {.tiny = TINY_LOW, .tilt = TILT_RIGHT};
    assert_travels(struct packet, empty,
                   "{\"data\":\"\",\"tiny\":\"TINY_LOW\",\"tilt\":\"TILT_RIGHT\",\"corners\":[]}");

    struct batch fewer = {1, 7, two_items};
    assert_false(ta_equal(struct batch, &two, &fewer));
    struct batch other = {2, 7, (struct item[]){{"bolt", GREEN}, {"nut", RED}}};
    assert_false(ta_equal(struct batch, &two, &other));
}

TA_STRUCT(plain_batch, (ta_list(struct item), items), (int, other), TA_NAME("batch"));

TEST(its_bytes_are_those_of_a_ta_list)
{
    ta_codec *codecs[] = {open_codec(TA_MSGPACK), open_codec(TA_MSGPACK)};
    ta_bytes counted;
    ta_bytes plain;
    assert_ok(ta_encode(codecs[0], struct batch, &two, &counted));
    assert_ok(ta_encode(codecs[1], plain_batch, (&(plain_batch){{two_items, 2}, 7}), &plain));
    assert_int_equal(counted.size, plain.size);
    assert_memory_equal(counted.data, plain.data, plain.size);
    ta_codec_close(codecs[0]);
    ta_codec_close(codecs[1]);
}

TEST(an_empty_or_missing_list_is_null_and_the_count_is_never_the_peers)
{
    for_each_format(format)
    {
        ta_codec *codec = open_codec(format);
        const char *texts[] = {"{}", "{\"items\":[],\"n\":9}", "{\"items\":[{}],\"items\":[]}"};
        for (size_t i = 0; i < COUNT(texts); i++) {
            struct batch got;
            assert_coded(codec, decode_as(codec, format, ta_typeof(struct batch), texts[i], &got));
            assert_null(got.items);
            assert_int_equal(got.n, 0);
        }
        struct packet packet;
        assert_coded(codec, decode_as(codec, format, ta_typeof(struct packet), "{}", &packet));
        assert_true(packet.tiny == TINY_LOW && packet.tilt == TILT_LEFT);
        assert_true(packet.len == 0 && packet.corner_count == 0 && packet.untouched == 0);
        ta_codec_close(codec);
    }
}

TEST(a_wrong_count_is_an_error_that_names_it)
{
    command_t negative = {(char *[]){"ls"}, DOOR_OPEN, -3};
    check_unsendable(ta_typeof(command_t), &negative, "words: its count argc is negative: -3");
    check_unsendable(ta_typeof(struct batch), &(struct batch){.n = 4},
                     "items: it is NULL, but its count n is 4");
    check_unsendable(ta_typeof(struct batch), &(struct batch){SIZE_MAX / 2, 0, two_items},
                     "items: its count n is more than memory holds");
    assert_false(ta_equal(command_t, &negative, &negative));

    ta_ctx *cx = open_runtime(NULL);
    assert_null(ta_keep(cx, command_t, negative));
    assert_string_equal(ta_last_error(cx)->message, "words: its count argc is negative: -3");
    ta_close(cx);
}

TA_STRUCT(roomy_packet, (ta_bytes, data), (ta_list(struct point), corners));

TEST(a_list_must_fit_its_count)
{
    static const uint8_t bytes[65536];
    static const struct point points[128];
    for_each_format(format)
    {
        ta_codec *codec = open_codec(format);
        ta_bytes encoded;
        struct packet got;
        roomy_packet sent = {{bytes, 65535}, {points, 127}};
        assert_ok(ta_encode(codec, roomy_packet, &sent, &encoded));
        assert_coded(codec, ta_decode(codec, struct packet, encoded, &got));
        assert_true(got.len == 65535 && got.corner_count == 127);

        sent.corners.count++;
        assert_ok(ta_encode(codec, roomy_packet, &sent, &encoded));
        assert_refused(codec, ta_decode(codec, struct packet, encoded, &got), TA_ETYPE,
                       "corners: 128 items are too many for its count corner_count, which holds "
                       "up to 127");
        sent.data.size++;
        assert_ok(ta_encode(codec, roomy_packet, &sent, &encoded));
        assert_refused(codec, ta_decode(codec, struct packet, encoded, &got), TA_ETYPE,
                       "data: 65536 bytes are too many for its count len");
        ta_codec_close(codec);
    }
}

TEST(an_existing_enum_travels_by_name_at_any_size)
{
    assert_string_equal(ta_enum_name(enum color, CRIMSON), "RED");
    assert_string_equal(ta_enum_name(enum tiny, TINY_HIGH), "TINY_HIGH");
    check_unsendable(ta_typeof(enum color), &(enum color){COLOR_COUNT},
                     "99 is not a value of the enum color");
    check_unsendable(ta_typeof(enum tiny), &(uint8_t){201}, "201 is not a value of the enum tiny");
    check_unsendable(ta_typeof(enum tilt), &(int16_t){-1}, "-1 is not a value of the enum tilt");
    for_each_format(format)
    {
        ta_codec *codec = open_codec(format);
        ta_list(enum color) colors;
        assert_coded(codec, decode_as(codec, format, ta_typeof(ta_list(enum color)),
                                      "[\"AZURE\",5,\"CRIMSON\"]", &colors));
        assert_string_equal(json_of(ta_list(enum color), colors), "[\"BLUE\",\"GREEN\",\"RED\"]");
        door_t door;
        assert_coded(codec, decode_as(codec, format, ta_typeof(door_t), "\"AJAR\"", &door));
        assert_int_equal(door, DOOR_OPEN);
        tilts twice;
        assert_refused(codec,
                       decode_as(codec, format, ta_typeof(tilts), "[-300,\"TILT_LEFT\"]", &twice),
                       TA_ETYPE, "item 1 repeats item 0");
        ta_codec_close(codec);
    }
}

#define MODE_ONE 1
#define MODE_BIT (1 << 2)
#define MODE_LOW -8
#define MODE_OLD GREEN
#define MODE_MASK (MODE_BIT | 2)
#define MODE_OTHERS COLOR_COUNT, (RED, TA_NAME("NONE"))
typedef int mode;
TA_EXISTING_ENUM(mode, MODE_ONE, MODE_BIT, (MODE_LOW), MODE_OLD, (MODE_MASK, TA_ALIAS("MASK")),
                 ((1 << 4), TA_NAME("HIGH")), MODE_OTHERS, TA_NAME("Mode"));

TEST(constants_that_are_macros_travel_as_written)
{
    ta_list(mode) all = ta_list_of(mode, 1, 4, -8, GREEN, 6, 16, COLOR_COUNT, RED);
    assert_travels(ta_list(mode), all,
                   "[\"MODE_ONE\",\"MODE_BIT\",\"MODE_LOW\",\"MODE_OLD\",\"MODE_MASK\",\"HIGH\","
                   "\"COLOR_COUNT\",\"NONE\"]");
    check_unsendable(ta_typeof(mode), &(mode){3}, "3 is not a value of the enum Mode");
}

/* The way that types.md gives for an integer whose size depends on the platform. */
static const char *widen(ta_space *space, const time_t *value, int64_t *wide)
{
    (void)space;
    *wide = *value;
    return NULL;
}

static const char *narrow(ta_space *space, int64_t wide, time_t *value)
{
    (void)space;
    *value = (time_t)wide;
    return *value == wide ? NULL : "it does not fit a time_t";
}

struct stamp {
    time_t at;
    struct point where;
};
#define stamp_x where.x
#define stamp_y where.y
TA_CUSTOM(time_t, int64_t, widen, narrow);
TA_EXISTING(struct stamp, (time_t, at), (int, stamp_x), (int, stamp_y, TA_NAME("y")));

TEST(members_that_are_macros_travel_expanded_unless_named)
{
    struct stamp stamp = {-5, {1, 2}};
    assert_travels(struct stamp, stamp, "{\"at\":-5,\"where.x\":1,\"y\":2}");
}

TEST(tags_stand_wherever_a_type_does)
{
    crate sent = {{(by_size_entry[]){{TINY_HIGH, {1, 2}}, {TINY_LOW, {3, 4}}}, 2},
                  {(enum tilt[]){TILT_RIGHT, TILT_LEFT}, 2},
                  ta_case(cargo, many, {1, 0, two_items}),
                  ta_some(enum tiny, TINY_HIGH),
                  ta_list_of(enum tiny, TINY_LOW, TINY_HIGH, TINY_LOW),
                  {.st_uid = 12},
                  {258},
                  RED};
    assert_travels(crate, sent,
                   "{\"sizes\":{\"TINY_HIGH\":{\"x\":1,\"y\":2},\"TINY_LOW\":{\"x\":3,\"y\":4}},"
                   "\"leans\":[\"TILT_RIGHT\",\"TILT_LEFT\"],\"load\":{\"@type\":\"batch\","
                   "\"items\":[{\"name\":\"bolt\",\"color\":\"GREEN\"}],\"other\":0},"
                   "\"maybe\":\"TINY_HIGH\",\"all\":[\"TINY_LOW\",\"TINY_HIGH\",\"TINY_LOW\"],"
                   "\"file\":{\"owner\":12},\"from\":258,\"color\":\"RED\"}");
}

TEST(cycles_lead_through_counted_pointers)
{
    struct tree root = {.label = "root", .head.count = 2};
    root.children = (struct tree[]){{"a", &root, NULL, {0}}, {"b", &root, NULL, {0}}};
    struct tree *top = &root;
    assert_travels(ta_pointer(struct tree), top,
                   "{\"label\":\"root\",\"parent\":null,\"children\":["
                   "{\"label\":\"a\",\"parent\":{\"$ref\":\"$\"},\"children\":[]},"
                   "{\"label\":\"b\",\"parent\":{\"$ref\":\"$\"},\"children\":[]}]}");
    struct author author = {&(struct book){&author, COLOR_BLUE}, 1};
    struct author *first = &author;
    assert_travels(ta_pointer(struct author), first,
                   "{\"books\":[{\"author\":{\"$ref\":\"$\"},\"cover\":\"BLUE\"}]}");
}

/* In calls. */

typedef struct {
    int unused;
} clerk;
TA_ACTOR(clerk, depot);

static int clerk_echo(clerk *self, ta_ctx *cx, ta_promise(struct batch) reply, struct batch batch)
{
    (void)self;
    return ta_reply(cx, struct batch, reply, batch);
}

static int clerk_colors(clerk *self, ta_ctx *cx, ta_sink(enum color) out, struct packet packet)
{
    (void)self;
    return ta_push(cx, enum color, out, (enum color)packet.data[packet.len - 1]);
}

static void check_depot(ta_ctx *cx, ta_ref(depot) to)
{
    char name[] = "bolt";
    struct item items[] = {{name, GREEN}, two_items[1]};
    ta_future(struct batch) echoed = depot_echo(cx, to, (struct batch){2, 7, items});
    name[0] = 'x';
    items[1].color = RED;
    struct batch got;
    assert_ok(ta_wait(cx, echoed, &got));
    assert_string_equal(json_of(struct batch, got), two_json);

    struct packet packet = {(uint8_t[]){0, GREEN}, TINY_LOW, 0, 2, TILT_LEFT, 0, NULL};
    ta_stream(enum color) colors = depot_colors(cx, to, packet);
    enum color color;
    assert_ok(ta_wait(cx, ta_next(cx, colors), &color));
    assert_int_equal(color, GREEN);
    assert_int_equal(ta_wait(cx, ta_next(cx, colors), &color), TA_END);
    assert_fails(cx, ta_wait(cx, depot_echo(cx, to, (struct batch){.n = 1}), NULL), TA_ETYPE,
                 "argument 1 (batch): items: it is NULL, but its count n is 1");
}

TEST(they_reach_other_actors_threads_and_peers)
{
    ta_ctx *cx = open_runtime(&(ta_options){.threads = 2});
    ta_ref(depot) near = ta_spawn_with(cx, clerk, NULL, &(ta_spawn_options){.loop = TA_LOOP(0)});
    check_depot(cx, near);
    check_depot(cx, ta_spawn_with(cx, clerk, NULL, &(ta_spawn_options){.loop = TA_LOOP(1)}));
    check_depot(cx, ta_connect(cx, depot, listen_at(cx, "tcp://127.0.0.1:0", near, NULL)));
    ta_close(cx);
}

TEST(rpc_describe_shows_plain_lists_and_bare_tags)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_value all;
    assert_ok(ta_wait(cx, ta_ask_by_name(cx, clerk_spawn(cx), "rpc.describe", ta_nil()), &all));
    const ta_value *types = ta_find(&all, "types");
    assert_string_equal(json_of(ta_value, *ta_find(types, "batch")),
                        "{\"kind\":\"struct\",\"fields\":[{\"name\":\"items\",\"type\":{\"list\":"
                        "{\"type\":\"item\"}}},{\"name\":\"other\",\"type\":\"int32\"}]}");
    assert_contains(json_of(ta_value, *ta_find(types, "packet")),
                    "{\"name\":\"data\",\"type\":\"bytes\"}");
    assert_string_equal(json_of(ta_value, *ta_find(types, "tiny")),
                        "{\"kind\":\"enum\",\"values\":[{\"name\":\"TINY_LOW\",\"number\":3},"
                        "{\"name\":\"TINY_HIGH\",\"number\":200}]}");
    ta_close(cx);
}

TEST(each_allocation_of_a_copy_may_fail)
{
    struct batch *kept = NULL;
    for (size_t i = 1; !kept; i++) {
        memory.fail_at = memory.allocations + i;
        kept = ta_keep(NULL, struct batch, two);
    }
    memory.fail_at = 0;
    assert_string_equal(json_of(struct batch, *kept), two_json);
    ta_drop(NULL, kept);
}
