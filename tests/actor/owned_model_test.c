/*
 * Owned state against a model of plain arrays, under seeded operations. The same operations run
 * again with each allocation failing in turn, and a failure must leave the contents unchanged.
 */
#include "forum.h"

enum { MOST = 200, MOST_TAGS = 6, KEYS = 150 };

/* A post whose text is a number, followed by some dots. Its key in a map is a number too. */
struct model_post {
    int key;
    int text;
    int dots;
    int64_t likes;
    int tags[MOST_TAGS];
    size_t tag_count;
};

struct model {
    struct model_post posts[MOST];
    size_t count;
};

static struct model list_model, map_model;
static uint64_t seed;
static bool is_failing;
static size_t failures;

static size_t below(size_t limit)
{
    return (size_t)(next_random(&seed) % limit);
}

struct text {
    char bytes[64];
};

static struct text text_for(int number, int dots)
{
    struct text text;
    snprintf(text.bytes, sizeof text.bytes, "%d%.*s", number, dots, "....................");
    return text;
}

static void model_insert(struct model *model, size_t index, struct model_post added)
{
    memmove(&model->posts[index + 1], &model->posts[index],
            (model->count++ - index) * sizeof added);
    model->posts[index] = added;
}

static void model_remove(struct model *model, size_t index, bool keeps_order)
{
    struct model_post *gap = &model->posts[index];
    model->count--;
    if (keeps_order)
        memmove(gap, gap + 1, (model->count - index) * sizeof *gap);
    else
        *gap = model->posts[model->count];
}

static void model_remove_liked(struct model *model, int64_t likes)
{
    for (size_t i = model->count; i-- > 0;)
        if (model->posts[i].likes == likes)
            model_remove(model, i, true);
}

static size_t model_find(int key)
{
    size_t index = 0;
    while (index < map_model.count && map_model.posts[index].key != key)
        index++;
    return index;
}

static void check_post(const post *real, const struct model_post *model)
{
    assert_string_equal(real->text, text_for(model->text, model->dots).bytes);
    assert_int_equal(real->likes, model->likes);
    assert_int_equal(real->tags.count, model->tag_count);
    for (size_t i = 0; i < model->tag_count; i++)
        assert_string_equal(real->tags.items[i], text_for(model->tags[i], 0).bytes);
}

static void check(const forum_state *self, ta_ctx *cx)
{
    assert_int_equal(self->posts.count, list_model.count);
    for (size_t i = 0; i < list_model.count; i++)
        check_post(&self->posts.items[i], &list_model.posts[i]);
    assert_int_equal(self->by_author.count, map_model.count);
    for (size_t i = 0; i < map_model.count; i++) {
        const post *value =
            ta_map_get(cx, post_map, &self->by_author, text_for(map_model.posts[i].key, 0).bytes);
        assert_ptr_equal(value, &self->by_author.items[i].value);
        check_post(value, &map_model.posts[i]);
    }
}

/* Whether the operation took place. */
static bool did(int status)
{
    assert_true(status == TA_OK || (is_failing && status == TA_ENOMEM));
    failures += status != TA_OK;
    return status == TA_OK;
}

/* A new post, and the memory that it points to until the next. */
static post invent(struct model_post *model)
{
    static struct text text, tag;
    static const ta_str tags[] = {tag.bytes};
    *model = (struct model_post){
        .key = model->key, .text = (int)below(1000), .likes = (int64_t)below(20), .tags = {7}};
    model->tag_count = below(2);
    text = text_for(model->text, 0);
    tag = text_for(7, 0);
    return (post){text.bytes, model->likes, {tags, model->tag_count}, {0}};
}

