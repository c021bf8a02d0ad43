/*
 * Owned state: lifetimes, borrowed fields, keys of each kind, references, and misuse.
 */
#include "forum.h"

#include <math.h>

#define assert_json(T, value, text) assert_string_equal(json_of(T, value), text)
#define assert_numbers(list, text) assert_json(ta_list(int64_t), list, text)

static void count_up(ta_ctx *cx, ta_list(int64_t) *list, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        assert_ok(ta_list_append(cx, int64_t, list, i));
}

static void fill(forum_state *self, ta_ctx *cx)
{
    for (int i = 0; i < 100; i++) {
        ta_str name = ta_fmt(cx, "name %d", i);
        assert_ok(ta_list_append(cx, post, &self->posts, (post){.text = name}));
        post *entry = ta_map_ensure(cx, post_map, &self->by_author, name);
        assert_ok(ta_list_append(cx, ta_str, &entry->tags, name));
        assert_ok(ta_set_add(cx, word_set, &self->words, name));
        assert_ok(ta_str_append(cx, &self->title, name));
    }
    assert_ok(ta_assign(cx, post, &self->pinned, self->posts.items[7]));
}

/* Lifetimes. */

static size_t posts_at_stop;

static void read_at_stop(forum_state *self, ta_ctx *cx)
{
    posts_at_stop = self->posts.count;
    assert_string_equal(ta_map_get(cx, post_map, &self->by_author, "name 9")->tags.items[0],
                        "name 9");
    assert_ok(ta_str_append(cx, &self->title, "the end"));
}

static void fill_and_crash(forum_state *self, ta_ctx *cx)
{
    assert_int_equal(self->posts.count, 1);
    fill(self, cx);
    ta_crash(cx, "test.crash", "on purpose");
}

TEST(a_list_is_sent_as_it_is_and_freed_after_on_stop)
{
    ta_ctx *cx = open_runtime(NULL);
    size_t blocks[2];
    script_on_stop = read_at_stop;
    for (size_t round = 0; round < 2; round++) {
        ta_ref(forum) actor = ta_spawn(cx, forum_state, NULL);
        run_in(cx, actor, fill);
        ta_list(post) posts;
        assert_ok(ta_wait(cx, forum_posts(cx, actor), &posts));
        assert_int_equal(posts.count, 100);
        assert_string_equal(posts.items[99].text, "name 99");
        posts_at_stop = 0;
        ta_future(void) stopped = ta_watch(cx, actor);
        ta_stop(cx, actor);
        assert_ok(ta_wait(cx, stopped, NULL));
        assert_int_equal(posts_at_stop, 100);
        blocks[round] = memory.live_blocks;
    }
    assert_in_range(blocks[1], 0, blocks[0] + 5);
    script_on_stop = NULL;
    ta_close(cx);
}

static const post first_posts[] = {{.text = "welcome"}};

TEST(a_restart_frees_all_and_begins_from_the_first_state)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(forum) actor =
        ta_spawn_with(cx, forum_state, &(forum_state){.posts = {first_posts, 1}},
                      &(ta_spawn_options){.restart = TA_RESTART_ONE, .backoff_ms = 1});
    for (int round = 0; round < 3; round++) {
        run_in(cx, actor, fill_and_crash);
        ta_list(post) posts;
        assert_ok(ta_wait(cx, forum_posts(cx, actor), &posts));
        assert_int_equal(posts.count, 1);
        assert_in_range(memory.live_blocks, 0, 90);
    }
    ta_close(cx);
}

static void append_to_the_first(forum_state *self, ta_ctx *cx)
{
    assert_ok(ta_list_append(cx, post, &self->posts, self->posts.items[0]));
    assert_int_equal(self->posts.count, 2);
}

TEST(each_member_of_a_group_on_any_loop_copies_the_first_state)
{
    ta_ctx *cx = open_runtime(&(ta_options){.threads = 2});
    forum_state first = {0};
    assert_ok(ta_list_append(cx, post, &first.posts, first_posts[0]));
    ta_ref(forum) group = ta_spawn_with(cx, forum_state, &first, &(ta_spawn_options){.group = 4});
    for (int i = 0; i < 4; i++)
        run_in(cx, group, append_to_the_first);
    assert_int_equal(first.posts.count, 1);
    ta_close(cx);
}

