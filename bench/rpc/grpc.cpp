// gRPC, on streams with the buffer hint, which is several times quicker than its unary calls.
#include "order.h"
#include "workload.h"

#include "bench.grpc.pb.h"

#include <grpcpp/grpcpp.h>

namespace
{

#define SET_FIELD(type, name, value) entry->set_##name(static_cast<type>(value));
#define ADD_FIELD(type, name, value) +static_cast<int64_t>(entry.name())

int64_t answer_to(const bench::Call &call)
{
    if (!call.has_entry())
        return call.a() + call.b();
    const bench::Flat &entry = call.entry();
    return static_cast<int64_t>(entry.item().size() + entry.note().size()) FLAT_NUMBERS(ADD_FIELD);
}

// Both keep the memory of the message that they fill.

void fill(bench::Order *entry, int64_t n)
{
    entry->Clear();
    entry->set_id(n);
    entry->set_customer(ORDER_CUSTOMER);
    entry->set_priority(static_cast<bench::Order::Priority>(order_priority(n)));
    entry->set_coupon(ORDER_COUPON);
    for (const order_attribute &from : order_attributes) {
        bench::Attribute *attribute = entry->add_attributes();
        attribute->mutable_key()->assign(from.key);
        attribute->mutable_value()->assign(from.value);
    }
    for (int i = 0; i < ORDER_LINES; i++) {
        bench::Line *line = entry->add_lines();
        line->mutable_sku()->assign(order_lines[i].sku);
        line->mutable_title()->assign(order_lines[i].title);
        line->set_quantity(order_quantity(n, i));
        line->set_price(order_lines[i].price);
    }
}

void fill(bench::Receipt *receipt, const bench::Order &entry)
{
    double total = entry.priority() + entry.customer()[0] + entry.coupon()[0];
    for (const bench::Attribute &attribute : entry.attributes())
        total += attribute.key()[0] + attribute.value()[0];
    receipt->clear_amounts();
    for (const bench::Line &line : entry.lines()) {
        double amount = line.quantity() * line.price();
        receipt->add_amounts(amount);
        total += amount + line.sku()[0] + line.title()[0];
    }
    receipt->set_id(entry.id());
    receipt->set_total(total);
}

grpc::WriteOptions hint(bool more)
{
    return more ? grpc::WriteOptions().set_buffer_hint() : grpc::WriteOptions();
}

class Service final : public bench::Bench::Service
{
    grpc::Status Ask(grpc::ServerContext *,
                     grpc::ServerReaderWriter<bench::Answer, bench::Call> *stream) override
    {
        bench::Call call;
        bench::Answer answer;
        stream->SendInitialMetadata();
        while (stream->Read(&call)) {
            answer.set_value(answer_to(call));
            stream->Write(answer, hint(call.more()));
        }
        return grpc::Status::OK;
    }

    grpc::Status Place(grpc::ServerContext *,
                       grpc::ServerReaderWriter<bench::Receipt, bench::Order> *stream) override
    {
        bench::Order entry;
        bench::Receipt receipt;
        stream->SendInitialMetadata();
        while (stream->Read(&entry)) {
            fill(&receipt, entry);
            stream->Write(receipt, hint(entry.more()));
        }
        return grpc::Status::OK;
    }

    grpc::Status Tell(grpc::ServerContext *, grpc::ServerReader<bench::Call> *stream,
                      bench::Answer *answer) override
    {
        bench::Call call;
        int64_t total = 0;
        while (stream->Read(&call))
            add_wrapping(&total, answer_to(call));
        answer->set_value(total);
        return grpc::Status::OK;
    }
};

struct Driver {
    struct plan plan;
    std::unique_ptr<bench::Bench::Stub> stub;
    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientReaderWriter<bench::Call, bench::Answer>> asks;
    bench::Call call;
    bench::Answer answer;

