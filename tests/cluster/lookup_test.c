/*
 * NATS servers whose names are slow to look up.
 */
#include "rig.h"

#include <dlfcn.h>
#include <netdb.h>
#include <signal.h>
#include <unistd.h>

/* Any name is loopback, after three seconds. */
static int look_up_slowly(const char *name, const char *service, const struct addrinfo *hints,
                          struct addrinfo **found)
{
    __typeof__(getaddrinfo) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    if (hints->ai_flags & AI_NUMERICHOST)
        return real(name, service, hints, found);
    sleep(3);
    return real("127.0.0.1", service, hints, found);
}

/* It takes the place of the C library's. */
__typeof__(getaddrinfo) getaddrinfo __attribute__((alias("look_up_slowly")));

TEST(a_server_whose_name_takes_seconds_to_look_up_is_reached)
{
    struct nats nats = start_nats("", 0);
    pid_t instance = start_clerk(&nats, "a");
    ta_ctx *cx = open_runtime(NULL);
    const ta_connect_options patient = {.timeout_ms = 30000};
    const char *one = ta_fmt(cx, "nats://one.test:%d/clerks", nats.port);
    const char *two = ta_fmt(cx, "nats://one.test:%d,two.test:%d/clerks", nats.port, nats.port);
    ta_future(ta_str) by_one = clerk_name(cx, ta_connect_with(cx, clerk, one, &patient));
    ta_future(ta_str) by_two = clerk_name(cx, ta_connect_with(cx, clerk, two, &patient));
    assert_string_equal(answer_of(cx, by_one), "a");
    assert_string_equal(answer_of(cx, by_two), "a");
    assert_ok(ta_close(cx));
    stop_clerk(instance, SIGKILL);
    stop_nats(&nats);
}
