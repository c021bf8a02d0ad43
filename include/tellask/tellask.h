/*
 * tellask: actors and asynchronous remote calls. This header includes all that a usual program
 * needs. web.h, spore.h, nats.h, sim.h and binding.h are included by name.
 */
#ifndef TELLASK_TELLASK_H
#define TELLASK_TELLASK_H

#include <tellask/actor.h>
#include <tellask/await.h>
#include <tellask/codec.h>
#include <tellask/declare.h>
#include <tellask/error.h>
#include <tellask/future.h>
#include <tellask/heap.h>
#include <tellask/http.h>
#include <tellask/metadata.h>
#include <tellask/metrics.h>
#include <tellask/net.h>
#include <tellask/owned.h>
#include <tellask/retry.h>
#include <tellask/runtime.h>
#include <tellask/stream.h>
#include <tellask/types.h>
#include <tellask/value.h>

#define TA_VERSION "1.1.0"

#endif
