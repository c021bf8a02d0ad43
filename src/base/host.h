/*
 * The host: everything that the core needs from a system, as one table.
 *
 * - A host belongs to one loop, and calls back only from inside `wait`.
 * - The hosts of one runtime are siblings: they share the pool and the locks.
 * - Nothing here blocks, but `wait`, `join`, `lock` and `resolve`.
 * - A function that fails never calls back.
 */
#ifndef BASE_HOST_H
#define BASE_HOST_H

#include "base/error.h"
#include "base/list.h"

enum { PIPE_READ = 1, PIPE_WRITE = 2, PIPE_BROKEN = 4 };

/* What a read by messages says besides: that one has ended, and that more input is at hand. */
enum { MESSAGE_ENDS = 1, MESSAGE_IS_FOLLOWED = 2 };

/* What reading and writing return instead of a count. A read returns 0 at the end of input. */
enum { PIPE_AGAIN = -1, PIPE_FAILED = -2 };

/* The most that one write is offered. */
enum { SPANS_A_WRITE = 128 };

struct span {
    const void *bytes;
    size_t size;
};

static inline struct span span_of(const char *text)
{
    return (struct span){text, text ? strlen(text) : 0};
}

static inline struct span span_from(struct span span, size_t offset)
{
    return (struct span){span.bytes ? (const char *)span.bytes + offset : NULL, span.size - offset};
}

struct host;

struct pipe_peer {
    char address[56];
    int64_t uid;
    int64_t pid;
    uint8_t ip[16];          /* an IPv4 address is mapped into IPv6 */
    bool is_far;             /* neither loopback nor without an address */
    const char *certificate; /* its subject, which lasts as long as the pipe; or NULL */

    /*
     * The port of the end that dialed or, on a Unix socket, its process; 0 if there is none. The
     * two ends of a pipe disagree on it if a proxy is between them.
     */
    uint32_t source;
};

/*
 * A byte pipe. `ready` is called for as long as a wanted operation would not give PIPE_AGAIN, and
 * once with PIPE_BROKEN when nothing more can be written; there may still be bytes to read.
 */
struct pipe {
    const struct pipe_ops *ops;
    void (*ready)(void *owner, unsigned events);
    void *owner;
};

struct pipe_ops {
    ptrdiff_t (*read)(struct pipe *pipe, void *bytes, size_t size, struct error *error);
    ptrdiff_t (*write)(struct pipe *pipe, const struct span *spans, size_t count,
                       struct error *error);
    int (*want)(struct pipe *pipe, unsigned events, struct error *error);

    /* For a pipe from `connect`, once it is writable or broken: whether it did connect. */
    int (*connected)(struct pipe *pipe, struct error *error);

    /* Ends the output. `cause` is NULL in good order. */
    void (*shutdown)(struct pipe *pipe, const ta_error *cause);
    void (*peer)(struct pipe *pipe, struct pipe_peer *peer);
    void (*close)(struct pipe *pipe);

    /* Whether the end of input has arrived, behind whatever is still unread. It may be NULL. */
    bool (*has_hung_up)(struct pipe *pipe);

    /* Whether bytes that it took have yet to reach the peer's machine. It may be NULL. */
    bool (*is_sending)(struct pipe *pipe);

    /*
     * With NULL it leaves its host, and wants nothing. Then, on a sibling's thread, it joins that.
     * After false it can only be closed.
     */
    bool (*move)(struct pipe *pipe, struct host *host);

    /* A pipe that has messages also has these. A read never goes past the end of one. */
    ptrdiff_t (*read_message)(struct pipe *pipe, void *bytes, size_t size, size_t limit,
                              unsigned *marks, struct error *error);

    /* `rest` is all that is left of one message. Output may be held back if another follows. */
    ptrdiff_t (*write_message)(struct pipe *pipe, struct span rest, bool is_text, bool is_followed,
                               struct error *error);

    /*
     * The memory that it holds, with the pipes below it; NULL for one without buffers. If that
     * grows other than by its owner's call, `ready` is called, perhaps with no event.
     */
    size_t (*weigh)(const struct pipe *pipe);
};

static inline size_t pipe_weight(const struct pipe *pipe)
{
    enum { BARE_PIPE_BYTES = 256 };
    return !pipe ? 0 : pipe->ops->weigh ? pipe->ops->weigh(pipe) : BARE_PIPE_BYTES;
}

static inline bool pipe_has_hung_up(struct pipe *pipe)
{
    return pipe && pipe->ops->has_hung_up && pipe->ops->has_hung_up(pipe);
}

static inline bool pipe_is_sending(struct pipe *pipe)
{
    return pipe && pipe->ops->is_sending && pipe->ops->is_sending(pipe);
}

