/*
 * Identity: what is shared or cyclic arrives so, in either format and in a copy.
 */
#include "support.h"
#include "zoo.h"

TA_STRUCT(foo, (ta_str, a));
TA_STRUCT(bar, (ta_list(ta_pointer(foo)), foos));

static void assert_park_is_whole(const park *got)
{
    const dog *rex = got->animals.items[1].as.loyal;
    const node *first = got->index.items[0].value;
    assert_true(rex->pal == rex && ta_as(dog, got->guest) == rex && !ta_as(cat, got->guest));
    assert_true(first->next == got->index.items[1].value && first->next->next == first);
    assert_ptr_equal(got->counters.items[0], got->counters.items[2]);
    assert_ptr_equal(got->extra.as.items[1].as.items, got->extra.as.items);
    assert_string_equal(json_of(park, *got), full_park_json);
    park original = full_park();
    assert_true(ta_equal(park, got, &original));
}

TEST(a_value_of_every_kind_keeps_its_shape)
{
    park original = full_park();
    assert_park_is_whole(&original);
    for_each_format(format)
    {
        ta_codec *codec = open_codec(format);
        ta_bytes bytes;
        park got;
        assert_coded(codec, ta_encode(codec, park, &original, &bytes));
        assert_coded(codec, ta_decode(codec, park, bytes, &got));
        assert_park_is_whole(&got);
        park *kept = ta_keep(NULL, park, got);
        ta_codec_close(codec);
        assert_park_is_whole(kept);
        ta_drop(NULL, kept);
    }
}

/* Version 1 of the stored form. These bytes must open in every later release. */
TEST(the_stored_form_is_fixed)
{
    static const char *const stored =
        "92 c70354544101 92c70054 83 a26964 01 a46e657874 92c70054 83 a26964 02 a46e657874 d45400"
        "a56c696e6b73 90 a56c696e6b73 99 c70354726566 01 00 01 c0 01 01 01 01";
    node two = {2, NULL, {NULL, 0}};
    node one = {1, &two,
                ta_list_of(ta_pointer(node), &two, &one, &two, NULL, &two, &two, &two, &two)};
    two.next = &one;
    ta_codec *codec = open_codec(TA_MSGPACK);
    ta_bytes bytes;
    assert_ok(ta_encode(codec, node, &one, &bytes));
    assert_int_equal(bytes.size, unhex(stored).size);
    assert_memory_equal(bytes.data, unhex(stored).data, bytes.size);

    node got;
    assert_ok(ta_decode(codec, node, unhex(stored), &got));
    assert_true(got.next->next == &got && got.links.items[1] == &got && ta_equal(node, &got, &one));
    assert_refused(codec, ta_decode(codec, node, unhex("92 c70354544102 80"), &got), TA_EFORMAT,
                   "version 2");
    ta_codec_close(codec);
}

TEST(a_value_without_sharing_is_plain_msgpack)
{
    foo twins[] = {{"x"}, {"x"}};
    bar both = {ta_list_of(ta_pointer(foo), &twins[0], &twins[1])};
    ta_codec *codec = open_codec(TA_MSGPACK);
    ta_bytes bytes;
    assert_ok(ta_encode(codec, bar, &both, &bytes));
    ta_bytes plain = unhex("81 a4666f6f73 92 81a161a178 81a161a178");
    assert_int_equal(bytes.size, plain.size);
    assert_memory_equal(bytes.data, plain.data, plain.size);
    ta_codec_close(codec);
}

TEST(two_hundred_references_stay_small)
{
    char text[301] = "";
    foo one = {memset(text, 'a', 300)};
    foo *foos[200];
    for (size_t i = 0; i < COUNT(foos); i++)
        foos[i] = &one;
    ta_codec *codec = open_codec(TA_MSGPACK);
    ta_bytes bytes;
    assert_ok(ta_encode(codec, bar, (&(bar){{foos, COUNT(foos)}}), &bytes));
    assert_in_range(bytes.size, 500, 685);

    ta_value dynamic;
    bar got;
    assert_ok(ta_decode(codec, ta_value, bytes, &dynamic));
    assert_ok(ta_encode(codec, ta_value, &dynamic, &bytes));
    assert_in_range(bytes.size, 500, 999);
    assert_ok(ta_decode(codec, bar, bytes, &got));
    assert_true(got.foos.count == 200 && got.foos.items[0] == got.foos.items[199]);
    ta_codec_close(codec);
}

