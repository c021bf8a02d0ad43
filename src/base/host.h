/*
 * The host: a table of all the system services that the core uses. src/io implements it for Linux,
 * and src/sim for the simulator.
 *
 * - A host belongs to one loop, and calls back only from inside `wait`.
 * - The hosts of one runtime are siblings. They share the thread pool and the locks.
 * - Only `wait`, `join`, `lock`, `resolve` and `recover` may block. So may `listen` and `connect`,
 *   if they must look up the name of a user or a group.
 * - A function that fails never calls back.
 */
#ifndef BASE_HOST_H
#define BASE_HOST_H

#include "base/error.h"
#include "base/list.h"

enum { PIPE_READ = 1, PIPE_WRITE = 2, PIPE_BROKEN = 4 };

/* Flags from read_message: the message is complete; more input is already available. */
enum { MESSAGE_ENDS = 1, MESSAGE_IS_FOLLOWED = 2 };

/* Results of read and write other than a byte count. A read returns 0 at the end of input. */
enum { PIPE_AGAIN = -1, PIPE_FAILED = -2 };

/* The most spans that one write is given. */
enum { SPANS_PER_WRITE = 128 };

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
    bool is_remote;          /* the peer has an IP address that is not loopback */
    const char *certificate; /* its subject, or NULL; valid while the pipe is open */

    /*
     * The port of the end that dialed, or its process id on a Unix socket; 0 if unknown. If the two
     * ends of a pipe report different values, there is a proxy between them.
     */
    uint32_t source;
};

/*
 * A byte pipe. `ready` is level-triggered: it is called while a wanted operation would not return
 * PIPE_AGAIN. It is also called once with PIPE_BROKEN when writing is no longer possible. Input may
 * remain after that.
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

    /* Returns the result of `connect`. Call it once the pipe is writable or broken. */
    int (*connected)(struct pipe *pipe, struct error *error);

    /* Ends the output. `cause` is NULL for an orderly shutdown. */
    void (*shutdown)(struct pipe *pipe, const ta_error *cause);
    void (*peer)(struct pipe *pipe, struct pipe_peer *peer);
    void (*close)(struct pipe *pipe);

    /* Optional. Whether the peer has closed its end, even if unread input remains. */
    bool (*has_hung_up)(struct pipe *pipe);

    /* Optional. Whether written bytes have yet to reach the peer's machine. */
    bool (*is_sending)(struct pipe *pipe);

    /*
     * Moves the pipe to another loop in two calls. A NULL host detaches it and clears its wanted
     * events. The second call, on the sibling's thread, attaches it. After a failure the pipe can
     * only be closed.
     */
    bool (*move)(struct pipe *pipe, struct host *host);

    /* Only message-oriented pipes have these. A read never crosses the end of a message. */
    ptrdiff_t (*read_message)(struct pipe *pipe, void *bytes, size_t size, size_t limit,
                              unsigned *marks, struct error *error);

    /* `rest` is the remainder of one message. Output may be delayed if another message follows. */
    ptrdiff_t (*write_message)(struct pipe *pipe, struct span rest, bool is_text, bool is_followed,
                               struct error *error);

    /*
     * Returns the memory held by this pipe and those below it. It is NULL for a pipe without
     * buffers. If that amount grows outside a call by the owner, `ready` is called, possibly with
     * no events.
     */
    size_t (*memory)(const struct pipe *pipe);
};

static inline size_t pipe_memory(const struct pipe *pipe)
{
    enum { BARE_PIPE_BYTES = 256 };
    return !pipe ? 0 : pipe->ops->memory ? pipe->ops->memory(pipe) : BARE_PIPE_BYTES;
}

static inline bool pipe_has_hung_up(struct pipe *pipe)
{
    return pipe && pipe->ops->has_hung_up && pipe->ops->has_hung_up(pipe);
}

static inline bool pipe_is_sending(struct pipe *pipe)
{
    return pipe && pipe->ops->is_sending && pipe->ops->is_sending(pipe);
}

/* A listening socket. `ready` is called while accepting is wanted and a peer is waiting. */
struct acceptor {
    const struct acceptor_ops *ops;
    void (*ready)(void *owner);
    void *owner;
    uint16_t port;

    /* These three are set for an inherited socket. */
    const char *name; /* its IP address, its path, or "@name"; "" if clients cannot reach it */
    int descriptor;   /* the number under which it came; -1 once that has been closed */
    bool is_single;   /* the socket is connected, so it has one peer */
};

struct acceptor_ops {
    /*
     * Returns TA_OK with `*pipe` NULL if no peer waits, TA_ELIMIT if descriptors ran out, and
     * TA_EDENIED if it has refused a peer. A single acceptor returns TA_ELOST after its pipe
     * closed.
     */
    int (*accept)(struct acceptor *acceptor, struct pipe **pipe, struct error *error);
    int (*want)(struct acceptor *acceptor, bool wanted, struct error *error);
    void (*close)(struct acceptor *acceptor);
};

/* Watches one of the program's descriptors. `ready` is called until the watcher is closed. */
struct fd_watcher {
    void (*ready)(void *owner, unsigned events);
    void *owner;
    void (*close)(struct fd_watcher *fd_watcher);
};

/* The interface through which a host runs a loop. */
struct runner {
    /* Runs one iteration of the loop. Returns false once the loop has ended. */
    bool (*pass)(struct runner *runner, bool may_wait);

    /* Prepares the loop to wait, and returns when its next iteration is due. */
    uint64_t (*due)(struct runner *runner);
};

/* Lock order: LOCK_TABLES may be taken while LOCK_PARKED is held. */
enum host_lock { LOCK_PARKED, LOCK_TABLES, HOST_LOCKS };

