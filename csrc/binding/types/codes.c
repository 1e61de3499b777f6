/* The Codes type: the buffer behind an Assignment or SlotNumbers, and its export to Arrow. */
#include "binding/types/codes.h"

#include "binding/convert/arguments.h"
#include "binding/runtime/long_calls.h"
#include "binding/runtime/parts.h"
#include "core/columns/arrow.h"

enum { ROWS_BETWEEN_PAUSES = 1 << 18 };

PyObject *new_codes(const ModuleState *state, int32_t *values, size_t rows, PyObject *names) {
    mb_codes *codes = mb_codes_adopt(values, rows);
    Codes *self = codes ? PyObject_New(Codes, state->codes_type) : (Codes *)PyErr_NoMemory();
    if (!self) {
        mb_codes_release(codes);
        Py_DECREF(names);
        return NULL;
    }
    self->codes = codes;
    self->names = names;
    self->shape = (Py_ssize_t)rows;
    return (PyObject *)self;
}

static bool are_valid(const int32_t *values, size_t rows, PyObject *names) {
    const bool named = PyTuple_CheckExact(names);
    const Py_ssize_t limit = named ? PyTuple_GET_SIZE(names) : (Py_ssize_t)MB_MAX_MEMBERS;
    bool valid = named || names == Py_None;
    for (Py_ssize_t i = 0; named && i < limit; i++) {
        valid &= PyUnicode_CheckExact(PyTuple_GET_ITEM(names, i)) != 0;
    }
    for (size_t row = 0; row < rows; row++) {
        valid &= values[row] >= -1 && values[row] < limit;
    }
    return valid;
}

/* Codes(bytes, names), for slices and pickles. */
static PyObject *codes_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    const char *bytes;
    Py_ssize_t size;
    PyObject *names;
    if (!PyArg_ParseTuple(args, "y#O", &bytes, &size, &names)) {
        return NULL;
    }
    size_t rows = (size_t)size / sizeof(int32_t);
    int32_t *values = mb_duplicate(bytes, rows, sizeof *values);
    if (!values) {
        return PyErr_NoMemory();
    }
    if ((size_t)size % sizeof *values || !are_valid(values, rows, names)) {
        mb_free(values);
        return PyErr_Format(PyExc_ValueError, "the codes are not int32 indices into the names");
    }
    return new_codes(PyType_GetModuleState(type), values, rows, Py_NewRef(names));
}

static void codes_dealloc(Codes *self) {
    mb_codes_release(self->codes);
    Py_DECREF(self->names);
    free_instance((PyObject *)self);
}

static int codes_get_buffer(Codes *self, Py_buffer *view, int flags) {
    const Py_ssize_t item_size = sizeof *self->codes->values;
    if (PyBuffer_FillInfo(view, (PyObject *)self, self->codes->values, self->shape * item_size, 1,
                          flags) < 0) {
        return -1;
    }
    view->itemsize = item_size;
    view->format = view->format ? "i" : NULL;
    view->shape = view->shape ? &self->shape : NULL;
    return 0;
}

static PyObject *codes_names(Codes *self, void *unused) { return Py_NewRef(self->names); }

/* False with an exception if the codes have no names. */
static bool check_named(const Codes *self) {
    return self->names != Py_None || PyErr_Format(PyExc_TypeError, "slot numbers have no names");
}

/* (start, stop): those rows' names or numbers, with None for a null. */
static PyObject *codes_tolist(Codes *self, PyObject *args) {
    Py_ssize_t start;
    Py_ssize_t stop;
    if (!PyArg_ParseTuple(args, "nn", &start, &stop)) {
        return NULL;
    }
    const Py_ssize_t count = PySlice_AdjustIndices(self->shape, &start, &stop, 1);
    const int32_t *values = self->codes->values + start;
    PyObject *const *names = self->names == Py_None ? NULL : PySequence_Fast_ITEMS(self->names);
    PyObject *list = new_list(count);
    if (!list) {
        return NULL;
    }
    PyObject_GC_UnTrack(list); /* so that no other thread finds it half filled */
    PyObject **items = PySequence_Fast_ITEMS(list);
    for (Py_ssize_t i = 0; i < count; i++) {
        items[i] = values[i] < 0 ? Py_NewRef(Py_None)
                   : names       ? Py_NewRef(names[values[i]])
                                 : PyLong_FromLong(values[i]);
        if (MB_UNLIKELY(!items[i] || (i % ROWS_BETWEEN_PAUSES == ROWS_BETWEEN_PAUSES - 1 &&
                                      !take_turns(PyType_GetModuleState(Py_TYPE(self)))))) {
            Py_DECREF(list);
            return NULL;
        }
    }
    PyObject_GC_Track(list);
    return list;
}

