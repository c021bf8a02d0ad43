/*
 * owned WORKLOAD WHO COUNT: prints the processor seconds that an actor takes to fill a container
 * and read it back. WHO is "tellask", or "peer": a plain C array, or GLib's hash table.
 */
#include "../bench.h"

#include <glib.h>
#include <tellask/tellask.h>

TA_MAP(by_number, int64_t, int64_t);
TA_MAP(by_name, ta_str, int64_t);

#define measurer_METHODS TA_ASK(double, measure, (ta_str, workload), (bool, is_ours))
TA_INTERFACE(measurer);

enum { NAME_SIZE = 24 };

typedef struct {
    size_t count;
    int64_t *keys;
    char (*names)[NAME_SIZE];

    ta_list(int64_t) list;
    by_number numbers;
    by_name named;
} subject;
TA_ACTOR(subject, measurer);

/* Each workload stores the values from 0 up, and returns the sum of what it reads back. */

static int64_t sum_of(const int64_t *items, size_t count)
{
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += items[i];
    return sum;
}

static int64_t our_list(subject *self, ta_ctx *cx)
{
    for (size_t i = 0; i < self->count; i++)
        bench_check(ta_list_append(cx, int64_t, &self->list, (int64_t)i) == TA_OK, "append");
    return sum_of(self->list.items, self->list.count);
}

/* Like an actor's state, the array is in memory and not in registers. */
static int64_t plain_array(subject *self)
{
    static struct {
        int64_t *items;
        size_t count;
        size_t capacity;
    } array;
    for (size_t i = 0; i < self->count; i++) {
        if (array.count == array.capacity) {
            array.capacity = array.capacity ? 2 * array.capacity : 4;
            int64_t *grown = realloc(array.items, array.capacity * sizeof *grown);
            bench_check(grown, "realloc");
            array.items = grown;
        }
        array.items[array.count++] = (int64_t)i;
    }
    return sum_of(array.items, array.count);
}

static int64_t our_numbers(subject *self, ta_ctx *cx)
{
    for (size_t i = 0; i < self->count; i++)
        bench_check(ta_map_put(cx, by_number, &self->numbers, self->keys[i], (int64_t)i) == TA_OK,
                    "put");
    int64_t sum = 0;
    for (size_t i = 0; i < self->count; i++) {
        const int64_t *value = ta_map_get(cx, by_number, &self->numbers, self->keys[i]);
        sum += value ? *value : -1;
    }
    return sum;
}

/* Keys and values are stored in the pointers, which is GLib's fastest form. */
static int64_t glib_numbers(subject *self)
{
    static GHashTable *table;
    table = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < self->count; i++) /* NOLINTNEXTLINE(*no-int-to-ptr) */
        g_hash_table_insert(table, GSIZE_TO_POINTER(self->keys[i]), GSIZE_TO_POINTER(i));
    int64_t sum = 0;
    for (size_t i = 0; i < self->count; i++) /* NOLINTNEXTLINE(*no-int-to-ptr) */
        sum += (intptr_t)g_hash_table_lookup(table, GSIZE_TO_POINTER(self->keys[i]));
    return sum;
}

static int64_t our_names(subject *self, ta_ctx *cx)
{
    for (size_t i = 0; i < self->count; i++)
        bench_check(ta_map_put(cx, by_name, &self->named, self->names[i], (int64_t)i) == TA_OK,
                    "put");
    int64_t sum = 0;
    for (size_t i = 0; i < self->count; i++) {
        const int64_t *value = ta_map_get(cx, by_name, &self->named, self->names[i]);
        sum += value ? *value : -1;
    }
    return sum;
}

/* It owns copies of its keys, as ours does. */
static int64_t glib_names(subject *self)
{
    static GHashTable *table;
    table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < self->count; i++) /* NOLINTNEXTLINE(*no-int-to-ptr) */
        g_hash_table_insert(table, g_strdup(self->names[i]), GSIZE_TO_POINTER(i));
    int64_t sum = 0;
    for (size_t i = 0; i < self->count; i++)
        sum += (intptr_t)g_hash_table_lookup(table, self->names[i]);
    return sum;
}

/* Distinct keys: consecutive ones, or ones that are scattered as ids are. */
static void make_keys(subject *self, bool are_consecutive, bool with_names)
{
    self->keys = calloc(self->count, sizeof *self->keys);
    self->names = calloc(self->count, sizeof *self->names);
    bench_check(self->keys && self->names, "memory for the keys");
    for (size_t i = 0; i < self->count; i++) {
        uint32_t key = (uint32_t)i * 0x9e3779b1U;
        key = (key ^ key >> 15) * 0x85ebca6bU;
        key = are_consecutive ? (uint32_t)i : key ^ key >> 13;
        self->keys[i] = key;
        if (with_names)
            snprintf(self->names[i], NAME_SIZE, "user-%u", key);
    }
}

/* Instructions are counted in this function. */
__attribute__((noinline)) static int64_t run_workload(subject *self, ta_ctx *cx, bool is_list,
                                                      bool has_names, bool is_ours)
{
    if (is_list)
        return is_ours ? our_list(self, cx) : plain_array(self);
    if (has_names)
        return is_ours ? our_names(self, cx) : glib_names(self);
    return is_ours ? our_numbers(self, cx) : glib_numbers(self);
}

static int subject_measure(subject *self, ta_ctx *cx, ta_promise(double) reply, ta_str workload,
                           bool is_ours)
{
    bool is_list = strcmp(workload, "list") == 0;
    bool has_names = strstr(workload, "strings");
    if (!is_list)
        make_keys(self, strstr(workload, "consecutive"), has_names);
    clock_t start = clock();
    int64_t sum = run_workload(self, cx, is_list, has_names, is_ours);
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    bench_check(sum == (int64_t)self->count * ((int64_t)self->count - 1) / 2, "the sum");
    free(self->keys);
    free((void *)self->names);
    return ta_reply(cx, double, reply, seconds);
}

int main(int argc, char **argv)
{
    bench_check(argc == 4, "usage: owned list|[consecutive-]integers|[consecutive-]strings "
                           "tellask|peer COUNT");
    ta_ctx *cx = ta_open(&(ta_options){.hog_ms = 60000});
    bench_check(cx, "ta_open");
    ta_ref(measurer) actor = ta_spawn(cx, subject, &(subject){.count = strtoul(argv[3], NULL, 10)});
    double seconds;
    bool is_ours = strcmp(argv[2], "tellask") == 0;
    bench_check(ta_wait(cx, measurer_measure(cx, actor, argv[1], is_ours), &seconds) == TA_OK,
                "the answer");
    bench_report(seconds);
    ta_close(cx);
    return 0;
}
