/*
 * codec-typed ROUNDS: a list of structs, to MessagePack with its keys, and back to structs.
 *
 * The peer's side is written by hand, as its users write it. It expects the keys in order, and
 * checks neither ranges nor UTF-8.
 */
#include "peer_msgpack.h"

enum { PEOPLE = 1000 };

TA_STRUCT(address, (ta_str, street), (ta_str, city), (int32_t, zip));
TA_STRUCT(person, (int64_t, id), (ta_str, name), (ta_str, email), (int32_t, age), (bool, active),
          (double, balance), (address, home), (ta_list(ta_str), tags), (ta_list(int32_t), scores));

static ta_list(person) original;
static ta_list(person) ours;
static ta_list(person) theirs;
static ta_codec *codecs[2];
static ta_bytes inputs[2];
static ta_bytes outputs[2];
static struct peer peer;

static ta_list(person) make_people(void)
{
    static const ta_str cities[] = {"Lisbon", "Ulaanbaatar", "Oslo", "Buenos Aires", "Nairobi"};
    static const ta_str tags[] = {"new", "returning", "newsletter", "wholesale", "staff"};
    static person people[PEOPLE];
    static char texts[PEOPLE][3][40];
    static int32_t scores[PEOPLE][8];
    uint32_t dice = 1;
    for (size_t i = 0; i < PEOPLE; i++) {
        for (size_t k = 0; k < 8; k++) {
            dice = dice * 1664525 + 1013904223;
            scores[i][k] = (int32_t)(dice >> 22);
        }
        const int32_t *some = scores[i];
        snprintf(texts[i][0], sizeof texts[i][0], "Customer %zu", i);
        snprintf(texts[i][1], sizeof texts[i][1], "customer%d@example.org", some[0]);
        snprintf(texts[i][2], sizeof texts[i][2], "%d Station Road", some[1]);
        people[i] = (person){1000000 + (int64_t)i * 37,
                             texts[i][0],
                             texts[i][1],
                             18 + some[2] % 70,
                             some[3] % 2,
                             some[4] * 12 + 0.99,
                             {texts[i][2], cities[some[5] % 5], 10000 + some[6] * 80},
                             {tags + some[7] % 2, (size_t)some[6] % 4},
                             {some, 3 + (size_t)some[5] % 6}};
    }
    return (ta_list(person)){people, PEOPLE};
}

#define PACK_KEY(packer, key) msgpack_pack_str_with_body(packer, key, sizeof(key) - 1)

static inline void pack_text(msgpack_packer *packer, ta_str text)
{
    msgpack_pack_str_with_body(packer, text, strlen(text));
}

static inline void pack_person(msgpack_packer *packer, const person *one)
{
    msgpack_pack_map(packer, 9);
    PACK_KEY(packer, "id");
    msgpack_pack_int64(packer, one->id);
    PACK_KEY(packer, "name");
    pack_text(packer, one->name);
    PACK_KEY(packer, "email");
    pack_text(packer, one->email);
    PACK_KEY(packer, "age");
    msgpack_pack_int32(packer, one->age);
    PACK_KEY(packer, "active");
    if (one->active)
        msgpack_pack_true(packer);
    else
        msgpack_pack_false(packer);
    PACK_KEY(packer, "balance");
    msgpack_pack_double(packer, one->balance);
    PACK_KEY(packer, "home");
    msgpack_pack_map(packer, 3);
    PACK_KEY(packer, "street");
    pack_text(packer, one->home.street);
    PACK_KEY(packer, "city");
    pack_text(packer, one->home.city);
    PACK_KEY(packer, "zip");
    msgpack_pack_int32(packer, one->home.zip);
    PACK_KEY(packer, "tags");
    msgpack_pack_array(packer, one->tags.count);
    for (size_t i = 0; i < one->tags.count; i++)
        pack_text(packer, one->tags.items[i]);
    PACK_KEY(packer, "scores");
    msgpack_pack_array(packer, one->scores.count);
    for (size_t i = 0; i < one->scores.count; i++)
        msgpack_pack_int32(packer, one->scores.items[i]);
}

static void write_peer(void)
{
    msgpack_packer packer = peer_packer(&peer);
    msgpack_pack_array(&packer, original.count);
    for (size_t i = 0; i < original.count; i++)
        pack_person(&packer, &original.items[i]);
}