static PyObject *codes_counts(Codes *self, PyObject *unused) {
    if (!check_named(self)) {
        return NULL;
    }
    const Py_ssize_t name_count = PyTuple_GET_SIZE(self->names);
    const int32_t *values = self->codes->values;
    size_t *counts = mb_allocate_zeroed((size_t)name_count + 1, sizeof *counts);
    if (!counts) {
        return PyErr_NoMemory();
    }
    for (size_t row = 0, rows = self->codes->rows; row < rows; row++) {
        counts[values[row] + 1]++;
    }
    PyObject *by_name = PyDict_New();
    for (Py_ssize_t code = 0; by_name && code < name_count; code++) {
        put_item(&by_name, PyTuple_GET_ITEM(self->names, code),
                 PyLong_FromSize_t(counts[code + 1]));
    }
    mb_free(counts);
    return by_name;
}

/* A consumer that takes a structure over sets its `release` to NULL. */
static void free_schema_capsule(PyObject *capsule) {
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, "arrow_schema");
    if (schema->release) {
        schema->release(schema);
    }
    mb_free(schema);
}

static void free_array_capsule(PyObject *capsule) {
    struct ArrowArray *array = PyCapsule_GetPointer(capsule, "arrow_array");
    if (array->release) {
        array->release(array);
    }
    mb_free(array);
}

/* A capsule around a zeroed structure, which counts as released. */
static PyObject *new_capsule(size_t size, const char *name, PyCapsule_Destructor destructor) {
    void *structure = mb_allocate_zeroed(1, size);
    PyObject *capsule = structure ? PyCapsule_New(structure, name, destructor) : PyErr_NoMemory();
    if (!capsule) {
        mb_free(structure);
    }
    return capsule;
}

static bool export_array(Codes *self, struct ArrowSchema *schema, struct ArrowArray *array) {
    if (self->names == Py_None) {
        mb_arrow_export_int32_schema(schema);
        return mb_arrow_export_array(self->codes, NULL, 0, array) == MB_OK || PyErr_NoMemory();
    }
    size_t count = (size_t)PyTuple_GET_SIZE(self->names);
    mb_bytes *names = mb_allocate(count, sizeof *names);
    bool done = names || PyErr_NoMemory();
    for (size_t i = 0; done && i < count; i++) {
        done = read_name(PyTuple_GET_ITEM(self->names, (Py_ssize_t)i), &names[i]);
    }
    if (done && (mb_arrow_export_schema(schema) != MB_OK ||
                 mb_arrow_export_array(self->codes, names, count, array) != MB_OK)) {
        done = PyErr_NoMemory();
    }
    mb_free(names);
    return done;
}

static PyObject *codes_to_arrow(Codes *self, PyObject *unused) {
    PyObject *schema = new_capsule(sizeof(struct ArrowSchema), "arrow_schema", free_schema_capsule);
    PyObject *array =
        schema ? new_capsule(sizeof(struct ArrowArray), "arrow_array", free_array_capsule) : NULL;
    PyObject *pair = NULL;
    if (array && export_array(self, PyCapsule_GetPointer(schema, "arrow_schema"),
                              PyCapsule_GetPointer(array, "arrow_array"))) {
        pair = PyTuple_Pack(2, schema, array);
    }
    Py_XDECREF(schema);
    Py_XDECREF(array);
    return pair;
}

static PyMethodDef methods[] = {
    {"counts", AS_METHOD(codes_counts), METH_NOARGS, NULL},
    {"tolist", AS_METHOD(codes_tolist), METH_VARARGS, NULL},
    {"to_arrow", AS_METHOD(codes_to_arrow), METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef attributes[] = {
    {"names", (getter)codes_names, NULL, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A read-only int32 buffer of indices into a tuple of names, or of slots."},
    {Py_tp_new, (void *)codes_new},
    {Py_tp_dealloc, (void *)codes_dealloc},
    {Py_tp_methods, methods},
    {Py_tp_getset, attributes},
    {Py_bf_getbuffer, (void *)codes_get_buffer},
    {0, NULL},
};

static PyType_Spec codes_spec = {
    .name = "_mobius.Codes",
    .basicsize = sizeof(Codes),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = slots,
};

bool add_codes_type(PyObject *module, ModuleState *state) {
    state->codes_type = add_type(module, &codes_spec, NULL);
    return state->codes_type != NULL;
}
