/*
 * Graphs and the class filter in calls: locally, and in each dialect and encoding.
 */
#include "support.h"
#include "zoo.h"

static const char *const routes[] = {
    "inproc://zoo?dialect=native",
    "inproc://zoo?dialect=plain",
    "inproc://zoo?dialect=native&encoding=json",
    "inproc://zoo?dialect=plain&encoding=json",
    NULL,
};

/* `route` is NULL for the actor itself. `listened` has more options for the listener. */
static ta_ref(zoo) reach(ta_ctx *cx, const char *route, const char *listened, ta_filter theirs,
                         ta_filter ours)
{
    ta_ref(zoo) actor = open_zoo(cx);
    if (!route)
        return actor;
    assert_ok(ta_listen_with(cx, ta_fmt(cx, "inproc://zoo?%s", listened), actor,
                             &(ta_listen_options){.filter = theirs}));
    return ta_connect_with(cx, zoo, route, &(ta_connect_options){.filter = ours});
}

#define NO_FILTER ((ta_filter){0})

#define assert_answered(cx, status)                     \
    do {                                                \
        if ((status) != TA_OK)                          \
            fail_msg("%s", ta_last_error(cx)->message); \
    } while (0)

/* The first round is sent before there is a channel, and later ones may take the express lane. */
TEST(identity_spans_the_arguments_and_the_result)
{
    for (size_t i = 0; i < COUNT(routes); i++) {
        ta_ctx *cx = open_runtime(NULL);
        ta_ref(zoo) zoo = reach(cx, routes[i], "", NO_FILTER, NO_FILTER);
        for (int round = 0; round < 3; round++) {
            park sent = full_park();
            park got;
            assert_answered(cx, ta_wait(cx, zoo_visit(cx, zoo, sent), &got));
            assert_true(ta_equal(park, &got, &sent));
            assert_ptr_not_equal(got.guest.value, sent.guest.value);

            node twins[2] = {0};
            bool are_one;
            assert_answered(cx, ta_wait(cx, zoo_are_one(cx, zoo, twins, twins), &are_one));
            assert_true(are_one);
            assert_ok(ta_wait(cx, zoo_are_one(cx, zoo, twins, twins + 1), &are_one));
            assert_false(are_one);

            ta_value result;
            ta_value arguments[] = {ta_dict(&(ta_pair){ta_string("id"), ta_int(1)}, 1), ta_nil()};
            arguments[1] = arguments[0];
            assert_answered(
                cx,
                ta_wait(cx, ta_ask_by_name(cx, zoo, "are_one", ta_array(arguments, 2)), &result));
            assert_true(result.as.boolean);
        }
        ta_close(cx);
    }
}

TEST(tracking_is_turned_off_for_one_call)
{
    for (size_t i = 0; i < COUNT(routes); i++) {
        ta_ctx *cx = open_runtime(NULL);
        ta_ref(zoo) zoo = reach(cx, routes[i], "", NO_FILTER, NO_FILTER);
        for (int round = 0; round < 2; round++) {
            node lone = {0};
            node *got;
            bool are_one;
            assert_ok(ta_wait(cx, zoo_are_one(ta_expanding(cx), zoo, &lone, &lone), &are_one));
            assert_false(are_one);
            lone.next = &lone;
            assert_fails(cx, ta_wait(cx, zoo_follow(ta_expanding(cx), zoo, &lone), &got), TA_ETYPE,
                         "argument 1 (start): next: this leads back");
            assert_ok(ta_wait(cx, zoo_follow(cx, zoo, &lone), &got));
            assert_ptr_equal(got->next, got);
        }
        ta_close(cx);
    }
}

