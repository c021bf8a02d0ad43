/*
 * ta_connect: making a client from URLs and options.
 *
 * Bad arguments still give a reference, on which every call fails. Only a lack of memory gives
 * none.
 */
#ifndef CLIENT_CONNECT_H
#define CLIENT_CONNECT_H

#include <tellask/net.h>

/*
 * Connects to one instance of a service. The reference goes stale when that instance has gone or is
 * leaving. Unsent calls then go to `failover_target`, or fail if that is 0. Returns 0 if memory
 * runs out.
 */
ta_handle tai_connect_pinned(ta_ctx *cx, const ta_interface *interface, const char *text,
                             const ta_connect_options *options, uint64_t instance,
                             ta_handle failover_target);

#endif
