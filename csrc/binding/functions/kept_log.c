#include "binding/functions/kept_log.h"

#include "binding/runtime/long_calls.h"

enum { ROWS_IN_A_WRITE = 1 << 14 };

typedef struct {
    mb_distinct *keys;
    mb_list rows; /* that are not written yet */
    PyObject *write;
} Keeper;

static bool write_rows(Keeper *keeper) {
    PyObject *written = PyObject_CallFunction(
        keeper->write, "N", bytes_of(keeper->rows.items, keeper->rows.count, sizeof(mb_short_row)));
    keeper->rows.count = 0;
    Py_XDECREF(written);
    return written != NULL;
}

static mb_status keep_rows(void *context, const mb_traffic *traffic) {
    Keeper *keeper = context;
    const mb_status status = mb_distinct_add(keeper->keys, traffic, &keeper->rows);
    if (status == MB_OK && keeper->rows.count >= ROWS_IN_A_WRITE && !write_rows(keeper)) {
        return MB_INTERRUPTED;
    }
    return status;
}

static void free_keys(PyObject *capsule) {
    mb_distinct *keys = PyCapsule_GetPointer(capsule, KEPT_KEYS);
    mb_distinct_clear(keys);
    mb_free(keys);
}

PyObject *keep_log(ModuleState *state, const mb_ring *const rings[2], PyObject *batches,
                   PyObject *write) {
    mb_distinct *keys = mb_allocate_zeroed(1, sizeof *keys);
    PyObject *capsule = keys ? PyCapsule_New(keys, KEPT_KEYS, free_keys) : PyErr_NoMemory();
    if (!capsule) {
        mb_free(keys);
        return NULL;
    }
    mb_pace pace = long_call(state);
    keys->pace = &pace;
    keys->binary_matters = mb_binary_matters(rings[0], rings[1]);
    Keeper keeper = {.keys = keys, .write = write};
    Tallier tallier = {{rings[0], rings[1]}, keep_rows, &keeper, {0}};
    PyObject *result =
        read_traffic(state, batches, &tallier) && write_rows(&keeper)
            ? Py_BuildValue("OnN", capsule, (Py_ssize_t)keys->count, wrap_totals(&tallier.totals))
            : NULL;
    keys->pace = NULL;
    mb_free(keeper.rows.items);
    Py_DECREF(capsule);
    return result;
}