ACTOR_TEST(removing_frees_at_once_and_a_queue_stays_small)
{
    fill(self, cx);
    assert_ok(ta_clear(cx, post_map, &self->by_author));
    size_t blocks = memory.live_blocks;
    size_t bytes = memory.live_bytes;
    count_up(cx, &self->numbers, 100000);
    assert_ok(ta_list_keep_last(cx, int64_t, &self->numbers, 2));
    assert_numbers(self->numbers, "[99998,99999]");
    size_t allocations = memory.allocations;
    for (int64_t i = 0; i < 10000; i++) {
        assert_ok(ta_list_append(cx, int64_t, &self->numbers, i));
        assert_ok(ta_list_remove(cx, int64_t, &self->numbers, 0));
    }
    assert_int_equal(memory.allocations, allocations);
    assert_in_range(memory.live_bytes, 0, bytes + 1000);
    assert_ok(ta_list_keep_last(cx, int64_t, &self->numbers, 0));
    assert_null(self->numbers.items);

    post *entry = ta_map_ensure(cx, post_map, &self->by_author, "ada");
    assert_int_equal(entry->likes, 1);
    assert_ok(ta_list_append(cx, post, &entry->replies, self->pinned));
    assert_ok(ta_str_append(cx, &ta_list_edit(cx, post, &entry->replies, 0)->text, "!"));
    assert_ok(ta_map_remove(cx, post_map, &self->by_author, "ada"));
    for (int i = 0; i < 100; i++) {
        assert_ok(ta_assign(cx, post, &self->pinned, self->pinned));
        assert_ok(ta_list_append(cx, ta_str, &self->pinned.tags, "tag"));
    }
    assert_ok(ta_assign(cx, post, &self->pinned, first_posts[0]));
    assert_int_equal(memory.live_blocks, blocks);
}

ACTOR_TEST(containers_nest_deeper_than_the_stack_would_allow)
{
    ta_list(post) *level = &self->posts;
    for (int i = 0; i < 30000; i++) {
        assert_ok(ta_list_append(cx, post, level, first_posts[0]));
        level = &ta_list_edit(cx, post, level, 0)->replies;
    }
    assert_ok(ta_clear(cx, ta_list(post), &self->posts));
    assert_in_range(memory.live_blocks, 0, 90);
}

/* Borrowed fields. */

static void change_static_fields(forum_state *self, ta_ctx *cx)
{
    assert_int_equal(*ta_map_get(cx, number_map, &self->totals, 9), 90);
    assert_null(ta_map_get(cx, number_map, &self->totals, 11));
    ++*ta_map_edit(cx, number_map, &self->totals, 2);
    assert_int_equal(self->totals.items[1].value, 21);
    ta_list_edit(cx, post, &self->posts, 0)->likes = 5;
    assert_ok(ta_str_append(cx, &self->title, " title"));
    assert_string_equal(self->title, "static title");
    assert_true(ta_set_has(cx, word_set, &self->words, "twice"));
    assert_fails(cx, ta_set_add(cx, word_set, &self->words, "more"), TA_ETYPE,
                 "key 1 of the set repeats key 0");
}

TEST(static_fields_are_copied_at_their_first_change)
{
    static const number_map_entry totals[] = {{1, 10}, {2, 20}, {3, 30}, {4, 40}, {5, 50},
                                              {6, 60}, {7, 70}, {8, 80}, {9, 90}};
    static const ta_str words[] = {"twice", "twice"};
    forum_state first = {
        .posts = {first_posts, 1}, .totals = {totals, 9}, .words = {words, 2}, .title = "static"};
    run_in_new_actor(&first, change_static_fields);
}

ACTOR_TEST(a_value_may_point_into_its_own_container)
{
    assert_ok(ta_list_append(cx, post, &self->posts, first_posts[0]));
    for (int i = 0; i < 6; i++)
        assert_ok(ta_list_append(cx, post, &self->posts, (post){.replies = self->posts}));
    assert_string_equal(self->posts.items[6].replies.items[5].replies.items[0].text, "welcome");
    assert_ok(ta_assign(cx, ta_list(post), &self->posts, self->posts.items[2].replies));
    assert_int_equal(self->posts.count, 2);

    assert_ok(ta_assign(cx, ta_str, &self->title, "ab"));
    for (int i = 0; i < 2; i++)
        assert_ok(ta_str_append(cx, &self->title, self->title));
    assert_ok(ta_assign(cx, ta_str, &self->title, self->title + 1));
    assert_string_equal(self->title, "bababab");
}

