// CAF. With one core a side, it does best with one worker and no spinning, or with its actors on
// the multiplexer's own thread. BENCH_SETTING picks: "pool" or "broker".
#include "order.h"
#include "workload.h"

#include <caf/all.hpp>
#include <caf/io/all.hpp>

#include <memory>

#define DECLARE_FIELD(type, name, value) type name;
#define SET_FIELD(type, name, value) static_cast<type>(value),
#define LIST_FIELD(type, name, value) entry.name,
#define ADD_FIELD(type, name, value) +static_cast<int64_t>(entry.name)

namespace
{

struct flat {
    FLAT_NUMBERS(DECLARE_FIELD)
    std::string item;
    std::string note;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector &visit, flat &entry)
{
    return visit(FLAT_NUMBERS(LIST_FIELD) entry.item, entry.note);
}

flat flat_of(int64_t n)
{
    return {FLAT_NUMBERS(SET_FIELD) FLAT_ITEM, FLAT_NOTE};
}

int64_t digest_of(const flat &entry)
{
    return static_cast<int64_t>(entry.item.size() + entry.note.size()) FLAT_NUMBERS(ADD_FIELD);
}

enum class priority : uint8_t { standard, express, overnight };

struct line {
    std::string sku;
    std::string title;
    int32_t quantity;
    double price;
};

// A list of pairs is quicker than a std::map.
struct order {
    int64_t id;
    std::string customer;
    priority level;
    caf::optional<std::string> coupon;
    std::vector<std::pair<std::string, std::string>> attributes;
    std::vector<line> lines;
};

struct receipt {
    int64_t id;
    double total;
    std::vector<double> amounts;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector &visit, line &item)
{
    return visit(item.sku, item.title, item.quantity, item.price);
}

template <class Inspector>
typename Inspector::result_type inspect(Inspector &visit, order &entry)
{
    return visit(entry.id, entry.customer, entry.level, entry.coupon, entry.attributes,
                 entry.lines);
}

template <class Inspector>
typename Inspector::result_type inspect(Inspector &visit, receipt &answer)
{
    return visit(answer.id, answer.total, answer.amounts);
}

order order_of(int64_t n)
{
    order entry{n, ORDER_CUSTOMER, static_cast<priority>(order_priority(n)),
                std::string(ORDER_COUPON)};
    entry.attributes.reserve(ORDER_ATTRIBUTES);
    for (const order_attribute &from : order_attributes)
        entry.attributes.emplace_back(from.key, from.value);
    entry.lines.reserve(ORDER_LINES);
    for (int i = 0; i < ORDER_LINES; i++)
        entry.lines.push_back(
            {order_lines[i].sku, order_lines[i].title, order_quantity(n, i), order_lines[i].price});
    return entry;
}

receipt receipt_of(const order &entry)
{
    receipt answer{entry.id};
    answer.total = static_cast<int>(entry.level) + entry.customer[0];
    if (entry.coupon)
        answer.total += (*entry.coupon)[0];
    for (const auto &[key, value] : entry.attributes)
        answer.total += key[0] + value[0];
    answer.amounts.reserve(entry.lines.size());
    for (const line &item : entry.lines) {
        answer.amounts.push_back(item.quantity * item.price);
        answer.total += answer.amounts.back() + item.sku[0] + item.title[0];
    }
    return answer;
}

template <class Self>
caf::behavior serve(Self *)
{
    auto total = std::make_shared<int64_t>(0);
    return {
        [](int64_t a, int64_t b) { return a + b; },
        [](const flat &entry) { return digest_of(entry); },
        [total](caf::add_atom, int64_t a, int64_t b) { add_wrapping(total.get(), a + b); },
        [total](caf::add_atom, const flat &entry) { add_wrapping(total.get(), digest_of(entry)); },
        [total](caf::get_atom) { return *total; },
        [](const order &entry) { return receipt_of(entry); },
    };
}

struct progress {
    caf::actor server;
    struct plan plan;
    double start = bench_now();
    double last = start;
    int64_t sent = 0;
    int64_t answered = 0;
    int open_windows = 0;
    std::vector<double> times;

    bool is_over() const
    {
        return bench_now() - start > plan.seconds;
    }

