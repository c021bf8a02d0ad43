// Cap'n Proto. A tell is a method without a result, which is quicker than a streaming one.
#include "order.h"
#include "workload.h"

#include "bench.capnp.h"

#include <capnp/ez-rpc.h>
#include <kj/vector.h>

namespace
{

#define SET_FIELD(type, name, value) auto name = static_cast<type>(value);

void fill(Flat::Builder entry, int64_t n)
{
    FLAT_NUMBERS(SET_FIELD)
    entry.setId(id);
    entry.setQuantity(quantity);
    entry.setFlags(flags);
    entry.setUrgent(urgent);
    entry.setPrice(price);
    entry.setWeight(weight);
    entry.setPlaced(placed);
    entry.setShelf(shelf);
    entry.setItem(FLAT_ITEM);
    entry.setNote(FLAT_NOTE);
}

int64_t digest_of(Flat::Reader entry)
{
    return entry.getId() + entry.getQuantity() + entry.getFlags() + entry.getUrgent() +
           static_cast<int64_t>(entry.getPrice()) + static_cast<int64_t>(entry.getWeight()) +
           entry.getPlaced() + entry.getShelf() +
           static_cast<int64_t>(entry.getItem().size() + entry.getNote().size());
}

void fill(Order::Builder entry, int64_t n)
{
    entry.setId(n);
    entry.setCustomer(ORDER_CUSTOMER);
    entry.setPriority(static_cast<Order::Priority>(order_priority(n)));
    entry.setCoupon(ORDER_COUPON);
    auto attributes = entry.initAttributes(ORDER_ATTRIBUTES);
    for (int i = 0; i < ORDER_ATTRIBUTES; i++) {
        attributes[i].setKey(order_attributes[i].key);
        attributes[i].setValue(order_attributes[i].value);
    }
    auto lines = entry.initLines(ORDER_LINES);
    for (int i = 0; i < ORDER_LINES; i++) {
        auto line = lines[i];
        line.setSku(order_lines[i].sku);
        line.setTitle(order_lines[i].title);
        line.setQuantity(order_quantity(n, i));
        line.setPrice(order_lines[i].price);
    }
}

void fill(Bench::PlaceResults::Builder receipt, Order::Reader entry)
{
    double total = static_cast<int>(entry.getPriority()) + entry.getCustomer()[0];
    if (entry.hasCoupon())
        total += entry.getCoupon()[0];
    for (auto attribute : entry.getAttributes())
        total += attribute.getKey()[0] + attribute.getValue()[0];
    auto amounts = receipt.initAmounts(entry.getLines().size());
    unsigned count = 0;
    for (auto line : entry.getLines()) {
        double amount = line.getQuantity() * line.getPrice();
        amounts.set(count++, amount);
        total += amount + line.getSku()[0] + line.getTitle()[0];
    }
    receipt.setId(entry.getId());
    receipt.setTotal(total);
}

void check(Bench::PlaceResults::Reader receipt, int64_t n)
{
    auto list = receipt.getAmounts();
    double amounts[ORDER_LINES];
    for (unsigned i = 0; i < ORDER_LINES && i < list.size(); i++)
        amounts[i] = list[i];
    check_receipt(n, receipt.getId(), receipt.getTotal(), amounts, list.size());
}

class Service final : public Bench::Server
{
    int64_t sum_so_far = 0;

    template <class Context>
    static kj::Promise<void> answer(Context &context, int64_t value)
    {
        context.getResults(capnp::MessageSize{4, 0}).setAnswer(value);
        return kj::READY_NOW;
    }

    kj::Promise<void> sum(SumContext context) override
    {
        return answer(context, context.getParams().getA() + context.getParams().getB());
    }

    kj::Promise<void> digest(DigestContext context) override
    {
        return answer(context, digest_of(context.getParams().getEntry()));
    }

    kj::Promise<void> place(PlaceContext context) override
    {
        fill(context.getResults(capnp::MessageSize{12, 0}), context.getParams().getEntry());
        return kj::READY_NOW;
    }