/* A listening socket. `ready` is called for as long as it is wanted and a peer waits. */
struct acceptor {
    const struct acceptor_ops *ops;
    void (*ready)(void *owner);
    void *owner;
    uint16_t port;
};

struct acceptor_ops {
    /* TA_OK with `*pipe` NULL if no peer waits; TA_ELIMIT if descriptors have run out. */
    int (*accept)(struct acceptor *acceptor, struct pipe **pipe, struct error *error);
    int (*want)(struct acceptor *acceptor, bool wanted, struct error *error);
    void (*close)(struct acceptor *acceptor);
};

/* A watch on a descriptor of the program's. `ready` is called until it is closed. */
struct fd_watcher {
    void (*ready)(void *owner, unsigned events);
    void *owner;
    void (*close)(struct fd_watcher *fd_watcher);
};

/* A loop, to whoever drives it. */
struct runner {
    /* One pass. False once the loop has ended. */
    bool (*pass)(struct runner *runner, bool may_wait);

    /* Readies it for a wait, and gives the time at which it next needs a pass, unless woken. */
    uint64_t (*due)(struct runner *runner);
};

/* The second may be taken while the first is held. */
enum host_lock { LOCK_PARKED, LOCK_TABLES, HOST_LOCKS };

enum address_family { ADDRESS_IPV4, ADDRESS_IPV6, ADDRESS_UNIX };

struct address {
    enum address_family family;
    uint16_t port;
    uint8_t ip[16];
    uint32_t scope;
    const char *path;
    unsigned mode; /* of a listening Unix socket */
};

struct addresses {
    size_t count;
    struct address items[8];
};

/* Blocking work. After `submit`, exactly one of `done` and `abandon` is called. */
struct job {
    struct list link;
    struct host *host;                /* the pool's to set */
    void (*run)(struct job *job);     /* on a thread of the pool */
    void (*done)(struct job *job);    /* then on the loop */
    void (*abandon)(struct job *job); /* on any thread, if the host closes first */
    bool computes; /* it waits for nothing, so it need not wait behind those that do */
};

/* Gives TA_LATER if the name needs a lookup and it may not block. Any thread may call it. */
typedef int host_resolve(const char *name, bool may_block, struct addresses *addresses,
                         struct error *error);

struct host {
    /* Nanoseconds on a clock that never goes back. */
    uint64_t (*now)(struct host *host);

    /* The same clock to a few milliseconds, but cheaper. */
    uint64_t (*tick)(struct host *host);

    /* Milliseconds since 1970. */
    int64_t (*date)(struct host *host);

    /* Bytes that no one can predict. */
    bool (*random)(struct host *host, void *bytes, size_t size);

    /* Waits for events, without end if the timeout is negative, and makes their callbacks. */
    void (*wait)(struct host *host, int timeout_ms);

    /* Ends a `wait`, from any thread. */
    void (*wake)(struct host *host);

    /* A descriptor that is readable when `wait` has events, or -1; and whether it has some anyway.
     */
    int (*descriptor)(struct host *host);
    bool (*is_eager)(struct host *host);

    /* From any thread. NULL, with errno set, on failure. */
    struct host *(*open_sibling)(struct host *host);

    /* Gives the runner passes, on a thread of its own, until it ends. False sets errno. */
    bool (*start)(struct host *host, struct runner *runner);
    void (*join)(struct host *host);
    void (*lock)(struct host *host, enum host_lock lock, bool is_locked);

    /* While `handler` is not NULL, SIGINT and SIGTERM call it from `wait`. */
    void (*take_signals)(struct host *host, void (*handler)(void *owner), void *owner);

    int (*submit)(struct host *host, struct job *job, struct error *error);
    host_resolve *resolve;

    /* Gives TA_EINVAL if this machine has no such address. */
    int (*listen)(struct host *host, const struct address *address, struct acceptor **acceptor,
                  struct error *error);

    /* This and the pipe's `connected` give TA_ENOTSENT if nothing listens there. */
    int (*connect)(struct host *host, const struct address *address, struct pipe **pipe,
                   struct error *error);
    int (*stdio)(struct host *host, struct pipe **pipe, struct error *error);
    int (*watch_fd)(struct host *host, int descriptor, unsigned events,
                    struct fd_watcher **fd_watcher, struct error *error);

    /* Writes a line where the operator will see it, or counts it as dropped. */
    void (*log)(struct host *host, const char *line);
    _Atomic uint64_t dropped_log_lines;

    /* Every pipe, acceptor and fd watcher must be closed first; and the first of siblings last. */
    void (*close)(struct host *host);

    void *loop;    /* its owner's to set */
    char name[72]; /* of the machine */
    bool may_spin; /* another thread can run while this one does */
    bool is_stuck; /* `wait` has returned because nothing could ever end it */
};

#endif
