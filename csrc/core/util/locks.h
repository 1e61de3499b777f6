/* A spin lock and a readers-writer lock, for interpreters without the GIL. Nobody may sleep while
 * holding either. */
#ifndef MB_LOCKS_H
#define MB_LOCKS_H

#include <stdatomic.h>

#include "core/util/host.h"

typedef struct {
    atomic_bool held;
} mb_spinlock;

static inline bool mb_spin_try_lock(mb_spinlock *lock) {
    return !atomic_exchange(&lock->held, true);
}

static inline void mb_spin_lock(mb_spinlock *lock) {
    while (!mb_spin_try_lock(lock)) {
        mb_yield_cpu();
    }
}

static inline void mb_spin_unlock(mb_spinlock *lock) {
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

/* A reader writes only to a record of its own, so lookups scale with threads. */
typedef struct {
    mb_spinlock writer;
} mb_rwlock;

/* One thread's record of the lock that it holds for reading. */
typedef struct mb_lock_reader {
    _Atomic(const mb_rwlock *) holds;
    struct mb_lock_reader *next;
    struct mb_lock_reader **link; /* the pointer that points here */
    char own_cache_line[128];
} mb_lock_reader;

/* NULL without memory. */
mb_lock_reader *mb_lock_reader_new(void);
void mb_lock_reader_free(mb_lock_reader *reader);

static inline void mb_read_unlock(mb_lock_reader *reader) {
    atomic_store_explicit(&reader->holds, NULL, memory_order_release);
}

/* Fails while a writer has the lock. */
static inline bool mb_try_read_lock(const mb_rwlock *lock, mb_lock_reader *reader) {
    atomic_store(&reader->holds, lock);
    if (MB_LIKELY(!atomic_load(&lock->writer.held))) {
        return true;
    }
    mb_read_unlock(reader);
    return false;
}

/* Fails while another writer has the lock. Otherwise it waits for the readers to leave. */
bool mb_try_write_lock(mb_rwlock *lock);

static inline void mb_write_unlock(mb_rwlock *lock) { mb_spin_unlock(&lock->writer); }

#endif