    kj::Promise<void> add(AddContext context) override
    {
        add_wrapping(&sum_so_far, context.getParams().getA() + context.getParams().getB());
        return kj::READY_NOW;
    }

    kj::Promise<void> file(FileContext context) override
    {
        add_wrapping(&sum_so_far, digest_of(context.getParams().getEntry()));
        return kj::READY_NOW;
    }

    kj::Promise<void> total(TotalContext context) override
    {
        return answer(context, sum_so_far);
    }
};

// Size hints spare it from zeroing 8 KiB for each message.
const capnp::MessageSize small{4, 0};
const capnp::MessageSize large{24, 0};
const capnp::MessageSize order_size{80, 0};

struct Driver {
    Bench::Client server;
    kj::WaitScope &scope;
    struct plan plan;
    double start = bench_now();
    int64_t sent = 0;

    template <class Request>
    static Request with_sum(Request request, int64_t n)
    {
        request.setA(n);
        request.setB(ADDEND);
        return request;
    }

    template <class Request>
    static Request with_flat(Request request, int64_t n)
    {
        fill(request.initEntry(), n);
        return request;
    }

    kj::Promise<int64_t> ask(int64_t n)
    {
        auto answer_of = [](auto &&response) { return response.getAnswer(); };
        if (plan.workload == WORK_SUM)
            return with_sum(server.sumRequest(small), n).send().then(answer_of);
        return with_flat(server.digestRequest(large), n).send().then(answer_of);
    }

    kj::Promise<void> place(int64_t n)
    {
        auto request = server.placeRequest(order_size);
        fill(request.initEntry(), n);
        return request.send().then([n](auto &&receipt) { check(receipt, n); });
    }

    kj::Promise<void> call(int64_t n)
    {
        if (plan.workload == WORK_ORDER)
            return place(n);
        if (plan.mode == MODE_ASK)
            return ask(n).then([this, n](int64_t answer) {
                bench_check(answer == expected_answer(plan.workload, n), "an answer");
            });
        if (plan.workload == WORK_SUM)
            return with_sum(server.addRequest(small), n).send().ignoreResult();
        return with_flat(server.fileRequest(large), n).send().ignoreResult();
    }

    kj::Promise<void> keep_calling()
    {
        return call(sent++).then([this]() -> kj::Promise<void> {
            return bench_now() - start < plan.seconds ? keep_calling() : kj::READY_NOW;
        });
    }

    double run()
    {
        kj::Vector<kj::Promise<void>> lanes;
        for (int64_t i = 0; i < plan.window; i++)
            lanes.add(keep_calling());
        kj::joinPromises(lanes.releaseAsArray()).wait(scope);
        int64_t total = server.totalRequest().send().wait(scope).getAnswer();
        double rate = static_cast<double>(sent) / (bench_now() - start);
        bench_check(plan.mode == MODE_ASK || total == expected_total(plan.workload, sent),
                    "the total");
        return rate;
    }
};

int64_t ask_and_wait(void *driver, int64_t n)
{
    return static_cast<Driver *>(driver)->ask(n).wait(static_cast<Driver *>(driver)->scope);
}

} // namespace

int main(int argc, char **argv)
{
    if (is_server(argc, argv)) {
        capnp::EzRpcServer server(kj::heap<Service>(), "127.0.0.1");
        bench_report(server.getPort().wait(server.getWaitScope()));
        kj::NEVER_DONE.wait(server.getWaitScope());
    }
    struct plan plan = plan_of(argv);
    capnp::EzRpcClient client("127.0.0.1", static_cast<unsigned>(plan.port));
    Bench::Client server = client.getMain<Bench>();
    server.totalRequest().send().wait(client.getWaitScope());
    Driver driver{server, client.getWaitScope(), plan};
    if (plan.mode == MODE_RTT)
        bench_report(median_round_trip(&plan, ask_and_wait, &driver));
    else
        bench_report(driver.run());
    _Exit(0);
}
