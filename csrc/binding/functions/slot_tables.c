#include "binding/functions/slot_tables.h"

#include "binding/runtime/long_calls.h"

#include "core/util/list.h"

/* What it takes to make or read one run. */
enum { RUN_STEPS = 50 };

/* Borrowed from a bytes object. */
typedef struct {
    const uint32_t *owners;
    size_t slots;
} Table;

/* A converter for PyArg_ParseTuple. */
static int read_table(PyObject *bytes, void *table) {
    const char *data = PyBytes_AsString(bytes);
    if (data) {
        *(Table *)table =
            (Table){(const void *)data, (size_t)PyBytes_Size(bytes) / sizeof(uint32_t)};
    }
    return data != NULL;
}

static PyObject *as_bytes(const mb_list *owners) {
    return PyBytes_FromStringAndSize(owners->items, (Py_ssize_t)(owners->count * sizeof(uint32_t)));
}

/* (table, a table of new numbers by old number) */
static PyObject *renumber_table(PyObject *module, PyObject *args) {
    Table table;
    Table numbers;
    if (!PyArg_ParseTuple(args, "O&O&", read_table, &table, read_table, &numbers)) {
        return NULL;
    }
    PyObject *result =
        PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(table.slots * sizeof(uint32_t)));
    uint32_t *owners = result ? (void *)PyBytes_AS_STRING(result) : NULL;
    for (size_t slot = 0; owners && slot < table.slots; slot++) {
        if (table.owners[slot] >= numbers.slots) {
            Py_DECREF(result);
            return PyErr_Format(PyExc_IndexError, "the owner of slot %zu has no number", slot);
        }
        owners[slot] = numbers.owners[table.owners[slot]];
    }
    return result;
}

/* The first slot after `first` that has another owner. */
static size_t end_of_run(Table table, size_t first) {
    size_t end = first + 1;
    while (end < table.slots && table.owners[end] == table.owners[first]) {
        end++;
    }
    return end;
}

/* (table): a list of [owner, count]. Equal runs may be one object, since a split table has a few
 * runs many times over. */
static PyObject *table_to_runs(PyObject *module, PyObject *args) {
    enum { KEPT = 1 << 14 };
    Table table;
    if (!PyArg_ParseTuple(args, "O&", read_table, &table)) {
        return NULL;
    }
    const size_t room = MB_MIN(table.slots, KEPT);
    struct {
        PyObject *run; /* borrowed from `runs` */
        size_t owner, count;
    } *kept = mb_allocate_zeroed(room, sizeof *kept);
    mb_pace pace = long_call(PyModule_GetState(module));
    PyObject *runs = kept ? PyList_New(0) : PyErr_NoMemory();
    for (size_t first = 0; kept && runs && first < table.slots;) {
        const size_t owner = table.owners[first];
        const size_t count = end_of_run(table, first) - first;
        const size_t at = owner < room ? owner : owner % room;
        if (!mb_keep_going(&pace, RUN_STEPS + count)) {
            Py_CLEAR(runs);
        } else if (kept[at].owner == owner && kept[at].count == count) {
            append_item(&runs, Py_NewRef(kept[at].run));
        } else {
            kept[at].run = Py_BuildValue("[nn]", (Py_ssize_t)owner, (Py_ssize_t)count);
            kept[at].owner = owner;
            kept[at].count = count;
            append_item(&runs, kept[at].run);
        }
        first += count;
    }
    mb_free(kept);
    return runs;
}

/* False with an exception. */
static bool add_range(PyObject *by_name, PyObject *name, size_t first, size_t last) {
    PyObject *ranges = Py_XNewRef(PyDict_GetItemWithError(by_name, name));
    if (!ranges) {
        ranges = PyErr_Occurred() ? NULL : PyList_New(0);
        if (!ranges || PyDict_SetItem(by_name, name, ranges) < 0) {
            Py_XDECREF(ranges);
            return false;
        }
    }
    PyObject *start = PyLong_FromSize_t(first);
    PyObject *end = start && last != first ? PyLong_FromSize_t(last) : Py_XNewRef(start);
    PyObject *range = end ? PyTuple_Pack(2, start, end) : NULL;
    if (range) {
        PyObject_GC_UnTrack(range); /* it holds only ints, and there may be millions to scan */
    }
    append_item(&ranges, range);
    const bool added = ranges != NULL;
    Py_XDECREF(ranges);
    Py_XDECREF(start);
    Py_XDECREF(end);
    return added;
}