ACTOR_TEST(fields_can_be_swapped_and_moved_to_a_local)
{
    count_up(cx, &self->numbers, 2);
    count_up(cx, &self->more_numbers, 1);
    size_t blocks = memory.live_blocks;
    ta_list(int64_t) batch = self->numbers;
    self->numbers = self->more_numbers;
    self->more_numbers = batch;
    count_up(cx, &self->numbers, 1);
    count_up(cx, &self->more_numbers, 1);
    assert_int_equal(memory.live_blocks, blocks);

    batch = self->more_numbers;
    self->more_numbers = (ta_list(int64_t)){0};
    assert_ok(ta_clear(cx, ta_list(int64_t), &batch));
    assert_int_equal(memory.live_blocks, blocks - 2);
    assert_numbers(self->numbers, "[0,0]");
}

/* Misuse. */

ACTOR_TEST(an_index_out_of_range_is_refused)
{
    assert_fails(cx, ta_list_remove(cx, int64_t, &self->numbers, 0), TA_EINVAL, "out of range");
    count_up(cx, &self->numbers, 2);
    assert_fails(cx, ta_list_insert(cx, int64_t, &self->numbers, 3, 0), TA_EINVAL,
                 "index 3 is out of range for a list of 2 items of int64");
    assert_fails(cx, ta_list_swap_remove(cx, int64_t, &self->numbers, SIZE_MAX), TA_EINVAL,
                 "out of range");
    assert_null(ta_list_edit(cx, int64_t, &self->numbers, 2));
    assert_numbers(self->numbers, "[0,1]");
}

static void refuse_copies(ta_ctx *cx, ta_list(int64_t) *list)
{
    count_up(cx, list, 2);
    ta_list(int64_t) copy = *list;
    count_up(cx, list, 1);
    assert_fails(cx, ta_list_append(cx, int64_t, &copy, 9), TA_EINVAL, "stale copy");
    ta_list(int64_t) cleared = copy;
    assert_ok(ta_clear(cx, ta_list(int64_t), &cleared));
    assert_ok(ta_list_remove(cx, int64_t, list, 0));
    assert_fails(cx, ta_list_remove(cx, int64_t, &copy, 0), TA_EINVAL, "stale copy");
    count_up(cx, list, 1000);
    assert_fails(cx, ta_list_append(cx, int64_t, &copy, 9), TA_EINVAL, "may be stale");
    assert_fails(cx, ta_remove_if(cx, ta_list(int64_t), &copy, each, *each > 0), TA_EINVAL,
                 "may be stale");
    list->count--;
    assert_fails(cx, ta_list_append(cx, int64_t, list, 9), TA_EINVAL, "set by hand");
    assert_ok(ta_clear(cx, ta_list(int64_t), list));
}

ACTOR_TEST(a_copy_of_a_list_is_refused)
{
    ta_list(int64_t) local = {0};
    refuse_copies(cx, &local);
    refuse_copies(cx, &self->numbers);
    count_up(cx, &self->numbers, 2);
    local = self->numbers;
    assert_fails(cx, ta_list_append(cx, int64_t, &local, 9), TA_EINVAL, "does not own its items");

    self->more_numbers = self->numbers;
    count_up(cx, &self->more_numbers, 1);
    assert_numbers(self->numbers, "[0,1]");
    assert_numbers(self->more_numbers, "[0,1,0]");
}

ACTOR_TEST(wrong_types_keys_and_pointers_are_refused)
{
    fill(self, cx);
    count_up(cx, &self->numbers, 2);
    assert_fails(cx, ta_list_append(cx, double, (ta_list(double) *)&self->numbers, 1), TA_EINVAL,
                 "another type");
    assert_fails(cx, ta_set_add(cx, ta_list(int64_t), &self->numbers, 1), TA_EINVAL, "TA_SET");
    assert_fails(cx, ta_str_append(cx, (ta_str *)&self->words.items[3], "x"), TA_EINVAL,
                 "a key cannot be changed");
    assert_fails(cx, ta_str_append(cx, NULL, "x"), TA_EINVAL, "NULL");
    post *last = ta_list_edit(cx, post, &self->posts, 99);
    assert_ok(ta_list_remove(cx, post, &self->posts, 99));
    assert_fails(cx, ta_assign(cx, ta_str, &last->text, "x"), TA_EINVAL, "pointer is stale");
    post local = {0};
    assert_fails(cx, ta_assign(cx, post, &local, self->pinned), TA_EINVAL, "use ta_keep");
    assert_fails(cx,
                 ta_remove_if(cx, ta_list(int64_t), &self->numbers, each,
                              ta_list_append(cx, int64_t, &self->numbers, 1) == TA_OK),
                 TA_EINVAL, "has changed the container");
}

static forum_state *exposed;
static ta_list(int64_t) of_the_loop;

static void expose(forum_state *self, ta_ctx *cx)
{
    fill(self, cx);
    exposed = self;
}