    [[noreturn]] void finish()
    {
        bench_report(plan.mode == MODE_RTT ? bench_median(times.data(), times.size()) * 1e6
                                           : static_cast<double>(sent) / (last - start));
        _Exit(0);
    }
};

template <class Self>
void ask(Self *self, progress *run)
{
    int64_t n = run->sent++;
    if (run->plan.workload == WORK_SUM)
        self->send(run->server, n, int64_t{ADDEND});
    else if (run->plan.workload == WORK_STRUCT)
        self->send(run->server, flat_of(n));
    else
        self->send(run->server, order_of(n));
}

// CAF has no backpressure, so each window of tells ends with an ask, and two are under way.
template <class Self>
void tell_window(Self *self, progress *run)
{
    for (int64_t i = 0; i < run->plan.window; i++) {
        int64_t n = run->sent++;
        if (run->plan.workload == WORK_SUM)
            self->send(run->server, caf::add_atom::value, n, int64_t{ADDEND});
        else
            self->send(run->server, caf::add_atom::value, flat_of(n));
    }
    run->open_windows++;
    self->send(run->server, caf::get_atom::value);
}

template <class Self>
void on_total(Self *self, progress *run, int64_t total)
{
    run->open_windows--;
    run->last = bench_now();
    if (!run->is_over()) {
        tell_window(self, run);
    } else if (run->open_windows == 0) {
        bench_check(total == expected_total(run->plan.workload, run->sent), "the total");
        run->finish();
    }
}

template <class Self>
void go_on(Self *self, progress *run)
{
    double now = bench_now();
    if (run->plan.mode == MODE_RTT)
        run->times.push_back(now - run->last);
    run->last = now;
    if (now - run->start < run->plan.seconds)
        ask(self, run);
    else if (run->answered == run->sent)
        run->finish();
}

template <class Self>
void on_answer(Self *self, progress *run, int64_t answer)
{
    bench_check(answer == expected_answer(run->plan.workload, run->answered++), "an answer");
    go_on(self, run);
}

// Answers come as plain messages, in order, which is quicker than request().then().
template <class Self>
caf::behavior drive(Self *self, progress *run)
{
    bool tells = run->plan.mode == MODE_TELL;
    int64_t first = tells ? 2 : run->plan.mode == MODE_ASK ? run->plan.window : 1;
    for (int64_t i = 0; i < first; i++)
        (tells ? tell_window<Self> : ask<Self>)(self, run);
    return {
        [=](int64_t value) { (tells ? on_total<Self> : on_answer<Self>)(self, run, value); },
        [=](const receipt &answer) {
            check_receipt(run->answered++, answer.id, answer.total, answer.amounts.data(),
                          answer.amounts.size());
            go_on(self, run);
        },
    };
}

} // namespace

int main(int argc, char **argv)
{
    caf::actor_system_config config;
    config.load<caf::io::middleman>().add_message_type<flat>("flat");
    config.add_message_type<order>("order").add_message_type<receipt>("receipt");
    config.set("scheduler.max-threads", 1);
    config.set("scheduler.policy", caf::atom("sharing"));
    config.set("middleman.workers", 0);
    caf::actor_system system{config};
    auto &middleman = system.middleman();
    const char *setting = getenv("BENCH_SETTING");
    bool as_broker = setting && strcmp(setting, "broker") == 0;

    if (is_server(argc, argv)) {
        caf::actor server = as_broker ? middleman.spawn_broker(serve<caf::io::broker>)
                                      : system.spawn(serve<caf::event_based_actor>);
        auto port = middleman.publish(server, 0, "127.0.0.1");
        bench_check(static_cast<bool>(port), "publish");
        bench_report(*port);
        system.await_all_actors_done();
        return 0;
    }
    struct plan plan = plan_of(argv);
    auto server = middleman.remote_actor("127.0.0.1", static_cast<uint16_t>(plan.port));
    bench_check(static_cast<bool>(server), "remote_actor");
    progress run;
    run.server = *server;
    run.plan = plan;
    caf::actor client = as_broker ? middleman.spawn_broker(drive<caf::io::broker>, &run)
                                  : system.spawn(drive<caf::event_based_actor>, &run);
    system.await_all_actors_done();
}
