#include "binding/convert/exclusions.h"

#include "binding/convert/arguments.h"
#include "binding/runtime/long_calls.h"
#include "binding/runtime/parts.h"
#include "binding/runtime/private_api.h"

static PyObject *tuple_of(const ModuleState *state, PyObject *exclude) {
    if (PyTuple_CheckExact(exclude) || PyList_CheckExact(exclude)) {
        return PySequence_Tuple(exclude);
    }
    PyObject *list = NULL;
    /* Sets and a dict's keys are read in one step, since a health check may change them from
     * another thread. A subclass of set counts too, unless it iterates in its own way. */
    if (PyAnySet_Check(exclude) && Py_TYPE(exclude)->tp_iter == PySet_Type.tp_iter) {
        PyObject *copy = PyAnySet_CheckExact(exclude) ? Py_NewRef(exclude) : PySet_New(exclude);
        list = copy ? PySequence_List(copy) : NULL;
        Py_XDECREF(copy);
    } else if (Py_IS_TYPE(exclude, &PyDictKeys_Type)) {
        list = PySequence_List(exclude);
    } else if (check_collection(exclude, "exclude")) {
        list = collect(state, exclude);
    }
    PyObject *tuple = list ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    return tuple;
}

bool read_exclusions(const ModuleState *state, PyObject *exclude, PyObject **names) {
    *names = NULL;
    if (!exclude || (PyAnySet_CheckExact(exclude) && PySet_Size(exclude) == 0)) {
        return true;
    }
    PyObject *tuple = tuple_of(state, exclude);
    for (Py_ssize_t i = 0; tuple && i < PyTuple_GET_SIZE(tuple); i++) {
        mb_bytes text;
        if (!PyUnicode_Check(PyTuple_GET_ITEM(tuple, i))) {
            Py_SETREF(tuple, call_helper(state, "names_of", tuple));
        }
        if (tuple && !read_name(PyTuple_GET_ITEM(tuple, i), &text)) {
            Py_CLEAR(tuple);
        }
    }
    if (tuple && PyTuple_GET_SIZE(tuple) > 0) {
        *names = Py_NewRef(tuple);
    }
    Py_XDECREF(tuple);
    return tuple != NULL;
}

static mb_bytes excluded_name(PyObject *names, Py_ssize_t index) {
    mb_bytes text = MB_TEXT("");
    /* Cannot fail: read_exclusions left the UTF-8 inside each string. */
    read_name(PyTuple_GET_ITEM(names, index), &text);
    return text;
}

void exclude_from_walk(mb_walk *walk, PyObject *names) {
    for (Py_ssize_t i = 0; names && walk->status == MB_OK && i < PyTuple_GET_SIZE(names); i++) {
        mb_walk_exclude(walk, excluded_name(names, i));
    }
}

mb_status open_walk(mb_walk *walk, const mb_ring *ring, PyObject *names) {
    const mb_status status = mb_walk_open(walk, ring);
    exclude_from_walk(walk, names);
    return status;
}

/* Whether a set would find this item by the hash of the name that it stands for. */
static bool hashes_as_a_name(const ModuleState *state, PyObject *item) {
    const PyTypeObject *type = Py_TYPE(item);
    if (type->tp_hash == PyUnicode_Type.tp_hash) {
        return type->tp_richcompare == PyUnicode_Type.tp_richcompare;
    }
    return PyDict_GetItem(state->helpers, state->member_class_name) == (const PyObject *)type;
}

/* Looks at all of a small set, and at the first item or two of a larger one. That catches the usual
 * mistake, which is a set of (host, port) pairs or the like, in a time that does not grow. */
static bool seems_to_hold_names(const ModuleState *state, PyObject *set) {
    enum { FEWEST_ENTRIES = 8, MOST_ENTRIES = 128 };
    bool holds_names = true;
    BEGIN_READING(set);
    const mb_bytes table = table_of_set(set);
    size_t end = MB_MIN(count_entries(table), MOST_ENTRIES);
    for (size_t entry = 0; entry < end && holds_names; entry++) {
        PyObject *item = item_in_entry(table, entry);
        if (item) {
            holds_names = PyUnicode_CheckExact(item) || hashes_as_a_name(state, item);
            end = MB_MIN(end, FEWEST_ENTRIES);
        }
    }
    END_READING();
    return holds_names;
}

