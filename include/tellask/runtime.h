/*
 * Opening, running and closing a runtime.
 *
 * A runtime has one loop a thread, and a ta_ctx is one loop: only its own thread may use it.
 * References and promises work on any loop of their runtime.
 *
 * Code runs in turns: a handler, a step or a callback is one turn, and outside those a turn lasts
 * until the next ta_wait, ta_poll or ta_run. What a turn receives is valid until it ends.
 *
 * The child of a fork can go on with a runtime that has one loop and no task under way. If that has
 * open connections, the parent must exit without using it again. In any other child, the functions
 * that run the loop, and ta_listen and ta_close, fail with TA_EINVAL and name the cause. A child
 * may always exit, call exec, or open a runtime of its own. See docs/deploy.md.
 */
#ifndef TELLASK_RUNTIME_H
#define TELLASK_RUNTIME_H

#include <tellask/types.h>

TA_BEGIN_

/* Zero means the default. An error that a limit causes gives its name. */
typedef struct ta_limits {
    size_t max_message_bytes;    /* one encoded message, from 1 KiB to 2 GiB: 64 MiB */
    size_t max_decoded_bytes;    /* what one message decodes to: 512 MiB */
    size_t max_depth;            /* nesting to or from a peer: 1,024 */
    size_t max_mailbox_bytes;    /* calls waiting for one actor: 1 MiB */
    size_t target_credit_bytes;  /* under way to an actor or a loop, or in a stream: 256 KiB */
    size_t channel_credit_bytes; /* calls under way on one channel: 16 MiB */
    size_t max_unacked_bytes;    /* a channel's output, before its calls must wait: 4 MiB */
    size_t max_buffer_bytes;     /* a loop's buffers and connections; past it some end: 1 GiB */
    size_t max_asks;             /* asks and streams in flight on one channel, each way: 65,536 */
    size_t max_references;       /* handed out over one channel, each way: 65,536 */
    size_t max_tasks;            /* of one loop, waiting or running on the pool: 1,024 */
    size_t max_spore_bytes;      /* all spores of a loop, and a sixteenth more in cache: 256 MiB */
    size_t max_head_bytes;       /* of an HTTP request or response: 64 KiB */
    size_t max_sessions;         /* of the runtime: 2,000,000 */
    size_t max_session_actors;   /* tied to one session, or handed to it over POST: 1,024 */

    /* For one IPv4 address or IPv6 /64, unless it is a direct loopback peer. */
    size_t max_address_connections; /* 256 */
    size_t max_address_sessions;    /* new ones a minute: 120 */

    size_t max_metadata_bytes; /* the keys and values of one call, up to 1 MiB: 8 KiB */

    /* Functions of one loop that await; past it, calls wait. The reserve is as large: 131,072 */
    size_t max_waiting_handlers;
} ta_limits;

/*
 * Zero means the default. Without a memory_budget the limits are as above. With one, those of
 * memory are in its proportion to 1 GiB, but for four, so that all fit in it together.
 * max_decoded_bytes is half of that proportion, max_waiting_handlers an eighth, and max_sessions a
 * sixteenth. max_buffer_bytes, which each loop has, is four times max_message_bytes, but from an
 * eighth to a quarter of the budget.
 */
typedef struct ta_options {
    size_t memory_budget; /* scales the limits of memory, and the heap's quarantine */
    uint32_t drain_ms;    /* how long closing and ta_flush may take: 5,000 */
    uint32_t threads;     /* loops, up to 256; the first is the opener's, and runs as it waits: 1 */

    /* Most threads for tasks, name lookups and files: 4. They start on need, and one more may
     * start to decode large messages. */
    uint32_t pool_threads;

    uint32_t hog_ms; /* a handler or step that takes longer is logged by name: 100 */

    uint32_t heartbeat_ms;   /* a silent link is probed after this, and dead at thrice it: 5,000 */
    uint32_t resume_ms;      /* how long a channel waits for a new link: 30,000 */
    uint32_t request_ms;     /* for an HTTP head, a TLS handshake or a token: 10,000 */
    uint32_t session_idle_s; /* a session lasts so long without a channel or a request: 1,800 */
    uint32_t session_max_s;  /* and so long in all: 43,200 */

    /* These two may be called on any loop's thread, at any time, and must not use the runtime. */

    /* Gets each warning as one line without control characters. The default writes to stderr, and
     * never waits for its reader. */
    void (*log)(void *user, const char *line);

    /* Gets each loss that ta_undelivered counts. `method` may be a peer's text, or "". */
    void (*on_undelivered)(void *user, const char *method, const ta_error *why);
    void *user;

    ta_limits limits;

    bool no_notify; /* ta_run does not call ta_notify_ready */

    /* The stack of a function that awaits, from 32 KiB. Only what it uses takes memory: 256 KiB */
    size_t stack_bytes;
} ta_options;

/*
 * `options` may be NULL. Returns NULL, with errno set, when memory or descriptors run out.
 *
 * The environment variable TELLASK_MEMORY overrides memory_budget: a size from 1M to 1024G, such as
 * "32M". Limits that the program has set stay as they are. Any other value is logged and ignored.
 * A set-user-id program does not read it.
 */
