// CAF, with as many workers as threads. Its scheduler places the actors.
#include "../bench.h"

#include <caf/all.hpp>

#include <string>

namespace
{

constexpr int64_t ring_size = 1000;
constexpr int64_t senders = 100;
constexpr int64_t branches = 10;

struct cell {
    caf::actor next;
    int64_t total = 0;
    int64_t awaited = 0;
};
using self_type = caf::stateful_actor<cell>;

caf::behavior relay(self_type *self, const caf::actor &next, const caf::actor &owner)
{
    self->state.next = next;
    return {
        [self](const caf::actor &last) { self->state.next = last; },
        [self, owner](int64_t left) {
            self->state.total++;
            if (left > 0)
                self->send(self->state.next, left - 1);
            else
                self->send(owner, self->state.total);
        },
    };
}

caf::behavior sum(self_type *self, const caf::actor &parent, int64_t awaited)
{
    self->state.awaited = awaited;
    return {[self, parent](int64_t amount) {
        self->state.total += amount;
        if (--self->state.awaited > 0)
            return;
        self->send(parent, self->state.total);
        self->quit();
    }};
}

void pour(caf::event_based_actor *self, const caf::actor &sink, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        self->send(sink, i);
}

caf::behavior grow(self_type *self, const caf::actor &parent, int64_t first, int64_t count)
{
    if (count == 1) {
        self->send(parent, first);
        return {};
    }
    for (int64_t i = 0, part = count / branches; i < branches; i++)
        self->spawn(grow, caf::actor_cast<caf::actor>(self), first + i * part, part);
    return sum(self, parent, branches);
}

// Gives the result that is to come.
int64_t start(caf::scoped_actor &self, const std::string &workload, int64_t count)
{
    auto owner = caf::actor_cast<caf::actor>(self);
    if (workload == "tree") {
        self->spawn(grow, owner, int64_t{0}, count);
        return count * (count - 1) / 2;
    }
    if (workload == "fan-in") {
        int64_t each = count / senders;
        caf::actor sink = self->spawn(sum, owner, count);
        for (int64_t i = 0; i < senders; i++)
            self->spawn(pour, sink, each);
        return senders * (each * (each - 1) / 2);
    }
    int64_t size = workload == "ring" ? ring_size : 2;
    caf::actor first = self->spawn(relay, caf::actor{}, owner);
    caf::actor last = first;
    for (int64_t i = 1; i < size; i++)
        last = self->spawn(relay, last, owner);
    self->send(first, last);
    self->send(first, count);
    return count / size + 1;
}

} // namespace

int main(int argc, char **argv)
{
    bench_check(argc == 4, "usage: actors-caf WORKLOAD THREADS COUNT");
    caf::actor_system_config config;
    config.set("scheduler.max-threads", std::stoi(argv[2]));
    caf::actor_system system{config};
    caf::scoped_actor self{system};
    double began = bench_now();
    int64_t expected = start(self, argv[1], std::stoll(argv[3]));
    self->receive([expected](int64_t result) { bench_check(result == expected, "the result"); });
    bench_report(bench_now() - began);
    _Exit(0);
}