static void intrude(forum_state *self, ta_ctx *cx)
{
    (void)self;
    const char *why = "another actor, a forum_state";
    ta_list(post) copy = exposed->posts;
    assert_fails(cx, ta_list_remove(cx, post, &copy, 0), TA_EINVAL, why);
    assert_fails(cx, ta_list_remove(cx, post, &exposed->posts, 0), TA_EINVAL, why);
    assert_fails(cx, ta_list_append(cx, int64_t, &exposed->numbers, 0), TA_EINVAL, why);
    assert_fails(cx, ta_clear(cx, post_map, &exposed->by_author), TA_EINVAL, why);
    assert_fails(cx, ta_assign(cx, ta_str, (ta_str *)&copy.items[0].text, ""), TA_EINVAL, why);
    assert_true(ta_set_has(cx, word_set, &exposed->words, "name 50"));
}

static void intrude_on_the_loop(forum_state *self, ta_ctx *cx)
{
    (void)self;
    assert_fails(cx, ta_list_append(cx, int64_t, &of_the_loop, 0), TA_EINVAL, "outside any actor");
    assert_fails(cx, ta_clear(cx, ta_list(int64_t), &of_the_loop), TA_EINVAL, "outside any actor");
}

TEST(only_the_owner_may_change_a_container)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(forum) owner = ta_spawn(cx, forum_state, NULL);
    run_in(cx, owner, expose);
    run_in(cx, ta_spawn(cx, forum_state, NULL), intrude);
    intrude(NULL, cx);
    count_up(cx, &of_the_loop, 3);
    run_in(cx, owner, intrude_on_the_loop);
    assert_numbers(of_the_loop, "[0,1,2]");
    ta_close(cx);
}

/* References. */

static ta_ref(void) guest;

static void keep_guest(forum_state *self, ta_ctx *cx)
{
    guest = self->guest;
    party all = {guest, ta_list_of(ta_ref(void), guest, guest)};
    assert_ok(ta_list_append(cx, party, &self->parties, all));
    assert_ok(ta_list_append(cx, party, &self->parties, all));
}

static void drop_one_by_one(forum_state *self, ta_ctx *cx)
{
    assert_ok(ta_list_remove(cx, party, &self->parties, 0));
    party *only = ta_list_edit(cx, party, &self->parties, 0);
    for (int i = 0; i < 2; i++)
        assert_ok(ta_assign(cx, ta_ref(void), &only->host, guest));
    assert_ok(ta_clear(cx, ta_ref(void), &only->host));
    assert_ok(ta_list_remove(cx, ta_ref(void), &only->guests, 0));
}

static void drop_the_last(forum_state *self, ta_ctx *cx)
{
    party *only = ta_list_edit(cx, party, &self->parties, 0);
    assert_ok(ta_list_remove(cx, ta_ref(void), &only->guests, 0));
}

static void do_nothing(forum_state *self, ta_ctx *cx)
{
    (void)self, (void)cx;
}

/* A round trip first lets the borrowed reference go. */
static bool is_guest_held(ta_ctx *cx, ta_ref(forum) remote)
{
    for (int i = 0; i < 2; i++)
        run_in(cx, remote, do_nothing);
    return ta_retain(cx, guest) == TA_OK && ta_release(cx, guest) == TA_OK;
}

TEST(a_peers_reference_is_held_as_long_as_any_field_has_it)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(forum) local = ta_spawn(cx, forum_state, NULL);
    ta_ref(forum) remote = forum_connect(cx, listen_at(cx, "tcp://127.0.0.1:0", local, NULL));
    ta_ref(void) visitor = ta_cast(void, ta_spawn(cx, forum_state, NULL));
    script = keep_guest;
    assert_ok(ta_wait(cx, forum_meet(cx, remote, visitor), NULL));
    assert_true(is_guest_held(cx, remote));
    run_in(cx, remote, drop_one_by_one);
    assert_true(is_guest_held(cx, remote));
    run_in(cx, remote, drop_the_last);
    assert_false(is_guest_held(cx, remote));
    ta_close(cx);
}

/* Keys. */

TA_ENUM(suit, clubs, hearts);
TA_CHARS(code, 8);
TA_STRUCT(ring, (int8_t, small), (int64_t, large), (ta_pointer(ring), next));
TA_VARIANT(either, (post, text), (ta_pointer(ring), loop));
TA_ARRAY(couple, ta_str, 2);
typedef struct {
    int value;
    int ignored;
} boxed;

static const char *pack_boxed(ta_space *space, const boxed *value, int *packed)
{
    (void)space;
    *packed = value->value;
    return NULL;
}