TEST(a_users_extension_with_our_code_comes_through)
{
    ta_value inner[] = {ta_int(1)};
    ta_value envelope[] = {ta_ext(84, "TA\1", 3), ta_ext(84, "\0", 1)};
    ta_value marks[] = {
        ta_ext(84, "ref", 3), ta_ext(84, "", 0), ta_ext(84, "\0\0\0\0\0\0\0\0", 8), ta_int(0),
        ta_array(inner, 1),   ta_array(inner, 1)};
    ta_value values[] = {ta_array(envelope, 2), ta_array(marks, 2), ta_array(marks, 6)};
    ta_codec *codec = open_codec(TA_MSGPACK);
    for (size_t i = 0; i < COUNT(values); i++) {
        ta_bytes bytes;
        ta_value got;
        assert_ok(ta_encode(codec, ta_value, &values[i], &bytes));
        assert_coded(codec, ta_decode(codec, ta_value, bytes, &got));
        assert_true(ta_equal(ta_value, &got, &values[i]));
    }
    ta_codec_close(codec);
}

TA_STRUCT(newer, (ta_list(ta_pointer(node)), added), (ta_pointer(node), kept),
          (ta_pointer(node), too));
TA_STRUCT(older, (ta_pointer(node), too), (ta_pointer(node), kept));
TA_STRUCT(confused, (ta_pointer(node), kept), (ta_pointer(cat), too));
TA_STRUCT(inlined, (foo, kept), (foo, too));

TEST(a_reference_into_a_skipped_field_resolves_but_not_to_another_type)
{
    node lone = {5, &lone, {NULL, 0}};
    newer written = {ta_list_of(ta_pointer(node), &lone), &lone, &lone};
    for_each_format(format)
    {
        ta_codec *codec = open_codec(format);
        ta_bytes bytes;
        older got;
        confused wrong;
        inlined by_value;
        assert_ok(ta_encode(codec, newer, &written, &bytes));
        assert_coded(codec, ta_decode(codec, older, bytes, &got));
        assert_true(got.kept == got.too && got.kept->id == 5 && got.kept->next == got.kept);
        assert_refused(codec, ta_decode(codec, confused, bytes, &wrong), TA_ETYPE,
                       "too: a reference has the wrong type");
        assert_coded(codec, ta_decode(codec, inlined, bytes, &by_value));
        ta_codec_close(codec);
    }
    ta_codec *json = open_codec(TA_JSON);
    older got;
    assert_refused(json,
                   ta_decode(json, older, text_of("{\"x\":[1],\"kept\":{\"$ref\":\"$.x\"}}"), &got),
                   TA_ETYPE, "kept: expected");
    ta_bytes other = text_of("{\"x\":{\"@type\":\"b.Q\"},\"kept\":{\"$ref\":\"$.x\"}}");
    assert_refused(json, ta_decode(json, older, other, &got), TA_ETYPE,
                   "expected zoo.Node, got \"b.Q\"");
    ta_codec_close(json);
}

TEST(with_tracking_off_sharing_is_expanded_and_a_cycle_gives_its_path)
{
    node leaf = {3, NULL, {NULL, 0}};
    node middle = {2, &leaf, ta_list_of(ta_pointer(node), &leaf, &leaf)};
    node top = {1, &middle, {NULL, 0}};
    for_each_format(format)
    {
        ta_codec *codec = ta_codec_open(&(ta_codec_options){.format = format, .expand_refs = true});
        ta_bytes bytes;
        node got;
        leaf.next = NULL;
        assert_ok(ta_encode(codec, node, &top, &bytes));
        assert_ok(ta_decode(codec, node, bytes, &got));
        assert_true(got.next->next != got.next->links.items[0] &&
                    got.next->links.items[1]->id == 3);
        assert_false(ta_equal(node, &got, &top));
        leaf.next = &middle;
        assert_refused(codec, ta_encode(codec, node, &top, &bytes), TA_ETYPE,
                       "next.next.next: this leads back");
        ta_codec_close(codec);
    }
}

TA_STRUCT(tree, (ta_list(tree), links));

