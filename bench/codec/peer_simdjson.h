/*
 * simdjson, for C.
 */
#ifndef BENCH_PEER_SIMDJSON_H
#define BENCH_PEER_SIMDJSON_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void simdjson_load(const char *text, size_t size);
bool simdjson_read(void);
const char *simdjson_write(void);

#ifdef __cplusplus
}
#endif

#endif