/* (table, a tuple of names by number): a dict from each name that has slots to its ranges. */
static PyObject *table_to_ranges(PyObject *module, PyObject *args) {
    Table table;
    PyObject *names;
    if (!PyArg_ParseTuple(args, "O&O!", read_table, &table, &PyTuple_Type, &names)) {
        return NULL;
    }
    mb_pace pace = long_call(PyModule_GetState(module));
    PyObject *by_name = PyDict_New();
    for (size_t first = 0; by_name && first < table.slots;) {
        const size_t end = end_of_run(table, first);
        PyObject *name = PyTuple_GetItem(names, (Py_ssize_t)table.owners[first]);
        if (!name || !mb_keep_going(&pace, RUN_STEPS + end - first) ||
            !add_range(by_name, name, first, end - 1)) {
            Py_CLEAR(by_name);
        }
        first = end;
    }
    return by_name;
}

/* Whether it is a plain list or tuple of two plain ints. One that does not fit is read as -1. It
 * runs no Python code. */
static bool read_pair(PyObject *pair, long long numbers[2]) {
    bool is_pair =
        (PyList_CheckExact(pair) || PyTuple_CheckExact(pair)) && PySequence_Size(pair) == 2;
    for (Py_ssize_t i = 0; is_pair && i < 2; i++) {
        PyObject *number = PySequence_GetItem(pair, i);
        int overflow;
        is_pair = number && PyLong_CheckExact(number);
        numbers[i] = is_pair ? PyLong_AsLongLongAndOverflow(number, &overflow) : -1;
        Py_XDECREF(number);
    }
    PyErr_Clear(); /* another thread may have shortened the list */
    return is_pair;
}

/* Lengthens the table to `slots`, by slots that have this owner. False with an exception. */
static bool extend(mb_list *owners, size_t slots, uint32_t owner) {
    if (slots > owners->count && !mb_list_reserve(owners, slots - owners->count, sizeof owner)) {
        return PyErr_NoMemory();
    }
    while (owners->count < slots) {
        ((uint32_t *)owners->items)[owners->count++] = owner;
    }
    return true;
}

/* `number` counts from 1. False with an exception. */
static bool add_run(mb_list *owners, PyObject *run, Py_ssize_t number, Py_ssize_t members) {
    long long pair[2];
    if (!read_pair(run, pair)) {
        return PyErr_Format(PyExc_ValueError, "run %zd of 'table' is not two integers", number);
    }
    if (pair[0] < 0 || pair[0] >= members || pair[1] < 1) {
        return PyErr_Format(PyExc_ValueError,
                            "run %zd of 'table' needs a member's index and a count of slots from 1",
                            number);
    }
    if (pair[1] > (long long)(MB_MAX_SLOTS - owners->count)) {
        return PyErr_Format(PyExc_ValueError, "a SlotMap has at most 2^24 slots");
    }
    return extend(owners, owners->count + (size_t)pair[1], (uint32_t)pair[0]);
}

/* (a list of [owner, count] as it was stored, the number of members) */
static PyObject *table_from_runs(PyObject *module, PyObject *args) {
    PyObject *runs;
    Py_ssize_t members;
    if (!PyArg_ParseTuple(args, "O!n", &PyList_Type, &runs, &members)) {
        return NULL;
    }
    mb_pace pace = long_call(PyModule_GetState(module));
    mb_list owners = {0};
    bool fine = true;
    for (Py_ssize_t i = 0; fine && i < PyList_Size(runs); i++) {
        PyObject *run = PySequence_GetItem(runs, i);
        fine = run && add_run(&owners, run, i + 1, members) && mb_keep_going(&pace, RUN_STEPS);
        Py_XDECREF(run);
    }
    PyObject *table = fine ? as_bytes(&owners) : NULL;
    mb_free(owners.items);
    return table;
}

/* A table that is being filled in from ranges. A slot with no owner yet has MB_NOBODY. */
typedef struct {
    mb_list owners;
    PyObject *names;      /* a tuple, by number */
    PyObject *read_range; /* from a name and any pair to a plain pair, or else it raises */
    mb_pace pace;
} Draft;

static bool is_range(PyObject *pair, long long range[2]) {
    return read_pair(pair, range) && 0 <= range[0] && range[0] <= range[1] &&
           range[1] < MB_MAX_SLOTS;
}