TEST(sixty_doublings_stay_small_and_are_not_expanded)
{
    node levels[61] = {0};
    node *pairs[60][2];
    for (size_t i = 0; i < 60; i++) {
        pairs[i][0] = pairs[i][1] = &levels[i + 1];
        levels[i].links = (ta_list(ta_pointer(node))){pairs[i], 2};
    }
    for_each_format(format)
    {
        ta_codec *codec = open_codec(format);
        ta_codec *flat = ta_codec_open(&(ta_codec_options){.format = format, .expand_refs = true});
        ta_bytes bytes;
        ta_bytes never;
        ta_value dynamic;
        node got;
        tree unfolded;
        assert_ok(ta_encode(codec, node, levels, &bytes));
        assert_in_range(bytes.size, 1, format == TA_JSON ? 20000 : 2000);
        assert_ok(ta_decode(codec, node, bytes, &got));
        assert_true(ta_equal(node, &got, levels));
        assert_refused(flat, ta_encode(flat, node, &got, &never), TA_ELIMIT,
                       "would add over 1 GiB");
        assert_ok(ta_decode(codec, ta_value, bytes, &dynamic));
        assert_refused(flat, ta_encode(flat, ta_value, &dynamic, &never), TA_ELIMIT,
                       "would add over");
        assert_refused(codec, ta_decode(codec, tree, bytes, &unfolded), TA_ELIMIT, "no pointer");
        ta_codec_close(codec);
        ta_codec_close(flat);
    }
    assert_in_range(memory.peak_bytes, 1, 100 << 20);
}

TEST(a_ring_of_a_million_goes_through_a_file)
{
    enum { NODES = 1000000 };
    node *ring = calloc(NODES, sizeof *ring);
    for (int64_t i = 0; i < NODES; i++)
        ring[i] = (node){i, &ring[(i + 1) % NODES], {NULL, 0}};
    for_each_format(format)
    {
        ta_codec *codec = open_codec(format);
        FILE *file = tmpfile();
        node *got;
        assert_coded(codec, ta_encode_file(codec, ta_pointer(node), &ring, file));
        assert_int_equal(fseek(file, 0, SEEK_SET), 0);
        assert_coded(codec, ta_decode_file(codec, ta_pointer(node), file, &got));
        node **kept = ta_keep(NULL, ta_pointer(node), got);
        assert_true(ta_equal(ta_pointer(node), kept, &ring));
        const node *at = *kept;
        for (int64_t i = 0; i < NODES; i++, at = at->next)
            assert_true(at->id == i);
        assert_ptr_equal(at, *kept);
        ta_drop(NULL, kept);
        fclose(file);
        ta_codec_close(codec);
    }
    free(ring);
}

/* Random graphs. Each node has its own id, so the shape can be checked without ta_equal. */

enum { MAX_NODES = 300, MAX_LINKS = 12 };

static void assert_same_node(const node *original, const node *got, const node **found)
{
    assert_true(!original == !got);
    if (!original || !got)
        return;
    assert_int_equal(got->id, original->id);
    assert_true(!found[got->id] || found[got->id] == got);
    if (found[got->id])
        return;
    found[got->id] = got;
    assert_same_node(original->next, got->next, found);
    assert_int_equal(got->links.count, original->links.count);
    for (size_t i = 0; i < got->links.count; i++)
        assert_same_node(original->links.items[i], got->links.items[i], found);
}

TEST(random_typed_graphs_keep_their_shape_through_dynamic_values_too)
{
    static node nodes[MAX_NODES];
    static node *links[MAX_NODES][MAX_LINKS];
    ta_codec *codecs[] = {open_codec(TA_MSGPACK), open_codec(TA_JSON)};
    for (uint64_t seed = 1, round = 0; round < 200; round++) {
        size_t count = 1 + (size_t)next_random(&seed) % (round % 8 ? 12 : MAX_NODES);
        for (size_t i = 0; i < count; i++) {
            for (size_t k = 0; k < MAX_LINKS; k++)
                links[i][k] = next_random(&seed) % 4 ? &nodes[next_random(&seed) % count] : NULL;
            nodes[i] = (node){(int64_t)i,
                              links[i][MAX_LINKS - 1],
                              {links[i], (size_t)next_random(&seed) % (round % 3 ? 3 : MAX_LINKS)}};
        }
        ta_codec *first = codecs[round % 2];
        ta_codec *second = codecs[round / 2 % 2];
        node *start = nodes;
        ta_bytes bytes;
        ta_value dynamic;
        node *got;
        assert_coded(first, ta_encode(first, ta_pointer(node), &start, &bytes));
        assert_coded(first, ta_decode(first, ta_pointer(node), bytes, &got));
        assert_same_node(start, got, (const node *[MAX_NODES]){0});
        assert_coded(first, ta_decode(first, ta_value, bytes, &dynamic));
        ta_value *kept = ta_keep(NULL, ta_value, dynamic);
        assert_coded(second, ta_encode(second, ta_value, kept, &bytes));
        assert_coded(second, ta_decode(second, ta_pointer(node), bytes, &got));
        assert_same_node(start, got, (const node *[MAX_NODES]){0});
        assert_true(ta_equal(ta_pointer(node), &got, &start));
        ta_drop(NULL, kept);
    }
    ta_codec_close(codecs[0]);
    ta_codec_close(codecs[1]);
}

