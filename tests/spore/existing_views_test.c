#include "legacy.h"
#include "spore/bed.h"

TA_RECORDS(only, struct packet, struct packet)
{
    return *at == 0 ? self : NULL;
}

static const char *on_packet(struct packet packet, const char *source)
{
    ta_sink(ta_value) out;
    ta_stream(ta_value) results = ta_stream_open(cx, ta_value, &out);
    ta_spore_run(&packet, cx, out, LUA(source), NULL, only);
    return outcome(results);
}

TEST(counted_pointers_and_small_enums_are_read_in_place)
{
    OPEN(0);
    struct packet packet = {
        (uint8_t *)"abc", TINY_HIGH, 255, 2, TILT_LEFT, 2, (struct point[]){{1, 2}, {3, 4}}};
    assert_gives(on_packet(packet, "local r = ... emit({r.data, r.tiny, r.tilt, #r.corners, "
                                   "r.corners[2].y, r.corners[3] == nil, r.len == nil})"),
                 "[\"ab\",\"TINY_HIGH\",\"TILT_LEFT\",2,4,true,true]");
    assert_gives(on_packet(packet, "emit((...).corners)"), "[{\"x\":1,\"y\":2},{\"x\":3,\"y\":4}]");
    assert_contains(on_packet(packet, "emit(...)"), "\"corners\":[{\"x\":1,\"y\":2},{\"x\":3,");
    packet.corner_count = -1;
    assert_contains(on_packet(packet, "emit(#(...).corners)"),
                    "its count corner_count is negative: -1");
    ta_close(cx);
}
