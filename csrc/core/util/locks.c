#include "core/util/locks.h"

/* Only the readers in use are listed, so a writer's work does not grow with threads that ended. */
static mb_lock_reader *readers;
static mb_spinlock readers_lock;

mb_lock_reader *mb_lock_reader_new(void) {
    mb_lock_reader *reader = mb_allocate(1, sizeof *reader);
    if (reader) {
        atomic_init(&reader->holds, NULL);
        mb_spin_lock(&readers_lock);
        reader->link = &readers;
        reader->next = readers;
        if (readers) {
            readers->link = &reader->next;
        }
        readers = reader;
        mb_spin_unlock(&readers_lock);
    }
    return reader;
}

void mb_lock_reader_free(mb_lock_reader *reader) {
    mb_spin_lock(&readers_lock);
    *reader->link = reader->next;
    if (reader->next) {
        reader->next->link = reader->link;
    }
    mb_spin_unlock(&readers_lock);
    mb_free(reader);
}

bool mb_try_write_lock(mb_rwlock *lock) {
    if (!mb_spin_try_lock(&lock->writer)) {
        return false;
    }
    mb_spin_lock(&readers_lock);
    for (mb_lock_reader *reader = readers; reader; reader = reader->next) {
        while (atomic_load(&reader->holds) == lock) {
            mb_yield_cpu();
        }
    }
    mb_spin_unlock(&readers_lock);
    return true;
}