static int is_among(PyObject *names, PyObject *name) {
    mb_bytes text;
    if (!read_name(name, &text)) {
        return -1;
    }
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++) {
        if (mb_bytes_equal(excluded_name(names, i), text)) {
            return 1;
        }
    }
    return 0;
}

/* What we look for in a set: it hashes as a name, and equals any item that stands for that name. To
 * look for the name itself would miss a Member, and silently pass over the name given as bytes. */
struct Probe {
    PyObject_HEAD
    const ModuleState *state;
    Py_hash_t hash;
    PyObject *name; /* borrowed, and NULL between searches */
};

static Py_hash_t probe_hash(Probe *probe) { return probe->hash; }

/* Whether an item of `exclude` stands for a name. -1 with an exception. It may run Python code. */
static int stands_for(const ModuleState *state, PyObject *item, PyObject *name) {
    if (PyUnicode_Check(item)) {
        return item == name || PyUnicode_Compare(item, name) == 0;
    }
    PyObject *alone = PyTuple_Pack(1, item);
    PyObject *names = NULL;
    const int same = alone && read_exclusions(state, alone, &names) ? is_among(names, name) : -1;
    Py_XDECREF(names);
    Py_XDECREF(alone);
    return same;
}

static PyObject *probe_compare(Probe *probe, PyObject *item, int operation) {
    PyObject *name = Py_XNewRef(probe->name);
    const int same = name ? stands_for(probe->state, item, name) : 0;
    Py_XDECREF(name);
    return same < 0 ? NULL : PyBool_FromLong(same);
}

static Probe *new_probe(const ModuleState *state, PyTypeObject *type) {
    Probe *probe = PyObject_New(Probe, type);
    if (probe) {
        probe->state = state;
    }
    return probe;
}

bool make_probe(PyObject *module, ModuleState *state) {
    PyType_Slot slots[] = {{Py_tp_hash, (void *)probe_hash},
                           {Py_tp_richcompare, (void *)probe_compare},
                           {Py_tp_dealloc, (void *)free_instance},
                           {0, NULL}};
    PyType_Spec spec = {.name = "_mobius.Probe",
                        .basicsize = sizeof(Probe),
                        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE |
                                 Py_TPFLAGS_DISALLOW_INSTANTIATION,
                        .slots = slots};
    PyObject *type = PyType_FromSpec(&spec);
    state->probe = type ? (PyObject *)new_probe(state, (PyTypeObject *)type) : NULL;
    Py_XDECREF(type);
    return state->probe != NULL;
}

/* The module's own if nobody is using it, since a new one adds a fifth to `get(exclude=)`. */
static Probe *take_probe(const ModuleState *state) {
    return HAS_GIL && Py_REFCNT(state->probe) == 1 ? (Probe *)Py_NewRef(state->probe)
                                                   : new_probe(state, Py_TYPE(state->probe));
}

bool take_exclusions(const ModuleState *state, PyObject *exclude, Exclusions *exclusions) {
    if (PyAnySet_CheckExact(exclude) && PySet_GET_SIZE(exclude) &&
        seems_to_hold_names(state, exclude)) {
        *exclusions = (Exclusions){Py_NewRef(exclude), take_probe(state)};
        return exclusions->probe != NULL;
    }
    return read_exclusions(state, exclude, &exclusions->names);
}

/* Looks among the items that have the hash of `spelling`. */
static int search_set(Exclusions exclusions, PyObject *name, PyObject *spelling) {
    exclusions.probe->hash = Py_TYPE(spelling)->tp_hash(spelling);
    exclusions.probe->name = name;
    const int found = PySet_Contains(exclusions.names, (PyObject *)exclusions.probe);
    exclusions.probe->name = NULL;
    return found;
}

int is_excluded(Exclusions exclusions, PyObject *name) {
    if (!exclusions.probe) {
        return is_among(exclusions.names, name);
    }
    int found = search_set(exclusions, name, name);
    /* Text and its UTF-8 have the same hash only if it is ASCII. */
    if (MB_UNLIKELY(found == 0 && !PyUnicode_IS_ASCII(name))) {
        PyObject *encoded = PyUnicode_AsUTF8String(name);
        found = encoded ? search_set(exclusions, name, encoded) : -1;
        Py_XDECREF(encoded);
    }
    return found;
}
