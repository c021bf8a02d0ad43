/*
 * Reading JSON straight into its type: the memory that it takes, and which fault it reports.
 */
#include "base/buffer.h"
#include "support.h"

static struct buffer text;

static void add(const char *piece, size_t times)
{
    while (times-- > 0)
        assert_true(tai_buffer_append(&text, piece, strlen(piece)));
}

static size_t peak; /* what the latest decoding added to the live bytes, at most */

/* Decodes the text that has been added, and frees it. */
static int decode_text(ta_codec *codec, const ta_type *type, void *value)
{
    size_t before = memory.peak_bytes = memory.live_bytes;
    int status = ta_raw_decode(codec, type, (ta_bytes){text.bytes, text.size}, value);
    peak = memory.peak_bytes - before;
    tai_buffer_free(&text);
    return status;
}

static ta_codec *open_limited(size_t max_decoded)
{
    return ta_codec_open(&(ta_codec_options){.format = TA_JSON, .max_decoded_bytes = max_decoded});
}

TA_CHARS(page, 1000);
TA_STRUCT(sheet, (ta_pointer(sheet), next), (ta_list(int64_t), marks), (page, text));
TA_STRUCT(bookmark, (ta_pointer(sheet), at));
TA_STRUCT(book, (int, year), (ta_list(bookmark), bookmarks), (ta_list(sheet), sheets));