TEST(random_dynamic_graphs_keep_their_shape_under_odd_keys)
{
    static const char *const keys[] = {"a",    "$ref", "$$ref", "",          "a.b", "[0]",
                                       "it's", "\\",   "\"",    "\n",        "7",   "@",
                                       "..",   "a/b",  "$",     "\xc3\xa9 x"};
    static ta_value containers[12];
    static ta_value slots[12][8];
    for (uint64_t seed = 2, round = 0; round < 3000; round++) {
        for (size_t i = 0; i < COUNT(containers); i++) {
            containers[i] = ta_array(slots[i], next_random(&seed) % 4);
            containers[i].kind = next_random(&seed) % 3 ? TA_DICT : TA_LIST;
            containers[i].is_shared = true;
        }
        for (size_t i = 0; i < COUNT(containers); i++)
            for (size_t k = 0, key = (size_t)next_random(&seed); k < 8; k++) {
                size_t pick = next_random(&seed) % 16;
                slots[i][k] = pick < 12 ? containers[pick] : ta_string(keys[pick - 1]);
                if (containers[i].kind == TA_DICT && k % 2 == 0)
                    slots[i][k] = ta_string(keys[(key + k) % COUNT(keys)]);
            }
        ta_codec *codec = open_codec(round % 4 ? TA_JSON : TA_MSGPACK);
        ta_bytes bytes;
        ta_value got;
        assert_coded(codec, ta_encode(codec, ta_value, containers, &bytes));
        assert_coded(codec, ta_decode(codec, ta_value, bytes, &got));
        if (!ta_equal(ta_value, &got, containers))
            fail_msg("round %d: %s", (int)round, json_of(ta_value, got));
        char text[8192];
        snprintf(text, sizeof text, "%s", json_of(ta_value, got));
        assert_string_equal(text, json_of(ta_value, containers[0]));
        ta_codec_close(codec);
    }
}

TEST(equality_sees_sharing_and_ignores_the_order_of_keys)
{
    foo twins[] = {{"x"}, {"x"}};
    bar apart = {ta_list_of(ta_pointer(foo), &twins[0], &twins[1])};
    bar first = {ta_list_of(ta_pointer(foo), &twins[0], &twins[0])};
    bar second = {ta_list_of(ta_pointer(foo), &twins[1], &twins[1])};
    assert_true(ta_equal(bar, &first, &second));
    assert_false(ta_equal(bar, &first, &apart) || ta_equal(bar, &apart, &first));

    tags sets[] = {{(ta_str[]){"a", "b"}, 2}, {(ta_str[]){"b", "a"}, 2}, {(ta_str[]){"b", "c"}, 2}};
    assert_true(ta_equal(tags, &sets[0], &sets[1]));
    assert_false(ta_equal(tags, &sets[0], &sets[2]));
    park one = full_park();
    park other = full_park();
    other.paint.green++;
    assert_false(ta_equal(park, &one, &other));
}

TEST(printing_shows_a_cycle_as_a_path)
{
    char text[256] = "";
    FILE *file = fmemopen(text, sizeof text, "w");
    node lone = {5, &lone, {NULL, 0}};
    assert_ok(ta_print(node, &lone, file));
    fclose(file);
    assert_string_equal(
        text, "{\n  \"id\": 5,\n  \"next\": {\n    \"$ref\": \"$\"\n  },\n  \"links\": []\n}\n");
}
