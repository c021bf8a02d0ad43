/*
 * The main header of tellask, a library of actors and asynchronous remote calls. It includes all
 * that a usual program needs. Include web.h, spore.h, nats.h, store.h, store_admin.h, sim.h and
 * binding.h separately if you use them. The manual begins at docs/README.md.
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
#include <tellask/keyed.h>
#include <tellask/metadata.h>
#include <tellask/metrics.h>
#include <tellask/net.h>
#include <tellask/owned.h>
#include <tellask/retry.h>
#include <tellask/runtime.h>
#include <tellask/stream.h>
#include <tellask/types.h>
#include <tellask/value.h>

/* The version of these headers, as a string. */
#define TA_VERSION "1.1.0"

#endif
