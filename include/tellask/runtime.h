/*
 * Opening, running and closing a runtime.
 *
 * A runtime holds a program's actors, connections and timers. It runs them on one or more event
 * loops, and each loop has its own thread. A ta_ctx stands for one loop. Only that loop's thread
 * may use the ta_ctx, unless a function says otherwise. References and promises work on any loop of
 * their runtime.
 *
 * A loop runs your code in turns, one at a time. The turn decides how long borrowed memory lasts:
 * what a turn receives, such as arguments and results, is valid until the turn ends.
 *
 * - One run of a handler, a step or a callback is one turn.
 * - In other code, such as main, a turn lasts until the next ta_wait, ta_poll or ta_run.
 * - A function that awaits (see await.h) lets other turns run during each ta_await. But what it has
 *   received stays valid until it returns. For such a function, read "until the turn ends" as
 *   "until the function returns".
 *
 * After a fork, the child can keep using a runtime that has one loop and no task under way. If that
 * runtime has open connections, the parent must exit without using it again. The child cannot use
 * any other runtime that it inherits. There, ta_listen, ta_close and the functions that run the
 * loop fail with TA_EINVAL and name the cause. A child may always exit, call exec, or open a
 * runtime of its own. See docs/deploy.md.
 */
#ifndef TELLASK_RUNTIME_H
#define TELLASK_RUNTIME_H

#include <tellask/types.h>

TA_BEGIN_

/* Options. */

/*
 * The limits that bound a runtime's use of memory. A field that is zero takes its default. An error
 * that a limit causes names that limit. The defaults shown here apply without a memory budget (see
 * ta_options).
 */
typedef struct ta_limits {
    /* The size of one encoded message. It can be from 1 KiB to 2 GiB. Default: 64 MiB. */
    size_t max_message_bytes;

    /* The memory that one message may take when it is decoded. Default: 512 MiB. */
    size_t max_decoded_bytes;

    /* How deeply a value may nest if it goes to a peer or comes from one. Default: 1,024. */
    size_t max_depth;

    /* The size of the calls that wait in one actor's mailbox. Default: 1 MiB. */
    size_t max_mailbox_bytes;

    /*
     * The bytes in flight to one remote actor, to another loop, or in one stream. Past this limit,
     * the sender gets TA_EFULL. Default: 256 KiB.
     */
    size_t target_credit_bytes;

    /* The size of all calls in flight on one connection. Default: 16 MiB. */
    size_t channel_credit_bytes;

    /*
     * The output that one connection may have pending. Past this limit, the peer's calls wait until
     * the peer has read its replies. Default: 4 MiB.
     */
    size_t max_unacked_bytes;

    /*
     * The memory of one loop's buffers and connections. Past this limit, the loop closes some
     * connections. Default: 1 GiB.
     */
    size_t max_buffer_bytes;

    /* The asks and streams in flight on one connection, in each direction. Default: 65,536. */
    size_t max_asks;

    /* The references handed out over one connection, in each direction. Default: 65,536. */
    size_t max_references;

    /* The tasks of one loop that are waiting or running on the thread pool. Default: 1,024. */
    size_t max_tasks;

    /*
     * The memory of all spores that run on one loop. The spore cache may take a sixteenth of this
     * amount in addition. Default: 256 MiB.
     */
    size_t max_spore_bytes;

    /* The size of the first line and headers of an HTTP request or response. Default: 64 KiB. */
    size_t max_head_bytes;

    /* The number of sessions in the runtime. Default: 2,000,000. */
    size_t max_sessions;

    /* The actors that are tied to one session, or handed to it over POST. Default: 1,024. */
    size_t max_session_actors;

    /*
     * The connections from one IPv4 address or one IPv6 /64. A peer that connects directly over
     * loopback is exempt. Default: 256.
     */
    size_t max_address_connections;

    /*
     * The new sessions a minute from one IPv4 address or one IPv6 /64. A peer that connects
     * directly over loopback is exempt. Default: 120.
     */
    size_t max_address_sessions;

    /* The size of one call's metadata keys and values. It can be up to 1 MiB. Default: 8 KiB. */
    size_t max_metadata_bytes;

    /*
     * The number of functions that may await on one loop at once. Past this limit, new calls wait
     * in their mailboxes. A reserve of the same size serves the asks that the waiting functions
     * depend on. See docs/await.md. Default: 131,072.
     */
    size_t max_waiting_handlers;

    /* The size of a keyed actor's key, as text. Default: 512 bytes. */
    size_t max_key_bytes;

    /*
     * The memory of the runtime's loaded keyed actors, with their owned state. Each loop gets an
     * equal share. Near this limit, idle actors are unloaded early. Default: 256 MiB.
     */
    size_t max_loaded_bytes;

    /* The encoded size of one durable actor's state, or of one durable tell. Default: 16 MiB. */
    size_t max_state_bytes;

    /* The durable tells of one actor that have not run yet. Default: 10,000. */
    size_t max_outbox_tells;
} ta_limits;

