/* The calls that take many keys as Python objects, and give Python objects back. */
#ifndef MOBIUS_BATCHES_H
#define MOBIUS_BATCHES_H

#include "binding/runtime/access.h"

typedef struct {
    View pinned;
    uint32_t *owners;
    size_t count;
} Batch;

void end_batch(const Batch *batch);

/* A new list that no other code can reach, even through the garbage collector. */
PyObject *hold_keys(const Placement *self, PyObject *iterable);

/* A dict of lists, from a list that hold_keys made. If there are `rows`, owners[i] is that of key
 * rows[i]. */
PyObject *group_by_owner(Placement *self, const Batch *batch, PyObject *keys, const uint32_t *rows);

#endif
