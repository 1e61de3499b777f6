#include "binding/runtime/long_calls.h"

enum { ITEM_STEPS = 50 };

/* At the start of any Python function, the interpreter runs signal handlers and hands the GIL to a
 * thread that has asked for it. Merely releasing the GIL would not do: we would take it back before
 * the other thread woke, and each wakening would start its wait afresh. CPython 3.11 does not
 * notice there a signal that landed on another thread, so we also ask for signals ourselves. */
bool take_turns(const ModuleState *state) {
    PyObject *none = PyObject_CallNoArgs(state->do_nothing);
    Py_XDECREF(none);
    return none && PyErr_CheckSignals() == 0;
}

static bool pause_for(const void *state) { return take_turns(state); }

mb_pace long_call(const ModuleState *state) { return (mb_pace){pause_for, state, 0}; }

PyObject *collect(const ModuleState *state, PyObject *iterable) {
    /* These are copied in one step, since another thread may change them. */
    if (PyList_CheckExact(iterable)) { /* before 3.13, a failed PySequence_List leaks it */
        return PyList_GetSlice(iterable, 0, PY_SSIZE_T_MAX);
    }
    if (PyTuple_CheckExact(iterable) || PyAnySet_CheckExact(iterable) ||
        PyDict_CheckExact(iterable)) {
        return PySequence_List(iterable);
    }
    mb_pace pace = long_call(state);
    PyObject *iterator = PyObject_GetIter(iterable);
    PyObject *list = iterator ? PyList_New(0) : NULL;
    for (bool more = list != NULL; more;) {
        PyObject *item = PyIter_Next(iterator);
        more = item && PyList_Append(list, item) == 0 && mb_keep_going(&pace, ITEM_STEPS);
        Py_XDECREF(item);
    }
    if (PyErr_Occurred()) {
        Py_CLEAR(list);
    }
    Py_XDECREF(iterator);
    return list;
}