TEST(a_wrong_token_is_refused_without_memory_for_the_rest)
{
    static const char *const cases[][3] = {
        {"[", "0]", "expected a map of fields, got a list"},
        {"{\"year\":[", "0]}", "year: expected an integer, got a list"},
        {"{\"year\":true,\"more\":[", "0]}", "year: expected an integer, got true"},
        {"{\"sheets\":[7,", "0]}", "sheets[0]: expected a map of fields"},
        {"{\"sheets\":[{\"$ref\":\"$\"},7,", "0]}", "sheets[1]: expected a map of fields"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        ta_codec *codec = open_codec(TA_JSON);
        add(cases[i][0], 1);
        add("{\"a\":[1,2,3,\"four\\n\"]},", 40000);
        add(cases[i][1], 1);
        assert_refused(codec, decode_text(codec, ta_typeof(book), &(book){0}), TA_ETYPE,
                       cases[i][2]);
        assert_in_range(peak, 0, 64 * KIB);
        ta_codec_close(codec);
    }
}

TEST(an_unknown_field_takes_no_memory)
{
    ta_codec *codec = open_limited(100);
    book got;
    add("{\"more\":[", 1);
    add("{\"a\":[1,2,3,\"four\\n\"]},", 40000);
    add("0],\"year\":1999}", 1);
    assert_coded(codec, decode_text(codec, ta_typeof(book), &got));
    assert_int_equal(got.year, 1999);
    assert_in_range(peak, 0, 64 * KIB);
    ta_codec_close(codec);
}

TA_STRUCT(chapter, (ta_list(ta_pointer(chapter)), parts), (page, text));

TEST(a_chain_through_first_members_is_not_made_again_at_each_level)
{
    enum { LINKS = 4000 };
    ta_codec *codec = open_codec(TA_JSON);
    chapter first;
    add("{\"parts\":[", LINKS);
    add("]}", LINKS);
    assert_coded(codec, decode_text(codec, ta_typeof(chapter), &first));
    size_t count = 1;
    for (const chapter *at = &first; at->parts.count > 0; at = at->parts.items[0])
        count++;
    assert_int_equal(count, LINKS);
    assert_in_range(peak, 0, LINKS * sizeof(chapter) * 2);
    ta_codec_close(codec);
}

TEST(a_reference_takes_no_memory_for_a_target)
{
    enum { COPIES = 10000 };
    ta_codec *codec = open_limited(4 * MIB);
    book got;
    add("{\"bookmarks\":[{\"at\":{}}", 1);
    add(",{\"at\":{ \"$ref\":\"$.bookmarks[0].at\"}}", COPIES);
    add("]}", 1);
    assert_coded(codec, decode_text(codec, ta_typeof(book), &got));
    assert_ptr_equal(got.bookmarks.items[COPIES].at, got.bookmarks.items[0].at);
    assert_in_range(peak, 0, 4 * MIB);
    ta_codec_close(codec);
}

TEST(the_spare_room_of_an_outer_list_does_not_starve_an_inner_one)
{
    ta_codec *codec = open_limited(16 * MIB);
    book got;

    /* Just after it has doubled, the outer list's buffer is half of the limit. */
    add("{\"sheets\":[", 1);
    add("{},", 4200);
    add("{\"marks\":[", 1);
    add("1,", 150000);
    add("2]}]}", 1);
    assert_coded(codec, decode_text(codec, ta_typeof(book), &got));
    assert_int_equal(got.sheets.items[4200].marks.count, 150001);
    ta_codec_close(codec);
}

TEST(a_list_stops_growing_at_the_limit)
{
    ta_codec *codec = open_limited(4 * MIB);
    add("{\"sheets\":[", 1);
    add("{},", 100000);
    add("{}]}", 1);
    assert_refused(codec, decode_text(codec, ta_typeof(book), &(book){0}), TA_ELIMIT,
                   "max_decoded_bytes");
    assert_in_range(peak, 0, 6 * MIB);
    ta_codec_close(codec);
}

TEST(malformed_text_is_reported_before_a_wrong_token_and_that_before_a_broken_reference)
{
    ta_codec *codec = open_codec(TA_JSON);
    book got;
    assert_refused(codec, ta_decode(codec, book, text_of("{\"year\":true,\"a\":[1 2]}"), &got),
                   TA_EFORMAT, "expected a comma or ] at line 1, column 21");
    const char *both = "{\"sheets\":{\"$ref\":\"$.nowhere\"},\"year\":true}";
    assert_refused(codec, ta_decode(codec, book, text_of(both), &got), TA_ETYPE,
                   "year: expected an integer");
    ta_codec_close(codec);
}

TA_ARRAY(couple, int, 2);
TA_ARRAY(square, couple, 2);

TEST(a_wrong_length_is_reported_before_a_fault_inside_and_before_the_depth)
{
    ta_codec *codec = open_codec(TA_JSON);
    square got;
    assert_refused(codec, ta_decode(codec, square, text_of("[[1,2],[true,4,5]]"), &got), TA_ETYPE,
                   "[1]: expected a list of 2 items, got 3");
    ta_codec_close(codec);
    codec = ta_codec_open(&(ta_codec_options){.format = TA_JSON, .max_depth = 1});
    assert_refused(codec, ta_decode(codec, square, text_of("[[1],[3,4]]"), &got), TA_ETYPE,
                   "[0]: expected a list of 2 items, got 1");
    assert_refused(codec, ta_decode(codec, square, text_of("[[1,2],[3,4]]"), &got), TA_ELIMIT,
                   "max_depth");
    ta_codec_close(codec);
}

TEST(a_reference_in_an_unknown_field_is_not_followed)
{
    ta_codec *codec = open_codec(TA_JSON);
    book got;
    const char *input = "{\"more\":{\"$ref\":\"$.nowhere\"},\"year\":1999}";
    assert_coded(codec, ta_decode(codec, book, text_of(input), &got));
    assert_int_equal(got.year, 1999);
    ta_codec_close(codec);
}

TEST(a_failed_allocation_gives_an_error_or_the_right_value)
{
    const char *input = "{\"sheets\":[{\"marks\":[1,2],\"te\\u0078t\":\"a\\n\",\"next\":{}}],"
                        "\"bookmarks\":[{\"at\":{\"$ref\":\"$.sheets[0].next\"}}]}";
    for (size_t nth = 1, made = 1; nth <= made; nth++) {
        ta_codec *codec = open_codec(TA_JSON);
        book got;
        size_t before = memory.allocations;
        memory.fail_at = before + nth;
        int status = ta_decode(codec, book, text_of(input), &got);
        memory.fail_at = 0;
        made = size_max(made, memory.allocations - before);
        if (status != TA_OK) {
            assert_int_equal(status, TA_ENOMEM);
            assert_coded(codec, ta_decode(codec, book, text_of(input), &got));
        }
        assert_string_equal(got.sheets.items[0].text.text, "a\n");
        assert_int_equal(got.sheets.items[0].marks.items[1], 2);
        assert_ptr_equal(got.bookmarks.items[0].at, got.sheets.items[0].next);
        ta_codec_close(codec);
    }
}