static bool refuse_overlap(size_t slot, PyObject *earlier, PyObject *name) {
    return PyUnicode_Compare(earlier, name) == 0
               ? PyErr_Format(PyExc_ValueError, "slot %zu is given to %R twice", slot, name)
               : PyErr_Format(PyExc_ValueError, "slot %zu is given to both %R and %R", slot,
                              earlier, name);
}

/* False with an exception. */
static bool give_range(Draft *draft, uint32_t owner, PyObject *pair) {
    PyObject *name = PyTuple_GetItem(draft->names, (Py_ssize_t)owner);
    long long range[2];
    if (!name) {
        return false;
    }
    if (!is_range(pair, range)) {
        PyObject *plain = PyObject_CallFunctionObjArgs(draft->read_range, name, pair, NULL);
        const bool read = plain && (is_range(plain, range) || PyErr_BadArgument());
        Py_XDECREF(plain);
        if (!read) {
            return false;
        }
    }
    const size_t first = (size_t)range[0];
    const size_t end = (size_t)range[1] + 1;
    if (!extend(&draft->owners, end, MB_NOBODY)) {
        return false;
    }
    uint32_t *owners = draft->owners.items;
    for (size_t slot = first; owners && slot < end; slot++) {
        if (owners[slot] != MB_NOBODY) {
            return refuse_overlap(slot, PyTuple_GET_ITEM(draft->names, owners[slot]), name);
        }
        owners[slot] = owner;
    }
    return mb_keep_going(&draft->pace, RUN_STEPS + end - first);
}

static bool give_ranges(Draft *draft, uint32_t owner, PyObject *pairs) {
    PyObject *iterator = PyObject_GetIter(pairs);
    for (bool more = iterator != NULL; more;) {
        PyObject *pair = PyIter_Next(iterator);
        more = pair && give_range(draft, owner, pair);
        Py_XDECREF(pair);
    }
    Py_XDECREF(iterator);
    return !PyErr_Occurred();
}

/* The owners' numbers in the order of their first slots. NULL with an exception, as for a gap. */
static PyObject *owners_in_order(const Draft *draft) {
    const uint32_t *owners = draft->owners.items;
    bool *seen = mb_allocate_zeroed((size_t)PyTuple_GET_SIZE(draft->names), sizeof *seen);
    PyObject *order = seen ? PyList_New(0) : PyErr_NoMemory();
    for (size_t slot = 0; seen && order && slot < draft->owners.count; slot++) {
        if (owners[slot] == MB_NOBODY) {
            append_item(&order, PyErr_Format(PyExc_ValueError, "slot %zu has no owner", slot));
        } else if (!seen[owners[slot]]) {
            seen[owners[slot]] = true;
            append_item(&order, PyLong_FromSize_t(owners[slot]));
        }
    }
    mb_free(seen);
    return order;
}

/* (names, the ranges of each, the least number of slots, read_range): (table, owners_in_order) */
static PyObject *table_from_ranges(PyObject *module, PyObject *args) {
    Draft draft = {.pace = long_call(PyModule_GetState(module))};
    PyObject *ranges;
    unsigned least_slots;
    bool fine = PyArg_ParseTuple(args, "O!O!IO", &PyTuple_Type, &draft.names, &PyTuple_Type,
                                 &ranges, &least_slots, &draft.read_range) &&
                extend(&draft.owners, least_slots, MB_NOBODY);
    for (Py_ssize_t owner = 0; fine && owner < PyTuple_GET_SIZE(ranges); owner++) {
        fine = give_ranges(&draft, (uint32_t)owner, PyTuple_GET_ITEM(ranges, owner));
    }
    PyObject *order = fine ? owners_in_order(&draft) : NULL;
    PyObject *table = order ? as_bytes(&draft.owners) : NULL;
    PyObject *result = table ? PyTuple_Pack(2, table, order) : NULL;
    Py_XDECREF(order);
    Py_XDECREF(table);
    mb_free(draft.owners.items);
    return result;
}

PyMethodDef slot_table_functions[] = {
    {"renumber_table", renumber_table, METH_VARARGS, NULL},
    {"table_to_runs", table_to_runs, METH_VARARGS, NULL},
    {"table_to_ranges", table_to_ranges, METH_VARARGS, NULL},
    {"table_from_runs", table_from_runs, METH_VARARGS, NULL},
    {"table_from_ranges", table_from_ranges, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