static inline const msgpack_object_union *field(const msgpack_object_union *map, size_t index,
                                                const char *key, msgpack_object_type type)
{
    bench_check(index < map->map.size, "a field is there");
    const msgpack_object_kv *pair = &map->map.ptr[index];
    bench_check(pair->key.type == MSGPACK_OBJECT_STR && pair->key.via.str.size == strlen(key) &&
                    memcmp(pair->key.via.str.ptr, key, strlen(key)) == 0 && pair->val.type == type,
                "a field is right");
    return &pair->val.via;
}

static inline ta_str text_of(const msgpack_object_union *value)
{
    char *text = msgpack_zone_malloc_no_align(&peer.zone, value->str.size + 1);
    text[value->str.size] = '\0';
    return memcpy(text, value->str.ptr, value->str.size);
}

#define TEXT(map, index, key) text_of(field(map, index, key, MSGPACK_OBJECT_STR))
#define NUMBER(map, index, key) field(map, index, key, MSGPACK_OBJECT_POSITIVE_INTEGER)->i64

static inline person person_of(const msgpack_object_union *map)
{
    const msgpack_object_union *home = field(map, 6, "home", MSGPACK_OBJECT_MAP);
    msgpack_object_array words = field(map, 7, "tags", MSGPACK_OBJECT_ARRAY)->array;
    msgpack_object_array numbers = field(map, 8, "scores", MSGPACK_OBJECT_ARRAY)->array;
    ta_str *tags = msgpack_zone_malloc(&peer.zone, words.size * sizeof *tags);
    int32_t *scores = msgpack_zone_malloc(&peer.zone, numbers.size * sizeof *scores);
    for (size_t i = 0; i < words.size; i++)
        tags[i] = text_of(&words.ptr[i].via);
    for (size_t i = 0; i < numbers.size; i++)
        scores[i] = (int32_t)numbers.ptr[i].via.i64;
    return (person){
        NUMBER(map, 0, "id"),
        TEXT(map, 1, "name"),
        TEXT(map, 2, "email"),
        (int32_t)NUMBER(map, 3, "age"),
        field(map, 4, "active", MSGPACK_OBJECT_BOOLEAN)->boolean,
        field(map, 5, "balance", MSGPACK_OBJECT_FLOAT64)->f64,
        {TEXT(home, 0, "street"), TEXT(home, 1, "city"), (int32_t)NUMBER(home, 2, "zip")},
        {tags, words.size},
        {scores, numbers.size}};
}

static void read_peer(void)
{
    peer_unpack(&peer, inputs[TA_MSGPACK]);
    msgpack_object_array all = peer.object.via.array;
    person *people = msgpack_zone_malloc(&peer.zone, all.size * sizeof *people);
    for (size_t i = 0; i < all.size; i++)
        people[i] = person_of(&all.ptr[i].via);
    theirs = (ta_list(person)){people, all.size};
}

static void read_as(ta_format format)
{
    bench_check(ta_decode(codecs[format], ta_list(person), inputs[format], &ours) == TA_OK,
                "tellask reads");
}

static void write_as(ta_format format)
{
    bench_check(ta_encode(codecs[format], ta_list(person), &original, &outputs[format]) == TA_OK,
                "tellask writes");
}

static void read_msgpack(void)
{
    read_as(TA_MSGPACK);
}

static void write_msgpack(void)
{
    write_as(TA_MSGPACK);
}

static void read_json(void)
{
    read_as(TA_JSON);
}

static void write_json(void)
{
    write_as(TA_JSON);
}

int main(int argc, char **argv)
{
    bench_check(argc == 2, "usage");
    original = make_people();
    peer_open(&peer);
    for (ta_format format = TA_MSGPACK; format <= TA_JSON; format++) {
        codecs[format] = open_codec(format);
        write_as(format);
        inputs[format] = copy_of(outputs[format]);
        read_as(format);
        bench_check(ta_equal(ta_list(person), &ours, &original), "tellask reads what it wrote");
    }
    RACE(argv[1], {"read msgpack", read_msgpack}, {"read msgpack-c", read_peer},
         {"write msgpack", write_msgpack}, {"write msgpack-c", write_peer},
         {"read json", read_json}, {"write json", write_json});

    bench_check(same_bytes(outputs[TA_MSGPACK], peer.buffer.data, peer.buffer.size),
                "both write the same bytes");
    bench_check(ta_equal(ta_list(person), &ours, &original) &&
                    ta_equal(ta_list(person), &theirs, &original),
                "both read the same structs");
    return 0;
}