/* The options of ta_open. A field that is zero takes its default. */
typedef struct ta_options {
    /*
     * The memory, in bytes, that the runtime should fit in. The budget scales the heap's quarantine
     * and the default limits that bound memory. Each such default is multiplied by the budget
     * divided by 1 GiB. Five limits differ, so that all fit in the budget together:
     *
     * - max_decoded_bytes gets half of its scaled default.
     * - max_loaded_bytes gets half of its scaled default.
     * - max_waiting_handlers gets an eighth of its scaled default.
     * - max_sessions gets a sixteenth of its scaled default.
     * - max_buffer_bytes, which each loop has, is four times max_message_bytes. But it is at least
     *   an eighth of the budget, and at most a quarter.
     *
     * Default: no budget.
     */
    size_t memory_budget;

    /* How long closing and ta_flush may wait for the work under way. Default: 5,000 ms. */
    uint32_t drain_ms;

    /*
     * The number of loops, up to 256. Loop 0 belongs to the thread that calls ta_open, and runs
     * only while that thread waits on it. Each other loop gets a new thread. Default: 1.
     */
    uint32_t threads;

    /*
     * The most threads in the pool that runs tasks, name lookups and file operations. They start
     * when they are needed. One more thread may start to decode large messages. Default: 4.
     */
    uint32_t pool_threads;

    /* A handler or step that runs for longer than this is logged by name. Default: 100 ms. */
    uint32_t hog_ms;

    /*
     * How long a link, which is the socket under a connection, may be silent before it is probed.
     * After three times as long, the link counts as dead. Default: 5,000 ms.
     */
    uint32_t heartbeat_ms;

    /* How long a connection whose link has broken waits for a new link. Default: 30,000 ms. */
    uint32_t resume_ms;

    /* The time allowed for an HTTP head, a TLS handshake or a token. Default: 10,000 ms. */
    uint32_t request_ms;

    /* How long a session lasts without a connection or a request. Default: 1,800 s. */
    uint32_t session_idle_s;

    /* How long a session lasts in all. Default: 43,200 s. */
    uint32_t session_max_s;

    /*
     * Receives each warning as one line without control characters. It may be called on any loop's
     * thread at any time, and must not use the runtime. Default: a function that writes to standard
     * error, and never waits for the reader.
     */
    void (*log)(void *user, const char *line);

    /*
     * Receives each loss that ta_undelivered counts. `method` may be text from a peer, or "". It
     * may be called on any loop's thread at any time, and must not use the runtime. Default: none.
     */
    void (*on_undelivered)(void *user, const char *method, const ta_error *why);

    /* The first argument of `log` and `on_undelivered`. Default: NULL. */
    void *user;

    /* The runtime's limits. ta_limits gives their defaults. */
    ta_limits limits;

    /* If true, ta_run does not call ta_notify_ready. Default: false. */
    bool no_notify;

    /*
     * The stack size of each function that may await. It is at least 32 KiB. Only the part that the
     * function uses takes memory. Default: 256 KiB.
     */
    size_t stack_bytes;
} ta_options;

/* Opening and closing. */

/*
 * Creates a runtime and returns its loop 0, which belongs to the calling thread. Free the runtime
 * with ta_close. `options` is copied, and may be NULL. Returns NULL and sets errno if memory or
 * file descriptors run out.
 *
 * The environment variable TELLASK_MEMORY overrides memory_budget. Its value is a size from 1M to
 * 1024G, such as "32M". Any other value is logged and ignored. The variable does not change limits
 * that the program has set. A set-user-id program does not read it.
 */
TA_API ta_ctx *ta_open(const ta_options *options);

/*
 * Gives the calling thread a loop of its own in the runtime of `cx`. With that loop, a thread that
 * you started can call actors and wait for answers. Any thread may call this. Returns the new loop,
 * or NULL with errno set.
 *
 * Call ta_close on the new loop before you close the runtime. That call ends only the new loop.
 */
TA_API ta_ctx *ta_attach(ta_ctx *cx);

/*
 * Returns the loop's number. The loop from ta_open is 0. The runtime's other loops come next, and
 * then the loops from ta_attach.
 */
TA_API uint32_t ta_loop(const ta_ctx *cx);

/*
 * Drains the runtime, stops every actor and frees the runtime. To drain is to finish the calls
 * under way and deliver what was sent, for at most drain_ms. After ta_run there is usually nothing
 * left to drain. A NULL `cx` is ignored.
 *
 * Returns TA_OK, or an error that says what was lost. The log has the details.
 *
 * - TA_ENOTSENT: a tell since the last ta_flush was not delivered.
 * - TA_ELOST: such a tell may not have been delivered.
 * - Any other code: the peer received such a tell, but did not run it.
 * - TA_EDEADLINE: a task is still running on the thread pool.
 *
 * In two cases ta_close frees nothing. In a handler, step or callback it fails with TA_EDEADLOCK.
 * While other threads are attached it fails with TA_EINVAL.
 */
TA_API int ta_close(ta_ctx *cx);

/* Running the loop. */

