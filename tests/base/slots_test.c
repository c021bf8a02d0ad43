#include "base/slots.h"
#include "support.h"

TEST(a_handle_is_never_issued_twice_even_when_generations_run_out)
{
    struct slots slots;
    tai_slots_init(&slots, sizeof(struct free_slot), 0, 0);
    struct slot *slot = slots_take(&slots);
    uint64_t first = slot->handle;
    slot->handle |= HANDLE_GENERATION_MASK;
    uint64_t last = slot->handle;
    slots_release(&slots, slot);

    assert_ptr_not_equal(slots_take(&slots), slot);
    assert_null(slots_find(&slots, first));
    assert_null(slots_find(&slots, last));
    assert_null(slots_find(&slots, 0));
    tai_slots_free(&slots);
}

TEST(another_loops_handle_names_nothing)
{
    struct slots ours;
    struct slots theirs;
    tai_slots_init(&ours, sizeof(struct free_slot), 0, 6);
    tai_slots_init(&theirs, sizeof(struct free_slot), 1, 6);
    struct slot *own = slots_take(&ours);
    struct slot *foreign = slots_take(&theirs);
    assert_ptr_equal(slots_find(&ours, own->handle), own);
    assert_null(slots_find(&ours, foreign->handle));
    assert_null(slots_find_again(&ours, foreign->handle));
    tai_slots_free(&ours);
    tai_slots_free(&theirs);
}