TA_API ta_ctx *ta_open(const ta_options *options);

/*
 * Gives a thread of yours a loop of its own in the runtime of `cx`, to call from and wait on. Any
 * thread may call this. ta_close ends that loop alone. NULL, with errno set, on failure.
 */
TA_API ta_ctx *ta_attach(ta_ctx *cx);

/* The loop's number: 0 for the opener's, then the runtime's other threads, then attached ones. */
TA_API uint32_t ta_loop(const ta_ctx *cx);

/*
 * Drains for at most drain_ms, stops every actor and frees the runtime. Returns TA_OK, unless a
 * tell since the last ta_flush was not delivered (TA_ENOTSENT), may not have been (TA_ELOST) or was
 * not run by its peer, or a task is still running on the pool (TA_EDEADLINE); the log says which.
 * In a turn it fails with TA_EDEADLOCK, and while threads are attached with TA_EINVAL. After ta_run
 * there is usually nothing left to drain. NULL is ignored.
 */
TA_API int ta_close(ta_ctx *cx);

/*
 * Serves until SIGINT, SIGTERM or ta_quit, or until nothing is left that could make work. Then it
 * stops listening, finishes the calls under way for at most drain_ms, stops every actor and closes
 * every channel.
 * Returns an exit status: 0, or ta_quit's. In place of 0 it gives 1 if calls were still in
 * mailboxes when the time was up, if it had nothing to do after ta_listen failed, or if its only
 * listener was stdio: and that ended in an error. It handles those two signals only while it runs;
 * but one that follows the last within a second does not kill the program in its cleanup. It does
 * not free the runtime, and is for the first loop alone. If TELLASK_METRICS is set, it serves what
 * metrics.h describes. It calls ta_notify_ready, unless the program uses stdio: or sets no_notify.
 */
TA_API int ta_run(ta_ctx *cx);

/*
 * Has the first loop report to systemd, if NOTIFY_SOCKET is set. As the loop runs, it sends READY=1
 * once the listeners are being served, and then WATCHDOG=1 while every loop responds. It sends
 * STOPPING=1 when ta_run or ta_close begins to drain. Call this after ta_listen if you do not use
 * ta_run. A second call does nothing. It fails on another loop, or if memory runs out; a failure to
 * send is logged.
 */
TA_API int ta_notify_ready(ta_ctx *cx);

/* Makes ta_run drain and return `status`, from any loop. */
TA_API void ta_quit(ta_ctx *cx, int status);

/*
 * Runs one pass of the loop, waiting for work up to `timeout_ms`, or without end if that is
 * negative. In a turn it fails with TA_EDEADLOCK.
 */
TA_API int ta_poll(ta_ctx *cx, int timeout_ms);

/*
 * To run inside another event loop: wait until ta_fd is readable, for at most ta_timeout, and then
 * call ta_poll(cx, 0). Ask ta_timeout just before each wait: it also sends what is queued. It gives
 * milliseconds, or -1 for no limit. After a fork, the child must call ta_fd again and watch it
 * anew, unless the parent exits at once. If the child cannot use the runtime, ta_fd gives -1.
 */
TA_API int ta_fd(ta_ctx *cx);
TA_API int ta_timeout(ta_ctx *cx);

/*
 * Runs the loop until what was sent has reached its peers, for at most drain_ms; the caller's turn
 * goes on. Fails as ta_close does, or with TA_EDEADLINE. In a turn it only writes what can be
 * written at once.
 */
TA_API int ta_flush(ta_ctx *cx);

/* Why the last function that failed on `cx` did so. Never NULL; valid until the next failure. In a
 * function that may await, it tells of that function's own last failure, and is valid until the
 * function returns. */
TA_API const ta_error *ta_last_error(const ta_ctx *cx);

/* Writes a line to the runtime's log, which withholds more than 20 a second from one loop. */
TA_API void ta_log(ta_ctx *cx, const char *format, ...) TA_PRINTF_(2, 3);

/* How many tells, sent or received by this runtime, are known not to have reached a handler.
 * Messages of a NATS topic that did not decode count too, and so does a published value for each
 * subscriber whose connection could not take it. */
TA_API uint64_t ta_undelivered(const ta_ctx *cx);

/* The limits in force. */
TA_API const ta_limits *ta_get_limits(const ta_ctx *cx);

/* Nanoseconds on a clock that never goes back. */
TA_API uint64_t ta_now(ta_ctx *cx);

/* The time of day, to the millisecond. In the simulator it is simulated too. */
TA_API ta_time ta_date(ta_ctx *cx);

/* Memory, aligned for any type, that is valid until the turn ends; NULL when it runs out. */
TA_API void *ta_scratch(ta_ctx *cx, size_t size);

/*
 * Formats into memory that is valid until the turn ends. When that runs out it gives "", and the
 * turn's later sends and replies fail with TA_ENOMEM, so the result needs no check.
 */
TA_API ta_str ta_fmt(ta_ctx *cx, const char *format, ...) TA_PRINTF_(2, 3);

TA_END_

#endif