/*
 * Runs the loop as a server's main function does. Call it only on loop 0. It serves until SIGINT,
 * SIGTERM or ta_quit, or until nothing is left that could make work. Then it stops listening,
 * finishes the calls under way for at most drain_ms, stops every actor and closes every connection.
 * It does not free the runtime, so call ta_close afterwards.
 *
 * Returns an exit status, which is 0 or the status given to ta_quit. It returns 1 in place of 0 in
 * these cases:
 *
 * - Calls were still in mailboxes when drain_ms had passed.
 * - A ta_listen had failed, and the runtime had nothing to do.
 * - The only listener was stdio:, and it ended in an error.
 *
 * ta_run handles SIGINT and SIGTERM only while it runs. But a signal that comes within a second of
 * the previous one does not kill the program during its cleanup.
 *
 * If TELLASK_METRICS is set, ta_run serves metrics (see metrics.h). It also calls ta_notify_ready,
 * unless the program uses stdio: or sets no_notify.
 */
TA_API int ta_run(ta_ctx *cx);

/*
 * Makes loop 0 report the service's state to systemd, if NOTIFY_SOCKET is set. If you do not use
 * ta_run, call this after ta_listen. A second call does nothing.
 *
 * The running loop sends READY=1 once the listeners are being served. It then sends WATCHDOG=1 for
 * as long as every loop responds. It sends STOPPING=1 when ta_run or ta_close begins to drain. A
 * failure to send is logged.
 *
 * Returns TA_OK, or TA_ENOMEM if memory runs out. On any loop but loop 0 it fails with TA_EINVAL.
 */
TA_API int ta_notify_ready(ta_ctx *cx);

/* Makes ta_run drain and then return `status`. Any loop of the runtime may call this. */
TA_API void ta_quit(ta_ctx *cx, int status);

/*
 * Runs one pass of the loop. If there is no work, it waits for up to `timeout_ms`. A negative
 * timeout means no limit. Returns TA_OK or an error. In a handler, step or callback it fails with
 * TA_EDEADLOCK.
 */
TA_API int ta_poll(ta_ctx *cx, int timeout_ms);

/*
 * Returns a file descriptor with which the loop can run inside another event loop. Wait until the
 * descriptor is readable, for at most the time that ta_timeout gives. Then call ta_poll(cx, 0). The
 * runtime owns the descriptor.
 *
 * After a fork, the child must call ta_fd again and watch the result anew, unless the parent exits
 * at once. Returns -1 in a child that cannot use the runtime.
 */
TA_API int ta_fd(ta_ctx *cx);

/*
 * Returns how many milliseconds another event loop may wait on ta_fd, or -1 for no limit. Call it
 * just before each wait, because it also sends what is queued.
 */
TA_API int ta_timeout(ta_ctx *cx);

/*
 * Runs the loop until all that was sent has reached its peers, for at most drain_ms. This does not
 * end the caller's turn, so borrowed values stay valid.
 *
 * Returns TA_OK, or TA_EDEADLINE if the time runs out. It reports lost tells with the same errors
 * as ta_close. In a handler, step or callback it does not wait, and only writes what can be written
 * at once.
 */
TA_API int ta_flush(ta_ctx *cx);

/* Errors and diagnostics. */

/*
 * Returns the error of the last function that failed on `cx`. The result is never NULL. The loop
 * owns it, and it is valid until the next failure.
 *
 * A function that may await has a last error of its own, which other handlers do not change. That
 * error is valid until the function returns.
 */
TA_API const ta_error *ta_last_error(const ta_ctx *cx);

/*
 * Writes a line to the runtime's log, with a format like that of printf. The log takes 20 lines a
 * second from each loop, and withholds the rest.
 */
TA_API void ta_log(ta_ctx *cx, const char *format, ...) TA_PRINTF_(2, 3);

/*
 * Returns how many messages this runtime knows to have been lost. It counts these:
 *
 * - A tell that the runtime sent or received, and that did not reach a handler.
 * - A message of a NATS topic that could not be decoded.
 * - A published value, once for each subscriber whose connection could not take it.
 */
TA_API uint64_t ta_undelivered(const ta_ctx *cx);

/* Returns the limits in force, with the defaults filled in. The runtime owns the result. */
TA_API const ta_limits *ta_get_limits(const ta_ctx *cx);

/* Time and temporary memory. */

/* Returns the time in nanoseconds on a monotonic clock, which never goes back. */
TA_API uint64_t ta_now(ta_ctx *cx);

/* Returns the time of day, to the millisecond. In the simulator, this time is simulated too. */
TA_API ta_time ta_date(ta_ctx *cx);

/*
 * Allocates temporary memory that is aligned for any type. The memory is valid until the turn ends,
 * and you do not free it. Returns NULL if memory runs out.
 */
TA_API void *ta_scratch(ta_ctx *cx, size_t size);

/*
 * Formats a string as printf does, and returns it. The string is valid until the turn ends, and you
 * do not free it.
 *
 * The result needs no check. If memory runs out, the result is "", and the turn's later sends and
 * replies fail with TA_ENOMEM.
 */
TA_API ta_str ta_fmt(ta_ctx *cx, const char *format, ...) TA_PRINTF_(2, 3);

TA_END_

#endif