static const char *unpack_boxed(ta_space *space, int packed, boxed *value)
{
    (void)space;
    value->value = packed;
    return NULL;
}

TA_CUSTOM(boxed, int, pack_boxed, unpack_boxed);

TA_SET(bool_set, bool);
TA_SET(short_set, int16_t);
TA_SET(suit_set, suit);
TA_SET(float_set, float);
TA_SET(double_set, double);
TA_SET(time_set, ta_time);
TA_SET(bytes_set, ta_bytes);
TA_SET(code_set, code);
TA_SET(optional_set, ta_optional(int));
TA_SET(list_set, ta_list(ta_str));
TA_SET(couple_set, couple);
TA_SET(ring_set, ta_pointer(ring));
TA_SET(either_set, either);
TA_SET(object_set, ta_object);
TA_SET(boxed_set, boxed);
TA_SET(value_set, ta_value);

/* The first two are the same key, and the third is another. */
static void check_keys(ta_ctx *cx, const ta_type *type, const char *keys)
{
    ta_list(int) set = {0};
    size_t size = type->item->size;
    assert_ok(ta_raw_set_add(cx, type, &set, keys));
    assert_true(ta_raw_set_has(cx, type, &set, keys + size));
    assert_false(ta_raw_set_has(cx, type, &set, keys + 2 * size));
    assert_ok(ta_raw_set_add(cx, type, &set, keys + size));
    assert_ok(ta_raw_set_add(cx, type, &set, keys + 2 * size));
    assert_int_equal(set.count, 2);
    ta_list(int) borrowed = {(const void *)keys, 1};
    assert_true(ta_raw_set_has(cx, type, &borrowed, keys + size));
    assert_false(ta_raw_set_has(cx, type, &borrowed, keys + 2 * size));
    assert_ok(ta_raw_remove_key(cx, type, &set, keys + size, false));
    assert_ok(ta_raw_remove_key(cx, type, &set, keys + 2 * size, false));
    assert_int_equal(set.count, 0);
}

#define CHECK_KEYS(S, T, ...) check_keys(cx, ta_typeof(S), (const char *)(T[3]){__VA_ARGS__})

ACTOR_TEST(a_key_may_be_of_any_type)
{
    ring rings[] = {{1, 2, &rings[0]}, {1, 2, &rings[1]}, {1, 2, NULL}};
    memset((char *)&rings[1] + 1, 0xff, 3);
    ta_pair pairs[] = {
        {ta_string("a"), ta_int(1)}, {ta_string("a"), ta_uint(1)}, {ta_string("a"), ta_float(1)}};
    CHECK_KEYS(bool_set, bool, true, true, false);
    CHECK_KEYS(short_set, int16_t, -1, -1, 255);
    CHECK_KEYS(suit_set, suit, suit_hearts, suit_hearts, suit_clubs);
    CHECK_KEYS(float_set, float, NAN, -NAN, 1);
    CHECK_KEYS(double_set, double, 0.0, 0.0, -0.0);
    CHECK_KEYS(word_set, ta_str, NULL, "", " ");
    CHECK_KEYS(time_set, ta_time, {1, 2}, {1, 2}, {1, 3});
    CHECK_KEYS(bytes_set, ta_bytes, {"a\0b", 3}, {"a\0bc", 3}, {"a\0c", 3});
    CHECK_KEYS(code_set, code, {"a\0b"}, {"a\0c"}, {"ab"});
    CHECK_KEYS(optional_set, ta_optional(int), {1, false}, {2, false}, {1, true});
    CHECK_KEYS(list_set, ta_list(ta_str), ta_list_of(ta_str, "a", "bc"),
               ta_list_of(ta_str, "a", "bc"), ta_list_of(ta_str, "ab", "c"));
    CHECK_KEYS(couple_set, couple, {{"a", "b"}}, {{"a", "b"}}, {{"b", "a"}});
    CHECK_KEYS(ring_set, ta_pointer(ring), &rings[0], &rings[1], &rings[2]);
    CHECK_KEYS(either_set, either, ta_case(either, loop, &rings[0]),
               ta_case(either, loop, &rings[1]), ta_case(either, text, first_posts[0]));
    CHECK_KEYS(object_set, ta_object, ta_object_of(ring, &rings[0]), ta_object_of(ring, &rings[1]),
               {0});
    CHECK_KEYS(boxed_set, boxed, {1, 2}, {1, 3}, {2, 2});
    CHECK_KEYS(value_set, ta_value, ta_dict(&pairs[0], 1), ta_dict(&pairs[1], 1),
               ta_dict(&pairs[2], 1));
}
