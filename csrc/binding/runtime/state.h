/* The state of the extension module, and small helpers for CPython's API. */
#ifndef MOBIUS_STATE_H
#define MOBIUS_STATE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdatomic.h>

#include "core/util/base.h"

/* The attributes and modules that C looks up, whose names are made once. */
#define EACH_NAME(X)                                                                               \
    X(uuid_module_name, "uuid")                                                                    \
    X(int_attribute, "int")                                                                        \
    X(denominator_attribute, "denominator")                                                        \
    X(member_class_name, "Member")                                                                 \
    X(exclude_keyword, "exclude")                                                                  \
    X(contains_attribute, "_contains_other")

#define DECLARE_NAME(field, text) PyObject *field;

typedef struct {
    PyTypeObject *placement_type, *ledger_type, *lease_type, *codes_type;
    PyObject *empty_ring_error;
    PyObject *do_nothing; /* a Python function, for long_calls.c */
    PyObject *probe;      /* what exclusions.c looks for in sets */
    EACH_NAME(DECLARE_NAME)
    /* Python functions that know other libraries' types, in a dict by name. The package
     * fills it in, as `HELPERS`. */
    PyObject *helpers;
    _Atomic(PyObject *) uuid_type; /* found when the first UUID arrives */
    /* A block that readers/iterable.c reuses: for a short list, one malloc is a measurable part of
     * the call. */
    _Atomic(void *) spare_reader;
} ModuleState;

extern PyModuleDef native_module;

/* NULL, with an exception, if the type does not descend from one of ours. */
static inline ModuleState *state_of_type(PyTypeObject *type) {
    PyObject *module = PyType_GetModuleByDef(type, &native_module);
    return module ? PyModule_GetState(module) : NULL;
}

/* A new reference to a type that is now in the module, or NULL with an exception. `base` may be
 * NULL. */
static inline PyTypeObject *add_type(PyObject *module, PyType_Spec *spec, PyTypeObject *base) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromModuleAndSpec(module, spec, (PyObject *)base);
    if (type && PyModule_AddType(module, type) < 0) {
        Py_CLEAR(type);
    }
    return type;
}

/* The last step of a tp_dealloc. */
static inline void free_instance(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    type->tp_free(self);
    Py_DECREF(type);
}

/* Takes over `value`, which may be NULL with an exception, and clears the dict on failure. */
static inline void put_item(PyObject **dict, PyObject *key, PyObject *value) {
    if (!value || PyDict_SetItem(*dict, key, value) < 0) {
        Py_CLEAR(*dict);
    }
    Py_XDECREF(value);
}

/* Takes over `item`, which may be NULL with an exception, and clears the list on failure. */
static inline void append_item(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0) {
        Py_CLEAR(*list);
    }
    Py_XDECREF(item);
}

/* For a PyMethodDef whose function has other arguments than a PyCFunction. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

#endif
