/*
 * nats.c's request and reply, for the workloads "sum" and "blob" of ../rpc/workload.h. The server
 * is at BENCH_URL. Arguments and answers are raw bytes, so it pays for no encoding.
 *
 * BENCH_AT_ONCE=1 has it write each message at once, instead of leaving that to its flusher's
 * timer.
 */
#include "../rpc/workload.h"

#include <nats/nats.h>
#include <pthread.h>
#include <unistd.h>

typedef struct {
    natsConnection *connection;
    struct plan plan;
    natsInbox *inbox;
    uint8_t request[BLOB_BYTES];
    int size;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t answered;
    int64_t awaited;
} client;

static void check(natsStatus status)
{
    bench_check(status == NATS_OK, natsStatus_GetText(status));
}

static natsConnection *connect_to_server(void)
{
    natsOptions *options;
    natsConnection *connection;
    check(natsOptions_Create(&options));
    check(natsOptions_SetURL(options, getenv("BENCH_URL")));
    check(natsOptions_SetSendAsap(options, getenv("BENCH_AT_ONCE") != NULL));
    check(natsConnection_Connect(&connection, options));
    return connection;
}

static void serve(natsConnection *connection, natsSubscription *subscription, natsMsg *message,
                  void *unused)
{
    (void)subscription;
    (void)unused;
    int64_t terms[2];
    int size = natsMsg_GetDataLength(message);
    memcpy(terms, natsMsg_GetData(message), sizeof terms);
    int64_t answer = size == BLOB_BYTES ? size + (uint8_t)natsMsg_GetData(message)[size - 1]
                                        : terms[0] + terms[1];
    check(natsConnection_Publish(connection, natsMsg_GetReply(message), &answer, sizeof answer));
    natsMsg_Destroy(message);
}

static int64_t take_answer(natsMsg *message)
{
    int64_t answer;
    bench_check(natsMsg_GetDataLength(message) == sizeof answer, "an answer's size");
    memcpy(&answer, natsMsg_GetData(message), sizeof answer);
    natsMsg_Destroy(message);
    return answer;
}

static void prepare(client *self, int64_t n)
{
    memcpy(self->request, (int64_t[]){n, ADDEND}, 2 * sizeof n);
    self->request[BLOB_BYTES - 1] = (uint8_t)n;
}

static int64_t ask_and_wait(void *context, int64_t n)
{
    client *self = context;
    natsMsg *reply;
    prepare(self, n);
    check(natsConnection_Request(&reply, self->connection, "bench", self->request, self->size,
                                 10000));
    return take_answer(reply);
}

/* One responder answers in order, so the requests need no subjects of their own. */
static void on_answer(natsConnection *connection, natsSubscription *subscription, natsMsg *message,
                      void *context)
{
    (void)connection;
    (void)subscription;
    client *self = context;
    pthread_mutex_lock(&self->lock);
    bench_check(take_answer(message) == expected_answer(self->plan.workload, self->answered),
                "an answer");
    if (++self->answered == self->awaited)
        pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

static int64_t await_answers(client *self, int64_t count)
{
    pthread_mutex_lock(&self->lock);
    for (self->awaited = count; self->answered < count;)
        pthread_cond_wait(&self->changed, &self->lock);
    int64_t answered = self->answered;
    pthread_mutex_unlock(&self->lock);
    return answered;
}

static double pipeline(client *self)
{
    natsSubscription *subscription;
    check(natsInbox_Create(&self->inbox));
    check(natsConnection_Subscribe(&subscription, self->connection, self->inbox, on_answer, self));
    check(natsSubscription_SetPendingLimits(subscription, -1, -1));
    int64_t sent = 0;
    double start = bench_now();
    while (bench_now() - start < self->plan.seconds) {
        for (int64_t end = await_answers(self, sent - self->plan.window / 2) + self->plan.window;
             sent < end; sent++) {
            prepare(self, sent);
            check(natsConnection_PublishRequest(self->connection, "bench", self->inbox,
                                                self->request, self->size));
        }
    }
    await_answers(self, sent);
    return (double)sent / (bench_now() - start);
}

int main(int argc, char **argv)
{
    static client self = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    self.connection = connect_to_server();
    if (is_server(argc, argv)) {
        natsSubscription *subscription;
        check(natsConnection_QueueSubscribe(&subscription, self.connection, "bench", "bench", serve,
                                            NULL));
        check(natsSubscription_SetPendingLimits(subscription, -1, -1));
        check(natsConnection_Flush(self.connection));
        bench_report(0);
        return pause();
    }
    self.plan = plan_of(argv);
    self.size = self.plan.workload == WORK_BLOB ? BLOB_BYTES : 2 * sizeof(int64_t);
    bench_report(self.plan.mode == MODE_RTT ? median_round_trip(&self.plan, ask_and_wait, &self)
                                            : pipeline(&self));
    _Exit(0);
}