enum address_family { ADDRESS_IPV4, ADDRESS_IPV6, ADDRESS_UNIX, ADDRESS_DESCRIPTOR };

struct address {
    enum address_family family;
    uint16_t port;
    uint8_t ip[16];
    uint32_t scope;
    int descriptor; /* of a socket that the process already has */

    /* The rest is for a Unix socket. Users and groups are names or numbers, or NULL. */
    const char *path;  /* or "@name" */
    const char *group; /* of a listening socket */
    const char *owner; /* who must be listening at an abstract socket that is dialed; "*" for any */
    unsigned mode;     /* of a listening socket */
    bool has_access;   /* the user has chosen the mode or the group */
    bool is_abstract;
    bool is_padded; /* the abstract name is filled with zeros to the full size of an address */
};

struct addresses {
    size_t count;
    struct address items[8];
};

/* Work for the thread pool. After `submit`, exactly one of `done` and `abandon` is called. */
struct pool_job {
    struct list link;
    struct host *host;                     /* set by the pool */
    void (*run)(struct pool_job *job);     /* called on a pool thread */
    void (*done)(struct pool_job *job);    /* called on the loop afterwards */
    void (*abandon)(struct pool_job *job); /* called on any thread, if the host closes first */
    bool is_urgent; /* it is the runtime's own and is short, so it does not queue behind others */
};

/* Returns TA_LATER if the name needs a lookup and `may_block` is false. It is thread-safe. */
typedef int host_resolve(const char *name, bool may_block, struct addresses *addresses,
                         struct error *error);

/* What a simulated machine keeps between its runtimes, in place of files. */
struct host_disk {
    void *contents;                  /* NULL until a runtime puts something there */
    void (*release)(void *contents); /* called when the simulation ends */
};

/* The side of a fork that the host is on, until its next use. */
enum fork_role { FORK_NONE, FORK_PARENT, FORK_CHILD };

struct host {
    /* Monotonic time in nanoseconds. */
    uint64_t (*now)(struct host *host);

    /* A cheaper reading of the same clock, accurate to a few milliseconds. */
    uint64_t (*tick)(struct host *host);

    /* Milliseconds since 1970. */
    int64_t (*date)(struct host *host);

    /* Fills `bytes` from a cryptographically secure generator. */
    bool (*random)(struct host *host, void *bytes, size_t size);

    /* Waits for events and runs their callbacks. A negative timeout waits indefinitely. */
    void (*wait)(struct host *host, int timeout_ms);

    /* Interrupts `wait`. It is thread-safe. */
    void (*wake)(struct host *host);

    /*
     * `descriptor` is readable when `wait` has events, or is -1. `is_eager` tells whether `wait`
     * has events that the descriptor does not show.
     */
    int (*descriptor)(struct host *host);
    bool (*is_eager)(struct host *host);

    /* It is thread-safe. It returns NULL and sets errno on failure. */
    struct host *(*open_sibling)(struct host *host);

    /* Runs the loop on a new thread until it ends. Returns false and sets errno on failure. */
    bool (*start)(struct host *host, struct runner *runner);
    void (*join)(struct host *host);
    void (*lock)(struct host *host, enum host_lock lock, bool is_locked);

    /* While `handler` is not NULL, SIGINT and SIGTERM call it from `wait`. */
    void (*take_signals)(struct host *host, void (*handler)(void *owner), void *owner);

    int (*submit)(struct host *host, struct pool_job *job, struct error *error);
    host_resolve *resolve;

    /* Optional. Gives the descriptor with this number, or those that came with this name. */
    int (*find_inherited)(struct host *host, const char *name, struct addresses *found,
                          struct error *error);

    /*
     * Returns TA_EINVAL if this machine has no such address. This and `connect` take ownership of
     * an address's descriptor, unless they return TA_EINVAL or TA_EDENIED.
     */
    int (*listen)(struct host *host, const struct address *address, struct acceptor **acceptor,
                  struct error *error);

    /* This and the pipe's `connected` return TA_ENOTSENT if nothing listens at the address. */
    int (*connect)(struct host *host, const struct address *address, struct pipe **pipe,
                   struct error *error);
    int (*stdio)(struct host *host, struct pipe **pipe, struct error *error);
    int (*watch_fd)(struct host *host, int descriptor, unsigned events,
                    struct fd_watcher **fd_watcher, struct error *error);

    /* Writes a line where the operator will see it, or counts it as dropped. */
    void (*log)(struct host *host, const char *line);
    _Atomic uint64_t dropped_log_lines;

    /*
     * Optional. Whether a service manager wants to be notified. `watchdog_us` is the period of its
     * watchdog, or 0. `notify` returns TA_LATER if the manager's queue is full.
     */
    bool (*has_manager)(struct host *host, uint64_t *watchdog_us);
    int (*notify)(struct host *host, const char *state, struct error *error);

    /*
     * Needed only while `fork_role` is set, which it clears. It fails for good in a child that
     * cannot use the host. If `may_wait`, a child waits briefly for its parent to exit.
     */
    int (*recover)(struct host *host, bool may_wait, struct error *error);
    _Atomic(enum fork_role) fork_role;
    _Atomic(const char *) fork_obstacle; /* why a child cannot recover, or NULL */

    /* Close every pipe, acceptor and fd watcher first. Close the first sibling last. */
    void (*close)(struct host *host);

    struct host_disk *disk; /* NULL if the machine has real files */

    void *loop;    /* set by the host's owner */
    char name[72]; /* the machine's host name */
    bool may_spin; /* there is more than one core */
    bool is_stuck; /* `wait` returned because no event can ever arrive */
};

#endif
