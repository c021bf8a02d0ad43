/*
 * codec-graphs sizes: the bytes of a list that holds one struct 200 times.
 * codec-graphs tracking ROUNDS: a tree of pointers, written with tracking and without.
 * codec-graphs time|memory list|graph FORMAT NODES: what a round trip takes, and its bytes.
 */
#include "race.h"

#include <stdalign.h>

enum { TREE_NODES = 20000 };

TA_STRUCT(foo, (ta_str, a));
TA_STRUCT(bar, (ta_list(ta_pointer(foo)), foos));
TA_STRUCT(node, (int64_t, id), (ta_str, label), (ta_pointer(node), left), (ta_pointer(node), right),
          (ta_pointer(node), parent));

static void print_sizes(void)
{
    char text[301] = "";
    foo one = {memset(text, 'a', 300)};
    foo *foos[200];
    for (size_t i = 0; i < 200; i++)
        foos[i] = &one;
    for (ta_format format = TA_MSGPACK; format <= TA_JSON; format++) {
        ta_codec *codec = open_codec(format);
        ta_bytes bytes;
        ta_value dynamic;
        bar got;
        bench_check(ta_encode(codec, bar, (&(bar){{foos, 200}}), &bytes) == TA_OK, "it is written");
        printf("%zu ", bytes.size);
        bench_check(ta_decode(codec, ta_value, bytes, &dynamic) == TA_OK &&
                        ta_encode(codec, ta_value, &dynamic, &bytes) == TA_OK &&
                        ta_decode(codec, bar, bytes, &got) == TA_OK &&
                        got.foos.items[0] == got.foos.items[199],
                    "it stays shared");
        printf("%zu ", bytes.size);
    }
    puts("");
}

/* Each node is a block of its own, and hangs at the end of a random way down. */
static node *make_tree(size_t count, bool with_parents)
{
    node *root = NULL;
    uint64_t dice = 1;
    for (size_t i = 0; i < count; i++) {
        dice = dice * 6364136223846793005U + 1442695040888963407U;
        node *parent = NULL;
        node **place = &root;
        for (uint64_t way = dice; *place; way <<= 1) {
            parent = *place;
            place = way >> 63 ? &parent->left : &parent->right;
        }
        *place = malloc(sizeof **place);
        bench_check(*place, "memory");
        **place = (node){(int64_t)i, "a node's label", NULL, NULL, with_parents ? parent : NULL};
    }
    return root;
}

static node *tree;
static ta_value dynamic_tree;
static ta_codec *writers[2];
static ta_bytes written[2];

static void write_typed(bool expands)
{
    bench_check(ta_encode(writers[expands], node, tree, &written[expands]) == TA_OK, "typed");
}

static void write_dynamic(bool expands)
{
    bench_check(ta_encode(writers[expands], ta_value, &dynamic_tree, &written[expands]) == TA_OK,
                "dynamic");
}

static void typed_on(void)
{
    write_typed(false);
}

static void typed_off(void)
{
    write_typed(true);
}

static void dynamic_on(void)
{
    write_dynamic(false);
}

static void dynamic_off(void)
{
    write_dynamic(true);
}

static void race_tracking(const char *rounds)
{
    tree = make_tree(TREE_NODES, false);
    writers[0] = open_codec(TA_MSGPACK);
    writers[1] = ta_codec_open(&(ta_codec_options){.expand_refs = true});
    typed_on();
    bench_check(ta_decode(writers[0], ta_value, written[0], &dynamic_tree) == TA_OK, "it is read");
    RACE(rounds, {"typed on", typed_on}, {"typed off", typed_off}, {"dynamic on", dynamic_on},
         {"dynamic off", dynamic_off});
    bench_check(same_bytes(written[0], written[1].data, written[1].size), "both write the same");
}

static ta_format scale_format;

static ta_list(node) list;

static ta_list(node) make_list(size_t count)
{
    node *items = calloc(count, sizeof *items);
    bench_check(items, "memory");
    for (size_t i = 0; i < count; i++)
        items[i] = (node){.id = (int64_t)i, .label = "a node's label"};
    return (ta_list(node)){items, count};
}

static void list_round_trip(void)
{
    ta_codec *codec = open_codec(scale_format);
    ta_list(node) got;
    bench_check(ta_encode(codec, ta_list(node), &list, &written[0]) == TA_OK &&
                    ta_decode(codec, ta_list(node), written[0], &got) == TA_OK &&
                    got.items[got.count - 1].id == (int64_t)list.count - 1,
                "the list comes back");
    ta_codec_close(codec);
}

static void graph_round_trip(void)
{
    ta_codec *codec = open_codec(scale_format);
    ta_bytes bytes;
    node got;
    bench_check(ta_encode(codec, node, tree, &bytes) == TA_OK &&
                    ta_decode(codec, node, bytes, &got) == TA_OK && got.left->parent == &got &&
                    got.right->left->parent == got.right,
                "the graph comes back");
    written[0].size = bytes.size;
    ta_codec_close(codec);
}

struct header {
    alignas(max_align_t) size_t size;
};

static size_t live_bytes;
static size_t peak_bytes;

static void *counted_alloc(void *user, size_t size)
{
    (void)user;
    struct header *header = malloc(sizeof *header + size);
    bench_check(header, "memory");
    header->size = size;
    live_bytes += size;
    peak_bytes = live_bytes > peak_bytes ? live_bytes : peak_bytes;
    return header + 1;
}

static void counted_free(void *user, void *block)
{
    (void)user;
    live_bytes -= ((struct header *)block - 1)->size;
    free((struct header *)block - 1);
}

int main(int argc, char **argv)
{
    if (argc == 2) {
        print_sizes();
    } else if (argc == 3) {
        race_tracking(argv[2]);
    } else {
        bench_check(argc == 5, "usage");
        bool counts = strcmp(argv[1], "memory") == 0;
        if (counts)
            ta_set_allocator(&(ta_allocator){counted_alloc, counted_free, NULL});
        bool is_graph = strcmp(argv[2], "graph") == 0;
        scale_format = strcmp(argv[3], "json") == 0 ? TA_JSON : TA_MSGPACK;
        size_t count = strtoul(argv[4], NULL, 10);
        tree = make_tree(is_graph ? count : 0, true);
        list = make_list(is_graph ? 1 : count);
        double seconds =
            race_time(&(struct task){"", is_graph ? graph_round_trip : list_round_trip});
        printf("%.9g %zu\n", counts ? (double)peak_bytes : seconds, written[0].size);
    }
    return 0;
}
