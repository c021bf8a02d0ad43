/*
 * Sends one spore to four actors that hold a million records between them, and merges what they
 * answer: the average salary in each city, of those who are at least so old.
 *
 *     census [AGE]
 */
#include "census.h"

#include <inttypes.h>
#include <stdlib.h>

enum { RESIDENTS = 1000000, SHARDS = 4, THREADS = 2, MAX_CITIES = 16 };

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

struct city {
    char name[32];
    int64_t count;
    int64_t sum;
};

struct totals {
    struct city cities[MAX_CITIES];
    size_t count;
};

static void merge(struct totals *totals, const ta_value *part)
{
    const char *name = ta_find(part, "name")->as.string;
    size_t i = 0;
    while (i < totals->count && strcmp(totals->cities[i].name, name) != 0)
        i++;
    if (i == MAX_CITIES)
        return;
    totals->count += i == totals->count;
    struct city *city = &totals->cities[i];
    snprintf(city->name, sizeof city->name, "%s", name);
    city->count += ta_find(part, "count")->as.integer;
    city->sum += ta_find(part, "sum")->as.integer;
}

static int query(ta_ctx *cx, int64_t least, struct totals *totals)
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
            merge(totals, &part);
    return status;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct city *)left)->name, ((const struct city *)right)->name);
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
    struct totals totals = {0};
    bool failed = query(cx, least, &totals) != TA_END;
    if (failed)
        fprintf(stderr, "census: %s\n", ta_last_error(cx)->message);
    qsort(totals.cities, totals.count, sizeof(struct city), by_name);
    for (const struct city *city = totals.cities; !failed && city < totals.cities + totals.count;
         city++)
        printf("%-8s %7" PRId64 " people earn %.2f on average\n", city->name, city->count,
               (double)city->sum / (double)city->count);
    ta_close(cx);
    return failed;
}