    const bench::Call &call_of(int64_t n, bool more)
    {
        call.set_more(more);
        if (plan.workload == WORK_SUM) {
            call.set_a(n);
            call.set_b(ADDEND);
            return call;
        }
        bench::Flat *entry = call.mutable_entry();
        FLAT_NUMBERS(SET_FIELD)
        entry->set_item(FLAT_ITEM);
        entry->set_note(FLAT_NOTE);
        return call;
    }

    int64_t read_answer()
    {
        bench_check(asks->Read(&answer), "Read");
        return answer.value();
    }

    double run_tells()
    {
        auto tells = stub->Tell(&context, &answer);
        double start = bench_now();
        int64_t sent = 0;
        while (bench_now() - start < plan.seconds)
            for (int64_t left = plan.window; left-- > 0; sent++)
                bench_check(tells->Write(call_of(sent, false), hint(left > 0)), "Write");
        bench_check(tells->WritesDone() && tells->Finish().ok(), "Finish");
        double rate = static_cast<double>(sent) / (bench_now() - start);
        bench_check(answer.value() == expected_total(plan.workload, sent), "the total");
        return rate;
    }

    // Two half windows are under way, so that both sides stay busy.
    template <class Send, class Check>
    double pipeline(Send send, Check check)
    {
        double start = bench_now();
        int64_t sent = 0;
        int64_t answered = 0;
        for (bool going = true; going || answered < sent;) {
            going = going && bench_now() - start < plan.seconds;
            for (int64_t left = plan.window / 2; going && left-- > 0; sent++)
                bench_check(send(sent, left > 0), "Write");
            for (; sent - answered > (going ? plan.window / 2 : 0); answered++)
                check(answered);
        }
        return static_cast<double>(sent) / (bench_now() - start);
    }

    double run_asks()
    {
        auto send = [&](int64_t n, bool more) { return asks->Write(call_of(n, more), hint(more)); };
        return pipeline(send, [&](int64_t n) {
            bench_check(read_answer() == expected_answer(plan.workload, n), "an answer");
        });
    }

    double run_orders()
    {
        auto orders = stub->Place(&context);
        orders->WaitForInitialMetadata();
        bench::Order entry;
        bench::Receipt receipt;
        auto send = [&](int64_t n, bool more) {
            fill(&entry, n);
            entry.set_more(more);
            return orders->Write(entry, hint(more));
        };
        return pipeline(send, [&](int64_t n) {
            bench_check(orders->Read(&receipt), "Read");
            check_receipt(n, receipt.id(), receipt.total(), receipt.amounts().data(),
                          static_cast<size_t>(receipt.amounts_size()));
        });
    }
};

int64_t ask_and_wait(void *context, int64_t n)
{
    auto *driver = static_cast<Driver *>(context);
    bench_check(driver->asks->Write(driver->call_of(n, false)), "Write");
    return driver->read_answer();
}

} // namespace

int main(int argc, char **argv)
{
    if (is_server(argc, argv)) {
        Service service;
        int port = 0;
        grpc::ServerBuilder builder;
        builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
        builder.AddChannelArgument(GRPC_ARG_MINIMAL_STACK, 1);
        auto server = builder.RegisterService(&service).BuildAndStart();
        bench_report(port);
        server->Wait();
        return 0;
    }
    Driver driver;
    driver.plan = plan_of(argv);
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_MINIMAL_STACK, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    driver.stub = bench::Bench::NewStub(
        grpc::CreateCustomChannel("127.0.0.1:" + std::to_string(driver.plan.port),
                                  grpc::InsecureChannelCredentials(), arguments));
    if (driver.plan.mode == MODE_TELL) {
        bench_report(driver.run_tells());
    } else if (driver.plan.workload == WORK_ORDER) {
        bench_report(driver.run_orders());
    } else {
        driver.asks = driver.stub->Ask(&driver.context);
        driver.asks->WaitForInitialMetadata();
        bench_report(driver.plan.mode == MODE_ASK
                         ? driver.run_asks()
                         : median_round_trip(&driver.plan, ask_and_wait, &driver));
    }
    _Exit(0);
}