TEST(tracking_is_turned_off_for_a_listener)
{
    for (size_t i = 0; routes[i]; i++) {
        ta_ctx *cx = open_runtime(NULL);
        ta_ref(zoo) zoo = reach(cx, routes[i], "refs=expand", NO_FILTER, NO_FILTER);
        node leaf = {0};
        node top = {1, &leaf, ta_list_of(ta_pointer(node), &leaf)};
        node *got;
        assert_ok(ta_wait(cx, zoo_follow(cx, zoo, &top), &got));
        assert_ptr_not_equal(got->next, got->links.items[0]);
        leaf.next = &top;
        assert_fails(cx, ta_wait(cx, zoo_follow(cx, zoo, &top), &got), TA_ETYPE,
                     "zoo.follow: result: next.next: this leads back");
        ta_close(cx);
    }
}

TA_STRUCT(stranger, (int32_t, size), TA_NAME("far.Stranger"));

TEST(each_side_has_its_own_filter)
{
    for (size_t i = 0; routes[i]; i++) {
        ta_ctx *cx = open_runtime(NULL);
        ta_ref(zoo) zoo = reach(cx, routes[i], "", (ta_filter){.deny = "zoo.pets.Cat"},
                                (ta_filter){.deny = "zoo.wild.**"});
        for (int round = 0; round < 3; round++) {
            ta_object got;
            assert_answered(
                cx,
                ta_wait(cx, zoo_admit(cx, zoo, ta_object_of(dog, (&(dog){"Rex", NULL}))), &got));
            assert_string_equal(ta_as(dog, got)->name, "Rex");
            assert_fails(
                cx, ta_wait(cx, zoo_admit(cx, zoo, ta_object_of(stranger, &(stranger){1})), &got),
                TA_EDENIED, "argument 1 (guest): the type \"far.Stranger\"");
            assert_fails(cx, ta_wait(cx, zoo_admit(cx, zoo, ta_object_of(lion, &(lion){1})), &got),
                         TA_EDENIED, "result: the type \"zoo.wild.big.Lion\"");
            ta_future(ta_str) calls[] = {zoo_call(cx, zoo, (cat){"Tom"}),
                                         zoo_call(cx, zoo, (cat){"Tom"})};
            for (size_t k = 0; k < COUNT(calls); k++)
                assert_fails(cx, ta_wait(cx, calls[k], NULL), TA_EDENIED, "deny zoo.pets.Cat");
        }
        ta_close(cx);
    }
}

TEST(a_bad_rule_or_disagreeing_urls_fail_at_once)
{
    ta_ctx *cx = open_runtime(NULL);
    assert_fails(cx,
                 ta_listen_with(cx, "inproc://zoo", open_zoo(cx),
                                &(ta_listen_options){.filter.allow = "a.*.b"}),
                 TA_EINVAL, "bad filter rule \"a.*.b\"");
    ta_ref(zoo) zoo =
        ta_connect_with(cx, zoo, "inproc://zoo", &(ta_connect_options){.filter.deny = "a."});
    assert_fails(cx, ta_wait(cx, ta_ready(cx, zoo), NULL), TA_EINVAL, "bad filter rule");
    zoo = zoo_connect(cx, "inproc://a,inproc://b?encoding=json");
    assert_fails(cx, ta_wait(cx, ta_ready(cx, zoo), NULL), TA_EINVAL, "differs from the first");
    ta_close(cx);
}

TEST(a_pointer_is_a_level_of_nesting_for_a_peer_alone)
{
    static node chain[3000];
    for (size_t i = 1; i < COUNT(chain); i++)
        chain[i - 1].next = &chain[i];
    for (size_t i = 0; i < COUNT(routes); i++) {
        ta_ctx *cx = open_runtime(NULL);
        ta_ref(zoo) zoo = reach(cx, routes[i], "", NO_FILTER, NO_FILTER);
        assert_answered(cx, ta_wait(cx, zoo_follow(cx, zoo, chain + 2000), NULL));
        assert_int_equal(ta_wait(cx, zoo_follow(cx, zoo, chain), NULL),
                         routes[i] ? TA_ELIMIT : TA_OK);
        ta_close(cx);
    }
}
