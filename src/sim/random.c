/*
 * The simulation's random numbers, and the hash of its history.
 */
#include "sim/world.h"

static uint64_t mix(uint64_t number)
{
    number = (number ^ number >> 30) * 0xbf58476d1ce4e5b9U;
    number = (number ^ number >> 27) * 0x94d049bb133111ebU;
    return number ^ number >> 31;
}

void tai_sim_seed(ta_sim *sim, uint64_t seed)
{
    sim->rng = mix(seed);
}

uint64_t ta_sim_random(ta_sim *sim)
{
    return mix(sim->rng += 0x9e3779b97f4a7c15U);
}

uint64_t tai_sim_random_up_to(ta_sim *sim, uint64_t max)
{
    return max > 0 ? ta_sim_random(sim) % (max + 1) : 0;
}

uint64_t tai_sim_arrival_time(ta_sim *sim, uint32_t least_us)
{
    return sim->now + least_us * MICROSECOND +
           tai_sim_random_up_to(sim, sim->options.jitter_us * MICROSECOND);
}

void tai_sim_record(ta_sim *sim, uint64_t what)
{
    sim->trace = mix(mix(sim->trace ^ sim->now) ^ what);
}

uint64_t tai_sim_digest(uint64_t digest, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size_min(size - at, sizeof word));
        digest = mix(digest ^ word);
    }
    return mix(digest ^ size);
}

uint64_t ta_sim_trace(const ta_sim *sim)
{
    return sim->trace;
}
