/*
 * Four billion asks would take minutes, so this sets the counter itself.
 */
#include "rpc/asks.h"
#include "support.h"

static uint32_t add(struct asks *asks, ta_handle future)
{
    struct ask *ask = asks_prepare(asks);
    asks_commit(asks, ask, &(struct future){.slot.handle = future});
    return ask->id;
}

TEST(ids_wrap_and_skip_those_in_flight)
{
    struct asks asks = {0};
    assert_int_equal(add(&asks, 100), 0);
    assert_int_equal(add(&asks, 101), 1);
    asks.next_id = UINT32_MAX - 1;
    assert_int_equal(add(&asks, 102), UINT32_MAX - 1);
    assert_int_equal(add(&asks, 103), UINT32_MAX);
    assert_int_equal(add(&asks, 104), 2);

    assert_int_equal(asks_take(&asks, UINT32_MAX), 103);
    assert_int_equal(asks_take(&asks, UINT32_MAX), 0);
    assert_int_equal(asks_take(&asks, 0), 100);
    assert_int_equal(asks_take(&asks, 2), 104);
    tai_asks_free(&asks);
}
