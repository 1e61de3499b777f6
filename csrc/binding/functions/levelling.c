/* Only mobius._rings.rebalancing calls these, and it passes tables and lists that fit together. */
#include "binding/functions/levelling.h"

#include "binding/functions/traffic.h"
#include "binding/runtime/errors.h"
#include "binding/runtime/long_calls.h"

#include "core/analysis/levelling.h"

/* The contents of a bytes object are aligned for uint32_t, but perhaps not for doubles. */
static void *items_of(PyObject *bytes) { return PyBytes_AS_STRING(bytes); }

static uint32_t count_of(PyObject *bytes, size_t item_size) {
    return (uint32_t)((size_t)PyBytes_GET_SIZE(bytes) / item_size);
}

PyObject *count_held(PyObject *module, PyObject *args) {
    PyObject *table;
    unsigned members;
    PyObject *counts = PyArg_ParseTuple(args, "SI", &table, &members)
                           ? bytes_of(NULL, members, sizeof(uint32_t))
                           : NULL;
    if (counts) {
        const uint32_t *owners = items_of(table);
        uint32_t *held = memset(items_of(counts), 0, members * sizeof *held);
        for (uint32_t slot = 0, slots = count_of(table, sizeof *owners); slot < slots; slot++) {
            held[owners[slot]]++;
        }
    }
    return counts;
}

/* Returns a copy of the table, for the job to change. NULL with an exception. */
static PyObject *start_job(PyObject *table, mb_levelling *job) {
    job->slots = count_of(table, sizeof *job->owners);
    PyObject *copy = bytes_of(items_of(table), job->slots, sizeof *job->owners);
    job->owners = copy ? items_of(copy) : NULL;
    return copy;
}

PyObject *level_by_count(PyObject *module, PyObject *args) {
    const ModuleState *state = PyModule_GetState(module);
    PyObject *table;
    PyObject *given_quotas;
    PyObject *order;
    if (!PyArg_ParseTuple(args, "SSS", &table, &given_quotas, &order)) {
        return NULL;
    }
    mb_pace pace = long_call(state);
    mb_levelling job = {.members = count_of(given_quotas, sizeof(uint32_t)), .pace = &pace};
    uint32_t *quotas = mb_duplicate(items_of(given_quotas), job.members, sizeof *quotas);
    PyObject *result = quotas ? start_job(table, &job) : PyErr_NoMemory();
    const uint32_t *listed = PyBytes_GET_SIZE(order) ? items_of(order) : NULL;
    if (result && !status_is_ok(state, mb_level_by_count(&job, quotas, listed))) {
        Py_CLEAR(result);
    }
    mb_free(quotas);
    return result;
}

PyObject *level_by_load(PyObject *module, PyObject *args) {
    const ModuleState *state = PyModule_GetState(module);
    PyObject *table;
    PyObject *given_fair;
    PyObject *given_loads;
    if (!PyArg_ParseTuple(args, "SSO", &table, &given_fair, &given_loads)) {
        return NULL;
    }
    mb_pace pace = long_call(state);
    mb_levelling job = {.members = count_of(given_fair, sizeof(double)), .pace = &pace};
    double total;
    double *fair = mb_duplicate(items_of(given_fair), job.members, sizeof *fair);
    if (!fair) {
        return PyErr_NoMemory();
    }
    double *loads = copy_slot_loads(given_loads, count_of(table, sizeof(uint32_t)), &total);
    PyObject *result = loads ? start_job(table, &job) : NULL;
    for (size_t slot = 0; result && slot < job.slots; slot++) {
        loads[slot] /= total;
    }
    if (result && !status_is_ok(state, mb_level_by_load(&job, loads, fair))) {
        Py_CLEAR(result);
    }
    mb_free(loads);
    mb_free(fair);
    return result;
}
