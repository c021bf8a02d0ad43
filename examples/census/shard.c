/*
 * A shard: it owns some of the residents, and runs spores on them.
 */
#include "census.h"

typedef struct {
    resident *residents; /* an owned list would copy the static strings for each resident */
    size_t count;
} shard;
TA_ACTOR(shard, census, TA_ON_START(shard_start, (int64_t, first), (int64_t, end)),
         TA_ON_STOP(shard_stop));

/* Made up, and the same on every run. */
static resident invent(int64_t id)
{
    static const ta_str names[] = {"Ada", "Boris", "Chidi", "Dagny", "Emre", "Farah", "Heinz"};
    static const ta_str cities[] = {"Accra", "Bergen", "Cusco", "Dresden", "Enugu"};
    uint64_t bits = (uint64_t)id * 0x9e3779b97f4a7c15U >> 20;
    int32_t age = 18 + (int32_t)(bits / 35 % 50);
    return (resident){id, names[bits % 7], cities[bits % 5], age,
                      2000 + 40 * (int64_t)age + (int64_t)(bits / 1750 % (1000 + bits % 5 * 400))};
}

static int shard_start(shard *self, ta_ctx *cx, int64_t first, int64_t end)
{
    (void)cx;
    self->residents = ta_alloc((size_t)(end - first) * sizeof(resident));
    for (int64_t id = first; self->residents && id < end; id++)
        self->residents[self->count++] = invent(id);
    return self->residents ? TA_OK : TA_ENOMEM;
}

static void shard_stop(shard *self, ta_ctx *cx)
{
    (void)cx;
    ta_free(self->residents);
}

TA_RECORDS(everyone, shard, resident)
{
    return *at < self->count ? &self->residents[*at] : NULL;
}

static int shard_query(shard *self, ta_ctx *cx, ta_sink(ta_value) out, ta_spore spore)
{
    return ta_spore_run(self, cx, out, spore, NULL, everyone);
}

ta_ref(census) shard_open(ta_ctx *cx, uint32_t loop, int64_t first, int64_t end)
{
    return ta_spawn_with(cx, shard, NULL, &(ta_spawn_options){.loop = TA_LOOP(loop)}, first, end);
}