static void edit(ta_ctx *cx, post *real, struct model_post *model)
{
    int number = (int)below(1000);
    struct model_post other = *model;
    if (!real) {
        assert_false(did(ta_last_error(cx)->code));
        return;
    }
    size_t choice = below(7);
    if (choice == 0) {
        real->likes = model->likes = number % 20;
    } else if (choice == 1 && did(ta_assign(cx, ta_str, &real->text, text_for(number, 0).bytes))) {
        model->text = number;
        model->dots = 0;
    } else if (choice == 2 && model->dots < 20 && did(ta_str_append(cx, &real->text, "."))) {
        model->dots++;
    } else if (choice == 3 && did(ta_assign(cx, post, real, invent(&other)))) {
        *model = other;
    } else if (choice == 4 && model->tag_count > 0 &&
               did(ta_list_remove(cx, ta_str, &real->tags, 0))) {
        memmove(model->tags, model->tags + 1, --model->tag_count * sizeof(int));
    } else if (choice > 4 && model->tag_count < MOST_TAGS &&
               did(ta_list_append(cx, ta_str, &real->tags, text_for(number, 0).bytes))) {
        model->tags[model->tag_count++] = number;
    }
}

static int by_likes(const void *left, const void *right)
{
    return (int)(((const post *)left)->likes - ((const post *)right)->likes);
}

static void model_sort(void)
{
    for (size_t i = 1; i < list_model.count; i++) {
        struct model_post next = list_model.posts[i];
        size_t to = i;
        while (to > 0 && list_model.posts[to - 1].likes > next.likes)
            to--;
        model_remove(&list_model, i, true);
        model_insert(&list_model, to, next);
    }
}

static void change_list(forum_state *self, ta_ctx *cx, bool grows)
{
    ta_list(post) *list = &self->posts;
    size_t count = list_model.count;
    struct model_post added = {0};
    size_t choice = below(20);
    size_t index = count == 0 || below(3) == 0 ? 0 : below(count);
    int64_t likes = (int64_t)below(20);
    if (count == 0 || (count < MOST && choice < (grows ? 9U : 1U))) {
        if (choice % 2 && did(ta_list_append(cx, post, list, invent(&added))))
            model_insert(&list_model, count, added);
        if (choice % 2 == 0 && did(ta_list_insert(cx, post, list, index, invent(&added))))
            model_insert(&list_model, index, added);
    } else if (choice < 11) {
        if (did(choice % 2 ? ta_list_remove(cx, post, list, index)
                           : ta_list_swap_remove(cx, post, list, index)))
            model_remove(&list_model, index, choice % 2);
    } else if (choice < 19) {
        edit(cx, ta_list_edit(cx, post, list, index), &list_model.posts[index]);
    } else if (likes % 4 == 0 && did(ta_list_sort(cx, post, list, by_likes))) {
        model_sort();
    } else if (likes % 4 == 1 && did(ta_list_keep_last(cx, post, list, count - 1))) {
        model_remove(&list_model, 0, true);
    } else if (likes % 4 == 2) {
        did(ta_assign(cx, ta_list(post), list, *list));
    } else if (did(ta_remove_if(cx, ta_list(post), list, each, each->likes == likes))) {
        model_remove_liked(&list_model, likes);
    }
}

static void change_map(forum_state *self, ta_ctx *cx, bool grows)
{
    post_map *map = &self->by_author;
    size_t count = map_model.count;
    struct model_post added = {.key = count > 0 && below(2) ? map_model.posts[below(count)].key
                                                            : (int)below(KEYS)};
    struct text key = text_for(added.key, 0);
    size_t index = model_find(added.key);
    size_t choice = below(20);
    int64_t likes = (int64_t)below(20);
    if (choice < (grows ? 9U : 1U)) {
        if (!did(ta_map_put(cx, post_map, map, key.bytes, invent(&added))))
            return;
        map_model.posts[index] = added;
        map_model.count += index == count;
    } else if (choice < 11) {
        if (did(choice % 2 ? ta_map_remove_ordered(cx, post_map, map, key.bytes)
                           : ta_map_remove(cx, post_map, map, key.bytes)) &&
            index < count)
            model_remove(&map_model, index, choice % 2 || index == 0);
    } else if (choice < 19 && index == count) {
        assert_null(ta_map_get(cx, post_map, map, key.bytes));
        assert_null(ta_map_edit(cx, post_map, map, key.bytes));
    } else if (choice < 19) {
        edit(cx,
             choice % 2 ? ta_map_edit(cx, post_map, map, key.bytes)
                        : ta_map_ensure(cx, post_map, map, key.bytes),
             &map_model.posts[index]);
    } else if (likes % 2) {
        did(ta_assign(cx, post_map, map, *map));
    } else if (did(ta_remove_if(cx, post_map, map, each, each->value.likes == likes))) {
        model_remove_liked(&map_model, likes);
    }
}

