/* The extension module, _mobius, which the package knows as mobius._native. */
#include "binding/runtime/long_calls.h"
#include "binding/runtime/parts.h"

#include "core/util/cpu.h"
#include "core/util/host.h"

static bool copy_public_methods(PyMethodDef *methods, PyObject *subclass) {
    bool fine = true;
    for (PyMethodDef *method = methods; fine && method && method->ml_name; method++) {
        if (method->ml_name[0] != '_') {
            PyObject *descriptor = PyDescr_NewMethod((PyTypeObject *)subclass, method);
            fine = descriptor && PyObject_SetAttrString(subclass, method->ml_name, descriptor) == 0;
            Py_XDECREF(descriptor);
        }
    }
    return fine;
}

/* Copies the public methods of a class's C bases into it, since the interpreter's fast call wants
 * the instance to be exactly of the descriptor's type. The nearest base comes last, and so wins. */
static PyObject *bind_methods(PyObject *module, PyObject *subclass) {
    if (!PyType_Check(subclass)) {
        return PyErr_Format(PyExc_TypeError, "%R is not a class", subclass);
    }
    PyObject *bases = ((PyTypeObject *)subclass)->tp_mro;
    for (Py_ssize_t i = PyTuple_GET_SIZE(bases) - 1; i > 0; i--) {
        PyTypeObject *base = (PyTypeObject *)PyTuple_GET_ITEM(bases, i);
        if (!copy_public_methods(base->tp_methods, subclass)) {
            return NULL;
        }
    }
    Py_RETURN_NONE;
}

static PyObject *collect_items(PyObject *module, PyObject *iterable) {
    return collect(PyModule_GetState(module), iterable);
}

static PyMethodDef functions[] = {
    {"bind_methods", bind_methods, METH_O, NULL},
    {"collect", collect_items, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static bool make_names(ModuleState *state) {
#define MAKE_NAME(field, text)                                                                     \
    state->field = PyUnicode_InternFromString(text);                                               \
    if (!state->field) {                                                                           \
        return false;                                                                              \
    }
    EACH_NAME(MAKE_NAME)
    return true;
}

static bool make_objects(PyObject *module, ModuleState *state) {
    PyObject *globals = PyDict_New();
    state->do_nothing =
        globals ? PyRun_String("lambda: None", Py_eval_input, globals, globals) : NULL;
    Py_XDECREF(globals);
    state->helpers = state->do_nothing ? PyDict_New() : NULL;
    if (PyModule_AddObjectRef(module, "HELPERS", state->helpers) < 0) {
        return false;
    }
    state->empty_ring_error = PyErr_NewExceptionWithDoc(
        "mobius.EmptyRingError", "A key has no member to own it.", PyExc_LookupError, NULL);
    return PyModule_AddObjectRef(module, "EmptyRingError", state->empty_ring_error) == 0;
}

/* Opening any ring makes the core look at the CPU, which jump_hash and CPU_PATH rely on. */
static bool start_core(void) {
    mb_ring *ring;
    const mb_status status = mb_open(NULL, &ring, NULL);
    mb_close(ring);
    return status == MB_OK || PyErr_NoMemory();
}

static int execute(PyObject *module) {
    static Part *const parts[] = {
        make_objects,         make_probe,           add_scheme_types,   add_codes_type,
        add_balancer_types,   add_layout_functions, add_slot_functions, add_jump_hash,
        add_column_functions, add_work_functions,   add_load_functions, add_failover_functions,
        add_route_lines,
    };
    ModuleState *state = PyModule_GetState(module);
    bool fine = start_core() && make_names(state);
    for (size_t i = 0; fine && i < MB_LENGTH(parts); i++) {
        fine = parts[i](module, state);
    }
    return fine ? PyModule_AddStringConstant(module, "CPU_PATH", mb_use_avx2 ? "avx2" : "portable")
                : -1;
}

#define EACH_OBJECT(X)                                                                             \
    X(state->placement_type);                                                                      \
    X(state->ledger_type);                                                                         \
    X(state->lease_type);                                                                          \
    X(state->codes_type);                                                                          \
    X(state->empty_ring_error);                                                                    \
    X(state->do_nothing);                                                                          \
    X(state->probe);                                                                               \
    X(state->helpers)

static int traverse(PyObject *module, visitproc visit, void *arg) {
    ModuleState *state = PyModule_GetState(module);
    PyObject *uuid_type = atomic_load(&state->uuid_type);
    EACH_OBJECT(Py_VISIT);
    Py_VISIT(uuid_type);
    return 0;
}

static int clear(PyObject *module) {
    ModuleState *state = PyModule_GetState(module);
    PyObject *uuid_type = atomic_exchange(&state->uuid_type, NULL);
    Py_XDECREF(uuid_type);
    mb_free(atomic_exchange(&state->spare_reader, NULL));
    EACH_OBJECT(Py_CLEAR);
#define CLEAR_NAME(field, text) Py_CLEAR(state->field);
    EACH_NAME(CLEAR_NAME)
    return 0;
}

static void free_module(void *module) { clear(module); }

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, (void *)execute},
#ifdef Py_mod_multiple_interpreters
    {Py_mod_multiple_interpreters, Py_MOD_PER_INTERPRETER_GIL_SUPPORTED},
#endif
#ifdef Py_mod_gil
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0, NULL},
};

PyModuleDef native_module = {
    PyModuleDef_HEAD_INIT,
    .m_name = "_mobius",
    .m_doc = "The C half of mobius. Import what you need from mobius itself.",
    .m_size = sizeof(ModuleState),
    .m_methods = functions,
    .m_slots = slots,
    .m_traverse = traverse,
    .m_clear = clear,
    .m_free = free_module,
};

PyMODINIT_FUNC PyInit__mobius(void) { return PyModuleDef_Init(&native_module); }
