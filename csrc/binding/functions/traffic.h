/* Reads the batches of keys and sizes that mobius.analysis passes, for any tally in the core. */
#ifndef MOBIUS_TRAFFIC_H
#define MOBIUS_TRAFFIC_H

#include "binding/runtime/access.h"

#include "core/analysis/distinct.h"
#include "core/analysis/transfers.h"

typedef struct {
    const mb_ring *rings[2]; /* that will place the keys. The second may be NULL */
    mb_traffic_taker *take;
    void *context;
    mb_totals totals;
} Tallier;

/* The name of a capsule that holds an mb_distinct. */
#define KEPT_KEYS "mobius.kept_keys"

/* Each batch is a reader from mobius._keys.columns, and a buffer of doubles or None. It may also be
 * a capsule from keep_log, and None, which gives each key once. False with an exception. */
bool read_traffic(ModuleState *state, PyObject *batches, Tallier *tallier);

/* Copies and checks a buffer of doubles, one for each slot. Their total is finite and above 0. The
 * caller frees the copy. NULL with an exception. */
double *copy_slot_loads(PyObject *given, size_t slots, double *total);

/* (schema, array) or (stream) of Arrow capsules -> bytes of doubles with NaN for a null, or None if
 * the column is not of plain integers or floats. */
PyObject *arrow_sizes(PyObject *module, PyObject *args);

/* Results go back as bytes, for memoryview to read. */
static inline PyObject *bytes_of(const void *items, size_t count, size_t item_size) {
    return PyBytes_FromStringAndSize(items, (Py_ssize_t)(count * item_size));
}

static inline PyObject *wrap_transfers(const mb_transfers *transfers) {
    return bytes_of(transfers->list.items, transfers->list.count, sizeof(mb_transfer));
}

static inline PyObject *wrap_totals(const mb_totals *totals) {
    return Py_BuildValue("KKd", (unsigned long long)totals->rows, (unsigned long long)totals->nulls,
                         totals->size);
}

#endif