/* The containers grow for the first half of each period, and shrink for the second. */
static void run_operations(forum_state *self, ta_ctx *cx, size_t count, size_t period)
{
    for (size_t i = 0; i < count; i++) {
        size_t failed_before = failures;
        (below(2) ? change_list : change_map)(self, cx, i % period < period / 2);
        if (i % 16 == 0 || failures > failed_before)
            check(self, cx);
    }
    check(self, cx);
}

static void run_long(forum_state *self, ta_ctx *cx)
{
    run_operations(self, cx, 4000, (size_t)50 << below(7));
}

TEST(lists_and_maps_agree_with_the_model)
{
    is_failing = false;
    for (uint64_t number = 1; number <= 20; number++) {
        seed = number;
        list_model.count = map_model.count = 0;
        run_in_new_actor(NULL, run_long);
    }
}

/* Numbers have a hash of their own, and entries that need no deep copy. */
ACTOR_TEST(a_map_of_numbers_agrees_with_an_array)
{
    enum { RANGE = 3000 };
    static int64_t values[RANGE]; /* 0 if absent */
    seed = 1;
    for (int64_t i = 1; i <= 120000; i++) {
        size_t at = below(RANGE);
        int64_t key = (int64_t)at - RANGE / 2;
        const int64_t *found = ta_map_get(cx, number_map, &self->totals, key);
        assert_int_equal(found ? *found : 0, values[at]);
        values[at] = below(50) < (i / 20000 % 2 ? 1U : 40U) ? i : 0;
        if (values[at])
            assert_ok(ta_map_put(cx, number_map, &self->totals, key, i));
        else if (i % 16)
            assert_ok(ta_map_remove(cx, number_map, &self->totals, key));
        else
            assert_ok(ta_map_remove_ordered(cx, number_map, &self->totals, key));
    }
}

static size_t failing_allocation;
static bool has_failed;

/* The state begins with borrowed items, so that their copying fails too. */
static void run_starved(forum_state *self, ta_ctx *cx)
{
    static const post posts[] = {{.text = "0"}, {.text = "0"}};
    static const post_map_entry entries[] = {{"0", {.text = "0"}}};
    self->posts = (ta_list(post)){posts, 2};
    self->by_author = (post_map){entries, 1};
    list_model = (struct model){.count = 2};
    map_model = (struct model){.count = 1};
    assert_ok(ta_clear(cx, ta_str, &self->title));
    memory.fail_at = memory.allocations + failing_allocation;
    while (!did(ta_map_edit(cx, post_map, &self->by_author, "0") ? TA_OK : TA_ENOMEM))
        check(self, cx);
    run_operations(self, cx, 260, 260);
    has_failed = memory.allocations >= memory.fail_at;
    memory.fail_at = 0;
}

TEST(each_allocation_can_fail)
{
    is_failing = true;
    failures = 0;
    failing_allocation = 0;
    do {
        seed = 3;
        failing_allocation++;
        run_in_new_actor(NULL, run_starved);
        assert_true(all_is_freed());
    } while (has_failed);
    assert_in_range(failures, 100, failing_allocation);
}

TA_SET(post_set, post);

/* A struct for a key takes memory even for a search. */
ACTOR_TEST(each_allocation_for_a_compound_key_can_fail)
{
    static char text[5000];
    memset(text, 'x', sizeof text - 1);
    post_set set = {0};
    assert_ok(ta_set_add(cx, post_set, &set, (post){.text = text}));
    for (size_t fails = 1; fails < 12; fails++) {
        size_t count = set.count;
        memory.fail_at = memory.allocations + fails;
        int again = ta_set_add(cx, post_set, &set, (post){.text = text});
        int added = ta_set_add(cx, post_set, &set, (post){.text = text, .likes = (int64_t)fails});
        memory.fail_at = 0;
        assert_true(again == TA_OK || again == TA_ENOMEM);
        assert_true(added == TA_OK || added == TA_ENOMEM);
        assert_int_equal(set.count, count + (added == TA_OK));
    }
    assert_in_range(set.count, 2, 11);
}
