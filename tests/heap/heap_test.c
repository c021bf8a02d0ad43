/*
 * ta_alloc steps aside under a sanitizer, so this calls the heap itself, for the sanitizers to
 * check the heap's own code. test_heap.py tests its behaviour.
 */
#include "heap/heap.h"
#include "heap/sizes.h"
#include "support.h"

#include <pthread.h>
#include <stdatomic.h>

TEST(every_size_gets_the_smallest_class_that_holds_it)
{
    assert_int_equal(size_of_class(CLASSES - 1), LARGEST_SMALL);
    for (size_t size = 0; size <= LARGEST_SMALL; size++) {
        unsigned found = class_of_size(size);
        assert_true(size_of_class(found) >= size && size_of_class(found) % MIN_ALIGNMENT == 0);
        assert_true(found == 0 || size_of_class(found - 1) < size);
    }
}

static _Atomic(uint8_t *) swapped[256];
static atomic_size_t spoiled;

static void *swap_blocks(void *seed)
{
    for (int round = 0; round < 60000; round++) {
        size_t size = (size_t)next_random(seed) % ((size_t)1 << next_random(seed) % 19);
        uint8_t *block = tai_heap_alloc_zeroed(size + 1);
        spoiled += block[0] || block[size];
        block[0] = block[size] = 1;
        block = atomic_exchange(&swapped[next_random(seed) % COUNT(swapped)], block);
        if (block && round % 8 == 0 && size < LARGEST_SMALL)
            block = tai_heap_resize(block, size + 1);
        if (block) {
            spoiled += block[0] != 1;
            tai_heap_free(block);
        }
        if (round % 20000 == 0)
            ta_heap_drain();
        if (round % 1500 == 0)
            ta_heap_purge();
        if (round % 700 == 0)
            tai_heap_release_cache();
    }
    return NULL;
}

TEST(threads_share_the_heap_without_a_race)
{
    ta_heap_configure(&(ta_heap_options){.quarantine_bytes = 1 << 20});
    pthread_t threads[3];
    uint64_t seeds[] = {1, 2, 3};
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_ok(pthread_create(&threads[i], NULL, swap_blocks, &seeds[i]));
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(spoiled, 0);

    ta_heap_stats total;
    ta_heap_statistics(&total, NULL, 0);
    assert_in_range(total.held_bytes, 1, 1 << 20);
}
