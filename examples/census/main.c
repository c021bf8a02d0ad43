/*
 * Sends one spore to four actors that hold a million records between them, and merges what they
 * answer: the average salary in each city, of those who are at least so old.
 *
 *     census [AGE]
 */
#include "census.h"

#include <inttypes.h>
#include <stdlib.h>

enum { RESIDENTS = 1000000, SHARDS = 4, THREADS = 2 };

/* Averages cannot be merged, so each shard gives sums and counts. */
static const char source[] = "local resident = ...\n"
                             "if resident.age < least then return end\n"
                             "if not cities then\n"
                             "  cities = {}\n"
                             "  state.done = function()\n"
                             "    for _, city in pairs(cities) do emit(city) end\n"
                             "  end\n"
                             "end\n"
                             "local name = resident.city\n"
                             "local city = cities[name] or {name = name, count = 0, sum = 0}\n"
                             "city.count, city.sum = city.count + 1, city.sum + resident.salary\n"
                             "cities[name] = city\n";

TA_STRUCT(city, (ta_str, name), (int64_t, count), (int64_t, sum));

static int merge(ta_ctx *cx, ta_list(city) *cities, const ta_value *part)
{
    ta_str name = ta_find(part, "name")->as.string;
    size_t i = 0;
    while (i < cities->count && strcmp(cities->items[i].name, name) < 0)
        i++;
    if (i == cities->count || strcmp(cities->items[i].name, name) != 0)
        TA_TRY(ta_list_insert(cx, city, cities, i, (city){.name = name}));
    city *total = ta_list_edit(cx, city, cities, i);
    if (!total)
        return TA_ENOMEM;
    total->count += ta_find(part, "count")->as.integer;
    total->sum += ta_find(part, "sum")->as.integer;
    return TA_OK;
}

/* Fills `cities`, in the order of their names. */
static int query(ta_ctx *cx, int64_t least, ta_list(city) *cities)
{
    ta_spore spore = {.source = source,
                      .captures = ta_captures(ta_capture("least", ta_int(least)))};
    ta_stream(ta_value) parts[SHARDS];
    for (int64_t i = 0; i < SHARDS; i++) {
        ta_ref(census) shard = shard_open(cx, (uint32_t)i % THREADS, i * RESIDENTS / SHARDS,
                                          (i + 1) * RESIDENTS / SHARDS);
        parts[i] = census_query(cx, shard, spore);
    }

    /* All four are at work by now, whichever is read first. */
    int status = TA_END;
    for (size_t i = 0; i < SHARDS && status == TA_END; i++)
        for (ta_value part; (status = ta_wait(cx, ta_next(cx, parts[i]), &part)) == TA_OK;)
            TA_TRY(merge(cx, cities, &part));
    return status;
}

int main(int argc, char **argv)
{
    char *end = "";
    int64_t least = argc > 1 ? strtoll(argv[1], &end, 10) : 40;
    if (argc > 2 || *end) {
        fputs("usage: census [AGE]\n", stderr);
        return 2;
    }
    ta_ctx *cx = ta_open(&(ta_options){.threads = THREADS});
    if (!cx) {
        perror("census");
        return 1;
    }
    ta_list(city) cities = {0}; /* ta_close frees it */
    bool failed = query(cx, least, &cities) != TA_END;
    if (failed)
        fprintf(stderr, "census: %s\n", ta_last_error(cx)->message);
    for (size_t i = 0; !failed && i < cities.count; i++) {
        city each = cities.items[i];
        printf("%-8s %7" PRId64 " people earn %.2f on average\n", each.name, each.count,
               (double)each.sum / (double)each.count);
    }
    ta_close(cx);
    return failed;
}
