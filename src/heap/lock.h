/*
 * A mutex that is held only briefly, so a waiter spins before it sleeps.
 */
#ifndef HEAP_LOCK_H
#define HEAP_LOCK_H

#include "base/compiler.h"

#include <pthread.h>

typedef struct lock {
    pthread_mutex_t mutex;
} lock;

static inline void lock_init(lock *self)
{
    pthread_mutex_init(&self->mutex, NULL);
}

static inline bool lock_try(lock *self)
{
    return pthread_mutex_trylock(&self->mutex) == 0;
}

static inline void lock_take(lock *self)
{
    for (int attempt = 0; attempt < 64; attempt++) {
        if (likely(lock_try(self)))
            return;
        for (volatile int spin = 0; spin < 100; spin++)
            continue;
    }
    pthread_mutex_lock(&self->mutex);
}

static inline void lock_release(lock *self)
{
    pthread_mutex_unlock(&self->mutex);
}

static inline void lock_set(lock *self, bool locked)
{
    if (locked)
        lock_take(self);
    else
        lock_release(self);
}

#endif
