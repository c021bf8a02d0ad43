/*
 * What a plugin may use to reach its servers and to make pipes. It is the same toolkit that the
 * core's own transports use, so these core headers are part of the contract:
 *
 * - transport/url.h and transport/url_nats.h: parsed URLs and their options.
 * - transport/dial.h and transport/tls.h: from a URL to a connected pipe, and TLS over that.
 * - transport/layer.h: the buffering and events of a pipe that is built on another.
 * - transport/closing_pipe.h: closing such a pipe without losing its output.
 *
 * A plugin may call the functions in them that are marked SHARED.
 */
#ifndef PLUGIN_PIPE_H
#define PLUGIN_PIPE_H

#include "transport/closing_pipe.h"
#include "transport/dial.h"
#include "transport/layer.h"
#include "transport/tls.h"
#include "transport/url.h"
#include "transport/url_nats.h"

#endif
