/*
 * codec-documents ROUNDS FILE: one JSON document as a dynamic value, in both formats.
 */
#include "peer_msgpack.h"
#include "peer_simdjson.h"

#include <jansson.h>

static ta_codec *codecs[2];
static ta_bytes inputs[2];
static ta_bytes outputs[2];
static ta_value values[2];
static struct peer peer;
static json_t *jansson;
static char *jansson_text;
static const char *simdjson_text;

static void read_as(ta_format format)
{
    bench_check(ta_decode(codecs[format], ta_value, inputs[format], &values[format]) == TA_OK,
                "tellask reads");
}

static void write_as(ta_format format)
{
    bench_check(ta_encode(codecs[format], ta_value, &values[format], &outputs[format]) == TA_OK,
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

static void read_peer(void)
{
    peer_unpack(&peer, inputs[TA_MSGPACK]);
}

static void write_peer(void)
{
    msgpack_packer packer = peer_packer(&peer);
    bench_check(msgpack_pack_object(&packer, peer.object) == 0, "msgpack-c writes");
}

static void read_simdjson(void)
{
    bench_check(simdjson_read(), "simdjson reads");
}

static void write_simdjson(void)
{
    simdjson_text = simdjson_write();
}

static void read_jansson(void)
{
    json_decref(jansson);
    jansson = json_loadb(inputs[TA_JSON].data, inputs[TA_JSON].size, 0, NULL);
    bench_check(jansson, "Jansson reads");
}

static void write_jansson(void)
{
    free(jansson_text);
    jansson_text = json_dumps(jansson, JSON_COMPACT);
}

static ta_bytes contents_of(const char *path)
{
    static char text[8 << 20];
    FILE *file = fopen(path, "rb");
    bench_check(file, path);
    size_t size = fread(text, 1, sizeof text, file);
    fclose(file);
    return (ta_bytes){text, size};
}

static bool says_the_same(const char *text)
{
    json_t *other = json_loads(text, 0, NULL);
    bool is_same = json_equal(other, jansson);
    json_decref(other);
    return is_same;
}

int main(int argc, char **argv)
{
    bench_check(argc == 3, "usage");
    codecs[TA_MSGPACK] = open_codec(TA_MSGPACK);
    codecs[TA_JSON] = open_codec(TA_JSON);
    inputs[TA_JSON] = contents_of(argv[2]);
    read_json();
    values[TA_MSGPACK] = values[TA_JSON];
    write_msgpack();
    inputs[TA_MSGPACK] = copy_of(outputs[TA_MSGPACK]);
    peer_open(&peer);
    simdjson_load(inputs[TA_JSON].data, inputs[TA_JSON].size);

    RACE(argv[1], {"read msgpack", read_msgpack}, {"read msgpack-c", read_peer},
         {"write msgpack", write_msgpack}, {"write msgpack-c", write_peer},
         {"read json", read_json}, {"read simdjson", read_simdjson}, {"read Jansson", read_jansson},
         {"write json", write_json}, {"write simdjson", write_simdjson},
         {"write Jansson", write_jansson});

    bench_check(same_bytes(outputs[TA_MSGPACK], peer.buffer.data, peer.buffer.size),
                "both write the same MessagePack");
    bench_check(ta_equal(ta_value, &values[TA_MSGPACK], &values[TA_JSON]), "both formats agree");
    bench_check(says_the_same(outputs[TA_JSON].data) && says_the_same(jansson_text) &&
                    says_the_same(simdjson_text),
                "all write the same JSON");
    return 0;
}
