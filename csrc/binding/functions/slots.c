/* Reads the table of owners of a class with slots. */
#include "binding/convert/arguments.h"
#include "binding/functions/slot_tables.h"
#include "binding/runtime/errors.h"
#include "binding/runtime/long_calls.h"
#include "binding/runtime/parts.h"

#include "core/ring/slots.h"

typedef PyObject *TableReader(const ModuleState *state, const View *pinned);

static PyObject *read_table(PyObject *module, PyObject *args, TableReader *read) {
    const ModuleState *state = PyModule_GetState(module);
    Placement *ring;
    View pinned;
    if (!PyArg_ParseTuple(args, "O!", state->placement_type, &ring) || !pin(ring, &pinned)) {
        return NULL;
    }
    PyObject *table = read(state, &pinned);
    unpin(&pinned);
    return table;
}

static PyObject *count_of(const ModuleState *state, const View *pinned) {
    return PyLong_FromUnsignedLong(pinned->ring->slots);
}

static PyObject *names_of(const ModuleState *state, const View *pinned) {
    const mb_ring *ring = pinned->ring;
    if (ring->slots && !ring->owners) {
        return raise_status(state, NULL, MB_NO_OWNER, NULL);
    }
    mb_pace pace = long_call(state);
    PyObject *names = PyList_New(0);
    for (uint32_t slot = 0; names && slot < ring->slots; slot++) {
        append_item(&names,
                    mb_keep_going(&pace, 10) ? name_of(pinned, mb_slot_owner(ring, slot)) : NULL);
    }
    return names;
}

/* A uint32_t for each slot: the rank of its owner's name. */
static PyObject *ranks_of(const ModuleState *state, const View *pinned) {
    const mb_ring *ring = pinned->ring;
    const mb_alphabet *alphabet = alphabet_of(state, ring);
    const uint32_t slots = ring->owners ? ring->slots : 0;
    PyObject *ranks = alphabet ? PyBytes_FromStringAndSize(NULL, 4 * (Py_ssize_t)slots) : NULL;
    for (uint32_t slot = 0; ranks && slot < slots; slot++) {
        memcpy(PyBytes_AS_STRING(ranks) + 4 * (size_t)slot,
               &alphabet->ranks[mb_slot_owner(ring, slot)], 4);
    }
    return ranks;
}

static PyObject *count_slots(PyObject *module, PyObject *args) {
    return read_table(module, args, count_of);
}

static PyObject *slot_owners(PyObject *module, PyObject *args) {
    return read_table(module, args, names_of);
}

static PyObject *slot_ranks(PyObject *module, PyObject *args) {
    return read_table(module, args, ranks_of);
}

static PyMethodDef functions[] = {
    {"count_slots", count_slots, METH_VARARGS, NULL},
    {"slot_owners", slot_owners, METH_VARARGS, NULL},
    {"slot_ranks", slot_ranks, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool add_slot_functions(PyObject *module, ModuleState *state) {
    return PyModule_AddFunctions(module, functions) == 0 &&
           PyModule_AddFunctions(module, slot_table_functions) == 0;
}
