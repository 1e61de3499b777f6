#include "binding/convert/arguments.h"

#include "binding/runtime/private_api.h"

static Py_ssize_t find_parameter(const Signature *signature, PyObject *keyword) {
    for (Py_ssize_t i = 0; i < MOST_PARAMETERS && signature->names[i]; i++) {
        if (PyUnicode_CompareWithASCIIString(keyword, signature->names[i]) == 0) {
            return i;
        }
    }
    return -1;
}

bool match_arguments(const Signature *signature, PyObject *const *args, Py_ssize_t count,
                     PyObject *keywords, PyObject *given[MOST_PARAMETERS]) {
    if (count > signature->positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %zd positional argument%s (%zd given)",
                     signature->function, signature->positional,
                     signature->positional == 1 ? "" : "s", count);
        return false;
    }
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        PyObject *keyword = PyTuple_GET_ITEM(keywords, i);
        Py_ssize_t index = find_parameter(signature, keyword);
        if (index < 0 || given[index]) {
            PyErr_Format(PyExc_TypeError, "%s() got %s %R", signature->function,
                         index < 0 ? "an unexpected keyword argument"
                                   : "multiple values for argument",
                         keyword);
            return false;
        }
        given[index] = args[count + i];
    }
    for (Py_ssize_t i = count; i < signature->required; i++) {
        if (!given[i]) {
            PyErr_Format(PyExc_TypeError, "%s() missing required argument '%s'",
                         signature->function, signature->names[i]);
            return false;
        }
    }
    return true;
}

static bool check_integer(PyObject *number, const char *name) {
    if (!is_whole_number(number)) {
        PyErr_Format(PyExc_TypeError, "%s must be an int, not %s", name, Py_TYPE(number)->tp_name);
        return false;
    }
    return true;
}

bool read_bounded(PyObject *number, const char *name, uint64_t least, uint64_t most,
                  uint64_t *value) {
    PyObject *integer = PyLong_CheckExact(number)     ? Py_NewRef(number)
                        : check_integer(number, name) ? PyNumber_Index(number)
                                                      : NULL;
    if (!integer) {
        return false;
    }
    uint64_t high = 0;
    const bool within =
        read_128_bits(integer, &high, value) && !high && *value >= least && *value <= most;
    Py_DECREF(integer);
    if (!within) {
        PyErr_Format(PyExc_ValueError, "%s must be from %llu to %llu", name,
                     (unsigned long long)least, (unsigned long long)most);
    }
    return within;
}

bool read_count(PyObject *number, const char *name, size_t *value) {
    int overflow;
    const long usual = PyLong_CheckExact(number) ? PyLong_AsLongAndOverflow(number, &overflow) : -1;
    if (MB_LIKELY(usual >= 0)) {
        *value = (size_t)usual;
        return true;
    }
    Py_ssize_t count = check_integer(number, name) ? PyNumber_AsSsize_t(number, NULL) : -1;
    if (count < 0 && !PyErr_Occurred()) {
        PyErr_Format(PyExc_ValueError, "%s must be 0 or more", name);
    }
    *value = (size_t)count;
    return count >= 0;
}

bool read_any_name(PyObject *name, mb_bytes *text) {
    if (!PyUnicode_Check(name)) {
        PyErr_Format(PyExc_TypeError, "a member's name must be a str, not %s",
                     Py_TYPE(name)->tp_name);
        return false;
    }
    Py_ssize_t size = 0;
    const void *data = PyUnicode_AsUTF8AndSize(name, &size);
    *text = (mb_bytes){data, (size_t)size};
    return data != NULL;
}

bool check_collection(PyObject *collection, const char *name) {
    if (PyUnicode_Check(collection) || PyBytes_Check(collection) || PyByteArray_Check(collection) ||
        PyMemoryView_Check(collection)) {
        PyErr_Format(PyExc_TypeError, "%s must be a collection, not a bare %s: put it in a list",
                     name, Py_TYPE(collection)->tp_name);
        return false;
    }
    if (!Py_TYPE(collection)->tp_iter && !PySequence_Check(collection)) {
        PyErr_Format(PyExc_TypeError, "%s must be a collection, not %s", name,
                     Py_TYPE(collection)->tp_name);
        return false;
    }
    return true;
}
