#include "binding/functions/kept_log.h"

#include "binding/runtime/errors.h"
#include "binding/runtime/long_calls.h"

#include "core/analysis/history.h"

static mb_status take_rows(void *log, const mb_traffic *traffic) {
    return mb_log_add(log, traffic);
}

static void free_keys(PyObject *capsule) {
    mb_distinct *keys = PyCapsule_GetPointer(capsule, KEPT_KEYS);
    mb_distinct_clear(keys);
    mb_free(keys);
}

static PyObject *wrap_history(const mb_history *history) {
    return Py_BuildValue("NNN", bytes_of(history->whole, history->cells, sizeof(double)),
                         bytes_of(history->early, history->cells, sizeof(double)),
                         bytes_of(history->late, history->cells, sizeof(double)));
}

PyObject *keep_log(ModuleState *state, const mb_ring *const rings[2], PyObject *batches) {
    mb_distinct *keys = mb_allocate_zeroed(1, sizeof *keys);
    PyObject *capsule = keys ? PyCapsule_New(keys, KEPT_KEYS, free_keys) : PyErr_NoMemory();
    if (!capsule) {
        mb_free(keys);
        return NULL;
    }
    mb_pace pace = long_call(state);
    mb_log log = {.before = rings[0], .after = rings[1], .keys = keys, .pace = &pace};
    Tallier tallier = {{rings[0], rings[1]}, take_rows, &log, {0}};
    PyObject *result = NULL;
    if (status_is_ok(state, mb_log_open(&log)) && read_traffic(state, batches, &tallier) &&
        status_is_ok(state, mb_log_finish(&log))) {
        result = Py_BuildValue("OndNNN", capsule, (Py_ssize_t)keys->count, keys->greatest_total,
                               wrap_totals(&tallier.totals), wrap_history(&log.members),
                               wrap_history(&log.slots));
    }
    mb_log_close(&log);
    Py_DECREF(capsule);
    return result;
}
