/* Finds room for a key whose owner is full or may be excluded, and reads a Balancer's `exclude`. */
#include "binding/types/ledger.h"

#include "binding/runtime/private_api.h"

mb_status find_room(Ledger *self, const mb_ring *ring, mb_bytes key, PyObject *excluded,
                    uint32_t *id) {
    const bool is_last = excluded && excluded == self->last.names;
    const bool is_known = is_last && self->last.version == ring->version;
    mb_walk walk;
    mb_status status = open_walk(&walk, ring, is_known ? NULL : excluded);
    if (status == MB_OK && is_known) {
        mb_ledger_recall_exclusions(&self->ledger, &walk);
    } else if (status == MB_OK && excluded) {
        mb_ledger_note_exclusions(&self->ledger, &walk);
        self->last.version = is_last ? ring->version : 0;
    }
    if (status == MB_OK) {
        status = mb_ledger_find_room(&self->ledger, &walk, key, id);
    }
    mb_walk_close(&walk);
    return status;
}

/* Equal tables have the same items, since an entry is an item's address and its hash. */
static bool has_contents(PyObject *set, PyObject *contents) {
    if (!PyBytes_Check(contents)) {
        return set == contents;
    }
    bool same;
    BEGIN_READING(set);
    same =
        mb_bytes_equal(table_of_set(set), (mb_bytes){(const uint8_t *)PyBytes_AS_STRING(contents),
                                                     (size_t)PyBytes_GET_SIZE(contents)});
    END_READING();
    return same;
}

static PyObject *contents_of(PyObject *set) {
    if (PyFrozenSet_CheckExact(set)) {
        return Py_NewRef(set);
    }
    PyObject *contents;
    BEGIN_READING(set);
    const mb_bytes table = table_of_set(set);
    contents = PyBytes_FromStringAndSize((const char *)table.data, (Py_ssize_t)table.size);
    END_READING();
    return contents;
}

static void forget(LastExcluded last) {
    Py_XDECREF(last.contents);
    Py_XDECREF(last.names);
}

static bool read_and_remember(Ledger *self, const ModuleState *state, PyObject *set,
                              PyObject **names) {
    LastExcluded other = {.contents = contents_of(set)};
    const bool read = other.contents && read_exclusions(state, set, names);
    if (read && has_contents(set, other.contents)) { /* nobody changed it while it was read */
        const LastExcluded latest = {other.contents, Py_XNewRef(*names), 0};
        lock(&self->lock);
        other = self->last;
        self->last = latest;
        unlock(&self->lock);
    }
    forget(other);
    return read;
}

bool read_ledger_exclusions(Ledger *self, PyObject *exclude, PyObject **names) {
    const Placement *placement = ring_of_ledger(self);
    if (!placement || !PyAnySet_CheckExact(exclude) || PySet_Size(exclude) == 0) {
        return placement && read_exclusions(placement->state, exclude, names);
    }
    lock(&self->lock);
    const LastExcluded last = {Py_XNewRef(self->last.contents), Py_XNewRef(self->last.names), 0};
    unlock(&self->lock);
    const bool is_same = last.contents && has_contents(exclude, last.contents);
    *names = is_same ? Py_XNewRef(last.names) : NULL;
    forget(last);
    return is_same || read_and_remember(self, placement->state, exclude, names);
}
